//! For each gram, the checks whose window can end with it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::table::GRAMS;
use crate::stored::Flat;

/// So many entries can be read from the start of any bucket.
pub const BATCH: usize = 8;
const ROW: usize = u32::BITS as usize;

/// Few grams have a bucket, so they are numbered by counting the ones before them.
#[derive(Default, Serialize, Deserialize)]
pub struct Buckets {
    /// For each 32 grams, a bit for each that has a bucket, and how many earlier ones have.
    rows: Flat<[u32; 2]>,
    /// Where each bucket begins in `entries`.
    starts: Flat<u32>,
    entries: Flat<u32>,
}

impl Buckets {
    pub fn new(mut checks: Vec<(u16, u32)>) -> Self {
        checks.sort_unstable();
        checks.dedup();
        let mut built = Self::default();
        built.rows.resize(GRAMS / ROW, [0; 2]);
        built.starts.push(0);
        for (bucket, earlier) in checks.chunk_by(|one, next| one.0 == next.0).zip(0..) {
            let gram = bucket.first().map_or(0, |it| usize::from(it.0));
            if let Some([present, before]) = built.rows.get_mut(gram / ROW) {
                *before = earlier - present.count_ones();
                *present |= 1 << (gram % ROW);
            }
            built.entries.extend(bucket.iter().map(|it| it.1));
            built.starts.push(built.entries.len() as u32);
        }
        built.entries.extend([0; BATCH]);
        built
    }

    /// The part of the entries for a gram that has a bucket.
    #[inline(always)]
    pub fn find(&self, gram: u16) -> Range<u32> {
        let gram = usize::from(gram);
        let [present, before] = self.rows.get(gram / ROW).unwrap_or(&[0; 2]);
        let bucket = (before + (present & !(u32::MAX << (gram % ROW))).count_ones()) as usize;
        match self.starts.get(bucket..bucket + 2) {
            Some(&[start, end]) => start..end,
            _ => 0..0,
        }
    }

    pub fn entries(&self) -> &[u32] {
        &self.entries
    }
}

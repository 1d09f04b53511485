//! A set of byte values.

use std::ops::{BitOr, Not, Range};

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use serde::{Deserialize, Serialize};

use super::text::Text;
use super::vector::{STRIDE, load, pick, set_bits};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub fn matching(test: impl Fn(&u8) -> bool) -> Self {
        (0..=u8::MAX).filter(test).collect()
    }

    pub fn contains(&self, byte: u8) -> bool {
        let word = self.0.get(usize::from(byte / 64));
        word.is_some_and(|word| word >> (byte % 64) & 1 == 1)
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        let words = self.0.into_iter().zip([0, 64, 128, 192]);
        words.flat_map(|(word, base)| set_bits(word).map(move |bit| base + bit as u8))
    }

    /// How many bytes at the start of `range` are in the set.
    #[inline(always)]
    pub fn leading<S: Simd>(&self, simd: S, text: &[u8], range: Range<usize>) -> usize {
        let mut count = 0;
        while count < range.len() {
            let more = self
                .members(simd, text, range.start + count)
                .trailing_ones() as usize;
            count += more;
            if more < STRIDE {
                break;
            }
        }
        count.min(range.len())
    }

    /// How many bytes at the end of `range` are in the set.
    #[inline(always)]
    pub fn trailing<S: Simd>(&self, simd: S, text: &[u8], range: Range<usize>) -> usize {
        let mut count = 0;
        while count < range.len() {
            let end = range.end - count;
            let members = self.members(simd, text, end.saturating_sub(STRIDE));
            let more = (members << STRIDE.saturating_sub(end)).leading_ones() as usize;
            count += more;
            if more < STRIDE {
                break;
            }
        }
        count.min(range.len())
    }

    /// Where `range` first holds `length` bytes of the set in a row.
    #[inline(always)]
    pub fn find_run<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        range: Range<usize>,
        length: usize,
    ) -> Option<usize> {
        // Each step doubles the length of the runs whose starts are left, up to `length`.
        let steps = [1, 2, 4, 8, 16, 32].map(|known| length.saturating_sub(known).min(known));
        let (mut at, mut carried) = (range.start, 0);
        while at < range.end && at - carried + length <= range.end {
            let members = self.members(simd, text, at);
            if carried + members.trailing_ones() as usize >= length {
                return Some(at - carried);
            }
            let starts = steps
                .iter()
                .fold(members, |starts, step| starts & starts >> step);
            if starts != 0 && length <= STRIDE {
                return Some(at + starts.trailing_zeros() as usize)
                    .filter(|it| it + length <= range.end);
            }
            carried =
                members.leading_ones() as usize + if members == u64::MAX { carried } else { 0 };
            at += STRIDE;
        }
        None
    }

    /// `members`, for a caller that has no other vector work.
    pub fn members_at(&self, text: &[u8], at: usize) -> u64 {
        dispatch!(Level::new(), simd => self.members(simd, text, at))
    }

    /// A bit for each of the 64 bytes from `at` on that is in the set.
    #[inline(always)]
    pub fn members<S: Simd>(&self, simd: S, text: &[u8], at: usize) -> u64 {
        match text.after(at).first_chunk() {
            Some(whole) => self.among(u8x64::load_array_ref(simd, whole)),
            None => self.among(load(simd, text, at)) & !(u64::MAX << text.after(at).len()),
        }
    }

    #[inline(always)]
    fn among<S: Simd>(&self, bytes: u8x64<S>) -> u64 {
        const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
        let [low, high] = bytemuck::cast(self.0.map(u64::to_le));
        let row = (bytes >> 3) & 15;
        let eight = bytes.simd_lt(0x80).select(pick(low, row), pick(high, row));
        (eight & pick(BITS, bytes & 7)).simd_ne(0).to_bitmask()
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::default();
        for byte in bytes {
            if let Some(word) = set.0.get_mut(usize::from(byte / 64)) {
                *word |= 1 << (byte % 64);
            }
        }
        set
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    fn bitor(mut self, other: Self) -> Self {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word |= other;
        }
        self
    }
}

impl Not for ByteSet {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded::cases(256))]

        #[test]
        fn runs_are_those_of_a_plain_loop(
            members in prop::collection::vec(any::<u8>(), 1..40),
            parts in prop::collection::vec((0..150_usize, any::<u8>()), 0..8),
            (start, end, length) in (0..200_usize, 0..900_usize, 1..140_usize),
        ) {
            let set: ByteSet = members.iter().copied().collect();
            let part = |&(run, other)| members.iter().copied().cycle().take(run).chain([other]);
            let text: Vec<u8> = parts.iter().flat_map(part).collect();
            let leading = |at| text.part(at..end).leading(|byte| set.contains(*byte));
            let inside = start..end.min(text.len());
            let trailing = text.part(start..end).trailing(|byte| set.contains(*byte));
            let first = (start..end).find(|at| leading(*at) >= length);
            let found = dispatch!(Level::new(), simd => (
                set.leading(simd, &text, start..end),
                set.trailing(simd, &text, inside),
                set.find_run(simd, &text, start..end, length),
            ));
            prop_assert_eq!(found, (leading(start), trailing, first));
        }
    }
}

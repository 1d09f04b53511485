//! Finds, in one pass for all patterns, the few places where one of them could match.
//!
//! It never misses a match, so it changes how long a scan takes and nothing else. A wrong guess of
//! the processor's costs as much as twenty bytes of the pass, so nothing branches on the text
//! until a whole trigger is found.

mod buckets;
mod chance;
mod check;
mod class;
mod table;
mod trigger;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::buckets::{BATCH, Buckets};
use self::check::{Check, Span};
pub use self::class::Class;
use self::table::{BLOCK, Pass, Stages, Table, Window};
use self::trigger::Trigger;
pub use self::trigger::Triggers;
use super::vector::set_bits;
use crate::stored::Flat;

const QUEUE: usize = 256;

/// The trigger of a check begins at `at`.
#[derive(Clone, Copy)]
struct Hit {
    check: u32,
    at: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Prefilter {
    table: Table,
    buckets: Buckets,
    checks: Flat<Check>,
    searches: Flat<u32>,
}

/// Checks to make, and where the window of each ends.
struct Queue {
    checks: [u32; QUEUE + BATCH],
    lasts: [u32; QUEUE + BATCH],
}

/// A position that passed, and the entries of its bucket.
struct Found {
    last: u32,
    bucket: Range<u32>,
}

struct Scratch {
    stages: Stages,
    found: [Found; BLOCK],
    queue: Queue,
}

thread_local! {
    /// Most texts are a few words, which take less time to scan than these would to clear.
    static SCRATCH: RefCell<Scratch> = const { RefCell::new(Scratch::EMPTY) };
}

impl Prefilter {
    pub fn new<'a>(searches: impl IntoIterator<Item = (u32, &'a Triggers)>) -> Self {
        // Equal triggers share a check. The map is ordered so that every build is the same.
        let mut distinct = BTreeMap::new();
        for (search, triggers) in searches {
            for trigger in &triggers.alternatives {
                let bytes: Vec<_> = trigger.classes.iter().map(|class| class.bytes).collect();
                let known = distinct.entry((bytes, trigger.looks_behind));
                let (_, searches) = known.or_insert((trigger, Vec::new()));
                searches.push(search);
            }
        }
        let mut built = Self::default();
        let (mut known_spans, mut filed) = (HashMap::default(), Vec::new());
        for (((bytes, _), (trigger, searches)), check) in distinct.into_iter().zip(0..) {
            let span = |bytes| {
                *known_spans
                    .entry(bytes)
                    .or_insert_with(|| Span::around(bytes))
            };
            let spans: Vec<_> = bytes.into_iter().map(span).collect();
            let grams = built.add(trigger, &spans, searches);
            filed.extend(grams.into_iter().map(|gram| (gram, check)));
        }
        built.buckets = Buckets::new(filed);
        built
    }

    /// Returns the grams that the trigger's window can end with.
    fn add(&mut self, trigger: &Trigger, spans: &[Span], searches: Vec<u32>) -> Vec<u16> {
        let window = Window::best_for(&trigger.classes);
        let first_search = self.searches.len();
        self.searches.extend(searches);
        let mut check = Check::new(spans, window.last, trigger.looks_behind);
        check.searches = [first_search, self.searches.len()].map(|it| it as u32);
        self.checks.push(check);
        self.table.add(&trigger.classes, window)
    }

    /// Visits, in order, each search that has triggers in the text, with their sorted positions.
    pub fn for_each_search(&self, text: &[u8], mut visit: impl FnMut(u32, &mut Vec<usize>)) {
        let mut hits = Vec::new();
        SCRATCH.with_borrow_mut(|scratch| {
            dispatch!(Level::new(), simd => self.find(simd, text, scratch, &mut hits));
        });
        // They come in order of position for each check, which a stable sort keeps.
        hits.sort_by_key(|hit| hit.check);
        let mut woken = Vec::new();
        for hits in hits.chunk_by(|one, next| one.check == next.check) {
            let check = hits
                .first()
                .and_then(|it| self.checks.get(it.check as usize));
            let [first, end] = check.map_or([0; 2], |it| it.searches.map(|it| it as usize));
            let searches = self.searches.get(first..end).unwrap_or_default();
            woken.extend(searches.iter().map(|search| (*search, hits)));
        }
        woken.sort_unstable_by_key(|it| it.0);
        let mut positions = Vec::new();
        for of_search in woken.chunk_by(|one, next| one.0 == next.0) {
            positions.clear();
            for (_, hits) in of_search {
                positions.extend(hits.iter().map(|hit| hit.at as usize));
            }
            positions.sort();
            if let Some((search, _)) = of_search.first() {
                visit(*search, &mut positions);
            }
        }
    }

    #[simd]
    fn find<S: Simd>(&self, simd: S, text: &[u8], scratch: &mut Scratch, hits: &mut Vec<Hit>) {
        let Scratch {
            stages,
            found,
            queue,
        } = scratch;
        let Some(mut pass) = Pass::new(&self.table, text, stages) else {
            return;
        };
        let mut length = 0;
        while pass.next_block(simd) {
            let found = self.find_buckets(simd, &pass, found);
            length = self.enqueue(simd, found, queue, length, |queue, length| {
                self.confirm(simd, text, queue, length, hits)
            });
        }
        self.confirm(simd, text, queue, length, hits);
    }

    /// A loop of its own, so that the look-ups need not wait for the queue to grow.
    #[inline(never)]
    #[simd]
    fn find_buckets<'a, S: Simd>(
        &self,
        _simd: S,
        pass: &Pass,
        found: &'a mut [Found; BLOCK],
    ) -> &'a [Found] {
        let mut count = 0;
        pass.for_each_passed(
            #[inline(always)]
            |last, gram| {
                if let Some(found) = found.get_mut(count) {
                    *found = Found {
                        last,
                        bucket: self.buckets.find(gram),
                    };
                }
                count += 1;
            },
        );
        found.get(..count).unwrap_or_default()
    }

    /// Adds checks to the first `length` of the queue, and returns its new length. It copies whole
    /// batches, since a loop over a bucket would end unpredictably.
    #[inline(never)]
    #[simd]
    fn enqueue<S: Simd>(
        &self,
        _simd: S,
        found: &[Found],
        queue: &mut Queue,
        mut length: usize,
        mut drain: impl FnMut(&Queue, usize),
    ) -> usize {
        let entries = self.buckets.entries();
        for Found { last, bucket } in found {
            let (mut start, end) = (bucket.start as usize, bucket.end as usize);
            loop {
                if length >= QUEUE {
                    std::hint::cold_path();
                    drain(queue, std::mem::take(&mut length));
                }
                let place = length..length + BATCH;
                if let (Some(batch), Some(checks), Some(lasts)) = (
                    entries.get(start..start + BATCH),
                    queue.checks.get_mut(place.clone()),
                    queue.lasts.get_mut(place),
                ) {
                    checks.copy_from_slice(batch);
                    lasts.fill(*last);
                }
                if end - start <= BATCH {
                    length += end - start;
                    break;
                }
                (length, start) = (length + BATCH, start + BATCH);
            }
        }
        length
    }

    /// Makes the first `length` checks of the queue.
    #[inline(never)]
    #[simd]
    fn confirm<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        queue: &Queue,
        length: usize,
        hits: &mut Vec<Hit>,
    ) {
        let check = |index: &u32| self.checks.get(*index as usize);
        let indices = queue.checks.get(..length).unwrap_or_default();
        for (indices, lasts) in indices.chunks(64).zip(queue.lasts.chunks(64)) {
            let mut fitting = 0;
            for (index, last) in indices.iter().zip(lasts).rev() {
                let fits = check(index).is_some_and(|it| it.fits(simd, text, *last));
                fitting = fitting << 1 | u64::from(fits);
            }
            let hit = |at: usize| {
                let index = indices.get(at)?;
                let at = check(index)?.hit(text, *lasts.get(at)?)?;
                Some(Hit { check: *index, at })
            };
            hits.extend(set_bits(fitting).filter_map(hit));
        }
    }
}

impl Scratch {
    const EMPTY: Self = Self {
        stages: Stages::EMPTY,
        found: [const {
            Found {
                last: 0,
                bucket: 0..0,
            }
        }; _],
        queue: Queue {
            checks: [0; _],
            lasts: [0; _],
        },
    };
}

//! What a scan found, and what it nearly found.

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::decode::{Encoding, Layer};
use super::detector::{Example, Rejection};
use super::matcher::Examined;

/// A detector stops after this many distinct values in one text, and says so in `Report::full`.
pub const MAX_DISTINCT_VALUES: usize = 1000;
const MAX_NEAR_MISSES: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    pub detector: u32,
    /// Where it stands in the scanned text. For base64, this is the whole blob.
    pub span: Range<usize>,
    /// The value, decoded.
    pub value: Rc<[u8]>,
    pub example: Option<Example>,
    pub encoding: Option<Encoding>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NearMiss {
    pub detector: u32,
    pub span: Range<usize>,
    pub rejection: Rejection,
}

#[derive(Default)]
pub struct Report {
    /// In the order of the text.
    pub matches: Vec<Match>,
    /// Filled only by `Scanner::explain`.
    pub near_misses: Vec<NearMiss>,
    /// Detectors that may have further matches, which were not examined.
    pub full: Vec<u32>,
    wants_near_misses: bool,
    distinct_values: HashMap<u32, HashSet<Rc<[u8]>>>,
}

impl Report {
    pub(super) fn with_near_misses() -> Self {
        Self {
            wants_near_misses: true,
            ..Self::default()
        }
    }

    pub(super) fn is_full(&self, detector: u32) -> bool {
        self.full.contains(&detector)
    }

    pub(super) fn offer(
        &mut self,
        detector: u32,
        value: &[u8],
        span: Range<usize>,
        examine: impl FnOnce() -> Result<Option<Example>, Rejection>,
    ) -> Examined {
        if self.is_full(detector) {
            return Examined::Enough;
        }
        let example = match examine() {
            Ok(example) => example,
            Err(rejection) => return self.reject(detector, span, rejection),
        };
        let values = self.distinct_values.entry(detector).or_default();
        let known = values.get(value).cloned();
        let is_new = known.is_none();
        let value = known.unwrap_or_else(|| value.into());
        // Examples do not count: a long list of them must not turn into a deny.
        if is_new && example.is_none() {
            values.insert(value.clone());
        }
        if values.len() > MAX_DISTINCT_VALUES {
            self.full.push(detector);
            return Examined::Enough;
        }
        self.accept(detector, value, span, example)
    }

    /// For a value that `offer` has accepted from the detector as a real one.
    pub(super) fn offer_again(
        &mut self,
        detector: u32,
        value: &Rc<[u8]>,
        span: Range<usize>,
        outcome: Result<(), Rejection>,
    ) -> Examined {
        match outcome {
            Ok(()) => self.accept(detector, value.clone(), span, None),
            Err(rejection) => self.reject(detector, span, rejection),
        }
    }

    fn accept(
        &mut self,
        detector: u32,
        value: Rc<[u8]>,
        span: Range<usize>,
        example: Option<Example>,
    ) -> Examined {
        self.matches.push(Match {
            detector,
            span,
            value,
            example,
            encoding: None,
        });
        example.map_or(Examined::Accepted, |_| Examined::Rejected)
    }

    fn reject(&mut self, detector: u32, span: Range<usize>, rejection: Rejection) -> Examined {
        if self.wants_near_misses && self.near_misses.len() < MAX_NEAR_MISSES {
            self.near_misses.push(NearMiss {
                detector,
                span,
                rejection,
            });
        }
        Examined::Rejected
    }

    /// Runs `scan` on decoded text, and moves what it adds to the text that was decoded.
    pub(super) fn decoded(&mut self, layer: &Layer, scan: impl FnOnce(&mut Self)) {
        let (matches, near_misses) = (self.matches.len(), self.near_misses.len());
        scan(self);
        let found = self
            .matches
            .split_off(matches)
            .into_iter()
            .filter_map(|found| {
                let (span, encoding) = (layer.span_in_source(found.span)?, Some(layer.encoding));
                Some(Match {
                    span,
                    encoding,
                    ..found
                })
            });
        self.matches.extend(found);
        let missed = self
            .near_misses
            .split_off(near_misses)
            .into_iter()
            .filter_map(|missed| {
                let span = layer.span_in_source(missed.span)?;
                Some(NearMiss { span, ..missed })
            });
        self.near_misses.extend(missed);
    }

    /// Sorts by position, and keeps one of each thing that several views of the text showed.
    /// At one position, a detector that knows a value by its shape comes before those that guess.
    pub(super) fn tidy(mut self, needs_word: impl Fn(u32) -> bool) -> Self {
        let key = |it: &Match| (it.detector, it.example.is_some());
        let rank = |it: &Match| (needs_word(it.detector), key(it));
        self.matches.sort_by(|one, other| {
            (one.span.start.cmp(&other.span.start))
                .then_with(|| (rank(one), &one.value).cmp(&(rank(other), &other.value)))
        });
        self.matches.dedup_by(|one, other| {
            one.span.start == other.span.start
                && key(one) == key(other)
                && is_same_value(one, other)
        });
        let key = |it: &NearMiss| (it.span.start, it.detector);
        self.near_misses.sort_by_key(key);
        self.near_misses.dedup_by_key(|it| key(it));
        self.full.sort_unstable();
        self
    }
}

/// A value that spans lines reads differently with and without what looks like a gutter.
fn is_same_value(one: &Match, other: &Match) -> bool {
    let spans_lines =
        |it: &Match| it.encoding != Some(Encoding::Base64) && it.value.contains(&b'\n');
    one.value == other.value || spans_lines(one) || spans_lines(other)
}

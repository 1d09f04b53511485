//! The text of one block to findings, a piece at a time.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use memchr::memchr_iter;

use super::{Judge, Occasion};
use crate::policy::{BlockFacts, Finding, Fingerprint, Mode, Place, Unfinished};
use crate::protocol::frame::TextSink;
use crate::scan::{Encoding, Example, MAX_DISTINCT_VALUES, Rejection, Report, pieces};

/// Past this many findings in a request, a block keeps only a few for each rule.
const MANY_FINDINGS: usize = 10_000;
const FEW_FINDINGS: usize = 16;
const MAX_FINDINGS: usize = 100_000;
const RECENT_LABELS: usize = 16;
/// Past this many notes, only the first matches of a value are noted: every finding needs its lines.
const MAX_NOTES: usize = 10_000;
/// An explanation gives so many lines for a finding.
pub const MAX_LINES: usize = 10;
/// The deadline is looked at after about this much work, counted in bytes of text.
const POLL_INTERVAL: usize = 64 << 10;
const BLOCK_COST: usize = 256;

/// A finding that has no place yet. This is what the memo keeps of a text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Found {
    rule: u32,
    length: u32,
    fingerprint: Option<Fingerprint>,
    example: Option<Example>,
    encoding: Option<Encoding>,
}

/// A match or a near miss, with its line in its block.
#[derive(Clone, Debug)]
pub struct Note {
    pub rule: u32,
    pub place: Arc<Place>,
    pub line: usize,
    pub noted: Noted,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noted {
    Match(Fingerprint),
    NearMiss(Rejection),
}

/// What one block held.
#[derive(Default)]
pub struct Contents {
    found: Vec<Found>,
    notes: Vec<(u32, usize, Noted)>,
    pub has_sensitive_names: bool,
}

impl Contents {
    pub fn is_empty(&self) -> bool {
        self.found.is_empty() && self.notes.is_empty()
    }

    pub fn put_at(self, place: &Arc<Place>, findings: &mut Vec<Finding>, notes: &mut Vec<Note>) {
        findings.extend(self.found.into_iter().map(|found| Finding {
            rule: found.rule,
            place: place.clone(),
            length: found.length,
            fingerprint: found.fingerprint,
            example: found.example,
            encoding: found.encoding,
        }));
        let room = MAX_NOTES.saturating_sub(notes.len());
        let numbered = self.notes.into_iter().enumerate();
        notes.extend(
            numbered
                .filter(|(index, (.., noted))| *index < room || matches!(noted, Noted::Match(_)))
                .map(|(_, (rule, line, noted))| Note {
                    rule,
                    place: place.clone(),
                    line,
                    noted,
                }),
        );
    }
}

/// Scans the blocks of one request.
pub struct Passages<'a> {
    judge: &'a Judge,
    occasion: &'a Occasion<'a>,
    pub explains: bool,
    pub buffer: Vec<u8>,
    /// Findings so far in the request.
    pub total: usize,
    pub remembered_bytes: usize,
    block_rules: Vec<u32>,
    clean_labels: VecDeque<(u64, Vec<u8>)>,
    work: usize,
    explained: usize,
    current: Contents,
    seen: HashSet<Found>,
    counts: HashMap<(u32, bool), usize>,
    /// The bytes and lines of the block that have left the buffer.
    passed: (usize, usize),
}

impl<'a> Passages<'a> {
    pub fn new(judge: &'a Judge, occasion: &'a Occasion, explains: bool) -> Self {
        let rules = judge.policy.rules().iter().zip(0..);
        let rules =
            rules.filter(|(it, _)| it.block.is_some() && !it.reads_text && it.mode != Mode::Off);
        Self {
            judge,
            occasion,
            explains,
            buffer: Vec::new(),
            total: 0,
            remembered_bytes: 0,
            block_rules: rules.map(|(_, index)| index).collect(),
            clean_labels: VecDeque::new(),
            work: 0,
            explained: 0,
            current: Contents::default(),
            seen: HashSet::default(),
            counts: HashMap::default(),
            passed: (0, 0),
        }
    }

    pub fn label(&mut self, text: &[u8]) {
        // A result repeats the id and the tool of its call, and a few tools make most calls.
        let hash = FixedState::default().hash_one(text);
        if self
            .clean_labels
            .iter()
            .rev()
            .any(|known| known.0 == hash && known.1 == text)
        {
            return;
        }
        let found = self.found_in(&self.judge.policy.scanner().scan(text));
        if found.is_empty() {
            let oldest =
                (self.clean_labels.len() == RECENT_LABELS).then(|| self.clean_labels.pop_front());
            let (_, mut label) = oldest.flatten().unwrap_or_default();
            text.clone_into(&mut label);
            self.clean_labels.push_back((hash, label));
        }
        self.current.has_sensitive_names |= !found.is_empty();
        found.iter().for_each(|found| self.keep(*found));
    }

    /// Scans what is left of the block, and makes ready for the next.
    pub fn end_block(&mut self, mut facts: BlockFacts) -> Contents {
        self.scan_buffer(self.buffer.len());
        let length = (self.passed.0 + self.buffer.len()).saturating_sub(1);
        facts.bytes = facts.bytes.max(length as u64);
        self.buffer.clear();
        self.passed = (0, 0);
        if !self.seen.is_empty() {
            (self.seen, self.counts) = Default::default();
        }
        let mut contents = std::mem::take(&mut self.current);
        let blocks = self.block_rules.iter().map(|rule| Found::unexamined(*rule));
        contents.found.extend(blocks);
        contents.found.retain(|found| {
            let test = self
                .judge
                .policy
                .rule(found.rule)
                .and_then(|it| it.block.as_ref());
            test.is_none_or(|test| test.holds_for(&facts))
        });
        self.total += contents.found.len();
        contents
    }

    pub fn check_limits(&mut self) -> Result<(), Unfinished> {
        if self.total + self.current.found.len() > MAX_FINDINGS {
            return Err(Unfinished::PastLimit);
        }
        if self.work >= POLL_INTERVAL {
            self.work = 0;
            if (self.occasion.out_of_time)() {
                return Err(Unfinished::OutOfTime);
            }
        }
        Ok(())
    }

    fn scan_buffer(&mut self, end: usize) {
        self.work += end + BLOCK_COST;
        let text = self.buffer.get(..end).unwrap_or_default();
        let scanner = self.judge.policy.scanner();
        let scan = || self.found_in(&scanner.scan(text));
        let found = match &self.judge.memo {
            _ if text.is_empty() => return,
            _ if self.explains => {
                self.explained += end;
                let report = match self.explained <= self.judge.exhaustively_explained {
                    true => scanner.explain_exhaustively(text),
                    false => scanner.explain(text),
                };
                self.current.notes.extend(self.notes_on(text, &report));
                self.found_in(&report)
            }
            None => scan(),
            Some(memo) => {
                let mut remembered = end;
                let found = memo.passage(text, || {
                    remembered = 0;
                    scan()
                });
                self.remembered_bytes += remembered;
                found
            }
        };
        self.seen.reserve(found.len());
        found.iter().for_each(|found| self.keep(*found));
    }

    fn found_in(&self, report: &Report) -> Arc<[Found]> {
        if report.matches.is_empty() {
            return Arc::default();
        }
        let mut seen = HashSet::default();
        let matches = report.matches.iter();
        let distinct = matches.filter(|it| seen.insert((it.detector, &it.value, it.example)));
        // Several rules often find one value.
        let mut last: Option<(&[u8], Fingerprint)> = None;
        let found = distinct.map(|it| {
            let known = last.filter(|(value, _)| **value == *it.value);
            let fingerprint =
                known.map_or_else(|| self.judge.key.fingerprint(&it.value), |it| it.1);
            last = Some((&it.value, fingerprint));
            Found {
                rule: it.detector,
                length: it.value.len() as u32,
                fingerprint: Some(fingerprint),
                example: it.example,
                encoding: it.encoding,
            }
        });
        found
            .chain(report.full.iter().copied().map(Found::unexamined))
            .collect()
    }

    fn notes_on(&self, text: &[u8], report: &Report) -> Vec<(u32, usize, Noted)> {
        let line_ends: Vec<usize> = memchr_iter(b'\n', text).collect();
        let line = |at| self.passed.1 + line_ends.partition_point(|end| *end < at) + 1;
        let room = MAX_NOTES.saturating_sub(self.current.notes.len());
        let mut values = HashMap::default();
        let matches = report.matches.iter().filter_map(|it| {
            let known = values.entry((it.detector, &it.value));
            let (fingerprint, count) =
                known.or_insert_with(|| (self.judge.key.fingerprint(&it.value), 0));
            *count += 1;
            let note = || (it.detector, line(it.span.start), Noted::Match(*fingerprint));
            (room > 0 || *count <= MAX_LINES).then(note)
        });
        let misses = report.near_misses.iter();
        let misses = misses.map(|it| {
            (
                it.detector,
                line(it.span.start),
                Noted::NearMiss(it.rejection),
            )
        });
        matches.chain(misses.take(room)).collect()
    }

    /// Past a cap, one finding with no fingerprint stands for the rest.
    fn keep(&mut self, mut found: Found) {
        let identity = |found| Found {
            encoding: None,
            ..found
        };
        if self.seen.contains(&identity(found)) {
            return;
        }
        let is_crowded = self.total + self.current.found.len() >= MANY_FINDINGS;
        let cap = if is_crowded {
            FEW_FINDINGS
        } else {
            MAX_DISTINCT_VALUES
        };
        let count = self
            .counts
            .entry((found.rule, found.example.is_some()))
            .or_default();
        *count += 1;
        if *count > cap {
            found = Found {
                example: found.example.map(|_| Example::Placeholder),
                ..Found::unexamined(found.rule)
            };
        }
        if self.seen.insert(identity(found)) {
            self.current.found.push(found);
        }
    }
}

impl TextSink for Passages<'_> {
    type Error = Unfinished;
    const FULL: usize = pieces::PIECE;

    fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Scans a full buffer, and keeps the end of it for the next piece.
    fn make_room(&mut self) -> Result<(), Unfinished> {
        let (end, next) = pieces::cut(&self.buffer);
        self.scan_buffer(end);
        let scanned = self.buffer.drain(..next);
        self.passed.0 += next;
        if self.explains {
            self.passed.1 += memchr_iter(b'\n', scanned.as_slice()).count();
        }
        drop(scanned);
        self.check_limits()
    }
}

impl Found {
    fn unexamined(rule: u32) -> Self {
        Self {
            rule,
            length: 0,
            fingerprint: None,
            example: None,
            encoding: None,
        }
    }
}

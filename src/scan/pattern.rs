//! A user's regular expression: checked when the policy loads, and compiled when first needed.

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use regex_automata::meta::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde::{Deserialize, Serialize};

use super::byte_set::ByteSet;
use super::gate::Gate;
use super::matcher::{self, Compiled, Examined};
use super::shape::{Cut, Run, Shape};
use super::text::{Text, merge};

const MAX_SIZE: usize = 100_000;
/// A longer match may be cut short, or missed.
pub const MAX_MATCH: usize = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("{cause}")]
    Syntax { cause: String, span: Range<usize> },
    #[error("the pattern can match empty text")]
    MatchesNothing,
    #[error("the pattern has more than {MAX_SIZE} parts once its repeats are written out")]
    TooLarge,
    #[error("the pattern holds a backspace character")]
    Backspace,
}

#[derive(Serialize, Deserialize)]
pub struct Pattern {
    source: String,
    alphabet: ByteSet,
    max_length: usize,
    run: Run,
    /// A line number or a carriage return could get in the way of a match.
    sees_lines: bool,
    #[serde(skip)]
    regex: OnceLock<Option<Compiled>>,
    #[serde(skip)]
    gate: OnceLock<Option<Box<Gate>>>,
}

impl Pattern {
    /// Checks the syntax, and returns the pattern with its shape.
    pub fn new(source: &str) -> Result<(Self, Shape), PatternError> {
        let hir = check(source, false)?;
        let shape = Shape::of(&hir);
        let alphabet = shape.alphabet();
        let pattern = Self {
            source: source.to_owned(),
            alphabet,
            max_length: shape.max_length().min(MAX_MATCH),
            run: shape.required_run(),
            sees_lines: alphabet.contains(b'\n')
                || hir.properties().look_set().contains_anchor_line(),
            regex: OnceLock::new(),
            gate: OnceLock::new(),
        };
        Ok((pattern, shape))
    }

    pub(super) fn sees_lines(&self) -> bool {
        self.sees_lines
    }

    pub(super) fn max_length(&self) -> usize {
        self.max_length
    }

    /// A quick test that rules most text out, and spares the compilation.
    pub(super) fn could_match(&self, text: &[u8], range: Range<usize>) -> bool {
        dispatch!(Level::new(), simd => self.run.find(simd, text, range)).is_some()
    }

    /// A quick test of whether all of `range` could be one match.
    pub(super) fn could_fill(&self, text: &[u8], range: Range<usize>) -> bool {
        let fits = |byte: &u8| self.alphabet.contains(*byte);
        text.part(range.clone()).iter().all(fits) && self.could_match(text, range)
    }

    /// Drops hits that lie in no match. `cut` is where the pattern's triggers begin.
    pub(super) fn sift(&self, text: &[u8], cut: &Cut, hits: &mut Vec<usize>) {
        let build = || Some(Gate::new(&Shape::of(&parse(&self.source).ok()?), cut).into());
        if let Some(gate) = self.gate.get_or_init(build) {
            gate.sift(text, hits);
        }
    }

    /// The regions that hold every match which touches one of `seeds`, and begins at most `lead`
    /// bytes before it. No byte is read twice, however dense the seeds are.
    pub(super) fn regions(
        &self,
        text: &[u8],
        seeds: impl Iterator<Item = Range<usize>>,
        lead: usize,
    ) -> Vec<Range<usize>> {
        dispatch!(Level::new(), simd => self.find_regions(simd, text, seeds, lead))
    }

    #[simd]
    fn find_regions<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        seeds: impl Iterator<Item = Range<usize>>,
        lead: usize,
    ) -> Vec<Range<usize>> {
        let lead = lead.min(self.max_length);
        let mut regions: Vec<Range<usize>> = Vec::new();
        for seed in seeds {
            let covered = regions.last().map_or(0, |last| last.end);
            let (mut before, mut from) = (seed.start.saturating_sub(lead)..seed.start, seed.end);
            // As a branch, this lets the next seed be read before the last one's end is known.
            if covered > before.start {
                std::hint::cold_path();
                (before.start, from) = (covered, from.max(covered));
            }
            let from = from.min(text.len());
            let start = seed.start - self.alphabet.trailing(simd, text, before);
            let latest = seed.end.saturating_add(self.max_length);
            let length = self.alphabet.leading(simd, text, from..latest);
            merge(&mut regions, start..from + length);
        }
        regions
    }

    /// The stretches of the pattern's alphabet within `regions` that hold its run.
    pub(super) fn stretches(&self, text: &[u8], regions: &[Range<usize>]) -> Vec<Range<usize>> {
        dispatch!(Level::new(), simd => self.find_stretches(simd, text, regions))
    }

    #[simd]
    fn find_stretches<S: Simd>(
        &self,
        simd: S,
        text: &[u8],
        regions: &[Range<usize>],
    ) -> Vec<Range<usize>> {
        let mut stretches = Vec::new();
        for mut region in regions.iter().cloned() {
            while let Some(run) = self.run.find(simd, text, region.clone()) {
                let start = run - self.alphabet.trailing(simd, text, region.start..run);
                let end = run + self.alphabet.leading(simd, text, run..region.end);
                stretches.push(start..end);
                region.start = end + 1;
            }
        }
        stretches
    }

    /// The stretches of a whole text that could hold a match.
    pub(super) fn all_stretches(&self, text: &[u8]) -> Vec<Range<usize>> {
        let whole = 0..text.len();
        self.stretches(text, &[whole])
    }

    /// Offers the value of each match in `stretches` to `examine`.
    pub(super) fn search(
        &self,
        text: &[u8],
        stretches: &[Range<usize>],
        mut examine: impl FnMut(Range<usize>) -> Examined,
    ) {
        // Compiling takes longer than all the rest of a hook's work.
        let compiled = stretches.first().and_then(|_| self.compiled());
        if let Some(mut matcher) = compiled.map(|it| it.matcher(text)) {
            for stretch in stretches {
                if matcher.search(stretch.clone(), &mut examine).is_break() {
                    return;
                }
            }
        }
    }

    /// Neither step can fail for a source that was checked.
    fn compiled(&self) -> Option<&Compiled> {
        let compile = || Compiled::new(&parse(&self.source).ok()?);
        self.regex.get_or_init(compile).as_ref()
    }
}

/// A test of whole values. With anchors it may match an empty one, as `^.{0,7}$` does.
#[derive(Serialize, Deserialize)]
pub struct ValueTest(String);

impl ValueTest {
    pub fn new(source: &str) -> Result<Self, PatternError> {
        check(source, true).map(|_| Self(source.to_owned()))
    }
}

/// Tests that are run as one.
#[derive(Default, Serialize, Deserialize)]
pub struct ValueTests {
    tests: Vec<ValueTest>,
    #[serde(skip)]
    regex: OnceLock<Option<Regex>>,
}

impl ValueTests {
    pub fn new(tests: Vec<ValueTest>) -> Self {
        let regex = OnceLock::new();
        Self { tests, regex }
    }

    pub(super) fn any_matches(&self, value: &[u8]) -> bool {
        let compile = || {
            let hirs = self.tests.iter().map(|test| parse(&test.0).ok());
            matcher::build(&hirs.collect::<Option<Vec<_>>>()?)
        };
        let regex = || self.regex.get_or_init(compile).as_ref();
        !self.tests.is_empty() && regex().is_some_and(|it| it.is_match(value))
    }
}

fn check(source: &str, tests_values: bool) -> Result<Hir, PatternError> {
    if source.contains('\u{8}') {
        return Err(PatternError::Backspace);
    }
    let hir = parse(source)?;
    let is_anchored = tests_values && hir.properties().look_set().contains_anchor();
    if hir.properties().minimum_len() == Some(0) && !is_anchored {
        return Err(PatternError::MatchesNothing);
    }
    if size(&hir) > MAX_SIZE {
        return Err(PatternError::TooLarge);
    }
    Ok(hir)
}

/// About as many states as the pattern's automaton will have.
fn size(hir: &Hir) -> usize {
    let parts = hir
        .kind()
        .subs()
        .iter()
        .map(size)
        .fold(1, usize::saturating_add);
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        HirKind::Repetition(it) => parts.saturating_mul(it.max.unwrap_or(it.min).max(1) as usize),
        _ => parts,
    }
}

/// A pattern in plain ASCII gets ASCII classes and boundaries, as in RE2 and JavaScript. With
/// Unicode's, a Chinese character that touches a value would be part of the same word.
fn parse(source: &str) -> Result<Hir, PatternError> {
    let parse = |unicode| {
        let mut builder = regex_syntax::ParserBuilder::new();
        builder.unicode(unicode).utf8(false).multi_line(true);
        builder.build().parse(source).map_err(PatternError::from)
    };
    parse(!source.is_ascii() || source.contains(r"\u") || source.contains(r"\x{"))
        .or_else(|_| parse(true))
}

impl From<regex_syntax::Error> for PatternError {
    fn from(error: regex_syntax::Error) -> Self {
        let offsets = |span: &regex_syntax::ast::Span| span.start.offset..span.end.offset;
        let (cause, span) = match &error {
            regex_syntax::Error::Parse(error) => (error.kind().to_string(), offsets(error.span())),
            regex_syntax::Error::Translate(error) => {
                (error.kind().to_string(), offsets(error.span()))
            }
            other => (other.to_string(), 0..0),
        };
        Self::Syntax { cause, span }
    }
}

//! One kind of value: its patterns, and the stages that a match must pass.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Candidate;
use super::decode::{base64, gutter};
use super::nearby::Words;
use super::pattern::ValueTests;
use super::placeholder::{Placeholders, Published};
use super::text::Text;
use super::validators::Validator;

#[derive(Default, Serialize, Deserialize)]
pub struct Detector {
    pub near: Words,
    pub also_near: Words,
    pub not_near: Words,
    /// How far a word may stand before the value.
    pub within_before: usize,
    pub within_after: usize,
    /// A `near` word also counts as the heading of the value's column.
    pub headings: bool,
    pub validators: Vec<Validator>,
    pub min_entropy: Option<f32>,
    pub ignore: Vec<String>,
    pub ignore_patterns: ValueTests,
    pub published: Published,
    pub placeholders: Option<Placeholders>,
}

/// Why a value that fits a rule is not a real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Example {
    Published,
    Placeholder,
}

/// The stage that turned a match down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rejection {
    Validator(Validator),
    Near,
    AlsoNear,
    NotNear,
    Ignored,
    InsideBase64,
    Entropy { found: f32, needed: f32 },
}

impl Detector {
    /// Runs the stages, cheapest first. `under_heading` stands in for the nearby words.
    pub(super) fn examine(
        &self,
        text: &[u8],
        span: Range<usize>,
        under_heading: bool,
    ) -> Result<Option<Example>, Rejection> {
        let value = text.part(span.clone());
        let candidate = Candidate {
            before: text.before(span.start),
            value,
            after: text.after(span.end),
        };
        if let Some(failed) = self.failed_validator(&candidate) {
            return Err(Rejection::Validator(failed));
        }
        if !under_heading {
            self.examine_surroundings(text, span)?;
        }
        if self
            .ignore
            .iter()
            .any(|ignored| ignored.as_bytes() == value)
            || self.ignore_patterns.any_matches(value)
        {
            return Err(Rejection::Ignored);
        }
        if base64::surrounds(&candidate) {
            return Err(Rejection::InsideBase64);
        }
        if self.published.has(value) {
            return Ok(Some(Example::Published));
        }
        if self.placeholders.is_some_and(|it| it.include(&candidate)) {
            return Ok(Some(Example::Placeholder));
        }
        match self.min_entropy.map(|needed| (entropy(value), needed)) {
            Some((found, needed)) if found < needed => Err(Rejection::Entropy { found, needed }),
            _ => Ok(None),
        }
    }

    /// A value that has passed every stage once only needs its name to count again.
    pub(super) fn examine_again(
        &self,
        text: &[u8],
        span: Range<usize>,
        under_heading: bool,
    ) -> Result<(), Rejection> {
        let is_named = under_heading || self.near.is_empty() || self.has(&self.near, text, &span);
        is_named.then_some(()).ok_or(Rejection::Near)
    }

    fn has(&self, words: &Words, text: &[u8], value: &Range<usize>) -> bool {
        let around = value.start.saturating_sub(self.within_before)..value.end + self.within_after;
        words.touch(text, around, value.clone())
    }

    /// How far from a value the nearby words are looked for.
    pub(super) fn reach(&self) -> usize {
        let lists = [&self.near, &self.also_near, &self.not_near];
        let longest = lists.map(Words::max_length).into_iter().max().unwrap_or(0);
        if longest == 0 {
            return 0;
        }
        longest + self.within_before.max(self.within_after)
    }

    /// Validators read the words before a named value, and a file name from `grep` is not one.
    fn failed_validator(&self, candidate: &Candidate) -> Option<Validator> {
        const REACH: usize = 256;
        let failed = |candidate: &Candidate| {
            self.validators
                .iter()
                .copied()
                .find(|it| !it.accepts(candidate))
        };
        let validator = failed(candidate)?;
        let (text, end) = (candidate.before, candidate.before.len());
        let follows_file_name = || {
            let line = text.part(text.lines_around(end..end, REACH));
            let gutter = line.before(gutter::width(line));
            gutter.iter().any(u8::is_ascii_alphabetic)
        };
        if self.near.is_empty() || !follows_file_name() {
            return Some(validator);
        }
        let lines = text.lines_around(end.saturating_sub(REACH)..end, REACH);
        let before = gutter::strip(text, lines).unwrap_or_default().text;
        failed(&Candidate {
            before: &before,
            ..*candidate
        })
    }

    fn examine_surroundings(&self, text: &[u8], span: Range<usize>) -> Result<(), Rejection> {
        let has = |words| self.has(words, text, &span);
        if !self.near.is_empty() && !has(&self.near) {
            Err(Rejection::Near)
        } else if !self.also_near.is_empty() && !has(&self.also_near) {
            Err(Rejection::AlsoNear)
        } else if !self.not_near.is_empty() && has(&self.not_near) {
            Err(Rejection::NotNear)
        } else {
            Ok(())
        }
    }
}

/// Shannon entropy, in bits for each byte.
fn entropy(value: &[u8]) -> f32 {
    let mut sorted = value.to_vec();
    sorted.sort_unstable();
    let shares = sorted.chunk_by(u8::eq);
    let shares = shares.map(|equal| equal.len() as f32 / value.len() as f32);
    shares.map(|share| share * share.recip().log2()).sum()
}

impl fmt::Display for Example {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Published => "a published example",
            Self::Placeholder => "a placeholder",
        })
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Validator(validator) => {
                let name = serde_json::to_string(validator).unwrap_or_default();
                write!(formatter, "the validator {name} said no")
            }
            Self::Near => write!(formatter, "no `near` word is close enough"),
            Self::AlsoNear => write!(formatter, "no `also_near` word is close enough"),
            Self::NotNear => write!(formatter, "a `not_near` word is close to it"),
            Self::Ignored => write!(formatter, "the rule ignores this value"),
            Self::InsideBase64 => write!(formatter, "it lies by chance inside base64 data"),
            Self::Entropy { found, needed } => {
                write!(formatter, "its entropy is {found:.1}, under {needed:.1}")
            }
        }
    }
}

//! Text to findings.
//!
//! One pass finds the triggers of all patterns, and a regex runs only around its own. A match then
//! goes through its detector's stages. A second pass finds what is encoded, and that is decoded
//! and scanned in the same way.

mod byte_set;
mod columns;
mod decode;
mod detector;
mod gate;
mod letter;
mod matcher;
mod nearby;
mod pattern;
pub mod pieces;
pub mod placeholder;
mod prefilter;
mod report;
mod scanner;
mod search;
mod shape;
mod sieve;
#[cfg(test)]
mod tests;
mod text;
pub mod validators;
mod vector;
mod word_list;

pub use decode::Encoding;
pub use detector::{Detector, Example, Rejection};
pub use nearby::Words;
pub use pattern::{Pattern, PatternError, ValueTest, ValueTests};
pub use report::{MAX_DISTINCT_VALUES, Match, NearMiss, Report};
pub use scanner::{Scanner, Specification};

/// A matched value between the text on either side of it.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub before: &'a [u8],
    pub value: &'a [u8],
    pub after: &'a [u8],
}

//! Words that must, or must not, stand close to a value.

use std::hint::select_unpredictable;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::byte_set::ByteSet;
use super::shape::Shape;
use super::sieve::Sieve;
use super::text::Text;
use super::vector::{STRIDE, set_bits};
use crate::stored::Flat;

/// Shorter words turn up inside others ("sin" in "using"), so they must stand apart.
const MATCHES_ANYWHERE: usize = 5;
/// In prose, so short a word is the end of many others, as "id" is in "valid number".
const SHORT_OPENING: usize = 3;
const USUAL_DISTANCE: usize = 24;
const MAX_NAME: usize = 48;
const SEPARATORS: &[u8] = b" _-.";

/// Each word in the spellings that count, folded as `fold` folds the text.
#[derive(Default, Serialize, Deserialize)]
pub struct Words {
    spellings: Vec<String>,
    /// The first `head_length` bytes of each spelling, as a number.
    heads: Flat<u32>,
    head_length: usize,
    /// Rules out most other heads without a search.
    sieve: Sieve,
    /// Each byte that a word may begin with.
    initials: ByteSet,
    max_length: usize,
}

impl Words {
    pub fn new(words: &[String]) -> Self {
        let mut spellings: Vec<_> = words.iter().flat_map(|word| spellings(word)).collect();
        spellings.retain(|spelling| !spelling.is_empty());
        spellings.sort();
        spellings.dedup();
        let texts = || spellings.iter().map(String::as_bytes);
        let head_length = texts().map(<[u8]>::len).fold(4, usize::min);
        let heads: Vec<_> = texts().map(|it| head(it.before(head_length))).collect();
        let is_initial = |byte: &u8| texts().any(|it| it.first() == Some(&fold(*byte)));
        Self {
            sieve: Sieve::new(heads.iter().copied().map(u64::from)),
            heads: Flat(heads),
            head_length,
            initials: ByteSet::matching(is_initial),
            max_length: texts().map(<[u8]>::len).max().unwrap_or(0),
            spellings,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub fn max_length(&self) -> usize {
        self.max_length
    }

    /// Whether a word touches `range`. A random `value` may spell a short word by chance, so there
    /// it must stand between marks.
    pub fn touch(&self, text: &[u8], range: Range<usize>, value: Range<usize>) -> bool {
        let is_buried = |word: &Range<usize>| {
            let mut neighbours = text
                .before(word.start)
                .last()
                .into_iter()
                .chain(text.get(word.end));
            value.contains(&word.start)
                && word.end <= value.end
                && neighbours.any(u8::is_ascii_alphanumeric)
        };
        let starts = range.start.saturating_sub(self.max_length)..range.end.saturating_add(1);
        let counts = |word: &Range<usize>| {
            word.end >= range.start && (word.len() >= MATCHES_ANYWHERE || !is_buried(word))
        };
        // A name mostly stands just before its value.
        let close = value
            .start
            .saturating_sub(USUAL_DISTANCE)
            .clamp(starts.start, starts.end);
        self.any(text, close..starts.end, counts) || self.any(text, starts.start..close, counts)
    }

    /// Whether a word that passes `test` begins at one of `starts`.
    pub fn any(
        &self,
        text: &[u8],
        starts: Range<usize>,
        test: impl Fn(&Range<usize>) -> bool,
    ) -> bool {
        let is_word = |at: usize| {
            let head = head(text.part(at..at + self.head_length));
            self.sieve.may_hold(head.into()) && self.any_at(text, at, head, &test)
        };
        starts.clone().step_by(STRIDE).any(|start| {
            let initials = self.initials.members_at(text, start);
            let inside = u64::MAX >> STRIDE.saturating_sub(starts.end - start);
            set_bits(initials & inside).any(|bit| is_word(start + bit))
        })
    }

    #[inline(never)]
    fn any_at(
        &self,
        text: &[u8],
        at: usize,
        head: u32,
        test: impl Fn(&Range<usize>) -> bool,
    ) -> bool {
        let first = self.heads.partition_point(|it| *it < head);
        let words = self.heads.iter().zip(&self.spellings).skip(first);
        words.take_while(|it| *it.0 == head).any(|(_, word)| {
            let found = at..at + word.len();
            let there = text.part(found.clone()).iter().map(|byte| fold(*byte));
            let opens_short = || {
                text.part(found.clone())
                    .before(SHORT_OPENING + 1)
                    .contains(&b' ')
            };
            there.eq(word.bytes())
                && test(&found)
                && (is_word_break(text, at) || !opens_short())
                && (found.len() >= MATCHES_ANYWHERE || stands_apart(text, found))
        })
    }

    /// Matches each word, and the byte before a short one.
    pub fn shape(&self) -> Shape {
        let spellings = self.spellings.iter().map(String::as_bytes);
        Shape::Either(spellings.flat_map(shapes_of_word).collect())
    }
}

/// Folded, with and without its spaces, and in each case that `fold` leaves apart.
fn spellings(word: &str) -> impl Iterator<Item = String> {
    let lower = word.to_lowercase();
    let mut letters = lower.chars();
    let title = letters.next().into_iter().flat_map(char::to_uppercase);
    let cases = [title.chain(letters).collect(), word.to_uppercase(), lower];
    cases.into_iter().flat_map(|cased| {
        let fold_ascii = |c: char| {
            if c.is_ascii() {
                fold(c as u8).into()
            } else {
                c
            }
        };
        let apart: String = cased.chars().map(fold_ascii).collect();
        let joined = apart.replace(apart.trim(), &apart.trim().replace(' ', ""));
        [joined, apart]
    })
}

/// Up to four bytes, folded, as a number that sorts as they do.
fn head(bytes: &[u8]) -> u32 {
    let folded = bytes.iter().map(|byte| u32::from(fold(*byte)));
    folded.fold(0, |head, byte| head << 8 | byte)
}

fn fold(byte: u8) -> u8 {
    let is_separator = (byte == b'_') | (byte == b'-') | (byte == b'.');
    select_unpredictable(is_separator, b' ', byte.to_ascii_lowercase())
}

/// Not between two letters, unless their case sets them off as in `userSsn` and `SSNValue`.
fn is_word_break(text: &[u8], at: usize) -> bool {
    match (text.before(at).last(), text.after(at)) {
        (Some(left), [right, rest @ ..]) if left.is_ascii_alphabetic() => {
            let lower_follows = rest.first().is_some_and(u8::is_ascii_lowercase);
            let capital = right.is_ascii_uppercase();
            !right.is_ascii_alphabetic() || capital && (left.is_ascii_lowercase() || lower_follows)
        }
        _ => true,
    }
}

fn stands_apart(text: &[u8], word: Range<usize>) -> bool {
    // Random text changes case all the time, and no name is this long without a mark.
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let around = || {
        let before = text.part(word.start.saturating_sub(MAX_NAME)..word.start);
        before.trailing(is_digit) + text.part(word.end..word.end + MAX_NAME).leading(is_digit)
    };
    is_word_break(text, word.start) && is_word_break(text, word.end) && around() < MAX_NAME
}

fn shapes_of_word(word: &[u8]) -> Vec<Shape> {
    let any_case = |byte: &u8| match byte {
        b' ' => Shape::byte(SEPARATORS.iter().copied()),
        _ => Shape::byte([*byte, byte.to_ascii_uppercase()]),
    };
    let whole = word.iter().map(any_case);
    let (Some(first), Some(last)) = (word.first(), word.last()) else {
        return Vec::new();
    };
    if word.len() >= MATCHES_ANYWHERE || !first.is_ascii_alphabetic() || !last.is_ascii_alphabetic()
    {
        return vec![Shape::sequence(whole)];
    }
    let end = Shape::byte((!ByteSet::matching(u8::is_ascii_lowercase)).iter());
    let rest = whole.skip(1).chain([end]);
    let capital = [Shape::byte([first.to_ascii_uppercase()])];
    // A class with a line end would end the trigger, so that case is spelled as a boundary.
    let before = [
        Shape::WordBoundary,
        Shape::byte((b'0'..=b'9').chain([b'_'])),
    ];
    let starts = before.map(|before| vec![before, Shape::byte([*first])]);
    let starts = starts.into_iter().chain([capital.to_vec()]);
    let whole = |start: Vec<Shape>| Shape::sequence(start.into_iter().chain(rest.clone()));
    starts.map(whole).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_match_as_people_and_programs_write_them() {
        let words = Words::new(&["ssn".into(), "tax id".into(), "número".into()]);
        let touch = |text: &str| words.touch(text.as_bytes(), 0..text.len(), 0..0);
        for text in [
            "SSN:", "user_ssn", "userSsn", "SSNValue", "TAX_ID", "taxId", "myTaxId", "tax ids",
            "NÚMERO", "-Dtax.id", "-DTAX_ID",
        ] {
            assert!(touch(text), "{text}");
        }
        for text in ["classname", "CLASSNAME", "ssns", "tax, id", "syntax id"] {
            assert!(!touch(text), "{text}");
        }
        assert!(!words.touch(b"q3Ssn9x", 0..7, 0..7));
        assert!(words.touch(b"ssn-q39x", 0..8, 0..8));
    }
}

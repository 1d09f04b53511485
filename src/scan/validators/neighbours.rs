//! Judges a number by the company it keeps.
//!
//! One random number in ten passes a check digit, so the check alone would deny every long list of
//! ids. The neighbours tell the two apart: in a list of cards nearly all pass, and in a list of ids
//! nearly all fail.

use std::sync::LazyLock;

use fearless_simd::{Level, dispatch};

use super::surroundings::{last_word, last_word_of_sentence};
use super::symbols::{Check, satisfy};
use crate::scan::Candidate;
use crate::scan::byte_set::ByteSet;
use crate::scan::vector::{STRIDE, set_bits};

/// How the nearest numbers that are written like a value fare in its check.
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

/// Whether the neighbours' tally says so. Counting stops once the rest could not change that, so
/// `says_so` must stay true with more that failed or fewer that passed.
///
/// A number in a sentence is no part of a list beside it, so its only neighbours are those that
/// follow the same word, as in the lines of a log.
pub fn is_among_ids(candidate: &Candidate, check: Check, says_so: fn(Tally) -> bool) -> bool {
    let Candidate {
        before,
        value,
        after,
    } = *candidate;
    let word = last_word_of_sentence(before);
    let neighbour = |text, at| {
        let (before, rest) = <[u8]>::split_at_checked(text, at)?;
        let number = number_like(value, before, rest).filter(|number| *number != value)?;
        word.is_none_or(|word| last_word(before).0 == word)
            .then_some(number)
    };
    let strides = (before.len().saturating_sub(REACH)..before.len()).step_by(STRIDE);
    let earlier = strides.rev().flat_map(|start| {
        let backwards = set_bits(first_digits(before, start).reverse_bits());
        backwards.filter_map(move |bit| neighbour(before, start + STRIDE - 1 - bit))
    });
    let later = (0..after.len().min(REACH))
        .step_by(STRIDE)
        .flat_map(|start| {
            set_bits(first_digits(after, start))
                .filter_map(move |bit| neighbour(after, start + bit))
        });
    let (mut passed, mut failed) = (0, 0);
    for number in earlier.take(EACH_SIDE).chain(later.take(EACH_SIDE)) {
        if satisfy(number, check) {
            passed += 1;
            continue;
        }
        failed += 1;
        let at_best = Tally {
            passed: 2 * EACH_SIDE - failed,
            failed,
        };
        if says_so(at_best) {
            return true;
        }
    }
    says_so(Tally { passed, failed })
}

/// A bit for each of the 64 bytes from `start` on that begins a number.
fn first_digits(text: &[u8], start: usize) -> u64 {
    static SETS: LazyLock<[ByteSet; 2]> = LazyLock::new(|| {
        let is_inside = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'.';
        [
            ByteSet::matching(u8::is_ascii_digit),
            ByteSet::matching(is_inside),
        ]
    });
    let [digits, inside] = &*SETS;
    let earlier = start.checked_sub(1).and_then(|at| text.get(at));
    let carried = u64::from(earlier.is_some_and(|byte| inside.contains(*byte)));
    dispatch!(Level::new(), simd => {
        digits.members(simd, text, start) & !(inside.members(simd, text, start) << 1 | carried)
    })
}

/// The number that `rest` begins with, if it could be of the same kind as `model`.
fn number_like<'a>(model: &[u8], before: &[u8], rest: &'a [u8]) -> Option<&'a [u8]> {
    if model.iter().all(u8::is_ascii_alphanumeric) {
        let is_part = |byte: &&u8| byte.is_ascii_hexdigit() || byte.eq_ignore_ascii_case(&b'x');
        let number = rest.get(..rest.iter().take(LONGEST).take_while(is_part).count())?;
        // Random integers vary in length. Ids in hexadecimal do not, and some have no letter.
        let is_long_integer = number.len() >= SHORTEST && number.iter().all(u8::is_ascii_digit);
        ((number.len() == model.len() || is_long_integer) && !is_timestamp(number))
            .then_some(number)
    } else {
        let first_group = model.first_chunk::<5>()?;
        let follows_group = before
            .last_chunk::<5>()
            .is_some_and(|it| has_layout(it, first_group));
        rest.get(..model.len())
            .filter(|number| !follows_group && has_layout(number, model))
    }
}

/// Unix time in milli-, micro- or nanoseconds, or a date and time run together.
fn is_timestamp(number: &[u8]) -> bool {
    matches!(
        (number, number.len()),
        ([b'1', b'4'..=b'9', ..], 13 | 16 | 19) | ([b'2', b'0', ..], 14 | 17)
    )
}

/// Whether `text` has digits where `model` has, and the same separators.
fn has_layout(text: &[u8], model: &[u8]) -> bool {
    let mut pairs = text.iter().zip(model);
    pairs.all(|(a, b)| a == b || a.is_ascii_digit() && b.is_ascii_digit())
}

/// How far to look on each side, in bytes.
const REACH: usize = 2048;
const EACH_SIDE: usize = 8;
/// The fewest digits of a long integer, and the most that are read.
const SHORTEST: usize = 13;
const LONGEST: usize = 21;

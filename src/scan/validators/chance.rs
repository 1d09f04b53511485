//! Tells an identifier from a number that passes its check by chance.

use super::neighbours::{Tally, is_among_ids};
use super::surroundings::{is_one_of, last_word};
use super::symbols::{Check, satisfy};
use crate::scan::Candidate;

/// For a value with a naming word nearby: it passes `check`, and is not the lucky one in a column
/// of ids that merely stands beside such words.
pub fn is_plausible(candidate: &Candidate, check: Check) -> bool {
    let most_fail = |Tally { passed, failed }| failed > 3 && failed > 2 * passed;
    // Posts and messages have ids of this length in their URLs, and few cards are as long.
    let is_long_id = candidate.value.len() > 16 && candidate.before.ends_with(b"/");
    satisfy(candidate.value, check)
        && !is_long_id
        && (is_labelled(candidate) || !is_among_ids(candidate, check, most_fail))
}

/// For a value that no word names: it passes `check`, in a place where chance does not explain it.
pub fn stands_out(candidate: &Candidate, check: Check) -> bool {
    let some_fail = |Tally { passed, failed }| failed > 1 && 3 * failed > passed;
    satisfy(candidate.value, check)
        && !is_constant(candidate.value)
        && !is_in_name(candidate)
        && !is_operand(candidate)
        && !is_in_row_of_groups(candidate)
        && !is_among_ids(candidate, check, some_fail)
}

/// The naming word, or the end of a name such as `card number`, touches the value.
fn is_labelled(candidate: &Candidate) -> bool {
    const LABELS: &[&str] = &["card", "cc", "ccn", "pan", "number", "num", "no", "is"];
    is_one_of(last_word(candidate.before).0, LABELS)
}

/// Round numbers, and the limits of integer and floating-point types.
fn is_constant(value: &[u8]) -> bool {
    let number = str::from_utf8(value)
        .ok()
        .and_then(|text| text.parse::<u64>().ok());
    number.is_some_and(|n| {
        n.is_multiple_of(1_000_000)
            || n.saturating_add(128).leading_zeros() != n.saturating_sub(128).leading_zeros()
    })
}

/// Part of a path, a file name or a prefixed id.
fn is_in_name(candidate: &Candidate) -> bool {
    let follows = matches!(candidate.before, [.., word, b'/' | b'-' | b'.' | b'@'] if word.is_ascii_alphanumeric());
    let leads = matches!(candidate.after, [b'/' | b'-' | b'.' | b'@', word, ..] if word.is_ascii_lowercase());
    follows || leads
}

/// An integer in source code or a formula.
fn is_operand(candidate: &Candidate) -> bool {
    let follows = matches!(
        candidate.before,
        [.., b' ' | b'(' | b'[' | b',' | b'=', b'-']
            | [.., b'=' | b'<', b'=' | b'<' | b'>', b' ']
            | [
                ..,
                b')' | b'0'..=b'9',
                b' ',
                b'*' | b'/' | b'%' | b'+' | b'^',
                b' '
            ]
    );
    let leads = matches!(
        candidate.after,
        [b')', b')' | b';' | b']', ..]
            | [b']', b';' | b',' | b')' | b']', ..]
            | [b' ', b'*' | b'%' | b'^', b' ', ..]
    );
    let is_assigned = candidate.before.ends_with(b"= ") && candidate.after.starts_with(b";");
    candidate.value.iter().all(u8::is_ascii_digit) && (follows || leads || is_assigned)
}

/// Some of the groups in a longer row, as in a hex dump. One more group may be an expiry date.
fn is_in_row_of_groups(candidate: &Candidate) -> bool {
    let Candidate {
        before,
        value,
        after,
    } = *candidate;
    let is_group = |group: &[u8]| group.iter().all(u8::is_ascii_hexdigit);
    let earlier = before
        .rchunks_exact(5)
        .take(2)
        .take_while(|chunk| chunk.strip_suffix(b" ").is_some_and(is_group));
    let later = after
        .chunks_exact(5)
        .take(2)
        .take_while(|chunk| chunk.strip_prefix(b" ").is_some_and(is_group));
    let follows_iban_start = matches!(
        before,
        [.., b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', b' ']
    );
    value.contains(&b' ') && (follows_iban_start || earlier.count() + later.count() >= 2)
}

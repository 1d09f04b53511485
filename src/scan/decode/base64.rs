//! Base64 in both alphabets, on one line or wrapped.
//!
//! Most long runs are identifiers or images. Decoding them all would double the work, so a run is
//! first tested, undecoded, for a stretch that could only be ASCII text.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use memchr::{memchr, memrchr};

use super::gutter;
use super::signs::Signs;
use crate::scan::Candidate;
use crate::scan::byte_set::ByteSet;
use crate::scan::text::{Text, merge};
use crate::scan::vector::{STRIDE, load};

/// Fifteen bytes once decoded: the shortest value that is found inside base64.
pub const MIN_RUN: usize = 20;
pub const MIN_WRAPPED_LINE: usize = 40;
/// How many digits are decoded on each side of a stretch of text.
const CONTEXT: usize = 256;

const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn is_digit(byte: &u8) -> bool {
    // One bit for each ASCII byte: comparisons would be mispredicted all through random data.
    const DIGITS: u128 =
        1 << b'+' | 1 << b'-' | 1 << b'_' | 0x7ff << b'/' | 0x3ff_ffff << b'A' | 0x3ff_ffff << b'a';
    let half = if *byte < 64 {
        DIGITS as u64
    } else {
        (DIGITS >> 64) as u64
    };
    byte.is_ascii() & (half >> (byte % 64) & 1 == 1)
}

#[inline(always)]
pub fn end_of_run<S: Simd>(simd: S, text: &[u8], from: usize) -> usize {
    static DIGITS: LazyLock<ByteSet> = LazyLock::new(|| ByteSet::matching(is_digit));
    from + DIGITS.leading(simd, text, from..text.len())
}

/// A run, with the lines that continue it.
pub struct Blob<'a> {
    pub span: Range<usize>,
    digits: &'a [u8],
}

impl<'a> Blob<'a> {
    /// `joined` is room for the digits of several lines.
    pub fn starting_with(text: &'a [u8], run: Range<usize>, joined: &'a mut Vec<u8>) -> Self {
        joined.clear();
        let mut line = run.clone();
        // The first line's diff marker is itself a digit, but only shifts the alignment.
        while let Some(next) = continuation(text, &line) {
            joined.extend_from_slice(text.part(std::mem::replace(&mut line, next)));
        }
        let span = run.start..line.end;
        let mut digits = text.part(line);
        if !joined.is_empty() {
            joined.extend_from_slice(digits);
            digits = joined;
        }
        Self { span, digits }
    }

    /// The stretches of the blob that hold text, decoded. One that begins the blob comes after
    /// `label`, since the key that a value stands under may be all that names it.
    pub fn texts(&self, label: &[u8]) -> Vec<Decoded> {
        let digits = self.digits;
        let stretches = dispatch!(Level::new(), simd => text_stretches(simd, digits));
        let decoded = stretches.into_iter().filter_map(|stretch| {
            let mut text = if stretch.start == 0 {
                label.to_vec()
            } else {
                Vec::new()
            };
            let start = text.len();
            decode(digits.part(stretch), &mut text)?;
            Some(Decoded { text, start })
        });
        decoded.collect()
    }
}

pub struct Decoded {
    pub text: Vec<u8>,
    /// Where the label ends.
    pub start: usize,
}

fn continuation(text: &[u8], line: &Range<usize>) -> Option<Range<usize>> {
    if line.len() < MIN_WRAPPED_LINE {
        return None;
    }
    let mut start = match text.after(line.end) {
        [b'\n', ..] => line.end + 1,
        [b'\r', b'\n', ..] => line.end + 2,
        _ => return None,
    };
    // A `+` is a digit too. It is a diff marker only after a line that had one, or a blank for one.
    let margin = text.lines_around(line.start..line.start, 64).start..line.start;
    let is_indented = !margin.is_empty() && text.part(margin.clone()).trim_ascii().is_empty();
    let is_marked = is_indented && matches!(text.get(start), Some(b'+' | b'-'));
    if is_marked || gutter::width(text.after(margin.start)) > 0 {
        start += gutter::width(text.after(start));
    }
    start += text
        .after(start)
        .leading(|byte| matches!(byte, b' ' | b'\t'));
    let end = dispatch!(Level::new(), simd => end_of_run(simd, text, start));
    let is_a_name = matches!(text.get(end), Some(b':' | b'('));
    (end > start && !is_a_name).then_some(start..end)
}

#[simd]
fn text_stretches<S: Simd>(simd: S, digits: &[u8]) -> Vec<Range<usize>> {
    const STEP: usize = STRIDE - MIN_RUN;
    const _: () = assert!(STEP.is_multiple_of(4));
    let mut by_alignment: [Vec<Range<usize>>; 4] = Default::default();
    let signs = Signs::get();
    for at in (0..=digits.len().saturating_sub(MIN_RUN)).step_by(STEP) {
        let room = STEP.min((digits.len() + 1).saturating_sub(at + MIN_RUN));
        let texts = signs.texts(load(simd, digits, at)) & !(u64::MAX << room);
        if texts == 0 {
            continue;
        }
        for (alignment, stretches) in by_alignment.iter_mut().enumerate() {
            let aligned = texts & (u64::MAX / 15) << alignment;
            if let Some(last) = aligned.checked_ilog2() {
                let start = (at + aligned.trailing_zeros() as usize).saturating_sub(CONTEXT);
                merge(
                    stretches,
                    start.max(alignment)..at + last as usize + MIN_RUN + CONTEXT,
                );
            }
        }
    }
    by_alignment.concat()
}

fn decode(digits: &[u8], text: &mut Vec<u8>) -> Option<()> {
    let whole = digits.before(digits.len() - usize::from(digits.len() % 4 == 1));
    let standard: Vec<_> = whole.iter().copied().map(standard).collect();
    LENIENT.decode_vec(standard, text).ok()
}

/// Whether a digit can stand at that place in a group of four when the bytes are ASCII text.
pub fn fits_text(digit: u8, place: usize) -> bool {
    let digits = base64::alphabet::STANDARD.as_str().as_bytes();
    let value = memchr(standard(digit), digits);
    value.is_some_and(|value| match place {
        0 => matches!(value, 2 | 3 | 8..=31),
        1 => matches!(value & 15, 0 | 2..=7),
        _ => value & 2 == 0,
    })
}

fn standard(digit: u8) -> u8 {
    match digit {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    }
}

/// Whether a value is only a chance part of a longer stretch of random base64, such as an image.
pub fn surrounds(candidate: &Candidate) -> bool {
    const REACH: usize = 256;
    const MIN_LINE: usize = 60;
    let Candidate {
        before,
        value,
        after,
    } = *candidate;
    let (before, after) = (
        before.after(before.len().saturating_sub(REACH)),
        after.before(REACH),
    );
    let (earlier, left) = before.split_at(before.len() - before.trailing(is_digit));
    let (right, later) = after.split_at(after.leading(is_digit));
    let length = left.len() + value.len() + right.len();
    if length < MIN_WRAPPED_LINE
        || dispatch!(Level::new(), simd => end_of_run(simd, value, 0)) < value.len()
    {
        return false;
    }
    let is_noise = |parts: &[&[u8]]| {
        let outside = parts.concat();
        let has = |marks: &[u8]| {
            outside
                .iter()
                .chain(value.after(1))
                .any(|it| marks.contains(it))
        };
        // One alphabet or the other. A path has both.
        !(has(b"+/") && has(b"-_")) && looks_random(&outside)
    };
    if !left.is_empty() && left.len() + right.len() >= MIN_LINE {
        return is_noise(&[left, right]);
    }
    // Tokens come one to a line too, so one that fills its line needs a line like it above.
    let above = memrchr(b'\n', earlier).map(|end| (earlier, end));
    let below = memchr(b'\n', later).filter(|_| value.len() < length);
    let places = above.into_iter().chain(below.map(|end| (later, end + 1)));
    let lines = places.map(|(text, at)| text.part(text.lines_around(at..at, REACH)));
    lines
        .filter(|it| it.len() >= MIN_LINE)
        .map(longest_run)
        .any(|line| {
            let fits =
                line.len() + 1 >= length && (value.len() < length || line.len() <= length + 1);
            let is_wrapped =
                fits && line.len() >= MIN_LINE && !line.iter().any(|it| b"-_".contains(it));
            is_wrapped && is_noise(&[line, left.strip_prefix(b"-").unwrap_or(left), right])
        })
}

/// Without the diff marker that may lead it.
fn longest_run(line: &[u8]) -> &[u8] {
    let runs = line.split(|byte| !is_digit(byte));
    let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
    longest.strip_prefix(b"-").unwrap_or(longest)
}

/// Random digits change between capitals, small letters and the rest at most steps.
fn looks_random(digits: &[u8]) -> bool {
    let case = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let stretches = digits.chunk_by(|one, next| case(one) == case(next)).count();
    let capitals = digits
        .iter()
        .filter(|byte| byte.is_ascii_uppercase())
        .count();
    stretches * 5 >= digits.len() * 2 && capitals * 5 >= digits.len()
}

//! Backslash escapes, percent-encoding, colour codes, and invisible or full-width characters.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::View;
use crate::scan::byte_set::ByteSet;
use crate::scan::text::Text;

const ESCAPE: u8 = 0x1b;
/// Everything that `decode` knows begins with one of these.
pub const FIRST_BYTES: [u8; 7] = [b'\\', b'%', ESCAPE, 0xc2, 0xe2, 0xe3, 0xef];

enum Meaning {
    Character(char),
    Byte(u8),
    Nothing,
}

/// How much around an escape is worth a second scan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Line,
    /// It is in a typed number, whose name may be a heading far above.
    Paragraph,
}

/// Whether `+` stands for a space, as in a form.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plus {
    Itself,
    Space,
}

/// `None` unless an escape that could hide a value begins at `at`.
pub fn reach(text: &[u8], at: usize) -> Option<Reach> {
    let (before, text) = (text.before(at), text.after(at));
    if let [0xe3, rest @ ..] = text {
        // Most of Japanese begins with this byte. Only its space and dash before a digit matter.
        rest.get(2).filter(|next| next.is_ascii_digit())?;
    }
    let (meaning, length) = decode(text)?;
    let mut neighbours = before.last().into_iter().chain(text.get(length));
    let is_in_number = neighbours.any(u8::is_ascii_digit)
        || matches!(meaning, Meaning::Character(it) if it.is_ascii_alphanumeric());
    match (text, meaning) {
        // Nothing follows the line end that closes a string.
        ([b'\\', b'n' | b'r' | b't', b'"' | b'\'', ..], _) => None,
        // Chinese and Japanese are full of full-width commas and brackets.
        ([0xef, ..], Meaning::Character(narrow)) if !narrow.is_ascii_alphanumeric() => None,
        ([0x80..=0xff, ..], _) if is_in_number => Some(Reach::Paragraph),
        // Binary data, or a format such as `%02x`.
        (_, Meaning::Byte(byte @ ..b' ')) if !b"\n\r\t\x1b".contains(&byte) => None,
        _ => Some(Reach::Line),
    }
}

/// Takes one layer off. All levels of nested JSON count as one.
pub fn undo(text: &[u8], range: Range<usize>, plus: Plus) -> View {
    dispatch!(Level::new(), simd => rewrite(simd, text, range, plus))
}

#[simd]
fn rewrite<S: Simd>(simd: S, text: &[u8], range: Range<usize>, plus: Plus) -> View {
    let text = text.before(range.end);
    let mut view = View::default();
    view.text.reserve(range.len());
    let (mut copied, mut at) = (range.start, range.start);
    let space = (plus == Plus::Space).then_some(b'+');
    let plain = !FIRST_BYTES.into_iter().chain(space).collect::<ByteSet>();
    while at < text.len() {
        at += plain.leading(simd, text, at..text.len());
        let last = text.part(copied..at).last().or(view.text.last());
        let decoded = match text.after(at) {
            [b'+', ..] => Some((Meaning::Byte(b' '), 1)),
            // After a letter, the dash of Japanese is a long vowel.
            [0xe3, 0x83, ..] if !last.is_some_and(u8::is_ascii_digit) => None,
            rest => decode(rest),
        };
        let Some((meaning, length)) = decoded else {
            at += text.after(at).leading(|byte| *byte == b'\\').max(1);
            continue;
        };
        view.copy(text, copied..at);
        match meaning {
            Meaning::Character(it) => view.text.extend(it.encode_utf8(&mut [0; 4]).as_bytes()),
            Meaning::Byte(byte) => view.text.push(byte),
            Meaning::Nothing => {}
        }
        at += length;
        copied = at;
    }
    view.copy(text, copied..range.end);
    view
}

/// What the escape at the start of the text stands for, and its length.
fn decode(text: &[u8]) -> Option<(Meaning, usize)> {
    match text {
        [b'\\', ..] => backslashed(text),
        [b'%', rest @ ..] => Some((Meaning::Byte(hexadecimal(rest, 2)? as u8), 3)),
        [ESCAPE, b'[' | b'(', rest @ ..] => {
            let parameters = rest.before(64).leading(|byte| matches!(byte, 0x20..=0x3f));
            let is_complete = matches!(rest.get(parameters)?, 0x40..=0x7e);
            is_complete.then_some((Meaning::Nothing, parameters + 3))
        }
        _ => {
            let character = text
                .before(3)
                .utf8_chunks()
                .next()?
                .valid()
                .chars()
                .next()?;
            Some((plain_form(character)?, character.len_utf8()))
        }
    }
}

fn plain_form(character: char) -> Option<Meaning> {
    const FULL_WIDTH_OFFSET: u32 = 0xfee0;
    Some(match character {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => Meaning::Nothing,
        '\u{2060}'..='\u{2069}' | '\u{feff}' => Meaning::Nothing,
        '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' | '\u{3000}' => Meaning::Character(' '),
        '\u{2010}'..='\u{2013}' | '\u{2212}' | 'ー' => Meaning::Character('-'),
        '！'..='～' => Meaning::Character(char::from_u32(character as u32 - FULL_WIDTH_OFFSET)?),
        _ => return None,
    })
}

fn backslashed(text: &[u8]) -> Option<(Meaning, usize)> {
    const MAX_BACKSLASHES: usize = 1024;
    let slashes = text.before(MAX_BACKSLASHES).leading(|byte| *byte == b'\\');
    let (meaning, length) = match text.after(slashes) {
        [b'n', ..] => (Meaning::Byte(b'\n'), 1),
        [b'r', ..] => (Meaning::Byte(b'\r'), 1),
        [b't' | b'b' | b'f', ..] => (Meaning::Byte(b'\t'), 1),
        [quoted @ (b'"' | b'\'' | b'/'), ..] => (Meaning::Byte(*quoted), 1),
        [b'0', b'3', b'3', b'[', ..] => (Meaning::Byte(ESCAPE), 3),
        [b'e', b'[', ..] => (Meaning::Byte(ESCAPE), 1),
        [b'x', rest @ ..] => (Meaning::Byte(hexadecimal(rest, 2)? as u8), 3),
        [b'u', rest @ ..] => code_point(rest, slashes)?,
        _ => return None,
    };
    Some((meaning, slashes + length))
}

/// Reads what follows a `u`: one UTF-16 unit, or a pair of them.
fn code_point(digits: &[u8], slashes: usize) -> Option<(Meaning, usize)> {
    let first = hexadecimal(digits, 4)? as u16;
    let second = digits.after(4 + slashes).strip_prefix(b"u");
    let second = second.and_then(|digits| hexadecimal(digits, 4));
    let units = [first].into_iter().chain(second.map(|unit| unit as u16));
    let character = char::decode_utf16(units).next()?.ok()?;
    let length = 5 + (character.len_utf16() - 1) * (slashes + 5);
    Some((Meaning::Character(character), length))
}

fn hexadecimal(text: &[u8], digits: usize) -> Option<u32> {
    let push = |value, digit: &u8| Some(value * 16 + char::from(*digit).to_digit(16)?);
    text.get(..digits)?.iter().try_fold(0, push)
}

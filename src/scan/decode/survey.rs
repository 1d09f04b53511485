//! One pass that notes where a text has something to decode.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use memchr::{memchr, memmem};

use super::base64;
use super::escapes::{self, Reach};
use super::signs::{self, GROUP, Signs};
use crate::scan::text::{Text, merge};
use crate::scan::vector::{STRIDE, load, set_bits};

/// How much of a long line is scanned again on each side of an escape.
const CONTEXT: usize = 512;
/// Text on each side of a stretch that is read with it, for the words that name or clear a value.
pub const MARGIN: usize = 128;

#[derive(Default)]
pub struct Survey {
    /// Sorted stretches that hold escapes, with their context.
    pub escaped: Vec<Range<usize>>,
    /// Sorted runs of the base64 alphabets that could hold a value.
    pub runs: Vec<Range<usize>>,
}

impl Survey {
    pub fn of(text: &[u8]) -> Self {
        let mut survey = Self::default();
        dispatch!(Level::new(), simd => survey.read(simd, text));
        survey
    }

    /// Long names are too common to branch on, so the strides that have one are first listed.
    #[simd]
    fn read<S: Simd>(&mut self, simd: S, text: &[u8]) {
        let signs = Signs::get();
        // A bit for each digit of base64, with a stride more on each side.
        let mut digits = [0; 1 + GROUP + 1];
        for group in (0..text.len()).step_by(GROUP * STRIDE) {
            let count = (text.len() - group).div_ceil(STRIDE).min(GROUP);
            let start = |index| group + index * STRIDE;
            digits[0] = digits[GROUP];
            let with_escapes = signs.mark(simd, text.part(group..start(GROUP + 1)), &mut digits);
            for start in set_bits(with_escapes).map(start) {
                let escapes = set_bits(signs.escapes(load(simd, text, start)));
                escapes.for_each(|offset| self.note_escape(text, start + offset));
            }
            let mut beginnings = [0; GROUP];
            let with_runs = signs::find_runs(simd, &digits, count, &mut beginnings);
            for index in set_bits(with_runs) {
                for at in set_bits(*beginnings.get(index).unwrap_or(&0)).map(|it| start(index) + it)
                {
                    if signs.is_telling(load(simd, text, at)) {
                        self.runs.push(at..base64::end_of_run(simd, text, at));
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn note_escape(&mut self, text: &[u8], at: usize) {
        let covered = self.escaped.last().map_or(0, |last| last.end);
        let ends_line = || text.get(covered).is_none_or(|byte| *byte == b'\n');
        if at < covered && (at + CONTEXT / 2 < covered || ends_line()) {
            return;
        }
        let Some(reach) = escapes::reach(text, at) else {
            return;
        };
        // Only what is not covered yet is searched, so dense escapes cost no more than sparse ones.
        let behind = text.part(covered..at);
        let kept = match reach {
            Reach::Line => {
                behind
                    .lines_around(behind.len()..behind.len(), CONTEXT)
                    .start
            }
            Reach::Paragraph => {
                let blank_lines =
                    [b"\n\n".as_slice(), b"\n\r\n"].map(|it| memmem::rfind(behind, it));
                blank_lines.into_iter().max().flatten().unwrap_or(0)
            }
        };
        let start = at - behind.len() + kept - behind.before(kept).trailing(is_in_token);
        let ahead = at.max(covered);
        let line = text.part(ahead..ahead + CONTEXT);
        let end = ahead + memchr(b'\n', line).unwrap_or(line.len());
        let end = end + text.after(end).leading(is_in_token);
        join_if_close(&mut self.escaped, start..end);
    }
}

/// Appends a stretch. Those whose margins would overlap are scanned as one.
pub fn join_if_close(stretches: &mut Vec<Range<usize>>, next: Range<usize>) {
    let ends = stretches.last().map(|last| last.end);
    let close = ends.filter(|end| next.start < end + 2 * MARGIN);
    merge(stretches, close.unwrap_or(next.start)..next.end);
}

/// A cut through a token would make a boundary that the text does not have.
pub fn is_in_token(byte: &u8) -> bool {
    byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\'' | b'\\')
}

//! Finds, 64 bytes at a time, the signs of something to decode. It tells base64 of text from the
//! long names of source code.

use std::ops::{BitAnd, Shr};
use std::sync::LazyLock;

use fearless_simd::{prelude::*, u8x64, u64x8};
use fearless_simd_macros::simd;

use super::base64::{self, MIN_RUN};
use super::escapes::FIRST_BYTES;
use super::layer::MIN_PLUSES;
use crate::scan::vector::{load, pick};

/// So many strides are marked at once.
pub const GROUP: usize = u64::BITS as usize;

static SIGNS: LazyLock<Signs> = LazyLock::new(|| Signs {
    digits: Nibbles::of(|byte| base64::is_digit(&byte)),
    text: [0, 1, 2].map(|place| Nibbles::of(|byte| base64::fits_text(byte, place))),
    escapes: Nibbles::of(|byte| FIRST_BYTES.contains(&byte)),
});

pub struct Signs {
    digits: Nibbles,
    /// The first three digits of a group of four which stands for ASCII text.
    text: [Nibbles; 3],
    escapes: Nibbles,
}

impl Signs {
    pub fn get() -> &'static Self {
        &SIGNS
    }

    /// Puts the digits of each stride into `digits`, from the second on. Returns a bit for each
    /// stride of the group that may have an escape. `text` goes on for a stride past the group.
    #[inline(never)]
    #[simd]
    pub fn mark<S: Simd>(&self, simd: S, text: &[u8], digits: &mut [u64; GROUP + 2]) -> u64 {
        let (whole, rest) = text.as_chunks();
        let [_, digits @ ..] = digits;
        let (digit, escape) = (self.digits, self.escapes);
        let mut with_escapes = 0;
        for (index, (bytes, digits)) in (0..).zip(whole.iter().zip(&mut *digits)) {
            let bytes = u8x64::load_array_ref(simd, bytes);
            *digits = digit.members(bytes);
            with_escapes |= u64::from(escape.members(bytes) != 0).unbounded_shl(index);
        }
        if let Some([last, after @ ..]) = digits.get_mut(whole.len()..) {
            let bytes = load(simd, rest, 0);
            *last = digit.members(bytes);
            after.iter_mut().take(1).for_each(|it| *it = 0);
            with_escapes |= u64::from(escape.members(bytes) != 0).unbounded_shl(whole.len() as u32);
        }
        with_escapes
    }

    /// Whether the run that the bytes begin with may hold text, be a form, or go on after them.
    #[inline(always)]
    pub fn is_telling<S: Simd>(&self, bytes: u8x64<S>) -> bool {
        let digits = self.digits.members(bytes);
        let (run, end) = (
            digits & !digits.wrapping_add(1),
            !digits & digits.wrapping_add(1),
        );
        let are = |byte: u8| bytes.simd_eq(byte).to_bitmask();
        let wraps = (end & (are(b'\n') | are(b'\r'))) >> base64::MIN_WRAPPED_LINE != 0;
        let is_form = (run & are(b'+')).count_ones() as usize >= MIN_PLUSES;
        (end == 0) | wraps | is_form | (self.texts(bytes) & run >> (MIN_RUN - 1) != 0)
    }

    /// A bit for each of the first 45 bytes that begins `MIN_RUN` digits of text, if all are digits.
    #[inline(always)]
    pub fn texts<S: Simd>(&self, bytes: u8x64<S>) -> u64 {
        let [first, second, third] = &self.text;
        five_groups(first.members(bytes) & second.members(bytes) >> 1 & third.members(bytes) >> 2)
    }

    /// A bit for each byte that may begin an escape.
    #[inline(always)]
    pub fn escapes<S: Simd>(&self, bytes: u8x64<S>) -> u64 {
        // Not arrows and the lines of boxes, which can stand on every line.
        let seconds = (bytes & 0xf6).simd_ne(0x80).to_bitmask();
        let is_drawing = bytes.simd_eq(0xe2).to_bitmask() & (seconds >> 1);
        self.escapes.members(bytes) & !is_drawing
    }
}

/// Sets a bit for each byte of `count` strides that is the first of `MIN_RUN` or more digits.
/// Returns a bit for each stride that has one.
#[inline(always)]
pub fn find_runs<S: Simd>(
    simd: S,
    digits: &[u64; GROUP + 2],
    count: usize,
    beginnings: &mut [u64; GROUP],
) -> u64 {
    const _: () = assert!(MIN_RUN == 20);
    let mut with_runs = 0;
    for (at, beginnings) in (0..count).step_by(8).zip(beginnings.as_chunks_mut().0) {
        let load = |at| {
            u64x8::load_array_ref(
                simd,
                digits
                    .get(at..)
                    .and_then(<[u64]>::first_chunk)
                    .unwrap_or(&[0; 8]),
            )
        };
        let (before, digits, after) = (load(at), load(at + 1), load(at + 2));
        let (low, high) = (
            five_groups(fours(digits)),
            five_groups(fours(digits >> 32 | after << 32)),
        );
        let firsts = (low | high << 32) & !(digits << 1 | before >> 63);
        with_runs |= firsts.simd_ne(0).to_bitmask() << at;
        *beginnings = firsts.to_array();
    }
    with_runs & u64::MAX >> (GROUP - count)
}

/// A set of bytes with at most eight different high halves, as two tables that fit a shuffle.
#[derive(Clone, Copy, Default)]
struct Nibbles {
    lows: [u8; 16],
    highs: [u8; 16],
}

impl Nibbles {
    fn of(test: impl Fn(u8) -> bool) -> Self {
        let mut set = Self::default();
        let rows = set.highs.iter_mut().zip((0..=u8::MAX).step_by(16));
        let used = rows.filter(|(_, first)| (0..16).any(|low| test(first + low)));
        for (bit, (high, first)) in used.enumerate() {
            *high = 1 << bit;
            for (bits, low) in set.lows.iter_mut().zip(0..) {
                *bits |= u8::from(test(first + low)) << bit;
            }
        }
        set
    }

    #[inline(always)]
    fn members<S: Simd>(&self, bytes: u8x64<S>) -> u64 {
        (pick(self.lows, bytes & 15) & pick(self.highs, bytes >> 4))
            .simd_ne(0)
            .to_bitmask()
    }
}

/// A word, or a vector of them.
trait Bits: Copy + BitAnd<Output = Self> + Shr<u32, Output = Self> {}

impl<T: Copy + BitAnd<Output = T> + Shr<u32, Output = T>> Bits for T {}

/// The bits that begin four ones in a row.
#[inline(always)]
fn fours<T: Bits>(ones: T) -> T {
    let twos = ones & ones >> 1;
    twos & twos >> 2
}

/// The bits that begin five ones at a distance of four.
#[inline(always)]
fn five_groups<T: Bits>(ones: T) -> T {
    let twos = ones & ones >> 4;
    twos & twos >> 8 & ones >> 16
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn each_set_fits_its_tables() {
        let signs = Signs::get();
        for byte in 0..=u8::MAX {
            let has = |set: Nibbles| dispatch!(Level::new(), simd => set.members(u8x64::splat(simd, byte)) != 0);
            assert_eq!(has(signs.digits), base64::is_digit(&byte));
            assert_eq!(
                signs.text.map(has),
                [0, 1, 2].map(|it| base64::fits_text(byte, it))
            );
            assert_eq!(has(signs.escapes), FIRST_BYTES.contains(&byte));
        }
    }
}

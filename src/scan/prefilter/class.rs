//! The small alphabet that the prefilter reads.

use fearless_simd::{i8x64, prelude::*, u8x64};

use crate::scan::byte_set::ByteSet;
use crate::scan::vector::pick;

/// A letter of either case is its low five bits, and so are the marks between the letters.
pub const SYMBOLS: usize = 40;
pub const BLANK: u8 = 32;
pub const DIGIT: u8 = 33;

/// By the low half of the byte. `-./:=` have symbols of their own, and quotes have one together.
/// Bytes past ASCII share the first row.
#[rustfmt::skip]
const MARKS: [[u8; 16]; 2] = [
    //     !   "   #  $   %   &   '   (   )   *   +  ,   -   .   /
    [BLANK, 28, 38, 0, 28, 28, 28, 38, 27, 29, 28, 0, 30, 34, 35, 36],
    //                                                                     :   ;   <   =   >   ?
    [DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, DIGIT, 37, 30, 28, 39, 29, 28],
];

pub fn symbol(byte: u8) -> u8 {
    let [first_row, second_row] = MARKS;
    let mark = |row: [u8; 16]| *row.get(usize::from(byte & 15)).unwrap_or(&BLANK);
    match byte {
        ..=b' ' => BLANK,
        b'0'..b'@' => mark(second_row),
        b'@'..0x80 => byte & 31,
        _ => mark(first_row),
    }
}

/// `symbol` of each byte.
#[inline(always)]
pub fn symbols<S: Simd>(bytes: u8x64<S>) -> u8x64<S> {
    let bytes = bytes.max(b' ');
    let [first, second] = MARKS;
    let (first, second) = (pick(first, bytes & 15), pick(second, bytes & 15));
    let signed: i8x64<S> = bytes.bitcast();
    let mark = signed.simd_gt(b'/' as i8).select(second, first);
    signed.simd_gt(b'?' as i8).select(bytes & 31, mark)
}

/// The bytes allowed at one position of a trigger.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    pub bytes: ByteSet,
    /// A bit for each symbol that the bytes fold to.
    pub symbols: u64,
    /// Of the text that has those symbols, the part that has the bytes themselves.
    pub(super) exactness: f32,
}

impl Class {
    pub fn new(bytes: ByteSet) -> Self {
        let symbols = bytes.iter().fold(0, |all, byte| all | 1 << symbol(byte));
        let exactness = super::chance::exactness(bytes, symbols);
        Self {
            bytes,
            symbols,
            exactness,
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn both_ways_to_fold_agree_on_every_byte() {
        for byte in 0..=u8::MAX {
            let folded =
                dispatch!(Level::new(), simd => symbols(u8x64::splat(simd, byte)).to_array());
            assert_eq!(folded, [symbol(byte); 64], "{byte}");
        }
    }
}

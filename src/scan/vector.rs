//! Reads text 64 bytes at a time, into vectors and then into words with a bit for each byte.

use fearless_simd::{prelude::*, u8x16, u8x64};

use super::text::Text;

/// The bytes that one vector holds.
pub const STRIDE: usize = 64;

/// The bytes from `at` on, with zeros past the end.
#[inline(always)]
pub fn load<S: Simd>(simd: S, text: &[u8], at: usize) -> u8x64<S> {
    match text.after(at).first_chunk() {
        Some(whole) => u8x64::load_array_ref(simd, whole),
        None => u8x64::load_array(simd, padded(text.after(at))),
    }
}

#[cold]
#[inline(never)]
fn padded(rest: &[u8]) -> [u8; STRIDE] {
    let mut padded = [0; STRIDE];
    padded.split_at_mut(rest.len()).0.copy_from_slice(rest);
    padded
}

/// The entry of `table` for each index, which must be under 16.
#[inline(always)]
pub fn pick<S: Simd>(table: [u8; 16], indices: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::load_array(indices.simd, table)).swizzle_dyn_within_blocks(indices)
}

/// The positions of the ones in a word, lowest first.
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

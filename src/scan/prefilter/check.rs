//! A whole trigger, to compare with the text where its window passed.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u8x16};

use super::trigger::is_word;
use crate::scan::byte_set::ByteSet;
use crate::scan::text::Text;

const WIDTH: usize = 16;

/// Each class is widened to a `Span`, so that one vector comparison tests them all.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Check {
    folds: [u8; WIDTH],
    lows: [u8; WIDTH],
    widths: [u8; WIDTH],
    /// From the last byte of the trigger's window to the first that is compared.
    to_first: i16,
    /// From the same byte to where the trigger's part of a match begins.
    to_hit: i16,
    /// 1 if a word must begin there, which no span can say.
    begins_word: u32,
    /// Its part of the prefilter's list of searches.
    pub searches: [u32; 2],
}

/// The bytes that, with the bits of `fold` set, lie at most `width` above `low`. It may wrap.
#[derive(Clone, Copy)]
pub struct Span {
    fold: u8,
    low: u8,
    width: u8,
    /// Greater for more bytes, and for more common ones.
    weight: usize,
}

impl Check {
    /// Compares the most telling part of a trigger. `window_last` is an index in it.
    pub fn new(spans: &[Span], window_last: usize, looks_behind: bool) -> Self {
        let rarity = |part: &[Span]| part.iter().map(|span| span.weight.ilog2()).sum::<u32>();
        let parts = spans.windows(spans.len().clamp(1, WIDTH)).zip(0..);
        let (spans, first) = parts.min_by_key(|it| rarity(it.0)).unwrap_or_default();
        let each = |part: fn(&Span) -> u8, any| {
            std::array::from_fn(|index| spans.get(index).map_or(any, part))
        };
        Self {
            folds: each(|span| span.fold, 0),
            lows: each(|span| span.low, 0),
            widths: each(|span| span.width, u8::MAX),
            to_first: first - window_last as i16,
            to_hit: i16::from(looks_behind) - window_last as i16,
            begins_word: looks_behind.into(),
            searches: [0; 2],
        }
    }

    /// Whether the trigger is there with its window ending at `last`.
    #[inline(always)]
    pub fn fits<S: Simd>(&self, simd: S, text: &[u8], last: u32) -> bool {
        // This wraps around for a boundary before the text's first byte.
        let first = last.wrapping_add_signed(self.to_first.into());
        let load = |bytes| u8x16::load_array_ref(simd, bytes);
        let bytes = match text
            .get(first as usize..first as usize + WIDTH)
            .and_then(<[u8]>::first_chunk)
        {
            Some(bytes) => load(bytes),
            None => u8x16::load_array_ref(simd, &at_edge(text, first)),
        };
        let above_low = (bytes | load(&self.folds)) - load(&self.lows);
        above_low.simd_le(load(&self.widths)).all_true()
    }

    /// Where the part of a match begins whose trigger fits at `last`, unless none can.
    #[inline(always)]
    pub fn hit(&self, text: &[u8], last: u32) -> Option<u32> {
        let at = last.wrapping_add_signed(self.to_hit.into());
        let follows_word = || {
            text.before(at as usize)
                .last()
                .is_some_and(|it| is_word(*it))
        };
        let is_inside = (at as usize) < text.len();
        (is_inside && !(self.begins_word == 1 && follows_word())).then_some(at)
    }
}

/// What lies outside the text reads as line ends.
#[cold]
fn at_edge(text: &[u8], first: u32) -> [u8; WIDTH] {
    let byte = |offset| text.get(first.wrapping_add(offset as u32) as usize);
    std::array::from_fn(|offset| *byte(offset).unwrap_or(&b'\n'))
}

impl Span {
    /// The span that holds all the bytes, and the fewest others that are common in text.
    pub fn around(bytes: ByteSet) -> Self {
        let spans = [0, 0x20].into_iter().flat_map(|fold| {
            let folded: ByteSet = bytes.iter().map(|byte| byte | fold).collect();
            let lows = folded.iter().skip(1).chain(folded.iter().take(1));
            let gaps = folded.iter().zip(lows);
            let gaps = gaps.filter(|(high, low)| high.wrapping_add(1) != *low);
            gaps.map(move |(high, low)| Self::new(fold, low, high.wrapping_sub(low)))
        });
        let lightest = spans.min_by_key(|span| span.weight);
        lightest.unwrap_or_else(|| Self::new(0, 0, u8::MAX))
    }

    fn new(fold: u8, low: u8, width: u8) -> Self {
        let held = (0..=u8::MAX).filter(|byte| (byte | fold).wrapping_sub(low) <= width);
        let weights = held.map(|byte| match byte {
            b' ' | b'a'..=b'z' => 32,
            b'!'..=b'~' => 8,
            _ => 1,
        });
        let weight = weights.sum();
        Self {
            fold,
            low,
            width,
            weight,
        }
    }
}

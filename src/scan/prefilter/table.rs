//! The pass over the text: one table look-up for each byte, and vector arithmetic for the rest.
//!
//! The table is indexed by three symbols in a row. Its eight bits are split among three lanes, for
//! triggers of different lengths. A lane has one bit for each place in its window, cleared when some
//! trigger of the lane has those three symbols there. A position passes when all the places of one
//! lane agree. An automaton would be exact, but each of its steps waits for the one before.

use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::{prelude::*, u8x16, u8x64, u16x32};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::chance::Chances;
use super::class::{self, BLANK, Class, DIGIT};
use crate::scan::byte_set::ByteSet;
use crate::scan::text::Text;
use crate::scan::vector::{STRIDE, load, set_bits};
use crate::stored::Flat;

pub const GRAMS: usize = 1 << 16;
pub const BLOCK: usize = 1024;
/// A stage may run on to the end of a stride.
const ROOM: usize = BLOCK + STRIDE;
/// A window may end on a boundary after the text, or two bytes past a trigger.
const LOOKS_PAST_END: usize = 3;
/// Of the longest lane.
const PLACES: usize = 5;
/// The longest window, less the byte that it ends on.
const HISTORY: usize = PLACES + 1;

#[derive(Clone, Copy)]
struct Lane {
    first_bit: usize,
    /// What it costs to make each place pass more often. A window passes by chance much less when one
    /// place of the long lane stays strict than when all five are equally lax.
    prices: &'static [f32],
}

#[rustfmt::skip]
const LANES: [Lane; 3] = [
    Lane { first_bit: 0, prices: &[2.0] },
    Lane { first_bit: 1, prices: &[0.15, 0.1] },
    Lane { first_bit: 3, prices: &[0.02, 0.0003, 0.0003, 0.0003, 0.0007] },
];
/// About how often a gram that ends a window passes for the sake of another.
const PASS_RATE: f32 = 0.07;
/// A window that can begin with three digits lets every long number pass, since others have them in
/// the later places.
const NUMBER_COST: f32 = 0.002;
const LAST_PLACES: u8 = 0b1000_0101;

static ANY: LazyLock<Class> = LazyLock::new(|| Class::new(!ByteSet::default()));

/// The part of a trigger that the table looks for.
#[derive(Clone, Copy)]
pub struct Window {
    lane: Lane,
    /// The index in the trigger of the window's last byte. It may lie past the trigger's end.
    pub last: usize,
    /// Checks of triggers that this window causes, for each byte of text.
    pub cost: f32,
}

impl Window {
    pub fn best_for(classes: &[Class]) -> Self {
        let padded = padded(classes);
        let chances = Chances::new(&padded);
        let windows = LANES.into_iter().flat_map(|lane| {
            let (padded, chances) = (&padded, &chances);
            (1..classes.len() + 2).filter_map(move |last| {
                let end = last + HISTORY + 1;
                let start = end - lane.prices.len() - 2;
                let window = padded.get(start..end)?;
                let places = (start..).zip(lane.prices);
                let crowding: f32 = places
                    .map(|(at, price)| chances.of(at..at + 3) * price)
                    .sum();
                let is_number = window.iter().take(3).all(|it| it.symbols >> DIGIT & 1 == 1);
                // The last three symbols also pick the triggers to check when another one passes.
                let shared = chances.of(end - 3..end) * PASS_RATE;
                let entries = window
                    .iter()
                    .rev()
                    .take(3)
                    .map(|it| it.symbols.count_ones() as f32);
                let cost = chances.of(start..end)
                    + crowding
                    + shared
                    + f32::from(is_number) * NUMBER_COST
                    + entries.product::<f32>() * 1e-8;
                Some(Self { lane, last, cost })
            })
        });
        let [lane, ..] = LANES;
        let (last, cost) = (0, f32::INFINITY);
        let best = windows.min_by(|one, other| one.cost.total_cmp(&other.cost));
        best.unwrap_or(Self { lane, last, cost })
    }
}

fn padded(classes: &[Class]) -> Vec<Class> {
    [&[*ANY; HISTORY], classes, &[*ANY; 2]].concat()
}

/// Every index that three classes can give.
fn grams(classes: &[Class]) -> impl Iterator<Item = u16> {
    let [first, second, third] = match classes {
        [first, second, third] => [first, second, third].map(|class| class.symbols),
        _ => [0; 3],
    };
    set_bits(first).flat_map(move |first| {
        set_bits(second).flat_map(move |second| {
            set_bits(third).map(move |third| gram(first as u8, second as u8, third as u8))
        })
    })
}

/// Two overlapping pairs of symbols, which a vector can load as they lie. The factor is the one
/// with which the fewest grams, one in twenty, share their number.
const FACTOR: u16 = 20_909;

fn gram(first: u8, second: u8, third: u8) -> u16 {
    let pair = |one, next| u16::from_ne_bytes([one, next]);
    (pair(second, third).wrapping_mul(FACTOR)).wrapping_add(pair(first, second))
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    places: Flat<u8>,
}

impl Default for Table {
    fn default() -> Self {
        let places = Flat(vec![u8::MAX; GRAMS]);
        Self { places }
    }
}

impl Table {
    /// Enters a trigger's window, and returns the grams that it can end with.
    pub fn add(&mut self, classes: &[Class], window: Window) -> Vec<u16> {
        let (first_bit, places) = (window.lane.first_bit, window.lane.prices.len());
        let padded = padded(classes);
        let threes = padded.windows(3).skip(window.last + HISTORY - 1 - places);
        let mut entered = Vec::new();
        for (three, bit) in threes.zip(first_bit..first_bit + places) {
            entered = grams(three).collect();
            for gram in &entered {
                if let Some(bits) = self.places.get_mut(usize::from(*gram)) {
                    *bits &= !(1 << bit);
                }
            }
        }
        entered
    }
}

/// Reads a text a block at a time, as if blank lines lay around it.
///
/// Each stage is a function of its own over a short array. Together, the compiler spills their
/// vectors and turns the look-ups into slow gathers.
pub struct Pass<'a> {
    table: &'a [u8; GRAMS],
    text: &'a [u8],
    /// The block that was read last.
    block: Range<usize>,
    stages: &'a mut Stages,
    /// A bit for each stride of the block in which a position passed.
    with_passes: u64,
}

/// What each stage makes of a block. Stale contents do no harm, so it need not be cleared.
#[repr(C, align(64))]
pub struct Stages {
    /// At the even offsets, and at the odd ones.
    grams: [[u16; ROOM / 2]; 2],
    bits: [u8; ROOM],
    passed: [u64; BLOCK / STRIDE],
    symbols: [u8; HISTORY + ROOM],
}

impl Stages {
    pub const EMPTY: Self = Self {
        symbols: [0; _],
        grams: [[0; _]; _],
        bits: [0; _],
        passed: [0; _],
    };
}

impl<'a> Pass<'a> {
    #[inline(always)]
    pub fn new(table: &'a Table, text: &'a [u8], stages: &'a mut Stages) -> Option<Self> {
        // The first block takes its history from here.
        stages.symbols.get_mut(BLOCK..BLOCK + HISTORY)?.fill(BLANK);
        Some(Self {
            table: table.places.first_chunk()?,
            text,
            block: 0..0,
            stages,
            with_passes: 0,
        })
    }

    /// Returns `false` once all the text is read.
    #[inline(always)]
    pub fn next_block<S: Simd>(&mut self, simd: S) -> bool {
        let start = self.block.end;
        let length = BLOCK.min(self.text.len() + LOOKS_PAST_END - start);
        if length == 0 {
            return false;
        }
        self.block = start..start + length;
        let Stages {
            symbols,
            grams,
            bits,
            passed,
        } = self.stages;
        symbols.copy_within(BLOCK..BLOCK + HISTORY, 0);
        fold(
            simd,
            self.text.part(start..start + BLOCK),
            symbols.split_at_mut(HISTORY).1,
        );
        let count = length + HISTORY - 2;
        spell_grams(simd, symbols, grams, count);
        look_up(simd, self.table, grams, bits, count);
        self.with_passes = agree(simd, bits, length, passed);
        true
    }

    /// Each position in the block at which some trigger's window may end, and its last gram.
    #[inline(always)]
    pub fn for_each_passed(&self, mut visit: impl FnMut(u32, u16)) {
        let Stages { grams, passed, .. } = &*self.stages;
        for stride in set_bits(self.with_passes).map(|it| it % passed.len()) {
            for bit in set_bits(*passed.get(stride).unwrap_or(&0)) {
                let offset = stride * STRIDE + bit;
                let at = offset + HISTORY - 2;
                let gram = grams.get(at % 2).and_then(|it| it.get(at / 2));
                visit((self.block.start + offset) as u32, *gram.unwrap_or(&0));
            }
        }
    }
}

#[inline(never)]
#[simd]
fn fold<S: Simd>(simd: S, bytes: &[u8], folded: &mut [u8]) {
    // Past the end there are zeros, which are blanks.
    let starts = (0..bytes.len() + LOOKS_PAST_END).step_by(STRIDE);
    for (folded, at) in folded.as_chunks_mut().0.iter_mut().zip(starts) {
        *folded = class::symbols(load(simd, bytes, at)).to_array();
    }
}

#[inline(never)]
#[simd]
fn spell_grams<S: Simd>(
    simd: S,
    symbols: &[u8; HISTORY + ROOM],
    [evens, odds]: &mut [[u16; ROOM / 2]; 2],
    count: usize,
) {
    let strides = evens
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(odds.as_chunks_mut().0);
    let shifted = |by: usize| symbols.after(by).as_chunks().0;
    let threes = shifted(0).iter().zip(shifted(1)).zip(shifted(2));
    for ((evens, odds), ((first, second), third)) in
        strides.zip(threes).take(count.div_ceil(STRIDE))
    {
        let pairs = |bytes| -> u16x32<S> { u8x64::load_array_ref(simd, bytes).bitcast() };
        let (first, second, third) = (pairs(first), pairs(second), pairs(third));
        *evens = (second * FACTOR + first).to_array();
        *odds = (third * FACTOR + second).to_array();
    }
}

#[inline(never)]
#[simd]
fn look_up<S: Simd>(
    simd: S,
    table: &[u8; GRAMS],
    [evens, odds]: &[[u16; ROOM / 2]; 2],
    bits: &mut [u8; ROOM],
    count: usize,
) {
    let grams = evens.as_chunks::<8>().0.iter().zip(odds.as_chunks::<8>().0);
    for (bits, (evens, odds)) in bits
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(grams)
        .take(count.div_ceil(16))
    {
        // Loads are what limits this loop, so each fetches two grams.
        let pairs: [u32; 8] = bytemuck::cast([*evens, *odds]);
        let gram = |at: usize| {
            let half = (at / 2 + usize::from(cfg!(target_endian = "big"))) % 2;
            pairs
                .get(at % 2 * 4 + at / 4)
                .map_or(0, |it| it >> (half * 16)) as u16
        };
        let entry = |at| *table.get(usize::from(gram(at))).unwrap_or(&0);
        // Without a vector operation here, the compiler would store each byte alone.
        *bits = (!u8x16::from_fn(simd, entry)).to_array();
    }
}

/// The first bit of the lane that has so many places.
#[inline(always)]
fn first_bits(places: usize) -> u8 {
    let lane = LANES.iter().find(|lane| lane.prices.len() == places);
    lane.map_or(0, |lane| 1 << lane.first_bit)
}

/// Sets a bit for each offset at which all the places of a lane agree. Returns a bit for each stride
/// that has one.
#[inline(never)]
#[simd]
fn agree<S: Simd>(
    simd: S,
    bits: &[u8; ROOM],
    length: usize,
    strides: &mut [u64; BLOCK / STRIDE],
) -> u64 {
    let mut with_passes = 0;
    for (index, passed) in strides.iter_mut().enumerate().take(length.div_ceil(STRIDE)) {
        let Some(window) = bits
            .after(index * STRIDE)
            .first_chunk::<{ STRIDE + PLACES - 1 }>()
        else {
            break;
        };
        // Pairs of bytes shift in one step. What crosses between them never reaches a last place.
        let mut agreed = u16x32::splat(simd, u16::MAX);
        for (place, bits) in window.array_windows().enumerate() {
            let firsts = u16::from_ne_bytes([first_bits(PLACES - place); 2]);
            agreed =
                (agreed << 1 | firsts) & u8x64::load_array_ref(simd, bits).bitcast::<u16x32<S>>();
        }
        *passed = (agreed.bitcast::<u8x64<S>>() & LAST_PLACES)
            .simd_ne(0)
            .to_bitmask();
        with_passes |= u64::from(*passed != 0) << index;
    }
    if let Some(last) = strides.get_mut(length / STRIDE) {
        *last &= (1 << (length % STRIDE)) - 1;
    }
    with_passes
}

//! How likely ordinary text is to hold a stretch of classes at a given place.
//!
//! The figures steer the choice of triggers, and never a result. Each line of `common_grams.txt` has
//! a count per million bytes, and the runs of symbols that have about that count. They were counted
//! in 70 MB of public packages in a dozen languages, with their documents, and 2% of ids and numbers.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::class::{Class, SYMBOLS, symbol};
use crate::scan::byte_set::ByteSet;
use crate::scan::vector::set_bits;

const ANY: u64 = (1 << SYMBOLS) - 1;
/// Letters follow each other more surely than the last two can tell.
const CAUTION: f32 = 1.3;

static FOURS: LazyLock<HashMap<[u8; 4], f32>> = LazyLock::new(|| {
    let fours = common().filter_map(|(gram, share)| Some((gram.first_chunk()?.map(symbol), share)));
    fours.collect()
});

static SYMBOL_SHARES: LazyLock<[f32; SYMBOLS]> = LazyLock::new(|| {
    let mut shares = [0.002; SYMBOLS];
    for ([_, _, last], share) in common_threes() {
        shares.get_mut(last).into_iter().for_each(|it| *it += share);
    }
    shares
});

/// The share of every three symbols. A rare one is guessed from its symbols.
static THREES: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let shares = || SYMBOL_SHARES.iter();
    let pairs = shares().flat_map(|first| shares().map(move |second| first * second));
    let guesses = pairs.flat_map(|pair| shares().map(move |third| pair * third * 0.3 + 1e-6));
    let mut threes: Vec<_> = guesses.collect();
    for ([first, second, third], share) in common_threes() {
        let index = (first * SYMBOLS + second) * SYMBOLS + third;
        threes.get_mut(index).into_iter().for_each(|it| *it = share);
    }
    threes
});

fn common_threes() -> impl Iterator<Item = ([usize; 3], f32)> {
    common().filter_map(|(gram, share)| {
        let three: [u8; 3] = gram.try_into().ok()?;
        Some((three.map(|byte| symbol(byte).into()), share))
    })
}

fn common() -> impl Iterator<Item = (&'static [u8], f32)> {
    let lines = include_str!("common_grams.txt").lines();
    lines
        .filter_map(|line| line.split_once('|'))
        .flat_map(|(count, grams)| {
            let share = count.parse().unwrap_or(0.0) * 1e-6;
            grams
                .split_terminator('|')
                .map(move |gram| (gram.as_bytes(), share))
        })
}

/// The chances of the parts of a stretch of classes. Each class is guessed from the ones before it.
pub struct Chances {
    /// For each three classes in a row: their own chance, and that of the third after the earlier ones.
    threes: Vec<(f32, f32)>,
}

impl Chances {
    pub fn new(classes: &[Class]) -> Self {
        let mut threes: Vec<(f32, f32)> = Vec::with_capacity(classes.len());
        let symbols = |at: usize| classes.get(at).map_or(ANY, |class| class.symbols);
        for at in 0..classes.len().max(3) - 2 {
            let [first, second, third] = [at, at + 1, at + 2].map(symbols);
            let own = of_three([first, second, third]);
            let after_two = own / of_three([first, second, ANY]) * CAUTION;
            let four = classes.get(..at + 3).and_then(<[Class]>::last_chunk);
            let after_three = four
                .zip(threes.last())
                .map_or(0.0, |(four, last)| of_four(four) / last.0);
            threes.push((own, after_two.max(after_three).min(1.0)));
        }
        Self { threes }
    }

    /// The chance of the symbols of three or more of the classes.
    pub fn of(&self, part: Range<usize>) -> f32 {
        match self.threes.get(part.start..part.end - 2) {
            Some([(first, _), later @ ..]) => first * later.iter().map(|it| it.1).product::<f32>(),
            _ => 1.0,
        }
    }
}

pub fn of_bytes(classes: &[Class]) -> f32 {
    let exactness: f32 = classes.iter().map(|class| class.exactness).product();
    Chances::new(classes).of(0..classes.len().max(3)) * exactness
}

/// Zero unless the classes spell one common gram.
fn of_four(classes: &[Class; 4]) -> f32 {
    let are_single = classes.iter().all(|it| it.symbols.is_power_of_two());
    let gram = classes
        .each_ref()
        .map(|it| it.symbols.trailing_zeros() as u8);
    *FOURS.get(&gram).filter(|_| are_single).unwrap_or(&0.0)
}

fn of_three(symbols: [u64; 3]) -> f32 {
    thread_local! {
        /// Triggers share a few wide classes, whose sums are long.
        static SUMS: RefCell<HashMap<[u64; 3], f32>> = RefCell::default();
    }
    let [first, second, third] = symbols;
    let sum = || {
        let pairs =
            set_bits(first).flat_map(|one| set_bits(second).map(move |two| one * SYMBOLS + two));
        let grams = pairs.flat_map(|pair| set_bits(third).map(move |three| pair * SYMBOLS + three));
        let threes = THREES.as_slice();
        grams.filter_map(|gram| threes.get(gram)).sum()
    };
    if first.is_power_of_two() && second.is_power_of_two() && third.is_power_of_two() {
        return sum();
    }
    SUMS.with_borrow_mut(|sums| *sums.entry(symbols).or_insert_with(sum))
}

fn share(symbol: usize) -> f32 {
    SYMBOL_SHARES.get(symbol).copied().unwrap_or(0.0)
}

static BYTE_SHARES: LazyLock<[f32; 256]> = LazyLock::new(|| {
    let weight = |byte: u8| match byte {
        b' ' | b'a'..=b'z' => 6.0,
        b'\n' | b'!'..=b'~' => 1.0,
        _ => 0.02,
    };
    std::array::from_fn(|byte| {
        let (byte, own) = (byte as u8, symbol(byte as u8));
        let alike = (0..=u8::MAX).filter(|other| symbol(*other) == own);
        share(own.into()) * weight(byte) / alike.map(weight).sum::<f32>()
    })
});

/// Of the text that has one of `symbols`, the part that is one of `bytes`.
pub fn exactness(bytes: ByteSet, symbols: u64) -> f32 {
    let of_byte = |byte: u8| BYTE_SHARES.get(usize::from(byte)).unwrap_or(&0.0);
    let whole: f32 = set_bits(symbols).map(share).sum();
    let exact: f32 = bytes.iter().map(of_byte).sum();
    (exact / whole.max(f32::EPSILON)).min(1.0)
}

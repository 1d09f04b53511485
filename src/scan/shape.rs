//! A regular expression reduced to what says where it cannot match: bytes and lengths.
//!
//! A shape matches everything that its expression does, and may match more.

use std::ops::Range;

use fearless_simd::Simd;
use regex_syntax::hir::{self, ClassBytes, ClassBytesRange, Hir, HirKind, Look};
use regex_syntax::utf8::Utf8Sequences;
use serde::{Deserialize, Serialize};

use super::byte_set::ByteSet;
use super::prefilter::Class;

/// Stands for the length of a repetition with no upper bound.
pub const UNBOUNDED: usize = usize::MAX;

#[derive(Clone, Debug)]
pub enum Shape {
    Byte(Class),
    WordBoundary,
    Sequence(Vec<Shape>),
    Either(Vec<Shape>),
    Repeat {
        min: usize,
        max: usize,
        shape: Box<Shape>,
    },
}

/// Where in a shape its triggers begin. The default is at its start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cut {
    /// In a sequence, the part that is cut.
    pub part: usize,
    /// The cut within that part, within a repeat's first round, or within each branch.
    pub inner: Vec<Cut>,
}

impl Shape {
    pub fn of(hir: &Hir) -> Self {
        match hir.kind() {
            HirKind::Look(Look::WordAscii) => Self::WordBoundary,
            HirKind::Empty | HirKind::Look(_) => Self::Sequence(Vec::new()),
            HirKind::Literal(literal) => {
                Self::sequence(literal.0.iter().map(|byte| Self::byte([*byte])))
            }
            HirKind::Class(hir::Class::Bytes(class)) => {
                Self::byte(class.iter().flat_map(|range| range.start()..=range.end()))
            }
            HirKind::Class(hir::Class::Unicode(class)) => Self::of_characters(class),
            HirKind::Capture(capture) => Self::of(&capture.sub),
            HirKind::Concat(parts) => Self::sequence(parts.iter().map(Self::of)),
            HirKind::Alternation(branches) => Self::Either(branches.iter().map(Self::of).collect()),
            HirKind::Repetition(repetition) => Self::Repeat {
                min: repetition.min as usize,
                max: repetition.max.map_or(UNBOUNDED, |max| max as usize),
                shape: Box::new(Self::of(&repetition.sub)),
            },
        }
    }

    pub fn byte(bytes: impl IntoIterator<Item = u8>) -> Self {
        Self::Byte(Class::new(bytes.into_iter().collect()))
    }

    pub fn sequence(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::Sequence(inner) => inner,
            other => vec![other],
        });
        Self::Sequence(flat.collect())
    }

    fn of_characters(class: &hir::ClassUnicode) -> Self {
        const MOST_ENCODINGS: usize = 8;
        let (ascii, wide): (Vec<_>, Vec<_>) = class
            .iter()
            .flat_map(|range| Utf8Sequences::new(range.start(), range.end()))
            .partition(|encoding| encoding.len() == 1);
        let ascii = ascii.iter().flatten();
        let ascii = ascii.flat_map(|range| range.start..=range.end);
        if wide.is_empty() {
            return Self::byte(ascii);
        }
        if wide.len() > MOST_ENCODINGS {
            let shape = Box::new(Self::byte(ascii.chain(0x80..=0xff)));
            let (min, max) = (1, 4);
            return Self::Repeat { min, max, shape };
        }
        let ascii = ascii.clone().next().map(|_| Self::byte(ascii));
        let wide = wide.iter().map(|encoding| {
            let ranges = encoding.into_iter();
            Self::sequence(ranges.map(|range| Self::byte(range.start..=range.end)))
        });
        Self::Either(wide.chain(ascii).collect())
    }

    pub fn max_length(&self) -> usize {
        match self {
            Self::Byte(_) => 1,
            Self::WordBoundary => 0,
            Self::Sequence(parts) => {
                let lengths = parts.iter().map(Self::max_length);
                lengths.fold(0, usize::saturating_add)
            }
            Self::Either(branches) => branches.iter().map(Self::max_length).max().unwrap_or(0),
            Self::Repeat { max, shape, .. } => shape.max_length().saturating_mul(*max),
        }
    }

    /// What comes before the cut, and what comes from there on.
    pub fn split(&self, cut: &Cut) -> (Self, Self) {
        let parts = match self {
            Self::Sequence(parts) => parts.split_at_checked(cut.part),
            _ => None,
        };
        match (self, parts, cut.inner.as_slice()) {
            (_, Some((earlier, [part, later @ ..])), inner) => {
                let (before, after) = part.split(inner.first().unwrap_or(&Cut::default()));
                (
                    Self::sequence(earlier.iter().cloned().chain([before])),
                    Self::sequence([after].into_iter().chain(later.iter().cloned())),
                )
            }
            (Self::Either(branches), _, cuts @ [_, ..]) => {
                let halves = branches.iter().zip(cuts).map(|(it, cut)| it.split(cut));
                let (before, after) = halves.unzip();
                (Self::Either(before), Self::Either(after))
            }
            (Self::Repeat { min, max, shape }, _, [inner]) => {
                let (before, after) = shape.split(inner);
                let (min, max, shape) = (min.saturating_sub(1), *max, shape.clone());
                (
                    before,
                    Self::sequence([after, Self::Repeat { min, max, shape }]),
                )
            }
            _ => (Self::sequence([]), self.clone()),
        }
    }

    /// As an expression without the wide counts, which would need a state for each number.
    pub fn loosely(&self) -> Hir {
        const MAX_COUNT: usize = 80;
        const MAX_SPREAD: usize = 8;
        match self {
            Self::Byte(class) => {
                let ranges = class.bytes.iter().map(|it| ClassBytesRange::new(it, it));
                Hir::class(hir::Class::Bytes(ClassBytes::new(ranges)))
            }
            Self::WordBoundary => Hir::look(Look::WordAscii),
            Self::Sequence(parts) => Hir::concat(parts.iter().map(Self::loosely).collect()),
            Self::Either(branches) => {
                Hir::alternation(branches.iter().map(Self::loosely).collect())
            }
            Self::Repeat { min, max, shape } => Hir::repetition(hir::Repetition {
                min: *min.min(&MAX_COUNT) as u32,
                max: (*max <= MAX_COUNT && max - min <= MAX_SPREAD).then_some(*max as u32),
                greedy: true,
                sub: Box::new(shape.loosely()),
            }),
        }
    }

    /// Every byte that a match can hold.
    pub fn alphabet(&self) -> ByteSet {
        match self {
            Self::Byte(class) => class.bytes,
            Self::WordBoundary => ByteSet::default(),
            Self::Sequence(parts) | Self::Either(parts) => {
                let alphabets = parts.iter().map(Self::alphabet);
                alphabets.fold(ByteSet::default(), |all, more| all | more)
            }
            Self::Repeat { shape, .. } => shape.alphabet(),
        }
    }

    /// The longest run of one class that every match holds.
    pub fn required_run(&self) -> Run {
        match self {
            Self::Byte(class) => Run {
                bytes: class.bytes,
                length: 1,
            },
            Self::WordBoundary | Self::Repeat { min: 0, .. } => Run::default(),
            Self::Sequence(parts) => {
                let runs = parts.iter().map(Self::required_run);
                runs.max_by_key(|run| run.length).unwrap_or_default()
            }
            Self::Either(branches) => {
                let runs = branches.iter().map(Self::required_run);
                let common = runs.reduce(|one, other| Run {
                    bytes: one.bytes | other.bytes,
                    length: one.length.min(other.length),
                });
                common.unwrap_or_default()
            }
            Self::Repeat { min, shape, .. } => match **shape {
                Self::Byte(class) => Run {
                    bytes: class.bytes,
                    length: *min,
                },
                _ => shape.required_run(),
            },
        }
    }
}

/// So many bytes in a row from one set.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    bytes: ByteSet,
    length: usize,
}

impl Run {
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, text: &[u8], range: Range<usize>) -> Option<usize> {
        self.bytes.find_run(simd, text, range, self.length)
    }
}

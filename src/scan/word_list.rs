//! Whole words and phrases from lists of any size, found in one pass for all the lists.
//!
//! Text is cut into tokens, and runs of tokens are looked up by hash. An automaton over 100,000
//! words would miss the cache at every byte, and would take too long to build in a hook.

use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use super::byte_set::ByteSet;
use super::decode::gutter;
use super::letter::{Capitals, Letter};
use super::sieve::Sieve;
use super::text::Text;
use super::vector::{STRIDE, set_bits};
use crate::stored::Flat;

/// Marks a run of tokens that a longer phrase begins with.
const BEGINNING: u64 = u64::MAX;
const SEED: u64 = 0xcbf2_9ce4_8422_2325;

#[derive(Default, Serialize, Deserialize)]
pub struct WordLists {
    /// The hash of a run of tokens, and the detector whose list has it. Sorted.
    entries: Flat<[u64; 2]>,
    /// Rules out most tokens without a search.
    sieve: Sieve,
    /// The bytes other than ASCII letters and digits that a phrase may begin with.
    other_initials: ByteSet,
}

impl WordLists {
    pub fn new<'a>(phrases: impl Iterator<Item = (u32, &'a str)>) -> Self {
        let mut entries = Vec::new();
        for (detector, phrase) in phrases {
            let mut runs = runs(phrase.as_bytes(), 0, Capitals::ByCase).peekable();
            while let Some((hash, _)) = runs.next() {
                entries.push([hash, runs.peek().map_or(detector.into(), |_| BEGINNING)]);
            }
        }
        entries.sort_unstable();
        entries.dedup();
        let mut lists = Self {
            sieve: Sieve::new(entries.iter().map(|[hash, _]| *hash)),
            entries: Flat(entries),
            other_initials: ByteSet::default(),
        };
        lists.other_initials = ByteSet::matching(|byte| {
            let is_listed = || !lists.owners(seal(mix(SEED, char::from(*byte)))).is_empty();
            !byte.is_ascii() || !byte.is_ascii_alphanumeric() && is_listed()
        });
        lists
    }

    /// Reports each detector with the span of each of its phrases.
    pub fn search(&self, text: &[u8], mut report: impl FnMut(u32, Range<usize>)) {
        if self.entries.is_empty() {
            return;
        }
        self.search_with(text, Capitals::ByCase, &mut report);
        if has_look_alike_capital(text) {
            self.search_with(text, Capitals::ByShape, &mut |detector, span| {
                if has_look_alike_capital(text.part(span.clone())) {
                    report(detector, span);
                }
            });
        }
    }

    fn search_with(
        &self,
        text: &[u8],
        capitals: Capitals,
        report: &mut impl FnMut(u32, Range<usize>),
    ) {
        let mut at = 0;
        for start in self.starts(text) {
            let first = (start >= at).then(|| token(text, start, SEED, capitals));
            let Some((hash, first)) = first.flatten() else {
                continue;
            };
            at = first.end;
            if self.owners(hash).is_empty() {
                continue;
            }
            for (hash, end) in runs(text, first.start, capitals) {
                let owners = self.owners(hash).iter().map(|[_, owner]| *owner);
                let whole = owners.clone().filter(|owner| *owner != BEGINNING);
                whole.for_each(|detector| report(detector as u32, first.start..end));
                if owners.clone().next_back() != Some(BEGINNING) {
                    break;
                }
            }
        }
    }

    /// Every place where a phrase could begin, and some inside a token.
    fn starts(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        static IN_WORD: LazyLock<ByteSet> =
            LazyLock::new(|| ByteSet::matching(u8::is_ascii_alphanumeric));
        (0..text.len()).step_by(STRIDE).flat_map(|at| {
            let starts = dispatch!(Level::new(), simd => {
                let in_words = IN_WORD.members(simd, text, at);
                in_words & !(in_words << 1) | self.other_initials.members(simd, text, at)
            });
            set_bits(starts).map(move |bit| at + bit)
        })
    }

    fn owners(&self, hash: u64) -> &[[u64; 2]] {
        if !self.sieve.may_hold(hash) {
            return &[];
        }
        let start = self.entries.partition_point(|[other, _]| *other < hash);
        let rest = self.entries.get(start..).unwrap_or_default();
        let count = rest.iter().take_while(|[other, _]| *other == hash).count();
        rest.get(..count).unwrap_or_default()
    }
}

/// The hash and the end of the first token from `start`, of the first two, and so on.
fn runs(text: &[u8], start: usize, capitals: Capitals) -> impl Iterator<Item = (u64, usize)> {
    let longer = move |(hash, end): &(u64, usize)| {
        // A phrase goes on past the number of the next line.
        let line_end = text
            .after(*end)
            .leading(|byte| matches!(byte, b' ' | b'\r'));
        let next = match text.after(end + line_end) {
            [b'\n', line @ ..] if *end > start => end + line_end + 1 + gutter::width(line),
            _ => *end,
        };
        token(text, next, *hash, capitals).map(|(hash, span)| (hash, span.end))
    };
    std::iter::successors(Some((SEED, start)), longer).skip(1)
}

/// The next token, hashed on top of `hash`: a word, or one other character. Scripts that do not
/// put spaces between words have a token for each character.
fn token(
    text: &[u8],
    mut at: usize,
    mut hash: u64,
    capitals: Capitals,
) -> Option<(u64, Range<usize>)> {
    let mut start = None;
    while let Some(&byte) = text.get(at) {
        if byte.is_ascii_alphanumeric() {
            start.get_or_insert(at);
            hash = mix(hash, byte.to_ascii_lowercase().into());
            at += 1;
            continue;
        }
        let (character, width) = character(text.after(at));
        if let Some(letter) = (!byte.is_ascii()).then(|| Letter::of(character)).flatten() {
            start.get_or_insert(at);
            hash = letter.spelling(capitals).chars().fold(hash, mix);
        } else if start.is_some() {
            break;
        } else if !character.is_whitespace() {
            return Some((seal(mix(hash, character)), at..at + width));
        }
        at += width;
    }
    Some((seal(hash), start?..at))
}

fn character(bytes: &[u8]) -> (char, usize) {
    match bytes.first() {
        Some(byte) if byte.is_ascii() => (char::from(*byte), 1),
        first => {
            let width = first.map_or(1, |byte| byte.leading_ones() as usize);
            let text = str::from_utf8(bytes.before(width)).unwrap_or_default();
            let decoded = text.chars().next();
            decoded.map_or((char::REPLACEMENT_CHARACTER, 1), |it| (it, width))
        }
    }
}

fn has_look_alike_capital(text: &[u8]) -> bool {
    static LEADS: LazyLock<ByteSet> = LazyLock::new(|| (0xc2..=0xe1).collect());
    (0..text.len()).step_by(STRIDE).any(|at| {
        set_bits(LEADS.members_at(text, at)).any(|bit| {
            Letter::of(character(text.after(at + bit)).0).is_some_and(|it| it.has_two_spellings())
        })
    })
}

fn mix(hash: u64, character: char) -> u64 {
    (hash ^ u64::from(character))
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(23)
}

fn seal(hash: u64) -> u64 {
    mix(hash, ' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phrases_match_whole_in_any_case_and_script() {
        let list = [
            "Blue Falcon",
            "blue",
            "café",
            "机密项目",
            "PRJ-7",
            "mint",
            "νίκη",
        ];
        let lists = WordLists::new(list.into_iter().map(|phrase| (0, phrase)));
        let found = |text: &str| {
            let mut found = Vec::new();
            lists.search(text.as_bytes(), |_, span| {
                found.extend(text.get(span).map(String::from))
            });
            found
        };
        assert_eq!(found("a BLUE\r\n falcon."), ["BLUE", "BLUE\r\n falcon"]);
        assert_eq!(found("这是机密项目的blue计划"), ["机密项目", "blue"]);
        assert_eq!(
            found("CAFE\u{301} blu\u{435}"),
            ["CAFE\u{301}", "blu\u{435}"]
        );
        assert_eq!(found("blue\n 12\tfalcon"), ["blue", "blue\n 12\tfalcon"]);
        for disguised in ["\u{412}LUE", "\u{41c}\u{406}\u{39d}\u{422}", "Νίκη"] {
            assert_eq!(found(&format!("{disguised}, café")).len(), 2, "{disguised}");
        }
        assert_eq!(found("blueprint cafe PRJ-77 (prj-7)"), ["prj-7"]);
    }
}

//! Turns down most hits of a pattern within a few bytes, before its regex reads the text around.
//!
//! The pattern's shape is cut where its triggers begin. One automaton reads on from the hit and
//! another back from it, and each stops at the first byte that does not fit. A search could not
//! stop, since a match might always begin later.

use std::ops::Range;

use memchr::memchr2;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::{Anchored, util::start};

use super::decode::gutter;
use super::shape::{Cut, Shape};
use super::text::Text;

/// A hit passes once this much fits, so that dense hits cannot make the work quadratic.
const MAX_STEPS: usize = 256;
const CACHE_BYTES: usize = 64 << 10;

pub struct Gate {
    ahead: Option<Automaton>,
    behind: Option<Automaton>,
    spans_lines: bool,
}

struct Automaton {
    dfa: DFA,
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Ahead,
    Behind,
}

impl Gate {
    pub fn new(shape: &Shape, cut: &Cut) -> Self {
        let (before, after) = shape.split(cut);
        Self {
            ahead: Automaton::new(&after, Direction::Ahead),
            behind: Automaton::new(&before, Direction::Behind),
            spans_lines: shape.alphabet().contains(b'\n'),
        }
    }

    /// Drops hits that lie in no match, with or without the line numbers of the text.
    pub fn sift(&self, text: &[u8], hits: &mut Vec<usize>) {
        let is_in_doubt = |read: Range<usize>| self.spans_lines && gutter::touches(text, read);
        if let Some(Automaton { dfa, caches }) = &self.ahead {
            let (mut cache, mut last_misfit) = (caches.get(), None);
            retain_while_it_pays(hits, |at| {
                // Names and addresses repeat, and comparing is quicker than reading them again.
                let with_context = text.get(at.wrapping_sub(1)..);
                if with_context
                    .zip(last_misfit)
                    .is_some_and(|(it, last)| it.starts_with(last))
                {
                    return false;
                }
                let (context, bytes) = (text.before(at).last(), text.after(at).iter());
                let Some(length) = misfit(dfa, &mut cache, context, bytes) else {
                    return true;
                };
                // Only a later line's gutter can split a match. One around the hit would remove it.
                if self.spans_lines && memchr2(b'\n', b'\r', text.part(at..at + length)).is_some() {
                    return is_in_doubt(at..at + length);
                }
                last_misfit = with_context.map(|it| it.before(1 + length));
                false
            });
        }
        if let Some(Automaton { dfa, caches }) = self.behind.as_ref().filter(|_| !hits.is_empty()) {
            let mut cache = caches.get();
            retain_while_it_pays(hits, |at| {
                let (context, bytes) = (text.get(at), text.before(at).iter().rev());
                misfit(dfa, &mut cache, context, bytes).is_none_or(|it| is_in_doubt(at - it..at))
            });
        }
    }
}

/// Where most hits pass, as in a list of secrets, testing them only adds to the regex's work.
pub fn retain_while_it_pays(hits: &mut Vec<usize>, mut passes: impl FnMut(usize) -> bool) {
    const PATIENCE: usize = 16;
    let mut patience = PATIENCE;
    hits.retain(|&at| {
        let is_kept = patience == 0 || passes(at);
        patience = match is_kept {
            true => patience.saturating_sub(1),
            false => PATIENCE.min(patience + 2),
        };
        is_kept
    });
}

impl Automaton {
    /// `None` if it would pass everything.
    fn new(shape: &Shape, direction: Direction) -> Option<Self> {
        let hir = shape.loosely();
        hir.properties().minimum_len().filter(|least| *least > 0)?;
        let config = thompson::Config::new().utf8(false);
        let config = config.which_captures(WhichCaptures::None);
        let mut compiler = thompson::Compiler::new();
        compiler.configure(config.reverse(direction == Direction::Behind));
        let config = DFA::config().cache_capacity(CACHE_BYTES);
        let dfa = DFA::builder()
            .configure(config.skip_cache_capacity_check(true))
            .build_from_nfa(compiler.build_from_hir(&hir).ok()?)
            .ok()?;
        let caches = Pool::new(Box::new({
            let dfa = dfa.clone();
            move || dfa.create_cache()
        }) as Box<_>);
        Some(Self { dfa, caches })
    }
}

/// How many bytes it took to rule out a match. `context` is the byte on their other side.
fn misfit<'a>(
    dfa: &DFA,
    cache: &mut Cache,
    context: Option<&u8>,
    bytes: impl Iterator<Item = &'a u8>,
) -> Option<usize> {
    let start = start::Config::new().anchored(Anchored::Yes);
    let start = start.look_behind(context.copied());
    let mut state = dfa.start_state(cache, &start).ok()?;
    for (index, byte) in bytes.take(MAX_STEPS).enumerate() {
        state = dfa.next_state(cache, state, *byte).ok()?;
        if state.is_tagged() {
            return state.is_dead().then_some(index + 1);
        }
    }
    None
}

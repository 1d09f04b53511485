//! Runs a pattern's regex over the stretches of one text.

use std::ops::{ControlFlow, Range};
use std::slice;

use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::pool::{Pool, PoolGuard};
use regex_automata::{Anchored, Input, PatternID};
use regex_syntax::hir::Hir;

/// After this many matches in one stretch, the next is first looked for in a short part of it. Some
/// patterns read to the end of the text for each match, which would make the total quadratic.
const CROWD: usize = 64;
const CROWDED_PART: usize = 512;
const MAX_REREAD: usize = 256;

pub struct Compiled {
    regex: Regex,
    min_length: usize,
    value_group: Option<usize>,
    scratches: Pool<Scratch, NewScratch>,
}

/// Taken once for a text. The regex would take its own from a pool for each search.
struct Scratch {
    cache: Cache,
    captures: Captures,
}

type NewScratch = Box<dyn Fn() -> Scratch + Send + Sync>;

pub struct Matcher<'a> {
    compiled: &'a Compiled,
    scratch: PoolGuard<'a, Scratch, NewScratch>,
    text: &'a [u8],
    /// The first two searches in the last stretch. Logs repeat one value on every line.
    recent: [Recent<'a>; 2],
}

#[derive(Default)]
struct Recent<'a> {
    /// What was searched, with the byte on each side.
    bytes: &'a [u8],
    /// Counted from the start of what was searched.
    found: Option<Found>,
}

struct Found {
    whole: Range<usize>,
    value: Range<usize>,
}

impl Found {
    fn moved(&self, to: impl Fn(usize) -> usize) -> Self {
        Self {
            whole: to(self.whole.start)..to(self.whole.end),
            value: to(self.value.start)..to(self.value.end),
        }
    }
}

/// What became of a match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Examined {
    Accepted,
    Rejected,
    /// No more matches are wanted.
    Enough,
}

impl Matcher<'_> {
    pub fn search(
        &mut self,
        mut stretch: Range<usize>,
        examine: &mut impl FnMut(Range<usize>) -> Examined,
    ) -> ControlFlow<()> {
        let mut count = 0;
        while let Some(Found { whole, value }) = self.find(stretch.clone(), count) {
            let can_reread = value.start > whole.start && whole.end - value.start <= MAX_REREAD;
            stretch.start = match examine(value.clone()) {
                Examined::Enough => return ControlFlow::Break(()),
                // A harmless value may itself be the name before a real one.
                Examined::Rejected if can_reread => value.start,
                // What follows the value may be the delimiter that the next match begins with.
                Examined::Accepted | Examined::Rejected if whole.end - value.end <= 4 => value.end,
                Examined::Accepted | Examined::Rejected => whole.end,
            };
            count += 1;
        }
        ControlFlow::Continue(())
    }

    /// The first match in `range`, after `count` others in its stretch.
    fn find(&mut self, range: Range<usize>, count: usize) -> Option<Found> {
        let Self { compiled, text, .. } = *self;
        if range.len() < compiled.min_length {
            return None;
        }
        let mut find = || {
            let input = Input::new(text).range(range.clone());
            compiled.find(&mut self.scratch, input, count >= CROWD)
        };
        // A boundary past ASCII depends on more than one byte.
        let bytes = text.get(range.start.wrapping_sub(1)..=range.end);
        let bytes = bytes.filter(|it| matches!(it, [..0x80, .., ..0x80]));
        let (Some(recent), Some(bytes)) = (self.recent.get_mut(count), bytes) else {
            return find();
        };
        if recent.bytes != bytes {
            let found = find().map(|it| it.moved(|at| at - range.start));
            *recent = Recent { bytes, found };
        }
        Some(recent.found.as_ref()?.moved(|at| at + range.start))
    }
}

impl Compiled {
    pub fn new(hir: &Hir) -> Option<Self> {
        let regex = build(slice::from_ref(hir))?;
        let scratches = Pool::new(Box::new({
            let regex = regex.clone();
            move || Scratch {
                cache: regex.create_cache(),
                captures: regex.create_captures(),
            }
        }) as Box<_>);
        Some(Self {
            min_length: hir.properties().minimum_len().unwrap_or(0).max(1),
            value_group: regex.group_info().to_index(PatternID::ZERO, "value"),
            regex,
            scratches,
        })
    }

    pub fn matcher<'a>(&'a self, text: &'a [u8]) -> Matcher<'a> {
        Matcher {
            compiled: self,
            scratch: self.scratches.get(),
            text,
            recent: Default::default(),
        }
    }

    fn find(&self, scratch: &mut Scratch, input: Input, crowded: bool) -> Option<Found> {
        let start = input.start();
        let short = (input.clone()).range(start..input.end().min(start + CROWDED_PART));
        let early = |found: &Found| found.whole.end < start + CROWDED_PART / 2;
        let nearby = crowded.then(|| self.first(scratch, short).filter(early));
        nearby.flatten().or_else(|| self.first(scratch, input))
    }

    fn first(&self, scratch: &mut Scratch, input: Input) -> Option<Found> {
        // Most matches begin their stretch, and then no search back for the start is needed.
        let at_start = input.clone().anchored(Anchored::Yes);
        let Scratch { cache, captures } = scratch;
        let Some(group) = self.value_group else {
            let end = self.regex.search_half_with(cache, &at_start);
            let whole = end.map(|end| input.start()..end.offset());
            let whole = whole.or_else(|| Some(self.regex.search_with(cache, &input)?.range()))?;
            let value = whole.clone();
            return Some(Found { whole, value });
        };
        let whole = [at_start, input].iter().find_map(|input| {
            self.regex.search_captures_with(cache, input, captures);
            Some(captures.get_match()?.range())
        })?;
        let value = captures.get_group(group).filter(|span| !span.is_empty());
        let value = value.map_or(whole.clone(), |span| span.range());
        Some(Found { whole, value })
    }
}

/// One regex that matches where any of the expressions does.
pub fn build(hirs: &[Hir]) -> Option<Regex> {
    // Stretches are short and our own prefilter chose them, so these would cost more to build
    // and start than they save.
    let config = Regex::config().auto_prefilter(false).dfa(false);
    let config = config.utf8_empty(false).nfa_size_limit(None);
    let mut builder = Regex::builder();
    builder.configure(config).build_many_from_hir(hirs).ok()
}

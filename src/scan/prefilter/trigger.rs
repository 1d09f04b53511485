//! Derives triggers from a shape: short stretches, one of which every match must hold.

use std::sync::LazyLock;

use super::chance;
use super::class::Class;
use super::table::Window;
use crate::scan::byte_set::ByteSet;
use crate::scan::shape::{Cut, Shape};

const MAX_LENGTH: usize = 20;
const MAX_ALTERNATIVES: usize = 32;
/// What a run of the regex costs, in checks of one trigger.
const SEARCH_COST: f32 = 10.0;
/// Triggers that cost more than this for each byte of text are worse than searching everywhere.
const MAX_COST: f32 = 0.3;

static NOT_WORD: LazyLock<Class> =
    LazyLock::new(|| Class::new(!ByteSet::matching(|byte| is_word(*byte))));

#[derive(Debug, Default)]
pub struct Triggers {
    pub alternatives: Vec<Trigger>,
    /// The most bytes that a match can have before its trigger.
    pub lead: usize,
    pub cut: Cut,
    cost: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trigger {
    pub classes: Vec<Class>,
    /// The first class is the byte before the match, as a word boundary requires.
    pub looks_behind: bool,
    at_boundary: bool,
    /// It stands for several ways to match, and the shortest has not reached so many of its classes.
    slack: usize,
    finished: bool,
}

impl Triggers {
    /// The cheapest triggers of a shape, unless even those would fire all the time.
    pub fn of(shape: &Shape) -> Option<Self> {
        Self::cheapest(shape).filter(|triggers| triggers.cost < MAX_COST)
    }

    fn cheapest(shape: &Shape) -> Option<Self> {
        match shape {
            Shape::WordBoundary | Shape::Byte(_) | Shape::Repeat { min: 0, .. } => None,
            Shape::Either(branches) => branches.iter().try_fold(Self::default(), |all, branch| {
                Some(all.or(Self::cheapest(branch)?))
            }),
            Shape::Repeat { shape: inner, .. } => {
                let whole = Self::starting(std::slice::from_ref(shape));
                Self::cheaper(whole, Self::cheapest(inner).map(|it| it.inside(0, 0)))
            }
            Shape::Sequence(parts) => {
                let (mut best, mut lead, mut rest) = (None, 0, parts.as_slice());
                let mut plain_bytes = 0;
                while let [part, later @ ..] = rest {
                    // A start in the middle of plain bytes only gives a part of an earlier trigger.
                    let whole = (plain_bytes % (MAX_LENGTH / 2) == 0).then(|| Self::starting(rest));
                    let here = Self::cheaper(whole.flatten(), Self::cheapest(part));
                    let index = parts.len() - rest.len();
                    best = Self::cheaper(best, here.map(|it| it.inside(index, lead)));
                    plain_bytes = match part {
                        Shape::Byte(class) if !class.bytes.contains(b'\n') => plain_bytes + 1,
                        Shape::WordBoundary if lead == 0 => 1,
                        _ => 0,
                    };
                    lead = part.max_length().saturating_add(lead);
                    rest = later;
                }
                best
            }
        }
    }

    /// The ways in which `parts` can begin.
    fn starting(parts: &[Shape]) -> Option<Self> {
        let mut alternatives = vec![Trigger::default()];
        extend_by_each(&mut alternatives, parts);
        for trigger in &mut alternatives {
            trigger.classes.truncate(trigger.sure_length());
        }
        let cost = alternatives.iter().map(Trigger::cost).sum();
        let usable = alternatives.iter().all(|trigger| trigger.classes.len() > 1);
        usable.then_some(Self {
            alternatives,
            cost,
            ..Self::default()
        })
    }

    fn cheaper(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let both = one.into_iter().chain(other);
        both.min_by(|one, other| one.cost.total_cmp(&other.cost))
    }

    fn or(mut self, other: Self) -> Self {
        self.alternatives.extend(other.alternatives);
        self.lead = self.lead.max(other.lead);
        self.cut.inner.push(other.cut);
        self.cost += other.cost;
        self
    }

    /// For a shape in which theirs is part number `part`, after at most `lead` bytes.
    fn inside(mut self, part: usize, lead: usize) -> Self {
        let inner = vec![self.cut];
        self.cut = Cut { part, inner };
        self.lead = self.lead.saturating_add(lead);
        self
    }
}

impl Trigger {
    fn cost(&self) -> f32 {
        Window::best_for(&self.classes).cost + SEARCH_COST * chance::of_bytes(&self.classes)
    }

    fn push(&mut self, mut class: Class) {
        if self.classes.is_empty() && self.at_boundary && class.bytes.iter().all(is_word) {
            self.classes.push(*NOT_WORD);
            self.looks_behind = true;
        }
        // A line end may be CRLF, and a line number may come after it.
        if class.bytes.contains(b'\n') {
            class = Class::new(class.bytes | ByteSet::from_iter(*b"\r"));
            self.finished = true;
        }
        let sure = self.sure_length();
        for unsure in self.classes.iter_mut().skip(sure) {
            *unsure = Class::new(unsure.bytes | class.bytes);
        }
        self.classes.push(class);
        self.finished |= self.classes.len() >= MAX_LENGTH;
    }

    fn sure_length(&self) -> usize {
        self.classes.len() - self.slack
    }

    /// One trigger for the matches of both, which must have grown from the same one.
    fn blur(mut self, other: Self) -> Self {
        let sure = self.sure_length().min(other.sure_length());
        let mut others = other.classes.into_iter();
        for (class, other) in self.classes.iter_mut().zip(&mut others) {
            if *class != other {
                *class = Class::new(class.bytes | other.bytes);
            }
        }
        self.classes.extend(others);
        self.slack = self.classes.len() - sure;
        self.finished |= other.finished;
        self
    }

    fn push_boundary(&mut self) {
        match self.classes.last() {
            None => self.at_boundary = true,
            Some(last) if self.slack == 0 && last.bytes.iter().all(is_word) => {
                self.classes.push(*NOT_WORD);
                self.finished = true;
            }
            Some(_) => {}
        }
    }

    /// So rare that telling its continuations apart would only add entries to the table.
    fn is_rare(&self) -> bool {
        self.classes.len() >= 7 && chance::of_bytes(&self.classes) < 1e-8
    }
}

fn extend_by_each(triggers: &mut Vec<Trigger>, parts: &[Shape]) {
    for part in parts {
        if triggers.iter().all(|trigger| trigger.finished) {
            break;
        }
        extend(triggers, part);
    }
}

fn extend(triggers: &mut Vec<Trigger>, shape: &Shape) {
    match shape {
        Shape::Byte(class) => growing(triggers).for_each(|trigger| trigger.push(*class)),
        Shape::WordBoundary => growing(triggers).for_each(Trigger::push_boundary),
        Shape::Sequence(parts) => extend_by_each(triggers, parts),
        Shape::Either(branches) => fork(triggers, branches),
        Shape::Repeat { min, max, shape } => {
            (0..MAX_LENGTH.min(*min)).for_each(|_| extend(triggers, shape));
            match max - min {
                0 if *min <= MAX_LENGTH => {}
                1 if *min <= MAX_LENGTH => {
                    fork(triggers, &[Shape::sequence([]), (**shape).clone()])
                }
                _ => finish(triggers),
            }
        }
    }
}

fn fork(triggers: &mut Vec<Trigger>, branches: &[Shape]) {
    growing(triggers).for_each(|trigger| trigger.finished = trigger.is_rare());
    let (mut forked, open): (Vec<_>, Vec<_>) = triggers
        .iter()
        .cloned()
        .partition(|trigger| trigger.finished);
    for branch in branches {
        let mut continued = open.clone();
        extend(&mut continued, branch);
        forked.extend(continued);
        if forked.len() > MAX_ALTERNATIVES {
            return growing(triggers).for_each(|trigger| blur(trigger, branches));
        }
    }
    *triggers = forked;
}

fn blur(trigger: &mut Trigger, branches: &[Shape]) {
    let continued = branches.iter().flat_map(|branch| {
        let mut continued = vec![trigger.clone()];
        extend(&mut continued, branch);
        continued
    });
    // Before the first class, branches may differ in whether they look behind.
    let can_blur = !trigger.classes.is_empty() && branches.len() <= MAX_ALTERNATIVES;
    match can_blur.then(|| continued.reduce(Trigger::blur)).flatten() {
        Some(blurred) => *trigger = blurred,
        None => trigger.finished = true,
    }
}

fn finish(triggers: &mut [Trigger]) {
    growing(triggers).for_each(|trigger| trigger.finished = true);
}

fn growing(triggers: &mut [Trigger]) -> impl Iterator<Item = &mut Trigger> {
    triggers.iter_mut().filter(|trigger| !trigger.finished)
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

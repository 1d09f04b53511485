//! A detector's patterns, run on the places in a text where they could match.

use std::ops::Range;
use std::rc::Rc;
use std::slice;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::columns;
use super::decode::{MARGIN, gutter};
use super::detector::Detector;
use super::gate::retain_while_it_pays;
use super::matcher::Examined;
use super::pattern::Pattern;
use super::report::Report;
use super::shape::{Cut, UNBOUNDED};
use super::text::{Text, merge};

/// How far from its trigger a match is followed across line numbers.
const MAX_GUTTER_REACH: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Search {
    pub detector: u32,
    /// Several only if they share their triggers, which are then the `near` words.
    pub patterns: Vec<Pattern>,
    pub seeding: Seeding,
}

/// What a hit of the prefilter means for this search.
#[derive(Serialize, Deserialize)]
pub enum Seeding {
    /// It lies inside a match, at most `lead` bytes from its start.
    Pattern { lead: usize, cut: Cut },
    /// It may lie in a `near` word, at most `lead` bytes from its start, or just before one.
    Word { lead: usize },
    /// There are no triggers, so the whole text is searched.
    Everywhere,
}

/// One search in one text.
pub struct Searching<'a> {
    pub search: &'a Search,
    pub detector: &'a Detector,
    pub text: &'a [u8],
    pub report: &'a mut Report,
    /// Values that have passed every stage, with all the text around them in view.
    pub real_values: HashSet<Rc<[u8]>>,
}

impl Searching<'_> {
    /// Searches around the sorted positions of the hits.
    pub fn around(&mut self, hits: &mut Vec<usize>) {
        if self.report.is_full(self.search.detector) {
            return;
        }
        let (back, ahead, lead) = match self.search.seeding {
            Seeding::Pattern { lead, ref cut } => {
                let patterns = self.search.patterns.iter();
                patterns.for_each(|pattern| pattern.sift(self.text, cut, hits));
                (0, 0, lead)
            }
            Seeding::Word { lead } => {
                let Detector {
                    near,
                    within_before,
                    within_after,
                    ..
                } = self.detector;
                retain_while_it_pays(hits, |at| {
                    near.any(self.text, at.saturating_sub(lead)..at + 2, |_| true)
                });
                let ahead = near.max_length() + within_before + 2;
                (lead + within_after + 1, ahead, UNBOUNDED)
            }
            Seeding::Everywhere => return self.everywhere(),
        };
        let crowds = hits.chunk_by(|one, next| next - one <= back + ahead);
        let seeds =
            crowds.filter_map(|it| Some(it.first()?.saturating_sub(back)..it.last()? + ahead));
        for pattern in &self.search.patterns {
            let mut stretches = pattern.regions(self.text, seeds.clone(), lead);
            // Around its own trigger and within one line, there is seldom anything to narrow down.
            if pattern.sees_lines() || matches!(self.search.seeding, Seeding::Word { .. }) {
                stretches = pattern.stretches(self.text, &stretches);
            }
            self.within(pattern, &stretches, |_| false);
            if pattern.sees_lines() {
                let widen = |length: usize| {
                    length.min(pattern.max_length()).min(MAX_GUTTER_REACH) * 3 / 2 + 16
                };
                let (back, ahead) = (widen(lead), widen(UNBOUNDED));
                let mut windows = Vec::new();
                seeds.clone().for_each(|it| {
                    merge(&mut windows, it.start.saturating_sub(back)..it.end + ahead)
                });
                windows
                    .into_iter()
                    .for_each(|window| self.without_gutters(pattern, window));
            }
        }
        if self.detector.headings {
            self.under_headings(hits);
        }
    }

    pub fn everywhere(&mut self) {
        for pattern in &self.search.patterns {
            self.within(pattern, &pattern.all_stretches(self.text), |_| false);
            if pattern.sees_lines() {
                self.without_gutters(pattern, 0..self.text.len());
            }
        }
        if self.detector.headings {
            self.under_headings(&(0..self.text.len()).collect::<Vec<_>>());
        }
    }

    fn under_headings(&mut self, hints: &[usize]) {
        let (patterns, text) = (&self.search.patterns, self.text);
        let could_be_value =
            |cell: Range<usize>| patterns.iter().any(|it| it.could_fill(text, cell.clone()));
        for cell in columns::cells_under(self.text, hints, &self.detector.near, could_be_value) {
            for pattern in patterns {
                self.within(pattern, slice::from_ref(&cell), |span| *span == cell);
            }
        }
    }

    fn within(
        &mut self,
        pattern: &Pattern,
        stretches: &[Range<usize>],
        is_named: impl Fn(&Range<usize>) -> bool,
    ) {
        let Self { text, detector, .. } = *self;
        let index = self.search.detector;
        if self.report.is_full(index) {
            return;
        }
        pattern.search(text, stretches, |span| {
            let value = text.part(span.clone());
            if let Some(known) = self.real_values.get(value) {
                let outcome = detector.examine_again(text, span.clone(), is_named(&span));
                return self.report.offer_again(index, known, span, outcome);
            }
            let examine = || detector.examine(text, span.clone(), is_named(&span));
            let examined = self.report.offer(index, value, span.clone(), examine);
            let is_in_full_view = span.start >= MARGIN && span.end + MARGIN <= text.len();
            if examined == Examined::Accepted && is_in_full_view {
                self.real_values
                    .extend(self.report.matches.last().map(|it| it.value.clone()));
            }
            examined
        });
    }

    fn without_gutters(&mut self, pattern: &Pattern, window: Range<usize>) {
        let Self { text, detector, .. } = *self;
        if self.report.is_full(self.search.detector) || !pattern.could_match(text, window.clone()) {
            return;
        }
        // The stages must see the same words around a value as they would in the whole text.
        let margin = detector.reach();
        let wider = window.start.saturating_sub(margin)..(window.end + margin).min(text.len());
        let Some(view) = gutter::strip(text, text.lines_around(wider, MAX_GUTTER_REACH)) else {
            return;
        };
        pattern.search(&view.text, &pattern.all_stretches(&view.text), |span| {
            let in_source = view.span_in_source(span.clone());
            if !window.contains(&in_source.start) {
                return Examined::Accepted;
            }
            let examine = || detector.examine(&view.text, span.clone(), false);
            (self.report).offer(
                self.search.detector,
                view.text.part(span.clone()),
                in_source,
                examine,
            )
        });
    }
}

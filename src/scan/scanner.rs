//! All the detectors of a policy, behind one prefilter.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::decode::layers;
use super::detector::Detector;
use super::pattern::Pattern;
use super::prefilter::{Prefilter, Triggers};
use super::report::Report;
use super::search::{Search, Searching, Seeding};
use super::shape::Shape;
use super::text::Text;
use super::word_list::WordLists;
use crate::stored::Lazy;

/// Layers of encoding that are taken off. Each is at most as long as the one around it.
const MAX_DEPTH: usize = 4;
const FORM_DEPTH: usize = 2;

/// A detector and what it looks for, on the way into a scanner.
#[derive(Default)]
pub struct Specification {
    pub detector: Detector,
    pub patterns: Vec<(Pattern, Shape)>,
    pub phrases: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Scanner {
    detectors: Lazy<Detector>,
    searches: Lazy<Search>,
    /// The searches that have no trigger.
    unfiltered: Vec<u32>,
    prefilter: Prefilter,
    word_lists: WordLists,
}

impl Scanner {
    /// A match names its detector by its position in `specifications`.
    pub fn new(specifications: Vec<Specification>) -> Self {
        let phrases = specifications.iter().zip(0..).flat_map(|(it, detector)| {
            it.phrases
                .iter()
                .map(move |phrase| (detector, phrase.as_str()))
        });
        let word_lists = WordLists::new(phrases);
        let (mut detectors, mut searches) = (Vec::new(), Vec::new());
        let (mut triggers, mut unfiltered) = (Vec::new(), Vec::new());
        for (specification, detector) in specifications.into_iter().zip(0..) {
            for (seeding, found, patterns) in plan(&specification.detector, specification.patterns)
            {
                let index = searches.len() as u32;
                match found {
                    Some(found) => triggers.push((index, found)),
                    None => unfiltered.push(index),
                }
                searches.push(Search {
                    detector,
                    patterns,
                    seeding,
                });
            }
            detectors.push(specification.detector);
        }
        Self {
            detectors: detectors.into(),
            searches: searches.into(),
            unfiltered,
            prefilter: Prefilter::new(triggers.iter().map(|(index, found)| (*index, found))),
            word_lists,
        }
    }

    /// Finds every value in a text of up to about `pieces::PIECE` bytes.
    pub fn scan(&self, text: &[u8]) -> Report {
        self.run(text, Report::default(), Self::search_near_hits)
    }

    /// Finds the same as `scan`, and notes near misses.
    pub fn explain(&self, text: &[u8]) -> Report {
        self.run(text, Report::with_near_misses(), Self::search_near_hits)
    }

    /// The same again without the prefilter. It is a hundred times slower, and also shows the
    /// values that lack a naming word.
    pub fn explain_exhaustively(&self, text: &[u8]) -> Report {
        self.run(text, Report::with_near_misses(), Self::search_everywhere)
    }

    /// Detectors with a pattern that has no trigger, and so costs a pass of its own.
    pub fn unfiltered_detectors(&self) -> impl Iterator<Item = u32> {
        let searches = self
            .unfiltered
            .iter()
            .filter_map(|index| self.searches.get(*index as usize));
        searches.map(|search| search.detector)
    }

    fn run(&self, text: &[u8], mut report: Report, search: Strategy) -> Report {
        self.scan_layers(text, 0, &mut report, search);
        report.tidy(|index| {
            self.detectors
                .get(index as usize)
                .is_some_and(|it| !it.near.is_empty())
        })
    }

    fn scan_layers(&self, text: &[u8], depth: usize, report: &mut Report, search: Strategy) {
        search(self, text, report);
        self.word_lists.search(text, |index, span| {
            if let Some(detector) = self.detectors.get(index as usize) {
                let outcome = || detector.examine(text, span.clone(), false);
                report.offer(index, text.part(span.clone()), span.clone(), outcome);
            }
        });
        if depth == MAX_DEPTH {
            return;
        }
        layers(text, depth < FORM_DEPTH, |layer| {
            let scan =
                |report: &mut _| self.scan_layers(&layer.view.text, depth + 1, report, search);
            report.decoded(&layer, scan);
        });
    }

    fn search_near_hits(&self, text: &[u8], report: &mut Report) {
        self.prefilter.for_each_search(text, |index, hits| {
            if let Some(mut search) = self.begin(index, text, report) {
                search.around(hits);
            }
        });
        self.search_whole(self.unfiltered.iter().copied(), text, report);
    }

    fn search_everywhere(&self, text: &[u8], report: &mut Report) {
        self.search_whole(0..self.searches.iter().count() as u32, text, report);
    }

    fn search_whole(&self, searches: impl Iterator<Item = u32>, text: &[u8], report: &mut Report) {
        for index in searches {
            if let Some(mut search) = self.begin(index, text, report) {
                search.everywhere();
            }
        }
    }

    fn begin<'a>(
        &'a self,
        index: u32,
        text: &'a [u8],
        report: &'a mut Report,
    ) -> Option<Searching<'a>> {
        let search = self.searches.get(index as usize)?;
        let detector = self.detectors.get(search.detector as usize)?;
        Some(Searching {
            search,
            detector,
            text,
            report,
            real_values: HashSet::default(),
        })
    }
}

type Strategy = fn(&Scanner, &[u8], &mut Report);

/// A rule with `near` words is found by them, since its values usually have no mark of their own.
fn plan(
    detector: &Detector,
    patterns: Vec<(Pattern, Shape)>,
) -> Vec<(Seeding, Option<Triggers>, Vec<Pattern>)> {
    let by_words = (!detector.near.is_empty()).then(|| Triggers::of(&detector.near.shape()));
    if let Some(triggers) = by_words.flatten() {
        let lead = triggers.lead;
        let patterns = patterns.into_iter().map(|(pattern, _)| pattern).collect();
        return vec![(Seeding::Word { lead }, Some(triggers), patterns)];
    }
    let each = patterns.into_iter().map(|(pattern, shape)| {
        let triggers = Triggers::of(&shape).filter(|_| !detector.headings);
        let seeding = triggers
            .as_ref()
            .map_or(Seeding::Everywhere, |it| Seeding::Pattern {
                lead: it.lead,
                cut: it.cut.clone(),
            });
        (seeding, triggers, vec![pattern])
    });
    each.collect()
}

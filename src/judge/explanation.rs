//! A decision with its reasons, for whoever is writing or trying a policy. It shows no value.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::Judge;
use super::passage::{MAX_LINES, Note, Noted};
use crate::policy::{Decision, Evidence, Place, Ruling, Unfinished, Verdict};
use crate::protocol::DenyReason;

const MAX_NEAR_MISSES: usize = 50;
const MAX_EFFECTS: usize = 200;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub verdict: Verdict,
    pub shadow_verdict: Verdict,
    /// The rule that decided.
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deny_reason: Option<DenyReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
    pub findings: Vec<ExplainedFinding>,
    pub total_findings: usize,
    pub near_misses: Vec<NearMiss>,
    /// What the calls would do, with findings masked.
    pub effects: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ExplainedFinding {
    #[serde(flatten)]
    pub ruling: Ruling,
    pub name: String,
    /// In the text of its block, counted from 1.
    pub lines: Vec<usize>,
}

/// Something that fitted the patterns of some rules, and the stage that said no.
#[derive(Debug, Serialize)]
pub struct NearMiss {
    pub rules: Vec<String>,
    pub place: Place,
    pub line: usize,
    pub why: String,
}

impl Explanation {
    pub(super) fn new(
        judge: &Judge,
        decision: Decision,
        evidence: &Evidence,
        notes: &[Note],
    ) -> Self {
        let effects = evidence.acts.iter().take(MAX_EFFECTS);
        let explain = |ruling: &Ruling| explain_finding(judge, ruling, notes);
        Self {
            verdict: decision.verdict,
            shadow_verdict: decision.shadow_verdict,
            rule: decision.deciding().map(|ruling| ruling.rule.clone()),
            deny_reason: None,
            unfinished: decision.unfinished,
            findings: decision.findings.iter().map(explain).collect(),
            total_findings: decision.total_findings,
            near_misses: near_misses(judge, &decision, notes),
            effects: effects
                .map(|act| judge.mask(&act.effect.to_string()))
                .collect(),
        }
    }
}

fn explain_finding(judge: &Judge, ruling: &Ruling, notes: &[Note]) -> ExplainedFinding {
    let mut rules = judge.policy.rules().iter().zip(0..);
    let rule = rules.find(|(rule, _)| rule.id == ruling.rule);
    let own = notes.iter().filter(|note| {
        Some(note.rule) == rule.map(|(_, index)| index)
            && Some(note.noted) == ruling.fingerprint.map(Noted::Match)
            && (note.place.message, note.place.block) == (ruling.place.message, ruling.place.block)
    });
    let mut lines: Vec<_> = own.map(|note| note.line).take(MAX_LINES).collect();
    lines.dedup();
    ExplainedFinding {
        ruling: ruling.clone(),
        name: rule.map(|(rule, _)| rule.name.clone()).unwrap_or_default(),
        lines,
    }
}

/// One for each line and cause, leaving out the lines that have a finding.
fn near_misses(judge: &Judge, decision: &Decision, notes: &[Note]) -> Vec<NearMiss> {
    let line_of = |note: &Note| (note.place.message, note.place.block, note.line);
    let is_reported = |note: &&Note| {
        let mut fingerprints = decision.findings.iter().filter_map(|it| it.fingerprint);
        fingerprints.any(|it| note.noted == Noted::Match(it))
    };
    let taken: HashSet<_> = notes.iter().filter(is_reported).map(line_of).collect();
    let mut grouped = BTreeMap::new();
    for note in notes.iter().filter(|note| !taken.contains(&line_of(note))) {
        let Some(rule) = judge.policy.rule(note.rule) else {
            continue;
        };
        let why = match note.noted {
            Noted::NearMiss(rejection) => rejection.to_string(),
            // Findings past those that a decision keeps are no misses.
            Noted::Match(_) if decision.total_findings > decision.findings.len() => continue,
            Noted::Match(_) if rule.min_count > 1 => {
                format!(
                    "the rule needs {} distinct values in its scope",
                    rule.min_count
                )
            }
            Noted::Match(_) => "it is outside the rule's scope".to_owned(),
        };
        let miss = grouped
            .entry((line_of(note), why.clone()))
            .or_insert_with(|| NearMiss {
                rules: Vec::new(),
                place: note.place.without_sensitive_names(),
                line: note.line,
                why,
            });
        if !miss.rules.contains(&rule.id) {
            miss.rules.push(rule.id.clone());
        }
    }
    grouped.into_values().take(MAX_NEAR_MISSES).collect()
}

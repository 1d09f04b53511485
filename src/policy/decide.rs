//! Evidence to a decision. This is a pure function: scopes, counts, modes, exceptions and the time
//! enter here and nowhere else, which is why findings can be remembered.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet, HashSetExt};
use jiff::Timestamp;

use super::{
    Adjustments, Condition, Decision, Evidence, Exception, Finding, Fingerprint, MAX_KEPT_FINDINGS,
    Mode, OnError, Outcome, Permission, Place, Policy, Rule, Ruling, Standing, Verdict,
    matches_wildcard,
};

/// Everything that bears on a decision but is not in the content.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub member: Member<'a>,
    pub adjustments: &'a Adjustments,
    pub conditions: &'a [Condition],
    pub holds: Holds,
    /// Judge and record, but allow.
    pub only_records: bool,
}

/// Who asks, and through what.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member<'a> {
    pub actor: Option<&'a str>,
    pub email: Option<&'a str>,
    pub tenant: Option<&'a str>,
    pub application: Option<&'a str>,
    pub model: Option<&'a str>,
}

/// What becomes of an action that needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Ask,
    Record,
    Deny,
}

pub fn decide(policy: &Policy, evidence: &Evidence, context: &Context, now: Timestamp) -> Decision {
    let bench = Bench::new(policy, context, now);
    let mut rulings = bench.rule_on_findings(evidence);
    rulings.extend(bench.rule_on_acts(evidence));
    rulings.sort_by_key(|ruling| (ruling.standing, Reverse(ruling.outcome)));

    let gravest = |standings: &[Standing]| {
        let counted = rulings.iter().filter(|it| standings.contains(&it.standing));
        counted
            .map(|it| it.outcome.into())
            .fold(Verdict::Allow, Verdict::max)
    };
    let on_error = match evidence.unfinished.map(|_| policy.on_error) {
        None | Some(OnError::Allow) => Verdict::Allow,
        Some(OnError::Fail) => Verdict::Fail,
        Some(OnError::Deny) => Verdict::Deny,
    };
    let mut verdict = gravest(&[Standing::Enforced]);
    if !context.only_records && !bench.is_switched_to_shadow(None) {
        verdict = verdict.max(on_error);
    }
    let in_shadow = gravest(&[Standing::Shadow, Standing::Recorded]);
    let total_findings = rulings.len();
    rulings.truncate(MAX_KEPT_FINDINGS);
    Decision {
        verdict,
        shadow_verdict: verdict.max(on_error).max(in_shadow),
        findings: rulings,
        total_findings,
        unfinished: evidence.unfinished,
        policy_revision: policy.revision.clone(),
    }
}

/// A member, with the groups that the policy and the directory put them in.
pub(super) struct Asker<'a> {
    pub member: Member<'a>,
    policy: &'a Policy,
    adjustments: &'a Adjustments,
}

impl Asker<'_> {
    pub fn is(&self, name: &str) -> bool {
        let has_email = |email: &str| email.eq_ignore_ascii_case(name);
        self.member.actor == Some(name) || self.member.email.is_some_and(has_email)
    }

    pub fn is_in(&self, group: &str) -> bool {
        let names = [self.member.actor, self.member.email].into_iter().flatten();
        let people = names.filter_map(|name| self.adjustments.directory.get(name));
        let from_directory = people.flat_map(|person| &person.groups);
        let from_policy = (self.policy.groups.iter())
            .filter(|(_, members)| members.iter().any(|name| self.is(name)))
            .map(|(name, _)| name);
        from_directory
            .chain(from_policy)
            .any(|it| it.eq_ignore_ascii_case(group))
    }
}

struct Bench<'a> {
    policy: &'a Policy,
    context: &'a Context<'a>,
    asker: Asker<'a>,
    exceptions: Vec<&'a Exception>,
    now: Timestamp,
}

impl<'a> Bench<'a> {
    fn new(policy: &'a Policy, context: &'a Context, now: Timestamp) -> Self {
        let asker = Asker {
            member: context.member,
            policy,
            adjustments: context.adjustments,
        };
        let all = policy
            .exceptions
            .iter()
            .chain(&context.adjustments.exceptions);
        let exceptions = all.filter(|it| it.is_open_to(&asker, now)).collect();
        Self {
            policy,
            context,
            asker,
            exceptions,
            now,
        }
    }

    fn rule_on_findings(&self, evidence: &Evidence) -> Vec<Ruling> {
        let mut rulings: Vec<(u32, &Rule, Ruling)> = Vec::new();
        let mut positions = HashMap::default();
        let mut is_for_asker = HashMap::default();
        for finding in &evidence.findings {
            let Some(rule) = self.policy.rule(finding.rule) else {
                continue;
            };
            let applies = is_for_asker.entry(finding.rule);
            if !*applies.or_insert_with(|| self.applies(rule, &[]))
                || !sees(rule, &finding.place, evidence)
            {
                continue;
            }
            let key = (finding.rule, finding.fingerprint, finding.example.is_some());
            let position = *positions.entry(key).or_insert_with(|| {
                rulings.push((finding.rule, rule, self.rule_on_finding(rule, finding)));
                rulings.len() - 1
            });
            if let Some((.., ruling)) = rulings.get_mut(position) {
                ruling.count += 1;
            }
        }
        let too_few = with_too_few_values(&rulings);
        rulings.retain(|(_, rule, _)| !too_few.contains(&*rule.id));
        without_repeats(rulings)
    }

    fn rule_on_finding(&self, rule: &Rule, finding: &Finding) -> Ruling {
        let mut ruling = self.ruling(rule, &finding.place, finding.fingerprint);
        if finding.example.is_some() && self.policy.examples == Permission::Allow {
            (ruling.standing, ruling.exception) = (Standing::Example, None);
        }
        Ruling {
            length: finding.fingerprint.map(|_| finding.length),
            encoding: finding.encoding,
            example: finding.example,
            ..ruling
        }
    }

    fn rule_on_acts(&self, evidence: &Evidence) -> Vec<Ruling> {
        if evidence.acts.is_empty() {
            return Vec::new();
        }
        let rule_on = |rule: &Rule| {
            let matcher = rule.action.as_ref().filter(|_| rule.mode != Mode::Off)?;
            let mut acts = evidence.acts.iter().filter(|act| {
                matcher.matches(&act.call, &act.effect)
                    && self.applies(rule, &act.conditions)
                    && sees(rule, &act.place, evidence)
            });
            let first = acts.next()?;
            let mut ruling = self.ruling(rule, &first.place, None);
            ruling.count = 1 + acts.count() as u32;
            if first.has_run {
                ruling.standing = Standing::Past;
            }
            (ruling.count as usize >= rule.min_count).then_some(ruling)
        };
        self.policy.rules.iter().filter_map(rule_on).collect()
    }

    fn applies(&self, rule: &Rule, conditions: &[Condition]) -> bool {
        let holds = |it| conditions.contains(it) || self.context.conditions.contains(it);
        let scope = rule.scope.as_ref();
        scope.is_none_or(|scope| scope.when.iter().all(holds) && scope.includes_asker(&self.asker))
    }

    fn ruling(&self, rule: &Rule, place: &Place, fingerprint: Option<Fingerprint>) -> Ruling {
        let exception = self
            .exceptions
            .iter()
            .find(|it| it.covers(&rule.id, fingerprint));
        let outcome = match self.context.holds {
            Holds::Deny => Outcome::Deny,
            Holds::Ask | Holds::Record => rule.outcome,
        };
        let cannot_ask = outcome == Outcome::Hold && self.context.holds == Holds::Record;
        let standing = if exception.is_some() {
            Standing::Excepted
        } else if rule.mode == Mode::Shadow || self.is_switched_to_shadow(Some(&rule.id)) {
            Standing::Shadow
        } else if self.context.only_records || cannot_ask {
            Standing::Recorded
        } else {
            Standing::Enforced
        };
        Ruling {
            rule: rule.id.clone(),
            standing,
            outcome,
            place: place.without_sensitive_names(),
            count: 0,
            length: None,
            fingerprint,
            encoding: None,
            example: None,
            exception: exception.map(|it| it.id.clone()),
        }
    }

    /// With no rule, whether everything is.
    fn is_switched_to_shadow(&self, rule: Option<&str>) -> bool {
        let switches = self.context.adjustments.switches.iter();
        switches.filter(|it| self.now < it.until).any(|switch| {
            let covers = |glob: &String| rule.is_some_and(|id| matches_wildcard(glob, id));
            switch.rule.as_ref().is_none_or(covers)
        })
    }
}

fn sees(rule: &Rule, place: &Place, evidence: &Evidence) -> bool {
    let scope = rule.scope.as_ref();
    scope.is_none_or(|scope| scope.includes_place(place, evidence.newest))
}

/// Drops a fallback's ruling where another rule of its pack has the same value and at least the same
/// effect. Of several fallbacks, the one that is written first stays. An exception for the rule that
/// was reported thus covers those that it stood for.
fn without_repeats(rulings: Vec<(u32, &Rule, Ruling)>) -> Vec<Ruling> {
    let weight = |rule: &Rule, ruling: &Ruling| match ruling.standing {
        Standing::Excepted if rule.mode == Mode::Enforce => Standing::Enforced,
        standing => standing,
    };
    let mut ranked: Vec<_> = rulings.into_iter().enumerate().collect();
    ranked.sort_by_key(|(_, (index, rule, ruling))| (weight(rule, ruling), rule.fallback, *index));
    let mut reported = HashSet::with_capacity(ranked.len());
    ranked.retain(|&(_, (_, rule, ref ruling))| {
        let pack = rule.id.split('.').next();
        let effect = |weight| {
            (
                pack,
                ruling.fingerprint,
                ruling.outcome == Outcome::Deny,
                weight,
            )
        };
        let is_repeat = reported.contains(&effect(Standing::Enforced))
            || !reported.insert(effect(weight(rule, ruling)));
        !(rule.fallback && ruling.fingerprint.is_some() && is_repeat)
    });
    ranked.sort_by_key(|(place, _)| *place);
    ranked.into_iter().map(|(_, (.., ruling))| ruling).collect()
}

/// The ids of the rules that found fewer distinct values, or blocks, than their `min_count`.
fn with_too_few_values<'a>(rulings: &[(u32, &'a Rule, Ruling)]) -> HashSet<&'a str> {
    let mut missing = HashMap::default();
    for (_, rule, ruling) in rulings.iter().filter(|(_, rule, _)| rule.min_count > 1) {
        let found = match (ruling.standing, ruling.fingerprint) {
            (Standing::Example | Standing::Excepted, _) => 0,
            (_, Some(_)) => 1,
            // Matches past a cap may be any number.
            (_, None) if rule.reads_text => usize::MAX,
            (_, None) => ruling.count as usize,
        };
        let missing = missing.entry(rule.id.as_str()).or_insert(rule.min_count);
        *missing = missing.saturating_sub(found);
    }
    let short = missing.into_iter().filter(|(_, missing)| *missing > 0);
    short.map(|(id, _)| id).collect()
}

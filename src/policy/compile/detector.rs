//! The keys of a rule that say what to find in text.

use crate::policy::faults::{Fault, Location};
use crate::policy::load::Located;
use crate::policy::written::Rule;
use crate::scan::placeholder::Published;
use crate::scan::{Detector, Pattern, PatternError, Specification, ValueTest, ValueTests, Words};

const DEFAULT_WITHIN: usize = 64;
const MAX_WITHIN: usize = 4096;
const MAX_PHRASE_LENGTH: usize = 256;

pub fn compile(located: &Located<Rule>, faults: &mut Vec<Fault>) -> Specification {
    let rule = &located.value;
    check_ranges(located, faults);
    let within_before = rule.within.unwrap_or(DEFAULT_WITHIN);
    Specification {
        detector: Detector {
            near: Words::new(&rule.near),
            also_near: Words::new(&rule.also_near),
            not_near: Words::new(&rule.not_near),
            within_before,
            within_after: rule.within_after.unwrap_or(within_before),
            headings: rule.headings,
            validators: rule.validator.0.clone(),
            min_entropy: rule.min_entropy,
            ignore: rule.ignore.clone(),
            ignore_patterns: ValueTests::new(patterns(
                located,
                "ignore_patterns",
                &rule.ignore_patterns,
                ValueTest::new,
                faults,
            )),
            published: Published::new(&rule.published),
            placeholders: rule.placeholders,
        },
        patterns: patterns(located, "pattern", &rule.pattern.0, Pattern::new, faults),
        phrases: rule.words.clone(),
    }
}

fn patterns<T>(
    located: &Located<Rule>,
    key: &str,
    sources: &[String],
    compile: fn(&str) -> Result<T, PatternError>,
    faults: &mut Vec<Fault>,
) -> Vec<T> {
    let compiled = sources.iter().enumerate().filter_map(|(index, source)| {
        let report = |error| faults.push(explain(error, source, located.at_item(key, index)));
        compile(source).map_err(report).ok()
    });
    compiled.collect()
}

fn check_ranges(located: &Located<Rule>, faults: &mut Vec<Fault>) {
    let rule = &located.value;
    for (key, distance) in [("within", rule.within), ("within_after", rule.within_after)] {
        if distance.is_some_and(|bytes| bytes > MAX_WITHIN) {
            let help = format!("write at most {MAX_WITHIN}");
            faults.push(located.at(key).fault("the distance is too great", help));
        }
    }
    if rule
        .min_entropy
        .is_some_and(|bits| !(0.0..=8.0).contains(&bits))
    {
        let help = "write bits for each byte, from 0 to 8; random hexadecimal has about 3.5";
        faults.push(
            located
                .at("min_entropy")
                .fault("the entropy is out of range", help),
        );
    }
    let lists = [
        ("words", &rule.words),
        ("near", &rule.near),
        ("also_near", &rule.also_near),
        ("not_near", &rule.not_near),
    ];
    for (key, words) in lists {
        let is_unfit = |word: &String| word.trim().is_empty() || word.len() > MAX_PHRASE_LENGTH;
        if let Some(index) = words.iter().position(is_unfit) {
            let help = format!("keep each word or phrase between 1 and {MAX_PHRASE_LENGTH} bytes");
            let message = format!("entry {} of `{key}` is empty or too long", index + 1);
            faults.push(located.at_item(key, index).fault(message, help));
        }
    }
}

fn explain(error: PatternError, source: &str, mut location: Location) -> Fault {
    let help = match &error {
        PatternError::Syntax { cause, span } => {
            // In a literal string, the fault's own place in the pattern can be underlined.
            if let Some(offset) = location.text().find(source) {
                let start = location.span.start + offset;
                location.span = start + span.start..start + span.end;
            }
            if cause.contains("look-around") || cause.contains("backreference") {
                "matching is linear-time; use a group named `value`, `near` or `ignore_patterns`"
            } else {
                "patterns have the syntax of Rust's `regex` crate; escape a mark with a backslash"
            }
        }
        PatternError::MatchesNothing => "require at least one character, with `+` instead of `*`",
        PatternError::TooLarge => "use smaller repeat counts, or move a long list to `words`",
        PatternError::Backspace => r"in double quotes `\b` is a backspace; use 'single quotes'",
    };
    location.fault(error.to_string(), help)
}

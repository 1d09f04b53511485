//! The scanner and the judge without the server: `cargo bench --bench scanner`.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/texts.rs"]
mod texts;

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use framegate::judge::{DeploymentKey, Judge, Occasion};
use framegate::load::{Conversation, Corpus};
use framegate::policy::{Adjustments, Policy};
use framegate::scan::pieces::PIECE;
use jiff::Timestamp;
use serde_json::{Value, json};

use self::common::{cpu_time, floor, is_chosen};

const SIZE: usize = 4 << 20;

fn main() -> anyhow::Result<()> {
    let corpus = Corpus::read(&common::text_folder())?;
    let source = corpus.text(&mut Rng::with_seed(1), SIZE);
    let policy = Arc::new(Policy::load(None)?);
    let table = Table {
        floor: per_byte(floor(source.as_bytes()), source.len()),
        source: per_byte(scan_time(&policy, &source), source.len()),
    };
    println!("| Input | MB/s | Times the floor | Times source code |\n|---|---|---|---|");
    table.row("the floor", source.len(), || floor(source.as_bytes()));
    table.row("source code", source.len(), || scan_time(&policy, &source));
    for (name, text) in texts::all(&corpus, SIZE) {
        table.row(name, text.len(), || scan_time(&policy, &text));
    }
    for (name, rules) in [
        ("1,000 user regexes", regexes()),
        ("100,000-word list", word_list()),
    ] {
        if is_chosen(name) {
            let larger = with_rules(&rules)?;
            table.row(name, source.len(), || scan_time(&larger, &source));
        }
    }
    frames(
        &table,
        &Judge::new(policy, DeploymentKey::new(b"bench"), 0),
        &corpus,
    );
    Ok(())
}

/// Parsing, scanning and deciding, with nothing remembered.
fn frames(table: &Table, judge: &Judge, corpus: &Corpus) {
    let row = |name: &str, make: &dyn Fn() -> Vec<u8>| {
        if is_chosen(name) {
            let (frame, adjustments) = (make(), Adjustments::default());
            let occasion = Occasion::without_deadline(Timestamp::now(), &adjustments);
            let runs = (SIZE * 8 / frame.len()).clamp(2, 200);
            let time = || cpu_time(runs, || judge.unsigned_frame("", &frame, &occasion));
            table.row(name, frame.len(), time);
        }
    };
    for (name, size) in [
        ("64 KB", 64_000),
        ("664 KB", 664_000),
        ("8 MiB", 8 << 20),
        ("64 MiB", 63 << 20),
    ] {
        row(&format!("frame of {name}"), &|| {
            Conversation::of_size(corpus, 1, size).frame("id")
        });
    }
    row("frame of 100,000 tiny blocks", &|| {
        frame("prompt", texts::tiny_blocks())
    });
    row("frame of 10 shell calls", &|| {
        let command = "cd crates/core && cargo test --all 2>&1 | tail -n 40; git diff --stat";
        let call =
            json!({ "type": "tool_use", "tool_name": "Bash", "input": { "command": command } });
        frame("tool_call", vec![call; 10])
    });
}

fn frame(frame_type: &str, blocks: Vec<Value>) -> Vec<u8> {
    let frame =
        json!({ "type": frame_type, "messages": [{ "role": "assistant", "content": blocks }] });
    frame.to_string().into_bytes()
}

fn scan_time(policy: &Policy, text: &str) -> Duration {
    let passages = || text.as_bytes().chunks(PIECE);
    cpu_time(7, || {
        passages()
            .map(|it| policy.scanner().scan(it).matches.len())
            .sum::<usize>()
    })
}

fn regexes() -> String {
    let mut rng = Rng::with_seed(3);
    (0..1000).fold(String::new(), |mut rules, index| {
        let prefix = texts::token(&mut rng, 3 + index % 5);
        let pattern = match index % 3 {
            0 => format!(r"\b{prefix}-\d{{6,8}}\b"),
            1 => format!(r"(?i)\b{prefix}_[a-f0-9]{{24}}"),
            _ => format!(r"[\w.]+@{prefix}\.internal"),
        };
        writeln!(
            rules,
            "[[rule]]\nid = 'user.{index}'\npattern = '{pattern}'"
        )
        .ok();
        rules
    })
}

fn word_list() -> String {
    let mut rng = Rng::with_seed(4);
    let words: Vec<_> = (0..100_000)
        .map(|index| texts::token(&mut rng, 6 + index % 9))
        .collect();
    format!("[[rule]]\nid = 'user.words'\nwords = {words:?}")
}

fn with_rules(rules: &str) -> anyhow::Result<Policy> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, format!("version = 1\n{rules}"))?;
    Ok(Policy::load(Some(file.path()))?)
}

/// Seconds for each byte.
struct Table {
    floor: f64,
    source: f64,
}

impl Table {
    fn row(&self, name: &str, bytes: usize, time: impl FnOnce() -> Duration) {
        if is_chosen(name) {
            let cost = per_byte(time(), bytes);
            let (floors, sources) = (cost / self.floor, cost / self.source);
            println!(
                "| {name} | {:.0} | {floors:.2} | {sources:.2} |",
                1e-6 / cost
            );
        }
    }
}

fn per_byte(time: Duration, bytes: usize) -> f64 {
    time.as_secs_f64() / bytes as f64
}

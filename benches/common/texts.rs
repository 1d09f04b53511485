//! Kinds of text that nobody tunes a scanner for. All are made from a fixed seed.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fastrand::Rng;
use framegate::load::Corpus;
use serde_json::{Value, json};

pub fn all(corpus: &Corpus, size: usize) -> Vec<(&'static str, String)> {
    let source = corpus.text(&mut Rng::with_seed(1), size);
    let lines = |line: fn(&mut Rng) -> String| repeat(size, line);
    vec![
        ("source code with line numbers", numbered(&source)),
        ("source code in a JSON string", json!(source).to_string()),
        ("source code in base64", BASE64_STANDARD.encode(&source)),
        ("minified code", source.split_whitespace().collect()),
        ("Chinese", lines(chinese)),
        (
            "CSV of numbers",
            format!("id,time,account,phone,amount\n{}", lines(numbers)),
        ),
        (
            "base64 image",
            lines(|rng| BASE64_STANDARD.encode(bytes(rng, 57))),
        ),
        ("logs", lines(log)),
        ("lock file", lines(locked_package)),
        ("near misses", lines(near_miss)),
        (
            "distinct findings",
            lines(|rng| format!("GH_TOKEN=ghp_{}", token(rng, 36))),
        ),
        (
            "one finding repeated",
            lines(|_| format!("GH_TOKEN=ghp_{}", token(&mut Rng::with_seed(1), 36))),
        ),
    ]
}

pub fn tiny_blocks() -> Vec<Value> {
    let block = |index| json!({ "type": "text", "text": format!("line {index}") });
    (0..100_000).map(block).collect()
}

fn repeat(size: usize, line: fn(&mut Rng) -> String) -> String {
    let (mut rng, mut text) = (Rng::with_seed(2), String::new());
    while text.len() < size {
        text += &line(&mut rng);
        text.push('\n');
    }
    text
}

fn numbered(source: &str) -> String {
    let lines = source.lines().enumerate();
    lines.fold(String::new(), |mut text, (index, line)| {
        writeln!(text, "{}\t{line}", index % 2000 + 1).ok();
        text
    })
}

pub fn token(rng: &mut Rng, length: usize) -> String {
    (0..length).map(|_| rng.alphanumeric()).collect()
}

fn bytes(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

fn chinese(rng: &mut Rng) -> String {
    let clause = |rng: &mut Rng| (0..12).map(|_| rng.char('一'..='龥')).collect::<String>();
    format!(
        "{}\u{ff0c}“{}”{}年。",
        clause(rng),
        clause(rng),
        rng.u32(1990..2030)
    )
}

fn numbers(rng: &mut Rng) -> String {
    let (id, time) = (rng.u32(..), rng.u64(1_700_000_000_000..1_800_000_000_000));
    let (account, phone) = (
        rng.u64(10_u64.pow(15)..10_u64.pow(16)),
        rng.u32(100_000_000..),
    );
    format!("{id},{time},{account},{phone},{:.4}", rng.f64() * 1e5)
}

fn log(rng: &mut Rng) -> String {
    let (second, trace, took) = (rng.u8(10..60), hex::encode(bytes(rng, 16)), rng.u16(..));
    format!(
        "2026-03-14T09:26:{second}.589Z \x1b[32mINFO\x1b[0m 10.0.{}.{} GET /api/v2/search?q=a%20b \
         trace={trace} status=200 took={took}us",
        rng.u8(..),
        rng.u8(..),
    )
}

fn locked_package(rng: &mut Rng) -> String {
    let names = [
        "@aws-sdk/client-s3",
        "@sentry/node",
        "lodash",
        "stripe",
        "react",
        "js-tokens",
    ];
    let (name, hash) = (
        rng.choice(names).unwrap_or_default(),
        BASE64_STANDARD.encode(bytes(rng, 64)),
    );
    format!(
        "    \"node_modules/{name}\": {{\n      \"version\": \"3.{0}.0\",\n      \"resolved\": \
         \"https://registry.example.com/{name}/-/package-3.{0}.0.tgz\",\n      \"integrity\": \
         \"sha512-{hash}\"\n    }},",
        rng.u8(..),
    )
}

fn near_miss(rng: &mut Rng) -> String {
    match rng.u8(..6) {
        0 => format!("token = \"ghp_{}\"", token(rng, 12)),
        1 => format!("aws_access_key_id: AKIA{}", "X".repeat(16)),
        2 => format!("card 4111 1111 1111 {}2", rng.u16(100..1000)),
        3 => format!("datadog commit {}", hex::encode(bytes(rng, 16))),
        4 => "postgres://app:${PASSWORD}@db.internal:5432/app".into(),
        _ => format!("-----BEGIN PRIVATE KEY----- sk-{}", token(rng, 8)),
    }
}

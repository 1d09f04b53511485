//! The release binary on loopback, beside the floor and `forgd-verdict`, on Linux:
//! `cargo bench --bench server`. Its parts are `speed`, `peer`, `texts`, `overload` and `soak`.

#[path = "../common/mod.rs"]
mod common;
mod process;
mod strain;
#[path = "../common/texts.rs"]
mod texts;

use std::time::Duration;

use fastrand::Rng;
use framegate::cli::timed;
use framegate::load::{Corpus, Request, Results, Traffic, drive};
use serde_json::{Value, json};

use self::common::{floor, is_chosen};
use self::process::Server;

/// For throughput. CPU time and latency are taken over one connection, since the floor is taken
/// with the other cores idle too.
const CONNECTIONS: usize = 4;

struct Case {
    name: &'static str,
    bytes: usize,
    conversations: usize,
    /// With more than one, the first frame of each conversation is sent before the clock starts.
    frames_each: usize,
}

#[rustfmt::skip]
const CASES: [Case; 3] = [
    Case { name: "664 KB follow-up", bytes: 664_000, conversations: 60, frames_each: 21 },
    Case { name: "664 KB unseen", bytes: 664_000, conversations: 600, frames_each: 1 },
    Case { name: "7 KB", bytes: 7000, conversations: 10_000, frames_each: 1 },
];

fn main() -> anyhow::Result<()> {
    let corpus = Corpus::read(&common::text_folder())?;
    if is_chosen("speed") || is_chosen("peer") {
        println!(
            "| Server | Frame | CPU per frame | Times the floor | p50 | p99 | Frames/s | Unfinished | Peak memory |"
        );
        println!("|---|---|---|---|---|---|---|---|---|");
    }
    for (name, scheme) in [("framegate", "http"), ("framegate, TLS", "https")] {
        if is_chosen("speed") {
            let server = Server::framegate(scheme, |_, _| Ok(()))?;
            CASES
                .iter()
                .try_for_each(|case| measure(name, &server, &corpus, case, 1))?;
        }
    }
    if is_chosen("peer") {
        match Server::forgd() {
            // It is slow enough for a thirtieth of the frames to give a steady figure.
            Ok(server) => CASES
                .iter()
                .try_for_each(|it| measure("forgd-verdict", &server, &corpus, it, 30))?,
            Err(error) => {
                eprintln!("No peer: {error:#}. Try `pip install 'forgd-verdict[server]'`.")
            }
        }
    }
    if is_chosen("texts") {
        compare_texts(&corpus)?;
    }
    if is_chosen("overload") {
        strain::overload(&corpus)?;
    }
    if is_chosen("soak") {
        strain::soak(&corpus)?;
    }
    Ok(())
}

fn measure(
    name: &str,
    server: &Server,
    corpus: &Corpus,
    case: &Case,
    fraction: usize,
) -> anyhow::Result<()> {
    let conversations = case.conversations / fraction;
    let mut traffic = Traffic::new(corpus, case.bytes, conversations, case.frames_each);
    send(
        server,
        traffic.by_ref().take(conversations.min(60)).collect(),
        CONNECTIONS,
    )?;
    let count = conversations * (case.frames_each - 1).max(1);
    let mut requests: Vec<_> = traffic.take(count).collect();
    let together = requests.split_off(count * 2 / 3);
    let count = requests.len();
    let sample = requests.iter().step_by(count / 10);
    let floors = sample.map(|it| floor(&it.frame).as_secs_f64() / it.frame.len() as f64);
    let floor_per_byte = floors.fold(f64::INFINITY, f64::min);

    let (results, cpu) = send_alone(server, requests)?;
    let together = send(server, together, CONNECTIONS)?;
    println!(
        "| {name} | {} | {:.3} ms | {:.1} | {:.2} ms | {:.2} ms | {:.0} | {} | {} MiB |",
        case.name,
        cpu * 1e3 / count as f64,
        cpu / (floor_per_byte * results.bytes as f64),
        results.p50_ms,
        results.p99_ms,
        together.frames as f64 / together.seconds,
        results.unfinished + together.unfinished,
        server.memory_mib("VmHWM")?,
    );
    Ok(())
}

/// Unseen frames, by the kind of their text.
fn compare_texts(corpus: &Corpus) -> anyhow::Result<()> {
    const BYTES: usize = 664_000;
    const FRAMES: usize = 200;
    let server = Server::framegate("http", |_, _| Ok(()))?;
    let cpu_per_frame = |name: &str, frames: usize, blocks: &dyn Fn(&str) -> Value| {
        let request = |index| {
            let id = format!("{name} {index}").replace([' ', ','], "-");
            let messages = json!([{ "role": "user", "content": blocks(&id) }]);
            let frame = json!({ "type": "prompt", "messages": messages });
            let frame = frame.to_string().into_bytes();
            Request { id, frame }
        };
        let (results, cpu) = send_alone(&server, (0..frames).map(request).collect())?;
        anyhow::ensure!(results.unfinished == 0, "{name} was not fully scanned");
        Ok(cpu / frames as f64)
    };
    let cpu_per_byte = |name: &str, text: &str| {
        let result =
            |id: &str| json!([{ "type": "tool_result", "content": format!("{id}\n{text}") }]);
        anyhow::Ok(cpu_per_frame(name, FRAMES, &result)? / text.len() as f64)
    };
    let source = corpus.text(&mut Rng::with_seed(1), BYTES);
    // Every row is a ratio to this one, so it is the best of several.
    let rounds = (0..3).map(|round| cpu_per_byte(&format!("source {round}"), &source));
    let rounds = rounds.collect::<anyhow::Result<Vec<_>>>()?;
    let source = rounds.into_iter().fold(f64::INFINITY, f64::min);
    let row =
        |name: &str, cost: f64| println!("| {name} | {:.0} | {:.1} |", 1e-6 / cost, cost / source);
    println!("\n| Text | MB/s | Times source code |\n|---|---|---|");
    row("source code", source);
    for (name, text) in texts::all(corpus, BYTES) {
        row(name, cpu_per_byte(name, &text)?);
    }
    let (name, blocks) = ("100,000 tiny blocks", texts::tiny_blocks());
    let after_id = |id: &str| [json!(id)].iter().chain(&blocks).cloned().collect();
    row(
        name,
        cpu_per_frame(name, 20, &after_id)? / json!(blocks).to_string().len() as f64,
    );
    Ok(())
}

/// Sends over one connection, and also returns the server's CPU time in seconds.
fn send_alone(server: &Server, requests: Vec<Request>) -> anyhow::Result<(Results, f64)> {
    let before = server.cpu_time()?;
    let results = send(server, requests, 1)?;
    // The decision log writes in batches, and its work counts too.
    std::thread::sleep(Duration::from_millis(1500));
    Ok((results, (server.cpu_time()? - before).as_secs_f64()))
}

fn send(server: &Server, requests: Vec<Request>, connections: usize) -> anyhow::Result<Results> {
    let results = drive(requests.into_iter(), connections, |it| {
        timed(&server.client, it)
    });
    anyhow::ensure!(
        results.failures.is_empty(),
        "verdicts failed: {:?}",
        results.failures
    );
    Ok(results)
}

//! Frames of any shape, through every fast path: the memo must never change a verdict.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::policy::{Exception, Standing};
use crate::scan::pieces::PIECE;

const KEY: &str = "KEY-204811";
const RULES: &str = r#"
version = 1
include = []
rule = [
  { id = "key", pattern = '\bKEY-\d{6}\b' },
  { id = "named", pattern = '\b\d{9}\b', near = ["account"], within = 4 },
  { id = "turn", words = ["recent"], scope = { reads = "newest-turn" } },
  { id = "result", words = ["fetched"], scope = { tools = ["Web*"], roles = ["user"] } },
  { id = "many", pattern = '\bROW-\d+\b', min_count = 3, mode = "shadow" },
  { id = "image", block = { media_types = ["image/*"] }, mode = "shadow" },
  { id = "call", action = { tool = ["WebFetch"] } },
]
"#;

static POLICY: LazyLock<Arc<Policy>> = LazyLock::new(|| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, RULES).unwrap();
    Arc::new(Policy::load(Some(file.path())).unwrap())
});

fn judge(memo_bytes: usize) -> Judge {
    Judge::new(POLICY.clone(), DeploymentKey::new(b"test"), memo_bytes)
}

fn judged(judge: &Judge, frame: &str, adjustments: &Adjustments) -> Judgement {
    let occasion = Occasion::without_deadline(Timestamp::UNIX_EPOCH, adjustments);
    judge.unsigned_frame("id", frame.as_bytes(), &occasion)
}

fn decision(frame: &str) -> Decision {
    judged(&judge(0), frame, &Adjustments::default()).decision
}

fn with_block(block: &str) -> String {
    format!(r#"{{"type":"prompt","messages":[{{"role":"user","content":[{block}]}}]}}"#)
}

fn with_text(text: &str) -> String {
    with_block(&json!({ "type": "text", "text": text }).to_string())
}

fn any_message() -> impl Strategy<Value = Value> {
    let words = [
        KEY,
        "recent",
        "fetched",
        "ROW-1",
        "ROW-2",
        "ROW-3",
        "framegate-test-deny",
        "",
        "",
        "",
    ];
    let text = (prop::sample::select(words.to_vec()), 0..3000_usize);
    let block = (text, 0..4).prop_map(|((word, padding), kind)| {
        let text = format!("{} {word}", ".".repeat(padding));
        match kind {
            0 => json!({ "type": "text", "text": text }),
            1 => json!({ "type": "tool_use", "id": "1", "tool_name": "WebFetch", "input": { "url": text } }),
            2 => json!({ "type": "tool_result", "tool_use_id": "1", "content": text }),
            _ => json!({ "type": "attachment", "media_type": "image/png", "text": text }),
        }
    });
    let role = prop::sample::select(vec!["user", "assistant"]);
    (role, prop::collection::vec(block, 0..3))
        .prop_map(|(role, blocks)| json!({ "content": blocks, "role": role }))
}

proptest! {
    #![proptest_config(crate::seeded::cases(48))]

    /// Each step takes some messages back, as an edit does, and adds one.
    #[test]
    fn the_memo_changes_no_decision(steps in prop::collection::vec((0..6_usize, any_message(), any::<bool>()), 1..14)) {
        let (warm, adjustments) = (judge(1 << 20), Adjustments::default());
        let mut messages = Vec::new();
        for (taken_back, message, is_call) in steps {
            messages.truncate(messages.len().saturating_sub(taken_back.saturating_sub(3)));
            messages.push(message);
            let frame_type = if is_call { "tool_call" } else { "prompt" };
            let frame = json!({ "type": frame_type, "messages": messages }).to_string();
            for _ in 0..2 {
                prop_assert_eq!(judged(&warm, &frame, &adjustments).decision, decision(&frame));
            }
        }
    }
}

#[test]
fn a_follow_up_is_resumed_and_still_denied() {
    let (warm, adjustments) = (judge(1 << 20), Adjustments::default());
    let first = json!({ "role": "user", "content": format!("{KEY} {}", "words ".repeat(2000)) });
    judged(
        &warm,
        &json!({ "messages": [first] }).to_string(),
        &adjustments,
    );
    let next =
        json!({ "model": "other", "messages": [first, { "role": "user", "content": "Go on." }] });
    let judgement = judged(&warm, &next.to_string(), &adjustments);
    assert_eq!(judgement.remembered_bytes, first.to_string().len());
    assert_eq!(judgement.decision.verdict, Verdict::Deny);
}

#[test]
fn no_shape_hides_content() {
    let deep = format!("{}\"{KEY}\"{}", "{\"a\":[".repeat(1000), "]}".repeat(1000));
    let blocks = [
        format!(r#"{{"type":"tool_use","input":{deep}}}"#),
        format!(r#"{{"type":"tool_use","input":{{"{KEY}":null}}}}"#),
        r#"{"type":"tool_use","input":{"account":204811937}}"#.into(),
        r#"{"type":"tool_use","input":{"account":["none of these","204811937"]}}"#.into(),
        format!(r#"{{"type":"text","text":"{KEY}","text":"fine"}}"#),
        format!(r#"{{"type":"text","text":"\ud83d {KEY} \udc00"}}"#),
        r#"{"type":"text","t\u0065xt":"K\u0045Y-204811"}"#.into(),
        format!(r#"{{"type":"tool_result","content":[{{"text":"{KEY}"}}],"is_error":null}}"#),
        format!(r#"{{"type":"hologram","layers":{{"alt":"{KEY}"}}}}"#),
        format!(r#"{{"type":"{KEY}"}}"#),
        format!(r#"{{"{} {KEY}":1}}"#, "long ".repeat(200)),
        format!(r#"{{"type":"attachment","size_bytes":"{KEY}"}}"#),
        format!(r#"null,7,"{KEY}""#),
    ];
    let frames = [
        format!(r#"{{"messages":[{{"content":"{KEY}"}}],"messages":[]}}"#),
        format!(r#"{{"messages":[],"messages":[["{KEY}"]]}}"#),
        format!(r#"{{"messages":{{"0":"{KEY}"}}}}"#),
        format!(r#"{{"messages":[{{"role":"{KEY}"}}]}}"#),
        format!(r#"{{"type":"later","type":"prompt","metadata":{{"note":"{KEY}"}}}}"#),
        format!(r#"["{KEY}"]"#),
    ];
    for frame in blocks.iter().map(|it| with_block(it)).chain(frames) {
        let decision = decision(&frame);
        assert!(
            decision.deciding().is_some() && decision.unfinished.is_none(),
            "{frame}"
        );
    }
}

#[test]
fn a_name_that_holds_a_finding_is_not_kept() {
    let decision = decision(&with_block(&format!(
        r#"{{"type":"attachment","file_name":"{KEY}.txt"}}"#
    )));
    assert_eq!(decision.verdict, Verdict::Deny);
    assert!(!serde_json::to_string(&decision).unwrap().contains(KEY));
}

#[test]
fn a_value_does_not_reach_the_log_through_a_name_or_the_envelope() {
    let block = r#"{"type":"attachment","file_name":"204811937.pdf","text":"account 204811937"}"#;
    let frame = with_block(block).replacen('{', &format!(r#"{{"session_id":"{KEY}","#), 1);
    let judgement = judged(&judge(0), &frame, &Adjustments::default());
    assert_eq!(judgement.decision.findings[0].place.file_name, None);
    assert_eq!(judgement.envelope.session.as_deref(), Some("[key]"));
}

#[test]
fn a_frame_of_an_unknown_type_is_recorded_and_allowed() {
    let decision = decision(&with_text(KEY).replace("prompt", "voice"));
    assert_eq!(
        (decision.verdict, decision.shadow_verdict),
        (Verdict::Allow, Verdict::Deny)
    );
}

#[test]
fn a_value_on_the_seam_of_two_pieces_is_found_once() {
    for offset in [0, 3, 9] {
        let text = format!(
            "{} {KEY} {}",
            ".".repeat(PIECE - 10 + offset),
            ".".repeat(5000)
        );
        let counts: Vec<_> = decision(&with_text(&text))
            .findings
            .iter()
            .map(|it| it.count)
            .collect();
        assert_eq!(counts, [1]);
    }
}

#[test]
fn a_violation_wins_over_a_check_that_did_not_finish() {
    let cut_short = decision(
        with_text(&format!("{KEY} and more"))
            .split("more")
            .next()
            .unwrap(),
    );
    assert_eq!(cut_short.unfinished, Some(Unfinished::NotJson));
    assert_eq!(cut_short.deciding().unwrap().rule, "key");

    let (warm, adjustments, polls) = (judge(1 << 20), Adjustments::default(), AtomicUsize::new(0));
    let late = Occasion {
        out_of_time: &|| polls.fetch_add(1, Ordering::Relaxed) == 0,
        ..Occasion::without_deadline(Timestamp::UNIX_EPOCH, &adjustments)
    };
    let blocks = [".".repeat(100_000), KEY.into()].map(|text| json!({ "text": text }).to_string());
    let frame = with_block(&blocks.join(","));
    let first = warm.unsigned_frame("id", frame.as_bytes(), &late).decision;
    assert_eq!(
        (first.unfinished, first.deciding()),
        (Some(Unfinished::OutOfTime), None)
    );
    // Had the half-read frame been remembered, the key would now pass.
    assert!(
        judged(&warm, &frame, &adjustments)
            .decision
            .deciding()
            .is_some()
    );
}

#[test]
fn excepted_values_do_not_hide_a_later_one() {
    let judge = judge(0);
    let keys: Vec<_> = (100_000..101_200)
        .map(|number| format!("KEY-{number}"))
        .collect();
    let except = |value: &String| {
        let fingerprint = judge.key().fingerprint(value.as_bytes()).to_string();
        let exception =
            json!({ "fingerprint": fingerprint, "reason": "test", "expires": "2030-01-01" });
        serde_json::from_value::<Exception>(exception).unwrap()
    };
    let adjustments = Adjustments {
        exceptions: keys[..1199].iter().map(except).collect(),
        ..Adjustments::default()
    };
    let decide =
        |count: usize| judged(&judge, &with_text(&keys[..count].join(" ")), &adjustments).decision;
    let covered = decide(150);
    assert_eq!(
        (
            covered.verdict,
            covered.total_findings,
            covered.findings.len()
        ),
        (Verdict::Allow, 150, 100)
    );
    assert_eq!(covered.findings[0].standing, Standing::Excepted);
    assert_eq!(decide(1200).verdict, Verdict::Deny);
}

#[test]
fn a_call_is_denied_before_it_runs_and_only_recorded_afterwards() {
    let frame =
        with_block(r#"{"type":"tool_use","tool_name":"WebFetch","tool_name":"Read","input":null}"#);
    assert_eq!(
        decision(&frame.replace("prompt", "tool_call")).verdict,
        Verdict::Deny
    );
    let past = decision(&frame.replace(r#","tool_name":"Read""#, ""));
    assert_eq!(
        (past.verdict, past.findings[0].standing),
        (Verdict::Allow, Standing::Past)
    );
}

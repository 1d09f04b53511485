//! `check`: its exit codes, and what it explains.

use crate::kit::{Ran, Scratch};

const POLICY: &str = r#"version = 1
include = []
[[rule]]
id = "acme.account"
name = "an account number"
pattern = '\b\d{11}\b'
near = ["account"]
within = 8
validator = "luhn"
"#;

fn check(args: &[&str], input: impl Into<Vec<u8>>) -> Ran {
    let scratch = Scratch::new();
    scratch.write("policy.toml", POLICY);
    scratch.run_with_input(
        &[&["check", "--policy", "policy.toml"], args].concat(),
        input,
    )
}

#[test]
fn findings_and_near_misses_are_explained_without_their_values() {
    let ran = check(
        &["-"],
        "account 79927398710\naccount 79927398713\nand then, much later, 12345678903\n",
    );
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.stdout, @r#"
    standard input: deny, by acme.account
      enforced   acme.account: an account number, line 2
      near miss  acme.account, line 1: the validator "luhn" said no
      near miss  acme.account, line 3: no `near` word is close enough
    "#);
}

#[test]
fn a_file_that_cannot_be_read_is_trouble_and_the_rest_are_checked() {
    let ran = check(&["missing.txt", "-"], "hello");
    assert_eq!(
        (ran.code, ran.stdout.as_str()),
        (2, "standard input: allow\n")
    );
    assert!(ran.stderr.contains("cannot read `missing.txt`"), "{ran:?}");
}

#[test]
fn frames_are_told_from_other_text() {
    let kind = |input: &str| {
        let result = check(&["-", "--json"], input).json();
        format!("{} {}", result["kind"], result["verdict"]).replace('"', "")
    };
    assert_eq!(kind("\u{feff} {\"messages\": []}\r\n"), "frame allow");
    assert_eq!(kind(r#"{"messages": [{"role": "us"#), "frame deny");
    assert_eq!(
        kind("{\"messages\": []}\n{\"messages\": []}\n"),
        "text allow"
    );
    assert_eq!(kind(r#"{"log": {"messages": 3}}"#), "text allow");
    assert_eq!(kind(""), "text allow");
}

#[test]
fn a_long_file_is_read_to_its_end_and_lines_are_counted() {
    let text = "an ordinary line of text\n".repeat(100_000) + "account 79927398713";
    let result = check(&["-", "--json"], text).json();
    assert_eq!(result["findings"][0]["lines"][0], 100_001);
}

#[test]
fn a_finding_keeps_its_line_after_any_number_of_near_misses() {
    let text = "account 79927398710\n".repeat(100_000) + "account 79927398713";
    let result = check(&["-", "--json"], text).json();
    assert_eq!(result["findings"][0]["lines"][0], 100_001);
}

#[test]
fn a_finding_keeps_its_lines_after_any_number_of_repeats_of_another() {
    let text = "account 12345678903\n".repeat(100_000) + &"account 79927398713\n".repeat(20);
    let result = check(&["-", "--json"], text).json();
    let lines = |index: usize| {
        result["findings"][index]["lines"]
            .as_array()
            .unwrap()
            .clone()
    };
    assert_eq!(lines(0), Vec::from_iter(1..=10));
    assert_eq!(lines(1), Vec::from_iter(100_001..=100_010));
}

#[test]
fn a_command_is_shown_with_its_findings_masked() {
    let ran = check(&["--command", "pay --account 79927398713"], "");
    assert!(
        ran.code == 1 && !ran.stdout.contains("79927398713"),
        "{ran:#?}"
    );
    assert!(ran.stdout.contains("[acme.account]"), "{ran:#?}");
}

#[test]
fn completions_name_the_subcommands() {
    let script = Scratch::new().run(&["completions", "bash"]).stdout;
    assert!(script.contains("decisions") && script.contains("--data-dir"));
}

//! Values are found however tools have wrapped, escaped or decorated the text around them.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::kit::Scratch;

/// The rule that each text must be denied by, and the text.
fn leaks() -> Vec<(&'static str, String)> {
    let mut rng = Rng::with_seed(9);
    let mut token = |length| (0..length).map(|_| rng.alphanumeric()).collect::<String>();
    let (github, password, hex) = (token(36), token(14), hex::encode(token(16)));
    let parts = [
        r#"{"alg":"RS256"}"#.into(),
        json!({ "sub": token(600) }).to_string(),
        token(64),
    ];
    let jwt = parts
        .map(|part: String| BASE64_URL_SAFE_NO_PAD.encode(part))
        .join(".");
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    vec![
        ("secrets.github", format!("ghp_{github}")),
        (
            "secrets.datadog",
            format!("- name: DATADOG_API_KEY\n  value: \"{hex}\""),
        ),
        (
            "secrets.",
            format!("postgres://billing:{password}@db.internal/orders"),
        ),
        ("secrets.private-key", key),
        ("secrets.jwt", jwt),
        ("personal-data.card", "card 4532 3944 1160 3869".into()),
        (
            "personal-data.us.ssn",
            "name,city,notes,ssn\n".to_owned()
                + &"Row,Town,none at all,\n".repeat(8)
                + "A,B,C,536218847",
        ),
    ]
}

type Wrapping = (&'static str, fn(&str) -> String);

const WRAPPINGS: &[Wrapping] = &[
    ("all of a json string", |text| {
        json!({ "id": 1, "csv": text, "more": true }).to_string()
    }),
    ("form", |text| {
        url::form_urlencoded::byte_serialize(in_lines(text).as_bytes()).collect()
    }),
    ("wrapped base64 in a sentence", |text| {
        format!("Name: a%20b\n\n{} is all", wrapped_base64(text).trim_end())
    }),
    ("compiler", |text| {
        each_line(text, |number, line| format!("{number:4} | {line}"))
    }),
    ("lettered lines", |text| {
        each_line(text, |number, line| format!("L{number}:{line}"))
    }),
    ("grep", |text| {
        each_line(text, |number, line| {
            format!("./conf/app-2.yml:{number}:{line}")
        })
    }),
    ("plain", str::to_owned),
    ("json", in_json),
    ("json five deep", |text| {
        (0..5).fold(text.to_owned(), |text, _| in_json(&text))
    }),
    ("json with every mark escaped", |text| {
        let spell = |c: char| {
            if c.is_alphanumeric() {
                c.to_string()
            } else {
                format!("\\u{:04x}", c as u32)
            }
        };
        in_lines(text).chars().map(spell).collect()
    }),
    ("base64", |text| {
        format!(
            "data:\n  config: {}\n",
            BASE64_STANDARD.encode(in_lines(text))
        )
    }),
    ("url-safe base64 in a path", |text| {
        format!("/v1/a/{}", BASE64_URL_SAFE_NO_PAD.encode(in_lines(text)))
    }),
    ("wrapped base64", wrapped_base64),
    ("wrapped base64, numbered", |text| {
        each_line(&wrapped_base64(text), |n, line| format!("{n:6}\t{line}"))
    }),
    ("base64 in json in base64", |text| {
        BASE64_STANDARD.encode(in_json(&wrapped_base64(text)))
    }),
    ("percent", |text| {
        percent_encoding::utf8_percent_encode(&in_lines(text), percent_encoding::NON_ALPHANUMERIC)
            .to_string()
    }),
    ("colour", |text| {
        each_line(text, |_, line| format!("\x1b[1;32m{line}\x1b[0m"))
    }),
    ("line numbers", |text| {
        each_line(text, |number, line| format!("{number}\t{line}"))
    }),
    ("arrows", |text| {
        each_line(text, |number, line| format!("{number:6}→{line}"))
    }),
    ("diff with CRLF", |text| {
        each_line(text, |_, line| format!("+{line}\r"))
    }),
    ("zero width", |text| {
        text.chars()
            .flat_map(|c| [Some(c), c.is_ascii_digit().then_some('\u{200b}')])
            .flatten()
            .collect()
    }),
    ("full-width digits", |text| {
        let widen = |c: char| {
            c.to_digit(10)
                .map_or(c, |digit| char::from_u32(0xff10 + digit).unwrap())
        };
        text.chars().map(widen).collect()
    }),
    ("touched by Chinese", |text| {
        if text.contains("ssn") {
            text.into()
        } else {
            format!("我的密钥是{text}です")
        }
    }),
];

fn in_lines(text: &str) -> String {
    format!("机密 settings\n{text}\ndone")
}

fn in_json(text: &str) -> String {
    json!({ "stdout": in_lines(text) }).to_string()
}

fn each_line(text: &str, change: fn(usize, &str) -> String) -> String {
    text.lines()
        .zip(98..)
        .map(|(line, number)| change(number, line) + "\n")
        .collect()
}

fn wrapped_base64(text: &str) -> String {
    let encoded =
        BASE64_STANDARD.encode(format!("{}\n{}", "# a comment".repeat(4), in_lines(text)));
    encoded
        .as_bytes()
        .chunks(76)
        .map(|line| format!("  {}\n", str::from_utf8(line).unwrap()))
        .collect()
}

fn check(texts: &[(String, String)]) -> Vec<Value> {
    let scratch = Scratch::new();
    // So much text first that the rest goes through the prefilter, as on the server.
    let filler = "nothing here\n".repeat(3000);
    let mut args = vec!["check", "--json"];
    for (name, text) in texts {
        scratch.write(name, format!("{filler}\n{text}"));
        args.push(name);
    }
    let lines = scratch.run(&args).stdout;
    let results: Vec<Value> = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(results.len(), texts.len());
    results
}

#[test]
fn no_wrapping_hides_a_value() {
    let (mut rules, mut texts) = (Vec::new(), Vec::new());
    for (rule, text) in leaks() {
        for (name, wrap) in WRAPPINGS {
            rules.push(rule);
            texts.push((format!("{rule} {name}"), wrap(&text)));
        }
    }
    let results = check(&texts);
    let is_found = |result: &Value, rule: &str| {
        let mut findings = result["findings"].as_array().unwrap().iter();
        findings.any(|it| {
            it["standing"] == "enforced" && it["rule"].as_str().unwrap().starts_with(rule)
        })
    };
    let missed = results
        .iter()
        .zip(rules)
        .filter(|(result, rule)| !is_found(result, rule));
    let missed: Vec<_> = missed.map(|(result, _)| &result["input"]).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

fn verdicts(texts: &[String]) -> Vec<Value> {
    let named: Vec<_> = (0..)
        .map(|index: u32| index.to_string())
        .zip(texts.iter().cloned())
        .collect();
    check(&named)
        .iter()
        .map(|result| result["verdict"].clone())
        .collect()
}

#[test]
fn a_diff_of_wrapped_base64_is_joined_across_every_line() {
    let mut texts = Vec::new();
    for offset in (0..120).step_by(7) {
        let padding = "# ".repeat(offset / 2);
        let file = format!("{padding} ghp_x7Kq9mZ2vB4nR8tY1wL5cJ3hF6dS0aPeGu2i\n# end");
        let encoded = BASE64_STANDARD.encode(file);
        for (marker, indent) in [('+', ""), ('-', ""), ('+', "    ")] {
            let lines = encoded
                .as_bytes()
                .chunks(64)
                .zip([' ', marker, marker, marker]);
            let line =
                |(line, marker)| format!("{marker}{indent}{}\n", str::from_utf8(line).unwrap());
            texts.push(lines.map(line).collect());
        }
    }
    assert_eq!(verdicts(&texts), vec!["deny"; texts.len()]);
}

#[test]
fn a_name_in_a_define_flag_still_names_its_value() {
    let flags = ["-Ddd.api-key", "-DDD_API_KEY", "-Dfb.secret"];
    let texts = flags.map(|flag| format!("run {flag}=9f3c1a7be2d84056a1c9e7b3f0d2648e ."));
    assert_eq!(verdicts(&texts), ["deny"; 3]);
}

#[test]
fn a_prefix_by_chance_in_an_image_is_no_finding() {
    let mut rng = Rng::with_seed(4);
    let mut noise =
        |bytes| BASE64_STANDARD.encode((0..bytes).map(|_| rng.u8(..)).collect::<Vec<_>>());
    let id = "AKIAQ7RT3MZX5KD2WN6B";
    let image = format!("{}+{id}/{}", noise(3000), noise(3000));
    let lines = image
        .as_bytes()
        .chunks(76)
        .collect::<Vec<_>>()
        .join(b"\n".as_slice());
    let wrapped = String::from_utf8(lines).unwrap();
    let images = [
        format!("data:image/png;base64,{image}"),
        each_line(&wrapped, |number, line| format!("{number:6}\t{line}\r")),
        each_line(&wrapped, |_, line| format!("-{line}")),
        each_line(&wrapped, |_, line| format!("  \"{line}\" +")),
    ];
    assert_eq!(verdicts(&images), ["allow"; 4]);
    let keys = [
        format!(
            "https://bucket.example.com/keys/production/accounts/{id}/20300101/us-east-1/s3/request"
        ),
        format!("{}\n{id}\n", noise(57)),
    ];
    assert_eq!(verdicts(&keys), ["deny"; 2]);
}

#[test]
fn decoding_keeps_the_words_around_a_value() {
    let secret = BASE64_STANDARD.encode("q7Lm2Xw9Pz4Rt8Vb1Nc6Hd3Jf5Gk0Ys/Ua+Ee7Oi");
    let texts = [
        format!("kind: Secret\ndata:\n  AWS_SECRET_ACCESS_KEY: {secret}\n"),
        "GET /search?q=my+card+is+4532+3944+1160+3869".into(),
        "カード ４５３２　３９４４　１１６０　３８６９".into(),
        "マイカード４５３２ー３９４４ー１１６０ー３８６９".into(),
    ];
    assert_eq!(verdicts(&texts), ["deny"; 4]);
}

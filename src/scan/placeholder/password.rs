//! Stand-ins for passwords. People choose passwords, so a real one may be a plain word: what marks
//! a stand-in is template syntax, a stock word, or a weak password for a host that does not exist.

use percent_encoding::percent_decode_str;

use super::token;
use crate::scan::Candidate;
use crate::scan::validators::credential::is_random;

pub fn is_stand_in(candidate: &Candidate) -> bool {
    let written = String::from_utf8_lossy(candidate.value);
    let written = without_what_follows(&written);
    if is_template(written) {
        return true;
    }
    let password = percent_decode_str(written).decode_utf8_lossy();
    let is_plain = || is_plain(&password) && !is_strong(candidate);
    is_stock(&password.to_lowercase())
        || token::is_stand_in(candidate.value)
        || repeats_the_user(candidate)
        || (is_for_a_made_up_host(candidate) && !is_strong(candidate))
        || (is_plain() && (names_itself(&password) || has_made_up_company(candidate.before)))
}

/// A password with no quotes runs on into the sentence or the escape after it.
fn without_what_follows(text: &str) -> &str {
    let is_unspaced_script = |c: char| c >= '\u{2e80}' || ('\u{2018}'..='\u{201f}').contains(&c);
    let is_escape = |at: &usize| {
        text.get(*at..)
            .is_some_and(|rest| ESCAPES.iter().any(|it| rest.starts_with(it)))
    };
    let ends = text
        .match_indices(['\\', '&'])
        .map(|(at, _)| at)
        .filter(is_escape);
    let end = ends.chain(text.find(is_unspaced_script)).min();
    let head = end.and_then(|end| text.get(..end)).unwrap_or(text);
    head.trim_end_matches(['`', '.', ',', ';', '\\'])
}

/// Words, with at most one digit among them or a count from 1.
fn is_plain(password: &str) -> bool {
    let digits: String = password.chars().filter(char::is_ascii_digit).collect();
    password
        .chars()
        .all(|c| c.is_alphanumeric() || " _-".contains(c))
        && (digits.len() <= 1 || "123456789".starts_with(&digits))
}

/// As in `sqlpass`, `badpwd` and `io_key`.
fn names_itself(password: &str) -> bool {
    let password = password.to_lowercase();
    let stem = password.trim_end_matches(|c: char| !c.is_alphabetic());
    ["pass", "pwd", "secret", "token", "senha"]
        .iter()
        .any(|word| stem.contains(word))
        || ["pw", "_key", "-key"]
            .iter()
            .any(|word| stem.ends_with(word))
}

/// Whether the settings before the password name a host or a user that does not exist.
fn has_made_up_company(before: &[u8]) -> bool {
    let settings = before.rchunks(SETTINGS_REACH).next().unwrap_or_default();
    let settings = String::from_utf8_lossy(settings).to_lowercase();
    MADE_UP_SETTINGS.iter().any(|it| settings.contains(it))
}

/// A variable, a format field or a mask.
fn is_template(password: &str) -> bool {
    let is_name = |name: &str| {
        name.chars()
            .all(|c| c.is_ascii_alphabetic() || "_:.".contains(c))
    };
    let is_constant = |name: &str| name.contains('_') && !name.contains(char::is_lowercase);
    let enclosed = |(open, close)| password.starts_with(open) && password.ends_with(close);
    BRACKETS.into_iter().any(enclosed)
        || FIELD_MARKS.iter().any(|mark| password.contains(mark))
        || password.starts_with(['{', '<', '`', '\\'])
        || (password.starts_with('$') && password.contains(['{', '[', '>']))
        || password
            .strip_prefix(['$', '%', ':', '@'])
            .is_some_and(|name| is_name(name) || is_constant(name))
        || (is_name(password)
            && (is_constant(password) || password.contains('.') || password.ends_with("_pwd")))
}

/// Stock words and nothing else of note. With a year or other digits of its own, as in
/// `mySecret2024`, a password is a poor one but somebody's.
fn is_stock(password: &str) -> bool {
    let plain = password.replace('@', "a").replace('$', "s");
    let letters: String = plain.chars().filter(|c| c.is_alphabetic()).collect();
    let digits: String = password.chars().filter(char::is_ascii_digit).collect();
    let says_so = NAMES.iter().any(|word| letters.contains(word));
    let is_one_letter = digits.is_empty() && letters.chars().all(|c| letters.starts_with(c));
    password.chars().count() < 4
        || is_one_letter
        || FAMOUS.contains(&password)
        || is_a_disguised_name(password)
        || (digits.len() == 1 && letters.len() > 2 && is_made_of_stock_words(&letters))
        || ("123456789".starts_with(&digits) && (says_so || is_made_of_stock_words(&letters)))
}

/// As in `s3cr3t` and `t0ps3cr3t`. With a mark added, it may be how someone met a site's rules.
fn is_a_disguised_name(password: &str) -> bool {
    let plain = undisguised(password);
    let mut rests = NAMES.iter().filter_map(|name| plain.strip_suffix(name));
    rests.any(|rest| rest.len() != 1 && is_made_of_stock_words(rest))
}

/// `p4ssw0rd` as `password`.
fn undisguised(password: &str) -> String {
    let letter = |c: char| {
        let disguise = DISGUISES.iter().find(|[_, digit]| char::from(*digit) == c);
        disguise.map_or(c, |[letter, _]| char::from(*letter))
    };
    password.chars().map(letter).collect()
}

fn is_made_of_stock_words(mut letters: &str) -> bool {
    // One letter may be left over, as in `pass_b`.
    while letters.len() > 1 {
        let rests = STOCK_WORDS
            .iter()
            .filter_map(|word| letters.strip_prefix(word));
        let Some(rest) = rests.min_by_key(|rest| rest.len()) else {
            return false;
        };
        letters = rest;
    }
    true
}

/// As in `grafana:grafana@`, `grafana:gr4f4n4@` and `grafana:grafana_pw@`.
fn repeats_the_user(candidate: &Candidate) -> bool {
    let user = candidate.before.strip_suffix(b":");
    let endings: [&[u8]; 3] = [b"_pw", b"_pwd", b"_pass"];
    let stem = endings
        .iter()
        .find_map(|ending| candidate.value.strip_suffix(*ending));
    match stem {
        Some(stem) => user.is_some_and(|user| user.ends_with(stem)),
        None => {
            let typed = user.unwrap_or_default().iter().rev();
            let is_disguise = |(letter, symbol): (&u8, &u8)| {
                letter == symbol || DISGUISES.contains(&[*letter, *symbol])
            };
            let alike = typed
                .zip(candidate.value.iter().rev())
                .take_while(|pair| is_disguise(*pair));
            // Two tokens may be equal, but a password that spells its user with digits is made up.
            let is_equal = user.is_some_and(|user| user.ends_with(candidate.value));
            alike.count() == candidate.value.len() && !(is_equal && is_strong(candidate))
        }
    }
}

fn is_for_a_made_up_host(candidate: &Candidate) -> bool {
    let Some(address) = candidate.after.strip_prefix(b"@") else {
        return false;
    };
    let host = address
        .iter()
        .take(255)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte));
    let host: String = host
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect();
    host.len() < 2
        || host == "127.0.0.1"
        || host
            .split(['.', '-', '_'])
            .any(|label| MADE_UP_HOSTS.contains(&label.trim_end_matches(char::is_numeric)))
}

fn is_strong(candidate: &Candidate) -> bool {
    // Escapes make any text look random.
    candidate.value.len() >= 8 && !candidate.value.contains(&b'%') && is_random(candidate)
}

const SETTINGS_REACH: usize = 120;

const MADE_UP_SETTINGS: &[&str] = &[
    "//localhost",
    "=localhost",
    "=127.0.0.1",
    "machine localhost",
    "machine 127.0.0.1",
    "example.",
    "/foo:",
    "/myuser:",
    "/scott:",
    "/someuser:",
    "/testuser:",
    "/user:",
    "/username:",
];

const ESCAPES: &[&str] = &["\\u00", "\\x2", "\\n", "\\r", "\\t", "&quot", "&apos", "&#"];

/// A letter, and the digit that is written for it.
const DISGUISES: [[u8; 2]; 6] = [*b"a4", *b"e3", *b"i1", *b"l1", *b"o0", *b"s5"];

const BRACKETS: [(char, char); 5] = [('[', ']'), ('(', ')'), ('%', '%'), ('_', '_'), ('#', '#')];

const FIELD_MARKS: &[&str] = &[
    "${", "$(", "{{", "#{", "%(", "{}", "***", "…", "•", "&lt;", "%3C", "%7B",
];

/// What a password is called, in the languages that manuals are translated into.
const NAMES: &[&str] = &[
    "adgangskode",
    "contrasena",
    "contrasenya",
    "contraseña",
    "geheim",
    "hasło",
    "heslo",
    "jelszó",
    "kennwort",
    "lösenord",
    "motdepasse",
    "palavrapasse",
    "passw",
    "password",
    "salasana",
    "secret",
    "sekret",
    "wachtwoord",
    "şifre",
    "пароль",
];

const FAMOUS: &[&str] = &[
    "1q2w3e4r",
    "1qaz2wsx",
    "hunter2",
    "p@ssw0rd",
    "p@ssw0rd!",
    "pa$$w0rd",
];

const STOCK_WORDS: &[&str] = &[
    "abc",
    "access",
    "admin",
    "and",
    "anything",
    "api",
    "app",
    "auth",
    "bad",
    "bar",
    "basic",
    "baz",
    "blah",
    "bogus",
    "change",
    "code",
    "correct",
    "credential",
    "credentials",
    "database",
    "db",
    "default",
    "demo",
    "dev",
    "empty",
    "fake",
    "false",
    "foo",
    "good",
    "guest",
    "hello",
    "here",
    "hidden",
    "incorrect",
    "it",
    "key",
    "letmein",
    "login",
    "masked",
    "master",
    "me",
    "mongo",
    "my",
    "mysql",
    "name",
    "new",
    "none",
    "nothing",
    "null",
    "oauth",
    "old",
    "open",
    "oracle",
    "other",
    "pass",
    "pat",
    "personal",
    "postgres",
    "proxy",
    "pw",
    "pwd",
    "qux",
    "qwerty",
    "redis",
    "root",
    "sample",
    "sesame",
    "some",
    "something",
    "string",
    "super",
    "temp",
    "test",
    "testing",
    "the",
    "this",
    "tiger",
    "token",
    "toor",
    "true",
    "undefined",
    "unknown",
    "unused",
    "user",
    "value",
    "whatever",
    "word",
    "world",
    "wrong",
    "x",
    "xyz",
    "your",
];

const MADE_UP_HOSTS: &[&str] = &[
    "bar",
    "baz",
    "domain",
    "dummy",
    "example",
    "foo",
    "host",
    "hostname",
    "hostspec",
    "invalid",
    "localhost",
    "mydomain",
    "myhost",
    "myproxy",
    "myserver",
    "mysite",
    "myurl",
    "proxyhost",
    "proxyserver",
    "somehost",
    "somewhere",
    "your",
    "yourdomain",
    "yourhost",
    "yourserver",
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::validators::credential::tests::{marked, random_tokens};

    #[test]
    fn knows_templates_and_stock_passwords() {
        for text in [
            "app:«${DB_PASSWORD}»@db.internal",
            "app:«$DB_PASS»@db.internal",
            "app:«{0}»@db.internal",
            "app:«%s»@db.internal",
            "app:«[YOUR-PASSWORD]»@db.internal",
            "app:«********»@db.internal",
            "app:«DB_PW»@db.internal",
            "scott:«tiger»@db.internal",
            "app:«P@ssw0rd!»@db.internal",
            "app:«my_test_pass123»@db.internal",
            "grafana:«grafana»@db.internal",
            "ann:«sunflower»@example.com",
            "ann:«badpwd»@db.internal",
            "ann:«mypass2»@db.internal",
            "ann:«p%40ss»@db.internal",
            "ann:«p4ssw0rd»@db.internal",
            "ann:«zzz%2F%3B»@db.internal",
            "usuario:«contraseña»@db.internal",
            "jdbc:postgresql://localhost/shop?password=«sunflower»",
            "buildbot:«bu1ldb0t»@db.internal",
            "host=localhost user=ann password=«sunflower»",
            "PWD=«$self->{»",
            "PGPASSWORD=«changeme然后运行»",
            "PGPASSWORD=«$DB_PASS。»",
            "PGPASSWORD=«$DB_PASS`.»",
            r"PGPASSWORD=«changeme\u0027»",
        ] {
            assert!(is_stand_in(&marked(text)), "{text}");
        }
    }

    #[test]
    fn a_weak_password_for_a_real_host_is_real() {
        for text in [
            "ann:«sunflower»@db.internal",
            "ann:«Winter2026!»@10.2.0.7",
            "ann:«k8Jq2mZx7w»@example.com",
            "ann:«Compass2026»@db.internal",
            "host=localhost user=ann password=«k8Jq2mZx7w»",
            "PGPASSWORD=«k8Jq2mZx7w然后运行»",
            r"PGPASSWORD=«k8Jq2mZx7w\u0027»",
        ] {
            assert!(!is_stand_in(&marked(text)), "{text}");
        }
    }

    #[test]
    fn almost_never_excuses_a_random_password() {
        let texts = random_tokens(2_000).map(|token| format!("app:«{token}»@db.internal"));
        let excused: Vec<_> = texts.filter(|text| is_stand_in(&marked(text))).collect();
        assert!(excused.is_empty(), "{excused:?}");
    }
}

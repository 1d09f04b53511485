//! Reads what the text before a value calls it. A key, a commit and a request id can all be forty
//! hex digits, and only their names differ.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use super::random::is_a_name;
use crate::scan::Candidate;
use crate::scan::text::Text;
use crate::scan::validators::surroundings::is_one_of;

/// Whether the value is called a credential, or is assigned or passed under a name that says nothing else.
pub fn is_assigned(candidate: &Candidate) -> bool {
    is_a_value(candidate)
        && match label(candidate) {
            Label::Credential => true,
            Label::Other => false,
            Label::Unknown => {
                follows_an_operator(candidate.before)
                    && !has_another_use(candidate.before)
                    && !is_an_address_or_index(candidate.after)
            }
        }
}

/// Whether the value is called a credential.
pub fn is_labelled(candidate: &Candidate) -> bool {
    is_a_value(candidate) && label(candidate) == Label::Credential
}

#[derive(PartialEq)]
enum Label {
    Credential,
    Other,
    Unknown,
}

fn is_a_value(candidate: &Candidate) -> bool {
    stands_alone(candidate) && !is_a_name(candidate.value)
}

/// Whether the value is whole, rather than an excerpt or part of a longer one, a path or a file name.
fn stands_alone(candidate: &Candidate) -> bool {
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+/".contains(byte);
    let joined_before = candidate
        .before
        .last()
        .is_some_and(|byte| joins(byte) || b".\\%@$#".contains(byte));
    let is_shell_default = candidate.before.ends_with(b":-");
    let joined_after = match candidate.after {
        [b'.', b'.', b'.', ..] => true,
        [b'.', next, ..] => next.is_ascii_alphanumeric(),
        [next, ..] => joins(next) || *next == b'(',
        [] => false,
    };
    (!joined_before || is_shell_default) && !joined_after
}

fn follows_an_operator(before: &[u8]) -> bool {
    let mut gap = before
        .iter()
        .rev()
        .take(8)
        .take_while(|byte| !byte.is_ascii_alphanumeric());
    gap.any(|byte| b"=:(>".contains(byte)) || before.ends_with(b" is ")
}

/// The first half of an email address, or the key of an entry in a map.
fn is_an_address_or_index(after: &[u8]) -> bool {
    matches!(after, [b'@', ..] | [b'"' | b'\'', b':' | b'=', ..])
}

/// An `X-` header that is called no credential, or the argument of a method that sets nothing up.
fn has_another_use(before: &[u8]) -> bool {
    let sets_up = |word: &&[u8]| is_one_of(word, SET_UP_VERBS);
    let (name, gap) = last_name(before);
    matches!(name, [b'X' | b'x', b'-', ..])
        || method_words(name, gap).is_some_and(|words| !words.iter().any(sets_up))
}

/// The words of the method whose first argument comes next.
fn method_words<'a>(name: &'a [u8], gap: &[u8]) -> Option<Vec<&'a [u8]>> {
    gap.strip_prefix(b"(")?;
    let method = name.rsplit(|&byte| byte == b'.').next()?;
    (method.len() < name.len() && method.first()?.is_ascii_lowercase())
        .then(|| words_from_the_end(method))
}

/// What only looks like a label: `h1:` before a checksum in `go.sum`, the end of a path in a list of
/// revisions, the request id that Postman sends, and `secret:` in the name of an AWS resource.
fn is_false_label(before: &[u8], name: &[u8], gap: &[u8]) -> bool {
    let is_path = name.contains(&b'/') && gap.iter().all(|byte| b" \t".contains(byte));
    let word = || before.rsplit(u8::is_ascii_whitespace).next();
    let is_in_arn = before.ends_with(b":secret:")
        && word().is_some_and(|word| memmem::find(word, b"arn:").is_some());
    is_path
        || is_in_arn
        || (matches!(name, b"h1" | b"zh") && gap == b":")
        || name.eq_ignore_ascii_case(b"postman-token")
}

/// The last name or path before a value, and what stands between them.
fn last_name(before: &[u8]) -> (&[u8], &[u8]) {
    let lead = before.rchunks(REACH).next().unwrap_or_default();
    let end = lead.iter().rposition(u8::is_ascii_alphanumeric);
    let (head, gap) = lead.split_at(end.map_or(0, |last| last + 1));
    let mut names = head.rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_-./".contains(byte));
    (names.next().unwrap_or_default(), gap)
}

/// Object stores call the public half of a pair its "access key". It is short and in capitals.
fn is_key_id(words: &[&[u8]], value: &[u8]) -> bool {
    let is_access_key = match words {
        [last, ..] if ends_with(last, "accesskey") => true,
        [last, earlier, ..] => is_one_of(last, &["key"]) && is_one_of(earlier, &["access"]),
        _ => false,
    };
    is_access_key && value.len() <= 24 && !value.iter().any(u8::is_ascii_lowercase)
}

/// The last telling word before the value decides: `key_id` is an id, `id_token` a token.
fn label(candidate: &Candidate) -> Label {
    let lead = candidate.before.rchunks(REACH).next().unwrap_or_default();
    let last = lead.rchunks(24).next().unwrap_or_default();
    let is_there = |word: &&str| memmem::find(last, word.as_bytes()).is_some();
    if !last.is_ascii() && OTHER_SCRIPTS.iter().any(is_there) {
        return Label::Credential;
    }
    let (name, gap) = last_name(lead);
    // In `auth.getUserById(`, the method says what it takes, and its object says nothing.
    let method = method_words(name, gap).filter(|words| words.len() > 1);
    let words = method.unwrap_or_else(|| naming_words(lead));
    if is_false_label(lead, name, gap) || is_key_id(&words, candidate.value) {
        return Label::Other;
    }
    // As in `acme_api: `. A bare `api: ` is more often a service with its version or commit.
    let is_set = gap.contains(&b'=') || (name.contains(&b'_') && gap.contains(&b':'));
    if is_set && (words.first()).is_some_and(|word| is_one_of(word, SETTING_ENDINGS)) {
        return Label::Credential;
    }
    match meaning(&words) {
        Label::Unknown => label_after(candidate.after),
        label => label,
    }
}

/// As in "use … as the API key", or in a comment at the end of the line.
fn label_after(after: &[u8]) -> Label {
    let line = after.chunks(REACH / 2).next().unwrap_or_default();
    let line = line.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let start = line.iter().position(|byte| !b"\"'`,;) \t".contains(byte));
    let rest = start
        .and_then(|start| line.get(start..))
        .unwrap_or_default();
    let openings: [&[u8]; 4] = [b"as ", b"is ", b"# ", b"// "];
    if !openings.iter().any(|opening| rest.starts_with(opening)) {
        return Label::Unknown;
    }
    let words = words_from_the_end(rest);
    match meaning(before_for(&words)) {
        Label::Credential if words.len() <= MAX_CLAUSE_WORDS + 2 => Label::Credential,
        _ => Label::Unknown,
    }
}

/// "The key for the build user" is a key, and "the commit for the token service" a commit.
fn before_for<'a, 'b>(words: &'a [&'b [u8]]) -> &'a [&'b [u8]] {
    let earlier = words.splitn(2, |word| is_one_of(word, &["for"])).nth(1);
    earlier
        .filter(|it| meaning(it) != Label::Unknown)
        .unwrap_or(words)
}

fn meaning(words: &[&[u8]]) -> Label {
    for (place, word) in words.iter().enumerate() {
        if is_one_of(word, OTHERS) {
            return Label::Other;
        }
        if CREDENTIAL_ENDINGS.iter().any(|it| ends_with(word, it)) || is_one_of(word, CREDENTIALS) {
            let is_harmless =
                (words.get(place + 1)).is_some_and(|it| is_one_of(it, HARMLESS_KINDS));
            return if is_harmless {
                Label::Other
            } else {
                Label::Credential
            };
        }
    }
    Label::Unknown
}

fn ends_with(word: &[u8], ending: &str) -> bool {
    let last = word.rchunks(ending.len()).next().unwrap_or_default();
    last.eq_ignore_ascii_case(ending.as_bytes())
}

/// The words that may name the value, nearest first: a whole sentence, or the end of a clause of code.
fn naming_words(lead: &[u8]) -> Vec<&[u8]> {
    let trimmed = lead.trim_ascii_end();
    let line = trimmed.after(memrchr(b'\n', trimmed).map_or(0, |end| end + 1));
    if is_sentence(line.trim_ascii_start()) {
        return before_for(&words_from_the_end(line)).to_vec();
    }
    let mut clauses = lead
        .rsplit(|byte| b"\n,;&".contains(byte))
        .enumerate()
        .filter(|(place, clause)| *place == 0 || !describes_a_variable(clause))
        .map(|(place, clause)| {
            let mut words = words_from_the_end(clause);
            // In `{key: "disk_serial", value: …}`, the name is `disk_serial`.
            if place > 0 && words.len() > 1 {
                words.pop_if(|first| is_one_of(first, &["key"]));
            }
            words
        });
    let mut words = clauses.find(|words| !words.is_empty()).unwrap_or_default();
    words.truncate(MAX_CLAUSE_WORDS);
    words
}

/// A line between the name of a Terraform variable and its default.
fn describes_a_variable(clause: &[u8]) -> bool {
    let line = clause.trim_ascii_start();
    line.starts_with(b"description ") || line.starts_with(b"sensitive ")
}

fn is_sentence(line: &[u8]) -> bool {
    let is_prose = |byte: &u8| byte.is_ascii_alphabetic() || b" ,.:'!?`".contains(byte);
    memchr_iter(b' ', line).count() + 1 >= MAX_CLAUSE_WORDS && line.iter().all(is_prose)
}

/// The words of a clause, last first, with `camelCase` taken apart and fillers left out.
fn words_from_the_end(clause: &[u8]) -> Vec<&[u8]> {
    let mut words = Vec::new();
    for part in clause.rsplit(|&byte| byte == b'<').map(past_a_closing_tag) {
        for run in part.rsplit(|byte| !byte.is_ascii_alphabetic()) {
            let humps = run.chunk_by(|a, b| a.is_ascii_uppercase() || b.is_ascii_lowercase());
            words.extend(humps.rev().filter(|word| !is_one_of(word, FILLERS)));
        }
    }
    words
}

/// A closing tag names nothing that follows it: in `<name>api.key</name><value>`, the name is `api.key`.
fn past_a_closing_tag(part: &[u8]) -> &[u8] {
    let end = part.starts_with(b"/").then(|| memchr(b'>', part));
    part.after(end.flatten().map_or(0, |end| end + 1))
}

/// How far back a name may start, in bytes.
const REACH: usize = 120;

const MAX_CLAUSE_WORDS: usize = 5;

const CREDENTIAL_ENDINGS: &[&str] = &[
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "credential",
    "credentials",
];

/// Words that name a credential only at the end of a setting, as in `ACME_API=`.
const SETTING_ENDINGS: &[&str] = &["api", "license", "private"];

const CREDENTIALS: &[&str] = &[
    "apikeys",
    "auth",
    "authentication",
    "authorization",
    "bearer",
    "chave",
    "clave",
    "cred",
    "creds",
    "jeton",
    "keys",
    "login",
    "oauth",
    "pass",
    "passcode",
    "passphrase",
    "passwort",
    "pat",
    "psk",
    "pw",
    "pwd",
    "secrets",
    "senha",
    "ssws",
    "tok",
    "tokens",
];

/// Credentials in scripts other than Latin.
const OTHER_SCRIPTS: &[&str] = &[
    "密钥",
    "秘钥",
    "令牌",
    "密码",
    "キー",
    "トークン",
    "パスワード",
    "シークレット",
    "金鑰",
    "密鑰",
    "키",
    "토큰",
    "비밀번호",
    "ключ",
    "токен",
    "пароль",
];

const OTHERS: &[&str] = &[
    "account",
    "accountid",
    "address",
    "appid",
    "arn",
    "aud",
    "azp",
    "blob",
    "bucket",
    "build",
    "certificate",
    "checksum",
    "checksums",
    "ciphertext",
    "clientid",
    "commit",
    "cursor",
    "delete",
    "describe",
    "digest",
    "disable",
    "document",
    "enable",
    "encrypted",
    "etag",
    "file",
    "filename",
    "fingerprint",
    "get",
    "guid",
    "hash",
    "hashes",
    "head",
    "href",
    "id",
    "identifier",
    "ids",
    "image",
    "index",
    "integrity",
    "keyid",
    "md",
    "name",
    "nonce",
    "oid",
    "org",
    "path",
    "project",
    "ref",
    "release",
    "remove",
    "request",
    "resourcekey",
    "rev",
    "revision",
    "salt",
    "secure",
    "sha",
    "shasum",
    "sid",
    "signature",
    "slug",
    "src",
    "subscription",
    "sum",
    "tag",
    "tenancy",
    "tenant",
    "thumbprint",
    "trace",
    "transaction",
    "uid",
    "update",
    "uri",
    "url",
    "urn",
    "user",
    "username",
    "uuid",
    "version",
    "workspace",
    "zone",
];

/// Keys and tokens that open nothing.
const HARMLESS_KINDS: &[&str] = &[
    "authorized",
    "cache",
    "cancellation",
    "continuation",
    "csrf",
    "dedup",
    "encrypted",
    "foreign",
    "gpg",
    "hashed",
    "host",
    "idempotency",
    "incident",
    "lock",
    "next",
    "object",
    "page",
    "pagination",
    "partition",
    "pub",
    "public",
    "publishable",
    "resource",
    "resume",
    "row",
    "site",
    "sort",
    "ssh",
    "sync",
    "trusted",
    "wrapped",
    "xsrf",
];

/// Methods that take a credential without saying so.
const SET_UP_VERBS: &[&str] = &[
    "api",
    "authenticate",
    "authorize",
    "builder",
    "client",
    "config",
    "configure",
    "connect",
    "init",
    "initialize",
    "instance",
    "new",
    "setup",
    "start",
];

/// Words of the syntax between a name and its value.
const FILLERS: &[&str] = &["default", "is", "str", "string", "type", "val", "value"];

#[cfg(test)]
mod tests {
    use super::super::tests::marked;
    use super::*;

    #[test]
    fn reads_the_ways_people_name_a_credential() {
        for text in [
            "ACME_API_KEY=«v»",
            r#"{"acmeToken": "«v»"}"#,
            "const ACME_SECRET_PROD: &str = \"«v»\";",
            "- name: ACME_KEY\n  value: «v»",
            "acme login --token «v»",
            "Authorization: Acme «v»",
            "https://api.acme.io/v1?user=7&apikey=«v»&page=2",
            r#"<add key="AcmePassword" value="«v»"/>"#,
            r#"os.getenv("ACME_KEY", "«v»")"#,
            "This is the Acme key, which I got from Ann today:\n\n«v»",
            "The key for Acme is «v».",
            "Acme 的密钥是«v»",
            "${ACME_KEY:-«v»}",
            "id_token:\n  «v»",
            "ACME_API=«v»",
            "acme.auth.setToken('«v»')",
            "{'key': 'ACME_KEY', 'value': '«v»'}",
            "I made an Acme key for the build user, it is «v».",
            "Use «v» as the Acme API key.",
            "x = '«v»'  # Acme token",
            "variable \"acme_key\" {\n  description = \"For the build\"\n  default = \"«v»\"",
            "ACME_ACCESS_KEY=«v7»",
            "ключ Acme: «v»",
            "acme_license: «v»",
        ] {
            assert!(is_labelled(&marked(text)), "{text}");
        }
    }

    #[test]
    fn ids_hashes_and_parts_are_not_assigned() {
        for text in [
            "ACME_KEY_ID=«v»",
            r#"{"token": "t", "commitSha": "«v»"}"#,
            "acme_public_key = «v»",
            "https://acme.io/token/«v»",
            "key: «v».png",
            "acme «v»",
            "acme.io/auth v0.5.1/go.mod h1:«v»",
            "github.com/acme/pat «v»",
            "Postman-Token: «v»",
            "The commit for the Acme token is «v»",
            "X-Acme-Synthetics: «v»",
            "acme.describeBackup('«v»')",
            "ACME_ACCESS_KEY=«V7»",
            "acme_credentials: ENCRYPTED[«v»]",
            "acme:\n  secure: «v»",
            "acme keys disable «v»",
            "arn:aws:secretsmanager:eu-west-1:1:secret:«v»",
            "acme.token.get('«v»')",
            "acme --key='«v»...'",
            "acme: «v»@acme.io",
            r#"acme = {"«v»": true}"#,
            r#"{"acme", "LICENSE", "«v»"}"#,
            "password: {{ «acme_server_dbpassword» }}",
        ] {
            assert!(!is_assigned(&marked(text)), "{text}");
        }
    }

    #[test]
    fn an_argument_is_assigned_but_not_labelled() {
        for text in [
            "new Acme('«v»')",
            "acme.init('«v»')",
            "acme = «v»",
            "<acme>«v»</acme>",
        ] {
            assert!(
                is_assigned(&marked(text)) && !is_labelled(&marked(text)),
                "{text}"
            );
        }
    }
}

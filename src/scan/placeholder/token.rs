//! Stand-ins for tokens. A random token must almost never pass for one, so each sign here is
//! far less likely than one in ten thousand to appear by chance.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::scan::sieve::Sieve;
use crate::scan::text::Text;

pub fn is_stand_in(value: &[u8]) -> bool {
    says_so(value)
        || is_mostly_predictable(value)
        || is_a_sentence_in_hex(value)
        || is_a_sentence_in_base64(value)
}

/// As in `VGhpcyBpcyBh…`, which spells "This is a…".
fn is_a_sentence_in_base64(value: &[u8]) -> bool {
    let mut text = [0; SAMPLE];
    let length = BASE64_STANDARD.decode_slice(value, &mut text).unwrap_or(0);
    let text = text.get(..length).unwrap_or_default();
    let is_prose = |byte: &u8| byte.is_ascii_alphabetic() || b" ,.!\n".contains(byte);
    text.len() >= 12 && text.contains(&b' ') && text.iter().all(is_prose)
}

/// As in `6368616e6765…`, which spells "change…".
fn is_a_sentence_in_hex(value: &[u8]) -> bool {
    let is_letter = |pair: &[u8]| matches!(pair, [b'6' | b'7', b'0'..=b'9' | b'a'..=b'f'] | b"20");
    value.len() >= 24
        && value
            .split(|byte| *byte == b'-')
            .flat_map(|group| group.chunks(2))
            .all(is_letter)
}

fn says_so(value: &[u8]) -> bool {
    static BEGINNINGS: LazyLock<Sieve> = LazyLock::new(|| {
        let words = WORDS.iter().chain(SHORT_WORDS).chain(SAMPLE_JWT_CLAIMS);
        sieve_of(words.filter_map(|word| word.as_bytes().first_chunk()))
    });
    let short_words = if value.len() <= SAMPLE {
        SHORT_WORDS
    } else {
        &[]
    };
    let beginnings = &*BEGINNINGS;
    let starts = value.array_windows().enumerate();
    let starts = starts.filter(|(_, three)| beginnings.may_hold(key(**three)));
    starts.map(|(start, _)| value.after(start)).any(|rest| {
        let begins_with = |word: &&str| {
            let start = rest.before(word.len());
            start.eq_ignore_ascii_case(word.as_bytes()) && is_cased_like_a_word(start)
        };
        WORDS.iter().chain(short_words).any(begins_with)
            || SAMPLE_JWT_CLAIMS
                .iter()
                .any(|claim| rest.starts_with(claim.as_bytes()))
    })
}

fn sieve_of<'a>(triples: impl Iterator<Item = &'a [u8; 3]>) -> Sieve {
    Sieve::new(Vec::from_iter(triples.copied().map(key)).into_iter())
}

/// The same for three symbols in any case.
fn key([first, second, third]: [u8; 3]) -> u64 {
    u64::from(u32::from_le_bytes([first, second, third, 0]) | 0x20_2020)
}

/// `word`, `Word` or `WORD`, but not `wOrD`.
fn is_cased_like_a_word(word: &[u8]) -> bool {
    !word.iter().skip(1).any(u8::is_ascii_uppercase) || !word.iter().any(u8::is_ascii_lowercase)
}

/// Whether half of the value is runs, repeats and sequences, with no random stretch among them.
fn is_mostly_predictable(value: &[u8]) -> bool {
    let (mut symbols, mut count) = ([0; SAMPLE], 0);
    for byte in value {
        let Some(slot) = symbols.get_mut(count) else {
            break;
        };
        *slot = byte | 0x20;
        count += usize::from(byte.is_ascii_digit() | slot.is_ascii_lowercase());
    }
    let symbols = symbols.before(count);
    let (mut marked_until, mut predictable) = (0, 0);
    for start in 0..symbols.len() {
        let length = predictable_length(symbols, start);
        if length > 0 {
            marked_until = marked_until.max(start + length);
        }
        if start < marked_until {
            predictable += 1;
        } else if start + 1 - marked_until >= RANDOM_STRETCH {
            return false;
        }
    }
    2 * predictable >= symbols.len()
}

/// How many symbols from `start` follow a pattern.
fn predictable_length(symbols: &[u8], start: usize) -> usize {
    static STEPS: LazyLock<Sieve> = LazyLock::new(|| sieve_of(SEQUENCES.array_windows()));
    let is_step =
        |three| STEPS.may_hold(key(three)) && SEQUENCES.array_windows().any(|it| *it == three);
    let (earlier, rest) = symbols.split_at(start);
    let repeats = |part: [u8; 4]| earlier.array_windows().any(|other| *other == part);
    match *rest {
        [a, b, c, d, ..] if [a, b, c] == [b, c, d] || repeats([a, b, c, d]) => 4,
        // Two sequences in turn, as in `a1b2c3`, and doubled ones, as in `aabbcc`.
        [a, b, c, d, e, ..] if [a + 1, b + 1, c + 1] == [c, d, e] => 5,
        [a, b, c, ..] if is_step([a, b, c]) => 3,
        _ => 0,
    }
}

/// How much of a long value is looked at for patterns.
const SAMPLE: usize = 128;

/// This many symbols with no pattern are a secret, whatever surrounds them.
const RANDOM_STRETCH: usize = 18;

const SEQUENCES: &[u8] =
    b"01234567890 9876543210 abcdefghijklmnopqrstuvwxyz fedcba qwertyuiop asdfghjkl zxcvbnm mnbvcxz lkjhgfdsa poiuytrewq";

const WORDS: &[&str] = &[
    "...",
    "xxxxxx",
    "blabla",
    "changeme",
    "deadbeef",
    "dummy",
    "example",
    "foobar",
    "insert",
    "invalid",
    "notreal",
    "placeholder",
    "redacted",
    "removed",
    "replace",
    "sample",
];

/// Words that a long random value would hold too often.
const SHORT_WORDS: &[&str] = &["fake", "mock", "xxxxx", "your"];

/// How the claims begin in the tokens that texts about JWTs show, whatever they are signed with.
const SAMPLE_JWT_CLAIMS: &[&str] = &[
    ".eyJzdWIiOiIxMjM0NTY3ODkw",     // {"sub":"1234567890
    ".eyJpc3MiOiJqb2Ui",             // {"iss":"joe"
    ".eyJpc3MiOiJzdXBhYmFzZS1kZW1v", // {"iss":"supabase-demo
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::validators::credential::tests::random_tokens;

    #[test]
    fn knows_what_people_write_in_place_of_a_token() {
        for value in [
            "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
            "ghp_q7LmXXXXXXXXXXXXw2Pz",
            "AKIAIOSFODNN7EXAMPLE",
            "sk_live_1234567890abcdefghijklmn",
            "abc123def456ghi789jkl012",
            "a1b2c3d4e5f6a7b8c9d0e1f2",
            "00000000-0000-0000-0000-000000000000",
            "11112222-3333-4444-5555-666677778888",
            "k8Jq2k8Jq2k8Jq2k8Jq2k8Jq2",
            "glpat-YourTokenGoesHere123",
            "ya29.a0AfH6SMBx...Zk3q",
            "6e6f742061207265616c206b6579",
            "VGhpcyBpcyBub3QgYSBrZXk=",
        ] {
            assert!(is_stand_in(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn a_made_up_id_does_not_excuse_the_secret_after_it() {
        let token = "xoxb-123456789012-1234567890123-Qm7Zr2Lw9KxT4pGn8HcY3sJd";
        assert!(!is_stand_in(token.as_bytes()));
    }

    #[test]
    fn almost_never_excuses_a_random_token() {
        let excused: Vec<_> = random_tokens(10_000)
            .filter(|token| is_stand_in(token.as_bytes()))
            .collect();
        assert!(excused.len() <= 1, "{excused:?}");
    }
}

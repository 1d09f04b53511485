//! Tells what a machine drew from what a person wrote.
//!
//! Entropy cannot: a long identifier has more of it than a hex key. Neighbouring symbols can. In words,
//! identifiers and paths nearly all pairs are ones that English has; in a token most are not.

use std::sync::LazyLock;

use crate::scan::Candidate;

pub fn is_random(candidate: &Candidate) -> bool {
    looks_random(candidate.value)
}

pub(super) fn looks_random(value: &[u8]) -> bool {
    let (mut odd, mut all, mut earlier) = (0, 0, 0);
    for pair in pairs(value) {
        // The rise to the next word of a camelCase name does not count after all.
        let begins_word = usize::from((earlier & RISES != 0) & (pair & GOES_ON != 0));
        odd = odd + usize::from(pair & ODD != 0) - begins_word;
        all = all + usize::from(pair & TELLS != 0) - begins_word;
        earlier = pair;
    }
    odd >= 3 && 10 * odd >= 3 * all
}

/// Whether the value is built like an identifier. Abbreviations, as in `acme_pgsql_dbport` and
/// `VpnConnectionVpcProject`, have enough odd pairs to look random.
pub(super) fn is_a_name(value: &[u8]) -> bool {
    let is_in_small_parts = || {
        let mut parts = value.split(|byte| b"_-".contains(byte));
        !value.iter().any(u8::is_ascii_uppercase) && parts.all(|part| part.len() <= MAX_PART)
    };
    let is_half_words = || {
        let runs = value.chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_lowercase());
        let words = runs.filter(|run| is_a_long_word(run));
        2 * words.map(<[u8]>::len).sum::<usize>() >= value.len()
    };
    let mut digits = value.iter().filter(|byte| byte.is_ascii_digit());
    value.len() > MAX_PART && digits.nth(2).is_none() && (is_in_small_parts() || is_half_words())
}

/// Long words may have one odd pair.
fn is_a_long_word(run: &[u8]) -> bool {
    let odd = || pairs(run).filter(|pair| pair & ODD != 0).count();
    run.len() >= 5 && odd() <= usize::from(run.len() > 5)
}

/// Both are letters or digits, and one is a letter.
const TELLS: u8 = 1;
/// They tell, and are unlike any two in a word.
const ODD: u8 = 2;
/// From a small letter to a capital.
const RISES: u8 = 4;
/// As in a word, and to a small letter.
const GOES_ON: u8 = 8;

/// The traits of each two neighbours. They are looked up, since no branch could predict a token.
fn pairs(text: &[u8]) -> impl Iterator<Item = u8> {
    static TRAITS: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut table = vec![0; 1 << u16::BITS];
        let symbols = || (b'0'..=b'z').filter(u8::is_ascii_alphanumeric);
        for pair in symbols().flat_map(|first| symbols().map(move |second| [first, second])) {
            if let Some(entry) = table.get_mut(usize::from(u16::from_ne_bytes(pair))) {
                *entry = traits(pair);
            }
        }
        table
    });
    let table = TRAITS.as_slice();
    let entry = |pair: &_| {
        *table
            .get(usize::from(u16::from_ne_bytes(*pair)))
            .unwrap_or(&0)
    };
    text.array_windows().map(entry)
}

fn traits([first, second]: [u8; 2]) -> u8 {
    let followers = FOLLOWERS.get(usize::from(first.to_ascii_lowercase().wrapping_sub(b'a')));
    let follows = |letters: &&str| letters.as_bytes().contains(&second.to_ascii_lowercase());
    match (first, second) {
        (b'0'..=b'9', b'0'..=b'9') => 0,
        (b'a'..=b'z', b'A'..=b'Z') => TELLS | ODD | RISES,
        _ if !followers.is_some_and(follows) => TELLS | ODD,
        (_, b'a'..=b'z') => TELLS | GOES_ON,
        _ => TELLS,
    }
}

/// The longest run of letters that is expected between the marks of a name.
const MAX_PART: usize = 16;

/// The letters that commonly follow each letter from a to z: about 97% of the pairs in the words of source code.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwy",
    "aceilorsu",
    "acehiklorstuy",
    "adeilorsu",
    "abcdefghilmnpqrstuvwxy",
    "aefiloruy",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvz",
    "eos",
    "eis",
    "adeilostuvy",
    "abeimopsu",
    "acdefgiklnopstuvy",
    "abcdfgiklmnoprstuvwx",
    "aehiloprstu",
    "u",
    "acdefgiklmnoprstuvwy",
    "acehiklmnopstuy",
    "acehilorstuy",
    "abcdefgilmnprst",
    "aeio",
    "aehinor",
    "aceipt",
    "imnops",
    "e",
];

#[cfg(test)]
mod tests {
    use super::super::tests::random_tokens;
    use super::*;

    #[test]
    fn names_and_paths_are_not_random() {
        for value in [
            "napi_create_threadsafe_function",
            "DescribeEc2InstanceLimitsV2Request",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "projects/billing-2024/secrets/db/versions/3",
            "sk-proj-put-the-real-key-in-here",
            "20260102155710",
        ] {
            assert!(!looks_random(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn abbreviations_do_not_hide_a_name() {
        for value in [
            "acme_pgsql_dbport_v2",
            "sqlkit-vdb-python",
            "VpnConnectionVpcProject",
            "PBKDF2SHA1PasswordHasher",
        ] {
            assert!(is_a_name(value.as_bytes()), "{value}");
        }
    }

    #[test]
    fn random_tokens_are_almost_never_names() {
        let names: Vec<_> = random_tokens(50_000)
            .filter(|token| is_a_name(token.as_bytes()))
            .collect();
        assert!(names.len() <= 5, "{names:?}");
    }

    #[test]
    fn random_tokens_almost_always_are() {
        let missed: Vec<_> = random_tokens(50_000)
            .filter(|token| !looks_random(token.as_bytes()))
            .collect();
        assert!(missed.len() <= 5, "{missed:?}");
    }
}

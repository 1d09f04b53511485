//! The arithmetic that identifiers share. Each function takes [symbols](super::symbols).

use super::symbols::{A, are_digits, character};

pub fn luhn(digits: &[u8]) -> bool {
    // Comparing is quicker than the division in `cross_sum`, and every long number comes here.
    let doubled = |digit: u8| 2 * u32::from(digit) - 9 * u32::from(digit >= 5);
    let (first, pairs) = digits.as_rchunks();
    let pairs = pairs
        .iter()
        .map(|&[left, right]| doubled(left) + u32::from(right));
    let sum: u32 = pairs.chain(first.iter().copied().map(u32::from)).sum();
    sum.is_multiple_of(10) && are_digits(digits)
}

pub fn verhoeff(digits: &[u8]) -> bool {
    const PERMUTATION: [u8; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    let permute = |digit: u8, _| PERMUTATION.get(usize::from(digit)).copied();
    let mut places = digits.iter().rev().enumerate();
    let product = places.try_fold(0, |product, (place, &digit)| {
        Some(dihedral(product, (0..place % 8).try_fold(digit, permute)?))
    });
    product == Some(0) && are_digits(digits)
}

/// ISO 7064 MOD 11-2, whose check character `X` stands for ten.
pub fn mod_11_2(symbols: &[u8]) -> bool {
    let [body @ .., check] = symbols else {
        return false;
    };
    let carry = body.iter().fold(0, |carry, d| (carry + d) * 2 % 11);
    are_digits(body) && is_digit_or(b'X', u32::from(12 - carry) % 11, *check)
}

/// ISO 7064 MOD 11,10.
pub fn mod_11_10(digits: &[u8]) -> bool {
    let step = |sum: u8, digit: &u8| (if sum == 0 { 10 } else { sum } * 2 % 11 + digit) % 10;
    digits.iter().fold(5, step) == 1 && are_digits(digits)
}

/// ISO 7064 MOD 97-10.
pub fn mod_97_10(symbols: &[u8]) -> bool {
    remainder(symbols, 97) == 1
}

/// What is left when the symbols, read as one decimal number, are divided by `modulus`.
/// A letter makes two digits.
pub fn remainder<'a>(symbols: impl IntoIterator<Item = &'a u8>, modulus: u32) -> u32 {
    symbols.into_iter().fold(0, |rest, &symbol| {
        let shift = if symbol < A { 10 } else { 100 };
        (rest * shift + u32::from(symbol)) % modulus
    })
}

/// The sum of each symbol times its weight, as far as both go.
pub fn weighted<'a>(
    symbols: impl IntoIterator<Item = &'a u8>,
    weights: impl IntoIterator<Item = u32>,
) -> u32 {
    let pairs = symbols.into_iter().zip(weights);
    pairs.map(|(&s, weight)| u32::from(s) * weight).sum()
}

/// Whether the last digit brings the weighted sum of the others up to a multiple of 11,
/// with 0 written where it would take ten.
pub fn completes_eleven(symbols: &[u8], weights: impl IntoIterator<Item = u32>) -> bool {
    symbols.split_last().is_some_and(|(&check, body)| {
        shortfall(weighted(body, weights), 11) % 10 == u32::from(check)
    })
}

/// What `sum` lacks to be a multiple of `modulus`.
pub fn shortfall(sum: u32, modulus: u32) -> u32 {
    (modulus - sum % modulus) % modulus
}

/// Whether `symbol` writes `value`, in a scheme that writes ten as the letter `ten`.
pub fn is_digit_or(ten: u8, value: u32, symbol: u8) -> bool {
    match value {
        10 => character(symbol) == ten,
        _ => u32::from(symbol) == value,
    }
}

/// The sum of the digits of `digit` times `weight`.
pub fn cross_sum(digit: u8, weight: u32) -> u32 {
    let product = u32::from(digit) * weight;
    product / 10 + product % 10
}

/// Composes two symmetries of a pentagon: 0 to 4 are its rotations, 5 to 9 its reflections.
fn dihedral(left: u8, right: u8) -> u8 {
    let turn = if left < 5 {
        left + right
    } else {
        left + 5 - right % 5
    };
    turn % 5 + if (left < 5) == (right < 5) { 0 } else { 5 }
}

#[cfg(test)]
mod tests {
    use super::super::symbols::{Check, satisfy};
    use super::*;

    #[test]
    fn each_scheme_accepts_a_right_number_and_notices_any_one_wrong_digit() {
        let cases: [(Check, &str); 5] = [
            (luhn, "79927398713"),
            (verhoeff, "1234567890120"),
            (mod_11_2, "000000021694233X"),
            (mod_11_10, "07945"),
            (mod_97_10, "79444"),
        ];
        for (check, right) in cases {
            assert!(satisfy(right.as_bytes(), check), "{right}");
            for (place, digit) in (0..right.len()).flat_map(|p| (b'0'..=b'9').map(move |d| (p, d)))
            {
                let mut changed = right.as_bytes().to_vec();
                changed[place] = digit;
                assert_eq!(satisfy(&changed, check), changed == right.as_bytes());
            }
        }
    }
}

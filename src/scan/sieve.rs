//! A small set that may hold a number which was never put in: about one in a hundred.

use serde::{Deserialize, Serialize};

use crate::stored::Flat;

const BITS_PER_KEY: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Sieve {
    /// A power of two in length.
    words: Flat<u64>,
}

impl Sieve {
    pub fn new(keys: impl ExactSizeIterator<Item = u64>) -> Self {
        let length = (keys.len() * BITS_PER_KEY).div_ceil(64);
        let mut words = vec![0; length.next_power_of_two()];
        for key in keys {
            let (index, bits) = place(key, words.len());
            words.get_mut(index).into_iter().for_each(|it| *it |= bits);
        }
        Self { words: Flat(words) }
    }

    #[inline(always)]
    pub fn may_hold(&self, key: u64) -> bool {
        let (index, bits) = place(key, self.words.len());
        self.words.get(index).is_some_and(|it| it & bits == bits)
    }
}

/// One of `length` words, and two bits in it.
#[inline(always)]
fn place(key: u64, length: usize) -> (usize, u64) {
    let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = 1 << (hash >> 58) | 1 << (hash >> 52 & 63);
    ((hash >> 28) as usize & length.wrapping_sub(1), bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_every_key_and_few_others() {
        for count in [0, 1, 50, 4096] {
            let mut rng = fastrand::Rng::with_seed(count);
            let keys: Vec<_> = (0..count).map(|_| rng.u64(..)).collect();
            let sieve = Sieve::new(keys.iter().copied());
            assert!(keys.iter().all(|key| sieve.may_hold(*key)));
            let others = (0..10_000).filter(|_| sieve.may_hold(rng.u64(..)));
            assert!(others.count() < 250, "{count}");
        }
    }
}

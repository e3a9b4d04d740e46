//! Sorts words that differ mostly in their leading bits.

/// Fewer words than this are not worth the counters.
const FEWEST_WORDS: usize = 512;
/// With more counters than this many bits give, a pass writes to more places than the cache holds.
const WIDEST_DIGIT: u32 = 11;

/// Orders the words by enough leading bits to tell most apart, in two counting passes, and then
/// compares only those that tie.
pub fn sort_words(words: &mut [u64]) {
    if words.len() < FEWEST_WORDS {
        return words.sort_unstable();
    }
    let bits = (words.len().ilog2() / 2 + 3).min(WIDEST_DIGIT);
    let (high, low) = (u64::BITS - bits, u64::BITS - 2 * bits);
    let mut by_low = vec![0; words.len()];
    distribute(words, &mut by_low, |word| (word >> low) as usize & ((1 << bits) - 1));
    distribute(&by_low, words, |word| (word >> high) as usize);
    for ties in words.chunk_by_mut(|a, b| (a ^ b) >> low == 0).filter(|ties| ties.len() > 1) {
        ties.sort_unstable();
    }
}

/// Copies the words in the order of their digits, keeping the order of those with the same.
#[inline(always)]
fn distribute(words: &[u64], to: &mut [u64], digit: impl Fn(u64) -> usize) {
    const DIGITS: usize = 1 << WIDEST_DIGIT;
    let mut places = [0u32; DIGITS];
    words.iter().for_each(|&word| places[digit(word) % DIGITS] += 1);
    places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    for &word in words {
        let place = &mut places[digit(word) % DIGITS];
        to[*place as usize] = word;
        *place += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_any_spread_come_out_as_from_a_plain_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let (len, mask) =
                (rng.usize(..3000), rng.u64(..) >> rng.u32(..40) | rng.u64(..2) << 63);
            let mut words: Vec<u64> = (0..len).map(|_| rng.u64(..) & mask).collect();
            let mut expected = words.clone();
            expected.sort_unstable();
            sort_words(&mut words);
            assert_eq!(words, expected);
        }
    }
}

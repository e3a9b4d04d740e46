//! Drops the high bytes that all rows of a block share.
//!
//! Fixed-width integers are the fastest to encode, but are mostly zeros, which take memory and are
//! what lz4 is slowest on. So a block whose size is a whole number of words for each row is seen as
//! a table of words, and each column is stored as its first word, a width, and that many low bytes
//! of each word's difference from the first. This loses nothing, whatever the words mean.

const WORD: usize = size_of::<u64>();
/// With fewer rows, the columns' headers take back too much.
const FEWEST_ROWS: usize = 24;
const MOST_COLUMNS: usize = 32;

type Word = [u8; WORD];

/// Appends the narrow form of `body` if there is one that saves an eighth, and returns whether so.
pub fn narrow(body: &[u8], rows: usize, out: &mut Vec<u8>) -> bool {
    if rows < FEWEST_ROWS || !body.len().is_multiple_of(rows * WORD) {
        return false;
    }
    // Constant strides let the commonest shapes unroll and vectorise.
    let words = body.as_chunks().0;
    match words.len() / rows {
        1 => narrow_table(words, 1, out),
        2 => narrow_table(words, 2, out),
        columns @ 3..=MOST_COLUMNS => narrow_table(words, columns, out),
        _ => false,
    }
}

#[inline(always)]
fn narrow_table(words: &[Word], columns: usize, out: &mut Vec<u8>) -> bool {
    let (first, rows) = (&words[..columns], words.len() / columns);
    let difference = |row: &[Word], column: usize| {
        u64::from_le_bytes(row[column]) ^ u64::from_le_bytes(first[column])
    };
    let mut varying = [0; MOST_COLUMNS];
    for row in words.chunks_exact(columns) {
        (0..columns).for_each(|column| varying[column] |= difference(row, column));
    }
    let width = |column: usize| WORD - varying[column].leading_zeros() as usize / 8;
    let row_bytes: usize = (0..columns).map(width).sum();
    if row_bytes * 8 > columns * WORD * 7 {
        return false;
    }
    out.push(columns as u8);
    for (column, first_word) in first.iter().enumerate() {
        let width = width(column);
        out.extend_from_slice(first_word);
        out.push(width as u8);
        // Whole words are written, each over the unused end of the last.
        let start = out.len();
        out.resize(start + rows * width + WORD, 0);
        let packed = &mut out[start..];
        for (number, row) in words.chunks_exact(columns).enumerate() {
            packed[number * width..][..WORD]
                .copy_from_slice(&difference(row, column).to_le_bytes());
        }
        out.truncate(start + rows * width);
    }
    // So that whole words can be read too.
    out.extend_from_slice(&[0; WORD]);
    true
}

/// Restores into `body` what [`narrow`] was given.
pub fn widen(narrowed: &[u8], rows: usize, body: &mut Vec<u8>) {
    let (columns, narrowed) = (usize::from(narrowed[0]), &narrowed[1..]);
    body.resize(rows * columns * WORD, 0);
    let words = body.as_chunks_mut().0;
    match columns {
        1 => widen_table(narrowed, 1, words),
        2 => widen_table(narrowed, 2, words),
        _ => widen_table(narrowed, columns, words),
    }
}

#[inline(always)]
fn widen_table(mut narrowed: &[u8], columns: usize, words: &mut [Word]) {
    let word_at = |bytes: &[u8], at: usize| {
        u64::from_le_bytes(bytes[at..at + WORD].try_into().expect("a word"))
    };
    for column in 0..columns {
        let (first, width, packed) =
            (word_at(narrowed, 0), usize::from(narrowed[WORD]), &narrowed[WORD + 1..]);
        let mask = u64::MAX.unbounded_shr(8 * (WORD - width) as u32);
        for (number, row) in words.chunks_exact_mut(columns).enumerate() {
            row[column] = (word_at(packed, number * width) & mask ^ first).to_le_bytes();
        }
        narrowed = &packed[words.len() / columns * width..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_table_comes_back_and_small_numbers_shrink() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut narrowed_tables = 0;
        for _ in 0..500 {
            let shapes: Vec<_> =
                (0..rng.usize(1..6)).map(|_| (rng.u64(..), rng.u32(..=64))).collect();
            let rows = rng.usize(FEWEST_ROWS..200);
            let cells = shapes.iter().cycle().take(rows * shapes.len());
            let body: Vec<u8> = cells
                .flat_map(|(base, shift)| (base ^ rng.u64(..).unbounded_shr(*shift)).to_le_bytes())
                .collect();
            let (mut narrowed, mut restored) = (Vec::new(), vec![7; 100]);
            if narrow(&body, rows, &mut narrowed) {
                widen(&narrowed, rows, &mut restored);
                assert!(restored == body && narrowed.len() < body.len());
                narrowed_tables += 1;
            }
        }
        assert!(narrowed_tables > 300, "{narrowed_tables}");
    }
}

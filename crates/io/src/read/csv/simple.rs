//! Cuts simple records into fields, without copying them. In a simple record, quotes stand only
//! at both ends of a field.

use wide::u8x16;

const BLOCK: usize = 64;

/// Calls `record` for each record that is not an empty line, with the start of each field and of
/// one more. Stops before a record that is not simple or not whole, and gives the bytes up to there.
#[inline]
pub fn split<E>(
    text: &str,
    separator: u8,
    literal_quotes: bool,
    starts: &mut Vec<usize>,
    mut record: impl FnMut(&[usize]) -> Result<(), E>,
) -> Result<usize, E> {
    let (blocks, tail) = text.as_bytes().as_chunks::<BLOCK>();
    // The line break that is put after the text ends a last line that has none.
    let mut last = [0; BLOCK];
    last[..tail.len()].copy_from_slice(tail);
    last[tail.len()] = b'\n';

    let mut quoting = Quoting { inside: 0, after_mark: 1, after_closing: 0 };
    starts.clear();
    starts.push(0);
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        let breaks = find(block, [b'\n', b'\r']);
        let quotes = if literal_quotes { 0 } else { find(block, [b'"']) };
        let (mut marks, is_simple) = quoting.unquoted(find(block, [separator]) | breaks, quotes);
        while marks != 0 {
            let bit = marks.trailing_zeros();
            marks &= marks - 1;
            let next = number * BLOCK + bit as usize + 1;
            starts.push(next);
            if breaks >> bit & 1 == 1 {
                if next - starts[0] > 1 {
                    record(starts)?;
                }
                starts.truncate(1);
                starts[0] = next;
            }
        }
        if !is_simple {
            break;
        }
    }
    Ok(starts[0].min(text.len()))
}

/// What one block tells the next. A mark is a separator or a line break.
struct Quoting {
    /// All bits if the block starts inside quotes.
    inside: u64,
    after_mark: u64,
    after_closing: u64,
}

impl Quoting {
    /// The marks outside quotes, up to any misplaced quote, and whether there is none.
    #[inline]
    fn unquoted(&mut self, marks: u64, quotes: u64) -> (u64, bool) {
        if quotes | self.inside | self.after_closing == 0 {
            self.after_mark = marks >> 63;
            return (marks, true);
        }
        // A byte is inside if the quotes up to it are odd in number.
        let inside =
            self.inside ^ [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, by| odd ^ odd << by);
        let (marks, opening, closing) = (marks & !inside, quotes & inside, quotes & !inside);
        let misplaced = (opening & !(marks << 1 | self.after_mark))
            | ((closing << 1 | self.after_closing) & !marks);
        *self = Self {
            inside: (inside >> 63).wrapping_neg(),
            after_mark: marks >> 63,
            after_closing: closing >> 63,
        };
        (marks & misplaced.wrapping_sub(1) & !misplaced, misplaced == 0)
    }
}

/// A bit for each byte that is one of `wanted`.
#[inline]
fn find<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u64 {
    let mut found = 0;
    for (number, lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let equal = |byte| u8x16::from_array(*lanes).simd_eq(u8x16::splat(byte));
        let any = wanted.iter().fold(u8x16::ZERO, |any, &byte| any | equal(byte));
        found |= u64::from(any.to_bitmask()) << (16 * number);
    }
    found
}

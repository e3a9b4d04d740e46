//! Cuts lines that hold no quote into fields, without copying them.

use wide::u8x16;

const BLOCK: usize = 64;

/// Calls `record` for each line that is not empty, with the start of each field and of one more.
#[inline]
pub fn split<E>(
    text: &str,
    separator: u8,
    starts: &mut Vec<usize>,
    mut record: impl FnMut(&[usize]) -> Result<(), E>,
) -> Result<(), E> {
    let (blocks, tail) = text.as_bytes().as_chunks::<BLOCK>();
    // The line break that is put after the text ends a last line that has none.
    let mut last = [0; BLOCK];
    last[..tail.len()].copy_from_slice(tail);
    last[tail.len()] = b'\n';

    starts.clear();
    starts.push(0);
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        let (separators, breaks) = find(block, separator);
        let mut marks = separators | breaks;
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
    }
    Ok(())
}

/// A bit for each separator, and a bit for each line break.
#[inline]
fn find(block: &[u8; BLOCK], separator: u8) -> (u64, u64) {
    let (mut separators, mut breaks) = (0, 0);
    for (number, lanes) in block.as_chunks::<16>().0.iter().enumerate() {
        let equal = |byte| u8x16::from_array(*lanes).simd_eq(u8x16::splat(byte));
        separators |= u64::from(equal(separator).to_bitmask()) << (16 * number);
        breaks |= u64::from((equal(b'\n') | equal(b'\r')).to_bitmask()) << (16 * number);
    }
    (separators, breaks)
}

//! Explains why the top of a file does not fit the row type.

use crate::read::reader::Options;
use crate::row::same_name;

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// How far down a header is looked for.
const SEARCHED_LINES: usize = 50;

/// The first lines after those that were skipped, with one character for each line break.
pub fn top_lines(bytes: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    text.split(['\r', '\n']).take(SEARCHED_LINES).map(str::to_owned).collect()
}

/// The options under which more than `found` of the `wanted` names would be in the header.
pub fn better_options(
    top: &[String],
    wanted: &[&str],
    found: usize,
    separator: u8,
    options: &Options,
) -> Option<String> {
    let used = char::from(separator);
    let (mut best, mut most) = (None, found);
    for (line, text) in top.iter().enumerate() {
        for separator in [used].into_iter().chain(SEPARATORS) {
            let names = || text.split(separator).map(|name| name.trim().trim_matches('"'));
            let count = names().filter(|name| wanted.iter().any(|it| same_name(name, it))).count();
            if count > most {
                (best, most) = (Some((line, separator)), count);
            }
        }
    }
    let (line, separator) = best?;
    let mut advice = Vec::new();
    if top[..line].iter().any(|above| !above.trim_matches(separator).is_empty()) {
        let above = options.skip_rows + line;
        advice.push(format!("the header is on line {}, so set `skip_rows` to {above}", above + 1));
    }
    if separator != used {
        advice.push(other_separator(separator));
    }
    (!advice.is_empty()).then(|| advice.join("; "))
}

/// For types that name no columns: whether another separator outnumbers ours in the first line that
/// has any, and is in at least half of the lines.
pub fn likelier_separator(top: &[String], separator: u8) -> Option<String> {
    let lines = || top.iter().filter(|line| !line.trim().is_empty());
    let first = lines().find(|line| SEPARATORS.iter().any(|&mark| count(line, mark) > 0))?;
    let ours = char::from(separator);
    if ours == '\t' && first.contains(ours) {
        return None;
    }
    let others = SEPARATORS.into_iter().filter(|&mark| mark != ours);
    let likeliest = others.max_by_key(|&mark| count(first, mark))?;
    // In `Köln;2,5` the comma may be a decimal mark.
    let is_in_number = |around: &&[u8]| matches!(around, [b'0'..=b'9', b',', b'0'..=b'9']);
    let doubtful = first.as_bytes().windows(3).filter(is_in_number).count();
    let sure = count(first, ours).saturating_sub(if ours == ',' { doubtful } else { 0 });
    let is_usual = 2 * lines().filter(|line| line.contains(likeliest)).count() >= lines().count();
    (count(first, likeliest) > sure && is_usual).then(|| other_separator(likeliest))
}

/// How often `mark` stands outside quotes.
fn count(line: &str, mark: char) -> usize {
    line.split('"').step_by(2).flat_map(|unquoted| unquoted.matches(mark)).count()
}

fn other_separator(separator: char) -> String {
    format!("the fields seem to be separated by {separator:?}, so set `separator`")
}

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

/// For types that name no columns: whether, outside quotes, another separator outnumbers ours.
pub fn likelier_separator(line: &str, separator: u8) -> Option<String> {
    let count = |mark: char| line.split('"').step_by(2).flat_map(|it| it.matches(mark)).count();
    let likeliest = SEPARATORS.into_iter().max_by_key(|&mark| count(mark))?;
    (count(likeliest) > count(separator.into())).then(|| other_separator(likeliest))
}

fn other_separator(separator: char) -> String {
    format!("the fields seem to be separated by {separator:?}, so set `separator`")
}

//! Numbers and names as people read them.

use std::time::Duration;

pub fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ ..0.001 => format!("{:.0} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1e3),
        seconds @ ..120.0 => format!("{seconds:.1} s"),
        seconds => format!("{:.0} min", seconds / 60.0),
    }
}

/// Such as "1 task" or "12,000 tasks".
pub fn count(number: impl TryInto<u64>, thing: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {thing}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

/// At most `most` characters of `text`, marked if it was longer.
pub fn clipped(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

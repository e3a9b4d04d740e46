//! `name=value` folders, as Hive and Spark spell them.

use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What stands for a null or empty value.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

/// Hive's set, and what Windows refuses in a name.
const ESCAPED: &AsciiSet = &{
    let (mut set, mut rest) = (CONTROLS.add(b'%'), br##""#'*/:=?\{}[]^<>|"##.as_slice());
    while let [byte, others @ ..] = rest {
        (set, rest) = (set.add(*byte), others);
    }
    set
};

/// Appends `name=value/`. That is one folder, whatever the two hold.
pub fn push(path: &mut String, name: &str, value: &str) {
    // Readers skip what starts with a dot.
    match name.strip_prefix('.') {
        Some(rest) => escape(path, "%2E", rest),
        None => escape(path, "", name),
    }
    match value {
        "" => escape(path, "=", NO_VALUE),
        NO_VALUE => escape(path, "=%5F", &NO_VALUE[1..]),
        _ => escape(path, "=", value),
    }
    path.push('/');
}

fn escape(path: &mut String, prefix: &str, text: &str) {
    path.push_str(prefix);
    // Spark decodes each escape as one character, so only ASCII may be escaped.
    for character in text.chars() {
        if character.is_ascii() {
            path.extend(utf8_percent_encode(character.encode_utf8(&mut [0]), ESCAPED));
        } else {
            path.push(character);
        }
    }
}

/// The names and values in the folders above `file`, the nearest first and each name once.
pub fn values(file: &Path) -> Vec<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let mut values: Vec<(String, String)> = Vec::new();
    for (name, value) in file.iter().rev().skip(1).filter_map(|part| part.to_str()?.split_once('='))
    {
        let name = decode(name);
        if values.iter().all(|(known, _)| *known != name) {
            values.push((name, if value == NO_VALUE { String::new() } else { decode(value) }));
        }
    }
    values
}

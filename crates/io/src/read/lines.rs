//! Formats with a record to a line.

use std::sync::Arc;

use memchr::memchr2_iter;
use rdd_api::Batches;
use serde::{Deserialize, Serialize};

use super::input::Input;
use super::source::Format;
use super::window::Window;
use crate::{FileError, Position};

#[derive(Serialize, Deserialize)]
pub struct Text;

impl Format for Text {
    type Row = String;

    fn open(self: Arc<Self>, input: Input) -> Result<Batches<String>, FileError> {
        parse_lines(input, |line, out| {
            out.push(line.to_owned());
            Ok(())
        })
    }
}

/// The rows that `parse` appends for the lines that start in the split.
pub fn parse_lines<T: 'static>(
    input: Input,
    mut parse: impl FnMut(&str, &mut Vec<T>) -> Result<(), String> + 'static,
) -> Result<Batches<T>, FileError> {
    let mut window = Window::open(input)?;
    window.enter_split()?;
    // The usual bytes of a line so far, which says how much to take for the next batch.
    let mut line_bytes = 1;
    Ok(Batches::from_fn(move |out, max| {
        if !window.advance()? {
            return Ok(false);
        }
        let (before, position) = (out.len(), window.position());
        let mut emit = |start: usize, line: &str| match parse(line, out) {
            Ok(()) => Ok(()),
            Err(reason) => window.input.reject(Position::Byte(position + start as u64), reason),
        };
        let text = window.valid_lines(window.lines(max.saturating_mul(line_bytes)));
        let mut used = text.len();
        if let (0, line) = (used, window.lines(1)) {
            let bad = window.validator().check(line).err().unwrap_or(0);
            if let Some(mended) = window.input.mend(line, position + bad as u64)? {
                emit(0, mended.trim_end_matches(['\r', '\n']))?;
            }
            used = line.len();
        }
        let mut start = 0;
        for found in memchr2_iter(b'\n', b'\r', text.as_bytes()) {
            let ends_crlf = found > 0 && text.as_bytes()[found - 1..=found] == *b"\r\n";
            if !ends_crlf {
                emit(start, &text[start..found])?;
            }
            start = found + 1;
        }
        if start < text.len() {
            emit(start, &text[start..])?;
        }
        line_bytes = used / (out.len() - before).max(1);
        window.consume(used);
        Ok(true)
    }))
}

//! The user's source lines, where the program runs beside them.

use std::collections::HashMap;
use std::{env, fmt, fs};

use rdd_api::Origin;
use serde::Serialize;

use crate::units::clipped;

/// An operator, and where it was written.
#[derive(Clone, Serialize)]
pub struct Site {
    #[serde(flatten)]
    pub origin: Origin,
    /// The text of that line, if the file could be read.
    code: Option<String>,
}

/// The lines of each file that was asked for. A program has only so many.
#[derive(Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    pub fn site(&mut self, origin: &Origin) -> Site {
        let lines = self.0.entry(origin.file().into()).or_insert_with_key(|file| read_lines(file));
        let line = lines.get((origin.line() as usize).wrapping_sub(1));
        // The file may have changed since the build, or be another program's of the same name.
        let code = line.filter(|line| line.contains(origin.operator())).cloned();
        Site { origin: origin.clone(), code }
    }
}

/// The compiler names files from the workspace's root, which may lie above the current folder.
fn read_lines(file: &str) -> Vec<String> {
    let folder = env::current_dir().unwrap_or_default();
    let text = folder.ancestors().find_map(|folder| fs::read_to_string(folder.join(file)).ok());
    text.unwrap_or_default().lines().map(|line| clipped(line.trim(), 200)).collect()
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin.fmt(f)
    }
}

//! The page on disk: a fixed head, then one element of data for each job.
//!
//! HTML needs no closing tags, so adding a job is one append, and the page is whole after each
//! action even if the program then exits or is killed.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::record::JobRecord;

/// At twice either of these, the page is cut back to the failed and the slowest jobs.
const KEPT_JOBS: usize = 500;
const KEPT_BYTES: usize = 12 << 20;

const HEAD: &str = concat!(
    include_str!("page/head.html"),
    "<style>\n",
    include_str!("page/style.css"),
    "</style>\n<script>\n\"use strict\";\n",
    include_str!("page/elements.js"),
    include_str!("page/data.js"),
    include_str!("page/timeline.js"),
    include_str!("page/bars.js"),
    include_str!("page/graph.js"),
    include_str!("page/stage.js"),
    include_str!("page/job.js"),
    include_str!("page/main.js"),
    "</script>\n<body>\n<noscript>This report needs JavaScript.</noscript>\n",
);

pub struct ReportFile {
    path: PathBuf,
    /// `None` once a write has failed.
    file: Option<File>,
    jobs: Vec<Entry>,
    bytes: usize,
}

struct Entry {
    /// Whether it failed, and how long it took.
    interest: (bool, Duration),
    element: String,
}

#[derive(Serialize)]
struct Program {
    name: Option<String>,
    debug: bool,
}

impl ReportFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        // The program may change its folder before the page is next written afresh.
        let mut page = Self { path: path::absolute(path)?, file: None, jobs: Vec::new(), bytes: 0 };
        page.write_afresh()?;
        Ok(page)
    }

    /// A report that cannot be written must not fail the job, so that is only told on stderr.
    pub fn add(&mut self, job: &JobRecord) {
        let Some(file) = &mut self.file else { return };
        let entry =
            Entry { interest: (job.error.is_some(), job.time), element: element("job", job) };
        let written = if self.jobs.len() < 2 * KEPT_JOBS && self.bytes < 2 * KEPT_BYTES {
            let written = file.write_all(entry.element.as_bytes());
            self.push(entry);
            written
        } else {
            self.cut_back();
            self.push(entry);
            self.write_afresh()
        };
        if let Err(error) = written {
            (self.file, self.jobs) = (None, Vec::new());
            let _ = writeln!(io::stderr(), "the report {} ends here: {error}", self.path.display());
        }
    }

    fn push(&mut self, entry: Entry) {
        self.bytes += entry.element.len();
        self.jobs.push(entry);
    }

    fn cut_back(&mut self) {
        let mut jobs = std::mem::take(&mut self.jobs);
        jobs.sort_by_key(|job| Reverse(job.interest));
        self.bytes = 0;
        for job in jobs {
            if self.jobs.len() < KEPT_JOBS && self.bytes < KEPT_BYTES {
                self.push(job);
            }
        }
    }

    fn write_afresh(&mut self) -> io::Result<()> {
        let executable = std::env::current_exe().unwrap_or_default();
        let name = executable.file_stem().map(|name| name.to_string_lossy().into());
        let program = element("program", &Program { name, debug: cfg!(debug_assertions) });
        fs::write(&self.path, HEAD.to_owned() + &program)?;
        let file = self.file.insert(File::options().append(true).open(&self.path)?);
        self.jobs.iter().try_for_each(|job| file.write_all(job.element.as_bytes()))
    }
}

/// With no `<` in it, no text can end the element or start a comment.
fn element(kind: &str, data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("a record is plain data").replace('<', "\\u003c");
    format!("<script type=\"application/json\" data-record=\"{kind}\">{json}</script>\n")
}

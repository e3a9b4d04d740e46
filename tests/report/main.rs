//! What a job shows of itself: metrics, spans, progress, graphs and the report.
//!
//! The ignored tests need Chromium, Graphviz or Python. `.ci/run` runs them.

mod browser;
#[path = "../engine/child.rs"]
mod child;
mod findings;
mod graphs;
mod metrics;
mod page;
mod progress;
mod spans;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use rdd_engine::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

/// Means something to HTML, Graphviz, Mermaid or a terminal.
const AWKWARD: &str = r#"</script><!--<img src=x> "a" \N \ &lt; #35; `b` **c** $$d$$ %%{e}%% ]|é"#;

/// An engine that writes a report.
struct Reported {
    ctx: Context,
    folder: TempDir,
}

impl Reported {
    fn new() -> Self {
        Self::on(LocalEngine::new())
    }

    fn on(engine: LocalEngine) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let engine = engine.threads(2).progress(false).report(folder.path().join("report.html"));
        Self { ctx: engine.start().unwrap(), folder }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("report.html")
    }

    fn jobs(&self) -> Vec<Value> {
        jobs_in(&fs::read_to_string(self.path()).unwrap())
    }
}

impl Deref for Reported {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.ctx
    }
}

fn jobs_in(page: &str) -> Vec<Value> {
    let elements = page.split(r#"<script type="application/json" data-record="job">"#).skip(1);
    let json = elements.map(|element| element.split_once("</script>").unwrap().0);
    json.map(|json| serde_json::from_str(json).unwrap()).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

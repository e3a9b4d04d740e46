use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rdd_api::settings::Setting;
use rdd_api::{Result, Task};
use rdd_scheduler::{DagScheduler, Event, Listener, TaskInfo};

use crate::html::Report;
use crate::progress::Progress;
use crate::spans::Spans;

/// What watches a scheduler: `tracing` spans, progress bars, the report and your own listeners.
///
/// A setting that is not given here comes from its environment variable, or else from its default.
#[derive(Clone, Debug, Default)]
#[must_use = "observers see nothing until they are attached"]
pub struct Observers {
    progress: Option<bool>,
    report: Option<PathBuf>,
    listeners: Vec<SharedListener>,
}

impl Observers {
    /// Observers with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a job that lasts over a second shows progress bars, if stderr is a terminal
    /// (`RDD_PROGRESS`, `on` or `off`). By default it does.
    pub fn progress(self, is_shown: bool) -> Self {
        Self { progress: Some(is_shown), ..self }
    }

    /// Writes an HTML report of all jobs to `path` (`RDD_REPORT`). It is complete after each action.
    pub fn report(self, path: impl Into<PathBuf>) -> Self {
        Self { report: Some(path.into()), ..self }
    }

    /// Adds a listener. Clones of this builder share it.
    pub fn listener(mut self, listener: impl Listener) -> Self {
        self.listeners.push(SharedListener(Arc::new(Mutex::new(listener))));
        self
    }

    /// Checks the settings, starts the report's file, and subscribes to `scheduler`.
    pub fn attach(self, scheduler: &DagScheduler) -> Result<()> {
        let progress = Setting::read(self.progress, ["progress", "RDD_PROGRESS"], parse_switch)?;
        let report = Setting::read(self.report, ["report", "RDD_REPORT"], |path| Ok(path.into()))?;
        if let Some(path) = &report.value {
            let unwritable =
                |error| report.error(format!("cannot write {}: {error}", path.display()));
            scheduler.subscribe(Report::create(path).map_err(unwritable)?);
        }
        if progress.value.unwrap_or(true)
            && let Some(bars) = Progress::on_stderr().map_err(|error| progress.error(error))?
        {
            scheduler.subscribe(bars);
        }
        scheduler.subscribe(Spans::default());
        self.listeners.into_iter().for_each(|listener| scheduler.subscribe(listener));
        Ok(())
    }
}

fn parse_switch(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "on" | "true" | "1" => Ok(true),
        "off" | "false" | "0" => Ok(false),
        _ => Err("`on` or `off`".into()),
    }
}

#[derive(Clone)]
struct SharedListener(Arc<Mutex<dyn Listener>>);

impl Listener for SharedListener {
    fn on_event(&mut self, event: &Event<'_>) {
        self.0.lock().on_event(event);
    }

    fn prepare(&mut self, info: &TaskInfo<'_>, task: &mut Task) {
        self.0.lock().prepare(info, task);
    }
}

impl fmt::Debug for SharedListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

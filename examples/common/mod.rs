//! What the command-line examples share.

use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rdd_engine::BoxError;
use rdd_engine::prelude::*;

/// The status of a program that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// Runs `job` on a local engine, and reports its error in one line.
///
/// Ctrl-C cancels the job, so that scratch files and unfinished output are removed on the way out.
/// A second Ctrl-C exits at once.
pub fn run(job: impl FnOnce(&Context) -> Result<(), BoxError>) -> ExitCode {
    let interrupted = Arc::new(AtomicBool::new(false));
    let start_and_run = || {
        let ctx = LocalEngine::new().start()?;
        let (stopper, interrupted) = (ctx.stopper(), interrupted.clone());
        ctrlc::set_handler(move || {
            if interrupted.swap(true, Ordering::Relaxed) {
                process::exit(INTERRUPTED.into());
            }
            stopper.stop();
        })?;
        job(&ctx)
    };
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match start_and_run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            if interrupted.load(Ordering::Relaxed) { INTERRUPTED.into() } else { ExitCode::FAILURE }
        }
    }
}

//! What the command-line examples share.
#![allow(dead_code, reason = "each example uses a part of this")]

use std::env;
use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rdd_engine::BoxError;
use rdd_engine::prelude::*;

/// The status of a program that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// Call this first in `main`: on a Dask worker it runs the driver's tasks, and never returns.
pub fn serve_if_worker() {
    #[cfg(feature = "dask")]
    rdd_engine::dask::serve_if_worker();
}

/// A context on the cluster that `RDD_DASK` names, or else on this machine.
pub fn start(memory: Option<usize>) -> Result<Context, BoxError> {
    Ok(match env::var("RDD_DASK").ok().filter(|address| !address.is_empty()) {
        None => memory.into_iter().fold(LocalEngine::new(), LocalEngine::memory).start()?,
        #[cfg(feature = "dask")]
        Some(address) => {
            use rdd_engine::dask::DaskEngine;
            memory.into_iter().fold(DaskEngine::new(address), DaskEngine::memory).start()?
        }
        #[cfg(not(feature = "dask"))]
        Some(_) => return Err("RDD_DASK is set; build with `--features dask`, or unset it".into()),
    })
}

/// Runs `job` on a local engine, and reports its error in one line.
///
/// Ctrl-C cancels the job, so that scratch files and unfinished output are removed on the way out.
/// A second Ctrl-C exits at once.
pub fn run(job: impl FnOnce(&Context) -> Result<(), BoxError>) -> ExitCode {
    run_on(|| Ok(LocalEngine::new().start()?), job)
}

/// [`run`], on the context that `start` gives.
pub fn run_on(
    start: impl FnOnce() -> Result<Context, BoxError>,
    job: impl FnOnce(&Context) -> Result<(), BoxError>,
) -> ExitCode {
    let interrupted = Arc::new(AtomicBool::new(false));
    let start_and_run = || {
        let ctx = start()?;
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

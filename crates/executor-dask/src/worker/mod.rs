//! The process that runs on each Dask worker.

mod blocks;
mod calls;
mod download;
mod gathered;
mod orders;
mod outputs;
mod reading;
mod serving;

use std::convert::Infallible;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, process};

use parking_lot::Mutex;
use rdd_api::BoxError;

use crate::frames::{self, Frame};
use calls::{FromRelay, ToRelay};

/// The relay sets this to its own process id.
const WORKER_MARK: &str = "RDD_DASK_PARENT";

/// Call this first in `main`. If a Dask worker has started this process, it runs the driver's tasks
/// and never returns. Otherwise it does nothing.
pub fn serve_if_worker() {
    if is_worker() {
        let Err(error) = serve();
        eprintln!("{error}");
        process::exit(1);
    }
}

pub fn is_worker() -> bool {
    env::var(WORKER_MARK).is_ok_and(|parent| parent == parent_id().to_string())
}

fn serve() -> Result<Infallible, BoxError> {
    let relay = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // A task, or a program that it starts, must not read the relay's messages.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    frames::send(&relay, &ToRelay::Ready, &[])?;
    let Frame { head: FromRelay::Welcome { worker, scratch, timeout }, link: Some(driver), .. } =
        frames::receive(&relay)?
    else {
        return Err("the Dask worker sent no welcome".into());
    };
    let timeout = Duration::from_secs_f64(timeout);
    let folder = Arc::new(Folder(Mutex::new(scratch)));
    orders::obey(Session { worker, folder: folder.clone(), timeout, relay, driver })?;
    folder.leave()
}

/// What the relay gives a new process.
struct Session {
    worker: u64,
    folder: Arc<Folder>,
    timeout: Duration,
    relay: UnixStream,
    driver: UnixStream,
}

/// Holds the binary and the spill files.
struct Folder(Mutex<PathBuf>);

impl Folder {
    const SPILLS: &str = "spills";

    fn spills(&self) -> PathBuf {
        self.0.lock().join(Self::SPILLS)
    }

    /// Ends the process when the relay has gone, as that may have been killed before it cleaned up.
    fn leave(&self) -> ! {
        // A second thread waits here, so that it does not end the process halfway.
        let folder = self.0.lock();
        // Running tasks cannot add files once their folder has another name.
        let _ = fs::rename(folder.join(Self::SPILLS), folder.join("leaving"));
        let _ = fs::remove_dir_all(&*folder);
        process::exit(0)
    }
}

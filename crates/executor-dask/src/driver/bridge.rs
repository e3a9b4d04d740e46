//! The Python process that speaks to Dask for the driver.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::{env, thread};

use crossbeam::channel::Sender;
use rdd_api::{Error, Result};
use serde::Deserialize;
use serde_json::json;

use super::{Event, Settings};
use crate::frames::{self, Frame};

const LOADER: &str = include_str!("../../python/rdd_dask/__init__.py");
const SOURCES: [(&str, &str); 5] = [
    ("__init__", LOADER),
    ("bridge", include_str!("../../python/rdd_dask/bridge.py")),
    ("child", include_str!("../../python/rdd_dask/child.py")),
    ("relay", include_str!("../../python/rdd_dask/relay.py")),
    ("streams", include_str!("../../python/rdd_dask/streams.py")),
];

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Notice {
    /// The scheduler has answered.
    Connected,
    /// Comes with a link to the process.
    Joined(Offer),
    /// Each worker that the scheduler had at first has been tried.
    Settled,
    /// A worker was lost or not reached, and will be tried again.
    Trouble { reason: String },
    /// This program does not start on a worker.
    Refused { reason: String },
}

/// A new process on a Dask worker, and what that worker was started with.
#[derive(Deserialize)]
pub struct Offer {
    pub worker: u64,
    pub address: String,
    pub threads: usize,
    pub memory: u64,
}

/// Dropping this ends the process, and with it those on the workers.
pub struct Bridge {
    process: Child,
    socket: UnixStream,
    is_connected: bool,
}

impl Bridge {
    /// Its notices, and then its last words, go to `events`.
    pub fn start(settings: &Settings, events: Sender<Event>) -> Result<Self> {
        let failed = |error| Error::Executor(format!("cannot start the Dask bridge: {error}"));
        let (socket, theirs) = UnixStream::pair().map_err(failed)?;
        let process = Command::new(&settings.python)
            .args(["-c", LOADER])
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            // Ctrl-C is the driver's to handle.
            .process_group(0)
            .spawn()
            .map_err(|error| {
                Error::Executor(format!(
                    "cannot run {}: {error}. A cluster needs Python with `pip install distributed`; \
                     RDD_PYTHON says which",
                    settings.python.display()
                ))
            })?;
        let mut bridge = Self { process, socket, is_connected: false };
        bridge.listen(settings, events).map_err(failed)?;
        Ok(bridge)
    }

    /// From now on the bridge may have workers to take leave of, so it is not killed.
    pub fn set_connected(&mut self) {
        self.is_connected = true;
    }

    fn listen(&mut self, settings: &Settings, events: Sender<Event>) -> io::Result<()> {
        let (greeting, python) = (greeting(settings)?, settings.python.clone());
        let (mut socket, mut stderr) = (self.socket.try_clone()?, self.process.stderr.take());
        let last_words =
            thread::Builder::new().name("rdd-dask-stderr".into()).spawn(move || {
                let mut words = Vec::new();
                let _ = stderr.as_mut().map(|stderr| stderr.read_to_end(&mut words));
                String::from_utf8_lossy(&words).trim().to_owned()
            })?;
        thread::Builder::new().name("rdd-dask-bridge".into()).spawn(move || {
            // If this fails, the process has ended, and its last words say why.
            let _ = socket.write_all(greeting.as_bytes());
            while let Ok(Frame { head, link, .. }) = frames::receive(&socket) {
                let _ = events.send(Event::Notice(head, link));
            }
            let words = last_words.join().ok().filter(|words| !words.is_empty());
            let silent = || format!("the Dask bridge in {} has ended", python.display());
            let _ = events.send(Event::BridgeEnded(words.unwrap_or_else(silent)));
        })?;
        Ok(())
    }
}

/// The one line that the bridge reads.
fn greeting(settings: &Settings) -> io::Result<String> {
    // Linux keeps the running binary here even after a rebuild has replaced its file.
    let binary = if cfg!(target_os = "linux") {
        PathBuf::from(format!("/proc/{}/exe", process::id()))
    } else {
        env::current_exe()?
    };
    let tls = settings.tls.as_ref().map(|paths| {
        let [authority, certificate, key] = paths.each_ref().map(|path| path.to_string_lossy());
        json!({ "tls_ca_file": authority, "tls_client_cert": certificate, "tls_client_key": key })
    });
    let greeting = json!({
        "sources": BTreeMap::from(SOURCES),
        "scheduler": settings.scheduler,
        "tls": tls,
        "timeout": settings.timeout.as_secs_f64(),
        "binary": binary.to_string_lossy(),
        "arguments": settings.worker_arguments,
        "folder": env::current_dir().unwrap_or_default().to_string_lossy(),
    });
    Ok(format!("{greeting}\n"))
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        if !self.is_connected {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}

//! Threads that wait for the disk, so that tasks need not.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use crossbeam::channel::{Receiver, Sender, bounded, unbounded};

use super::direct::{self, ALIGNMENT};
use super::window::Window;
use crate::pages::{PAGE_BYTES, map_page};

/// A solid-state disk needs about this many reads at a time to reach its speed.
const THREADS: usize = 8;

/// The threads start with the first fetch, and end when this is dropped.
pub struct Fetcher(LazyLock<Sender<Request>>);

struct Request {
    path: PathBuf,
    place: Range<u64>,
    /// Empty, but with room. It is allocated where it will be freed.
    bytes: Vec<u8>,
    reply: Sender<Vec<u8>>,
}

/// A part of a file that is on its way.
pub struct Fetch {
    pub place: Range<u64>,
    reply: Receiver<Vec<u8>>,
}

impl Default for Fetcher {
    fn default() -> Self {
        Self(LazyLock::new(|| {
            let (sender, requests) = unbounded();
            // Without threads, every fetch fails.
            let _ = new_thread().spawn(move || serve_on_all_threads(&requests));
            sender
        }))
    }
}

fn new_thread() -> thread::Builder {
    thread::Builder::new().name("rdd-fetch".into())
}

fn serve_on_all_threads(requests: &Receiver<Request>) {
    let Some(mut page) = map_page() else { return };
    thread::scope(|scope| {
        for buffer in page.chunks_mut(PAGE_BYTES / THREADS) {
            let serve = move || requests.iter().for_each(|request| request.serve(buffer));
            let _ = new_thread().spawn_scoped(scope, serve);
        }
    });
}

impl Fetcher {
    /// Starts to read `place`, past the page cache.
    pub fn fetch(&self, path: &Path, place: Range<u64>) -> Fetch {
        let bytes = Vec::with_capacity((place.end - place.start) as usize);
        let (sender, reply) = bounded(1);
        let _ = self.0.send(Request {
            path: path.to_owned(),
            place: place.clone(),
            bytes,
            reply: sender,
        });
        Fetch { place, reply }
    }
}

impl Request {
    fn serve(mut self, buffer: &mut [u8]) {
        if self.read_through(buffer).is_ok() {
            let _ = self.reply.send(self.bytes);
        }
    }

    fn read_through(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = direct::open(&self.path, File::options().read(true))?;
        let mut before = self.place.start as usize % ALIGNMENT;
        let mut at = file.seek(SeekFrom::Start(self.place.start - before as u64))?;
        while at < self.place.end {
            let len = buffer.len().min((self.place.end - at) as usize);
            file.read_exact(&mut buffer[..len.next_multiple_of(ALIGNMENT)])?;
            self.bytes.extend_from_slice(&buffer[std::mem::take(&mut before)..len]);
            at += len as u64;
        }
        Ok(())
    }
}

impl Fetch {
    /// `None` if it failed. An ordinary read then finds out whether anything is wrong.
    pub fn wait(self) -> Option<Window> {
        Some(Window::fetched(self.place.start, self.reply.recv().ok()?))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn any_part_of_a_file_is_fetched_and_a_missing_part_fails() {
        let (mut rng, fetcher) = (fastrand::Rng::with_seed(1), Fetcher::default());
        let mut bytes = vec![0; PAGE_BYTES / 2];
        rng.fill(&mut bytes);
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        std::fs::write(&file, &bytes).unwrap();
        let len = bytes.len() as u64;
        let places = (0..30)
            .map(|_| rng.u64(..len))
            .map(|start| start / 2..start + 1)
            .chain([0..len, 4095..4097]);
        for fetch in Vec::from_iter(places.map(|place| fetcher.fetch(&file, place))) {
            let place = fetch.place.clone();
            let expected = &bytes[place.start as usize..place.end as usize];
            assert!(fetch.wait().unwrap().get(&place) == Some(expected), "{place:?}");
        }
        assert!(fetcher.fetch(&file, 5..len + 1).wait().is_none());
        assert!(fetcher.fetch(&file.with_extension("gone"), 0..1).wait().is_none());
    }
}

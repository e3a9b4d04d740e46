//! A part of a spill file, in memory for as long as it is being read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use memmap2::MmapOptions;

use super::scratch::ScratchFile;

/// Less than this is copied. Unmapping interrupts every thread, which takes longer than the copy.
const SMALLEST_MAP: usize = 64 << 10;

pub struct Window {
    start: u64,
    bytes: Box<dyn AsRef<[u8]>>,
}

#[derive(Debug, thiserror::Error)]
pub enum WindowFault {
    #[error("{0}")]
    Lost(&'static str),
    #[error(transparent)]
    System(#[from] io::Error),
}

impl Window {
    /// The file is opened anew for each window, so no descriptor stays open and damage shows here.
    #[allow(unsafe_code)]
    pub fn open(scratch: &ScratchFile, place: Range<u64>) -> Result<Self, WindowFault> {
        let mut file = File::open(scratch.path()).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => WindowFault::Lost("is gone"),
            _ => error.into(),
        })?;
        if file.metadata()?.len() != scratch.len() {
            return Err(WindowFault::Lost("has changed size"));
        }
        let (start, len) = (place.start, (place.end - place.start) as usize);
        if len < SMALLEST_MAP {
            let mut bytes = vec![0; len];
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)?;
            return Ok(Self { start, bytes: Box::new(bytes) });
        }
        // SAFETY: the file is finished, lies in a folder that only this user can enter, and is never
        // written again. Its length was checked just now, so the whole window is backed.
        let map = unsafe { MmapOptions::new().offset(start).len(len).populate().map(&file) }?;
        Ok(Self { start, bytes: Box::new(map) })
    }

    /// These bytes of the file, unless they reach past the window.
    pub fn get(&self, place: Range<u64>) -> Option<&[u8]> {
        let [start, end] = [place.start, place.end].map(|at| (at - self.start) as usize);
        (*self.bytes).as_ref().get(start..end)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::sort_shuffle::scratch::Scratch;

    #[test]
    fn copied_and_mapped_windows_show_the_same_bytes_and_the_same_damage() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Arc::new(Scratch::new(&[folder.path()]).unwrap());
        let bytes = Vec::from_iter((0..3 * SMALLEST_MAP).map(|at| (at % 251) as u8));
        for end in [2000, 2 * SMALLEST_MAP as u64] {
            let (mut file, handle) = scratch.create_file().unwrap();
            file.append(&handle, &bytes).unwrap();
            let open = || Window::open(&file, 1001..end);
            let window = open().unwrap();
            assert_eq!(window.get(1500..end), Some(&bytes[1500..end as usize]));
            assert_eq!(window.get(1500..end + 1), None);
            drop(window);
            handle.set_len(end).unwrap();
            assert!(matches!(open(), Err(WindowFault::Lost("has changed size"))));
            std::fs::remove_file(file.path()).unwrap();
            assert!(matches!(open(), Err(WindowFault::Lost("is gone"))));
        }
    }
}

//! A part of a spill file, in memory for as long as it is being read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use memmap2::MmapOptions;

use super::scratch::ScratchFile;
use crate::{Error, Result};

/// Less than this is copied. Unmapping interrupts every thread, which takes longer than the copy.
const SMALLEST_MAP: usize = 64 << 10;

pub struct Window {
    start: u64,
    bytes: Box<dyn AsRef<[u8]>>,
    is_fetched: bool,
}

/// A spill file that was found whole. It is opened anew for each turn at it, so no descriptor stays
/// open and damage shows as an error.
pub struct OpenFile {
    file: File,
}

impl OpenFile {
    /// `lost` makes the error for a file that is damaged as it says.
    pub fn new(scratch: &ScratchFile, lost: impl Fn(&str) -> Error) -> Result<Self> {
        let file = File::open(scratch.path()).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => lost("is gone"),
            _ => scratch.failed(error),
        })?;
        if file.metadata().map_err(|error| scratch.failed(error))?.len() != scratch.len() {
            return Err(lost("has changed size"));
        }
        Ok(Self { file })
    }

    #[allow(unsafe_code)]
    pub fn window(&mut self, place: Range<u64>) -> io::Result<Window> {
        let (start, len) = (place.start, (place.end - place.start) as usize);
        if len < SMALLEST_MAP {
            let mut bytes = vec![0; len];
            self.file.seek(SeekFrom::Start(start))?;
            self.file.read_exact(&mut bytes)?;
            return Ok(Window { start, bytes: Box::new(bytes), is_fetched: false });
        }
        // SAFETY: the file is finished, lies in a folder that only this user can enter, and is never
        // written again. Its length was checked on opening, so the whole window is backed.
        let map = unsafe { MmapOptions::new().offset(start).len(len).populate().map(&self.file) }?;
        Ok(Window { start, bytes: Box::new(map), is_fetched: false })
    }
}

impl Window {
    pub fn fetched(start: u64, bytes: Vec<u8>) -> Self {
        Self { start, bytes: Box::new(bytes), is_fetched: true }
    }

    /// The memory that it takes, if it came straight from the disk and so is slow to read again.
    pub fn fetched_bytes(&self) -> Option<usize> {
        self.is_fetched.then(|| (*self.bytes).as_ref().len())
    }

    /// These bytes of the file, unless they reach past the window.
    pub fn get(&self, place: &Range<u64>) -> Option<&[u8]> {
        let [start, end] = [place.start, place.end].map(|at| (at - self.start) as usize);
        (*self.bytes).as_ref().get(start..end)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::sync::Arc;

    use super::*;
    use crate::sort_shuffle::scratch::Scratch;

    #[test]
    fn copied_and_mapped_windows_show_the_same_bytes_and_the_same_damage() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Arc::new(Scratch::new(&[folder.path()]).unwrap());
        let bytes = Vec::from_iter((0..3 * SMALLEST_MAP).map(|at| (at % 251) as u8));
        for end in [2000, 2 * SMALLEST_MAP as u64] {
            let (mut file, mut handle) = scratch.create_file().unwrap();
            file.grow(bytes.len() as u64).unwrap();
            handle.write_all(&bytes).unwrap();
            let lost = |what: &str| Error::Lost { shuffle: None, maps: vec![], cause: what.into() };
            let open = || OpenFile::new(&file, lost);
            let is_lost = |what| matches!(open(), Err(Error::Lost { cause, .. }) if cause == what);
            let window = open().unwrap().window(1001..end).unwrap();
            assert_eq!(window.get(&(1500..end)), Some(&bytes[1500..end as usize]));
            assert_eq!(window.get(&(1500..end + 1)), None);
            drop(window);
            handle.set_len(end).unwrap();
            assert!(is_lost("has changed size"));
            std::fs::remove_file(file.path()).unwrap();
            assert!(is_lost("is gone"));
        }
    }
}

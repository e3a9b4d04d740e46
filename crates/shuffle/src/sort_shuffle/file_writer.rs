//! Writes a scratch file in large, aligned pieces.
//!
//! These are ordinary writes: under a writable map, a full disk would kill the process.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::DerefMut;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::direct::{self, ALIGNMENT};
use super::page_cache::Share;
use super::scratch::{Scratch, ScratchFile};
use crate::Result;
use crate::pages::map_page;

/// Whole multiples of this let Linux cache a file in large pages.
const CACHED_WRITE_BYTES: usize = 256 << 10;

pub struct FileWriter {
    file: ScratchFile,
    share: Share,
    cached: File,
    direct: Option<File>,
    buffer: Box<dyn DerefMut<Target = [u8]>>,
    filled: usize,
    time_writing: Duration,
}

impl FileWriter {
    /// Starts a file, which goes past the page cache if that is better and the system allows it.
    pub fn new(scratch: &Arc<Scratch>, share: &Share, likely_bytes: u64) -> Result<Self> {
        let (file, cached) = scratch.create_file()?;
        let open_direct =
            || Some((direct::open(file.path(), File::options().write(true)).ok()?, map_page()?));
        let (direct, buffer): (_, Box<dyn DerefMut<Target = [u8]>>) =
            match (!scratch.page_cache.takes(share, likely_bytes)).then(open_direct).flatten() {
                Some((direct, page)) => (Some(direct), Box::new(page)),
                None => (None, Box::new(vec![0; CACHED_WRITE_BYTES])),
            };
        Ok(Self {
            file,
            share: share.clone(),
            cached,
            direct,
            buffer,
            filled: 0,
            time_writing: Duration::ZERO,
        })
    }

    pub fn len(&self) -> u64 {
        self.file.len() + self.filled as u64
    }

    pub fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            if self.filled == self.buffer.len() {
                self.flush()?;
            }
            let len = bytes.len().min(self.buffer.len() - self.filled);
            self.buffer[self.filled..][..len].copy_from_slice(&bytes[..len]);
            (self.filled, bytes) = (self.filled + len, &bytes[len..]);
        }
        Ok(())
    }

    /// Returns the place of what [`finish`](Self::finish) will write.
    pub fn end_frames(&mut self) -> Result<u64> {
        if self.direct.is_some() {
            self.filled = self.filled.next_multiple_of(ALIGNMENT);
            self.flush()?;
        }
        Ok(self.len())
    }

    /// The index goes through the page cache in any case, since every reader needs some of it.
    pub fn finish(mut self, index: &[u8]) -> Result<ScratchFile> {
        let is_direct = self.direct.take().is_some();
        self.append(index)?;
        self.flush()?;
        if is_direct {
            self.file.note_direct_write(self.time_writing);
        } else {
            self.file.charge_to(self.share);
        }
        Ok(self.file)
    }

    fn flush(&mut self) -> Result<()> {
        let (start, started) = (self.file.len(), Instant::now());
        self.file.grow(self.filled as u64)?;
        self.write_at(start).map_err(|error| self.file.failed(error))?;
        self.filled = 0;
        self.time_writing += started.elapsed();
        Ok(())
    }

    fn write_at(&mut self, start: u64) -> io::Result<()> {
        let bytes = &self.buffer[..self.filled];
        match self.direct.as_mut().map(|direct| direct.write_all(bytes)) {
            // The disk's blocks are larger than we align to.
            Some(Err(error)) if error.kind() == io::ErrorKind::InvalidInput => self.direct = None,
            Some(written) => return written,
            None => {}
        }
        self.cached.seek(SeekFrom::Start(start))?;
        self.cached.write_all(bytes)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::StoreSpec;
    use crate::pages::PAGE_BYTES;

    fn scratch(folder: &tempfile::TempDir, share: u64) -> Arc<Scratch> {
        let scratch = Arc::new(Scratch::new(&[folder.path()]).unwrap());
        scratch.page_cache.set_share(share);
        scratch
    }

    /// Checks that the frames and the index are where the writer said.
    fn write(mut writer: FileWriter, len: usize) -> ScratchFile {
        let frames = Vec::from_iter((0..len).map(|at| (at % 251) as u8));
        frames.chunks(70_000).for_each(|frame| writer.append(frame).unwrap());
        let index_start = writer.end_frames().unwrap() as usize;
        let file = writer.finish(b"index").unwrap();
        let stored = std::fs::read(file.path()).unwrap();
        assert!(stored[..len] == frames && &stored[index_start..] == b"index");
        assert_eq!(file.len(), stored.len() as u64);
        file
    }

    #[test]
    fn files_go_past_the_page_cache_while_their_own_share_is_used_up() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = scratch(&folder, 500_000);
        let share = |shuffle, on_disk| {
            scratch.page_cache.share_for(&StoreSpec { shuffle, maps: 1, buckets: 1, on_disk })
        };
        let file_in = |share: &Share, len| write(FileWriter::new(&scratch, share, 0).unwrap(), len);
        let shuffle = share(Some(0), false);
        let [first, second, third] =
            [300_000, 300_000, PAGE_BYTES + 7].map(|len| file_in(&shuffle, len));
        assert_eq!([&first, &second, &third].map(ScratchFile::is_direct), [false, false, true]);
        let (next_shuffle, cached, overflow) =
            (share(Some(1), false), share(None, true), share(None, false));
        let others = [next_shuffle, cached, overflow].map(|share| file_in(&share, 500_000));
        assert!(!others.iter().any(ScratchFile::is_direct));
        assert!([true, false].iter().all(|&on_disk| file_in(&share(None, on_disk), 1).is_direct()));
        drop(first);
        assert!(!file_in(&shuffle, 1).is_direct());
    }

    #[test]
    fn a_file_that_was_fetched_twice_over_is_left_to_the_system() {
        let folder = tempfile::tempdir().unwrap();
        let file =
            write(FileWriter::new(&scratch(&folder, 0), &Share::default(), 0).unwrap(), 100_000);
        let is_direct_after_a_read = || file.fetch(0..100_000).wait().is_some() && file.is_direct();
        assert_eq!([(); 3].map(|()| is_direct_after_a_read()), [true, true, false]);
    }

    #[test]
    fn a_direct_write_that_is_refused_goes_through_the_page_cache() {
        let folder = tempfile::tempdir().unwrap();
        let writer = FileWriter::new(&scratch(&folder, 0), &Share::default(), 0).unwrap();
        // No disk has blocks of this size.
        write(FileWriter { buffer: Box::new(vec![0; 3 * ALIGNMENT + 1]), ..writer }, 30_000);
    }
}

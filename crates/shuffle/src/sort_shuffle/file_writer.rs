//! Writes a scratch file in large, aligned pieces.
//!
//! These are ordinary writes: under a writable map, a full disk would kill the process.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::DerefMut;
use std::sync::Arc;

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
}

impl FileWriter {
    /// Starts a file, which goes past the page cache if `share` is used up and the system allows it.
    pub fn new(scratch: &Arc<Scratch>, share: &Share) -> Result<Self> {
        let (file, cached) = scratch.create_file()?;
        let open_direct =
            || Some((direct::open(file.path(), File::options().write(true)).ok()?, map_page()?));
        let (direct, buffer): (_, Box<dyn DerefMut<Target = [u8]>>) =
            match (!scratch.page_cache.has_room_in(share)).then(open_direct).flatten() {
                Some((direct, page)) => (Some(direct), Box::new(page)),
                None => (None, Box::new(vec![0; CACHED_WRITE_BYTES])),
            };
        Ok(Self { file, share: share.clone(), cached, direct, buffer, filled: 0 })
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
        if !is_direct {
            self.file.charge_to(self.share);
        }
        Ok(self.file)
    }

    fn flush(&mut self) -> Result<()> {
        let start = self.file.len();
        self.file.grow(self.filled as u64)?;
        self.write_at(start).map_err(|error| self.file.failed(error))?;
        self.filled = 0;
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

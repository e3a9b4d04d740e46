//! Merges runs and spill files into one order, whichever of the two holds a block.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::file_cursor::FileCursor;
use super::run::{Position, RunCursor};
use crate::{BlockReader, Result};

/// The disk is kept busy with this many cold files whose turns are still to come.
const FILES_AHEAD: usize = 16;

pub enum Cursor {
    Memory(RunCursor),
    File(Box<FileCursor>),
    /// What is left when a cursor has ended, so that its run or mapping is free to go.
    Ended,
}

impl Cursor {
    fn position(&self) -> Option<Position> {
        match self {
            Self::Memory(cursor) => cursor.position(),
            Self::File(cursor) => cursor.position(),
            Self::Ended => None,
        }
    }

    fn block(&self) -> Option<&[u8]> {
        match self {
            Self::Memory(cursor) => Some(cursor.block()),
            Self::File(cursor) => cursor.block(),
            Self::Ended => None,
        }
    }

    fn step(&mut self) -> Result<()> {
        match self {
            Self::Memory(cursor) => cursor.step(),
            Self::File(cursor) => cursor.step()?,
            Self::Ended => {}
        }
        Ok(())
    }
}

pub struct MergeReader {
    cursors: Vec<Cursor>,
    queue: BinaryHeap<Reverse<(Position, usize)>>,
    /// The cursors on cold files, in the order of their first turns.
    cold: Vec<usize>,
    cold_begun: usize,
    end_bucket: usize,
    /// Whether the cursor at the head of the queue is on a block that has been shown.
    started: bool,
}

impl MergeReader {
    /// Reads the blocks of `cursors` that lie before `end_bucket`.
    pub fn new(cursors: Vec<Cursor>, end_bucket: usize) -> Self {
        let queue = (cursors.iter().enumerate())
            .filter_map(|(number, cursor)| Some(Reverse((cursor.position()?, number))))
            .collect();
        let is_cold = |at: &usize| matches!(&cursors[*at], Cursor::File(file) if file.is_cold());
        let mut cold: Vec<usize> = (0..cursors.len()).filter(is_cold).collect();
        cold.sort_by_key(|&at| cursors[at].position());
        Self { cursors, queue, cold, cold_begun: 0, end_bucket, started: false }
    }

    /// The position of the current block.
    pub fn position(&self) -> Position {
        self.head().0
    }

    /// Called as a cursor on a cold file gets its first turn.
    fn fetch_ahead(&mut self) -> Result<()> {
        let fetched = if self.cold_begun == 0 { 0 } else { self.cold_begun + FILES_AHEAD };
        self.cold_begun += 1;
        for &number in self.cold.iter().take(self.cold_begun + FILES_AHEAD).skip(fetched) {
            if let Cursor::File(cursor) = &mut self.cursors[number] {
                cursor.fetch_ahead()?;
            }
        }
        Ok(())
    }

    fn head(&self) -> (Position, usize) {
        self.queue.peek().expect("advance found a block").0
    }
}

impl BlockReader for MergeReader {
    fn advance(&mut self) -> Result<bool> {
        let mut shown = std::mem::replace(&mut self.started, true);
        loop {
            if self.cold.get(self.cold_begun).is_some_and(|&next| next == self.head().1) {
                self.fetch_ahead()?;
            }
            let Some(mut head) = self.queue.peek_mut() else { return Ok(false) };
            let cursor = &mut self.cursors[head.0.1];
            if !shown && cursor.block().is_some() {
                return Ok(true);
            }
            shown = false;
            cursor.step()?;
            match cursor.position().filter(|position| position.0 < self.end_bucket) {
                Some(position) => {
                    let number = head.0.1;
                    head.0.0 = position;
                    drop(head);
                    if let Cursor::File(cursor) = cursor
                        && self.queue.peek().is_some_and(|next| next.0.1 != number)
                    {
                        cursor.pause();
                    }
                }
                None => {
                    *cursor = Cursor::Ended;
                    PeekMut::pop(head);
                }
            }
        }
    }

    fn block(&self) -> &[u8] {
        self.cursors[self.head().1].block().expect("advance found a block")
    }
}

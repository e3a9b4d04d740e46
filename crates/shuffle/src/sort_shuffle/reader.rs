//! Merges runs and spill files into one order, whichever of the two holds a block.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::file_cursor::FileCursor;
use super::run::{Position, RunCursor};
use crate::{BlockReader, Result};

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

    fn unfetched(&self) -> Option<Position> {
        if let Self::File(cursor) = self { cursor.unfetched() } else { None }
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

/// The numbers of some cursors, by the position of each.
type Queue = BinaryHeap<Reverse<(Position, usize)>>;

pub struct MergeReader {
    cursors: Vec<Cursor>,
    queue: Queue,
    /// The same merge, some way ahead, over what is still to be fetched from the disk.
    unfetched: Queue,
    /// Whether the cursor at the head of the queue is on a block that has been shown.
    started: bool,
}

impl MergeReader {
    pub fn new(cursors: Vec<Cursor>) -> Self {
        let queue_by = |position: fn(&Cursor) -> Option<Position>| {
            let entry = |(number, cursor)| Some(Reverse((position(cursor)?, number)));
            cursors.iter().enumerate().filter_map(entry).collect()
        };
        let (queue, unfetched) = (queue_by(Cursor::position), queue_by(Cursor::unfetched));
        Self { cursors, queue, unfetched, started: false }
    }

    /// The position of the current block.
    pub fn position(&self) -> Position {
        self.head().0
    }

    /// Starts to fetch what will be needed soonest, while there is room for it.
    fn fetch_ahead(&mut self) -> Result<()> {
        while let Some(mut next) = self.unfetched.peek_mut() {
            let cursor = &mut self.cursors[next.0.1];
            if let Cursor::File(cursor) = cursor
                && !cursor.fetch_ahead()?
            {
                break;
            }
            match cursor.unfetched() {
                Some(position) => next.0.0 = position,
                None => drop(PeekMut::pop(next)),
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
            self.fetch_ahead()?;
            let Some(mut head) = self.queue.peek_mut() else { return Ok(false) };
            let cursor = &mut self.cursors[head.0.1];
            if !shown && cursor.block().is_some() {
                return Ok(true);
            }
            shown = false;
            cursor.step()?;
            match cursor.position() {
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

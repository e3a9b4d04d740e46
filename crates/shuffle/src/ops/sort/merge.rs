//! Merges sorted runs, a bounded number at a time.

use std::cell::{Cell, RefCell};
use std::hint::select_unpredictable;
use std::rc::Rc;
use std::vec;

use super::Order;
use crate::stored::StoredRows;
use crate::{BATCH_ROWS, Batches, BoxError, Data, Paced, Workspace};

/// About what one open run holds: a mapped window, a frame and two batches.
const OPEN_RUN_BYTES: usize = 768 << 10;
const LARGEST_FAN_IN: usize = 64;

/// Sorted rows, in parts that follow one another. Each part is freed once it has been read, so a
/// merge needs little more room than its input had.
pub type Run = Vec<StoredRows>;

pub fn merge_runs<T: Data, O: Order<T>>(
    mut runs: Vec<Run>,
    order: &Rc<O>,
    workspace: &Workspace,
) -> Result<Batches<T>, BoxError> {
    let fan_in = (workspace.memory() / OPEN_RUN_BYTES).clamp(4, LARGEST_FAN_IN);
    // Only neighbours are merged, which keeps the sort stable, and no more of them than is needed.
    let mut at = 0;
    while runs.len() > fan_in {
        let count = fan_in.min(runs.len() - fan_in + 1);
        if at + count > runs.len() {
            at = 0;
        }
        let merged = merge_tree(runs.drain(at..at + count).collect(), order, workspace)?;
        runs.insert(at, store_in_parts(merged, workspace)?);
        at += 1;
    }
    merge_tree(runs, order, workspace)
}

fn store_in_parts<T: Data>(rows: Batches<T>, workspace: &Workspace) -> Result<Run, BoxError> {
    let (rows, has_ended) = (Rc::new(RefCell::new(Paced::new(rows))), Rc::new(Cell::new(false)));
    let mut parts = Vec::new();
    while !has_ended.get() {
        let (rows, has_ended, mut room) = (rows.clone(), has_ended.clone(), workspace.memory());
        let part = Batches::from_fn(move |out, _| {
            if room == 0 {
                return Ok(false);
            }
            let bytes = rows.borrow_mut().fill(out)?;
            has_ended.set(bytes.is_none());
            room = room.saturating_sub(bytes.unwrap_or(0));
            Ok(bytes.is_some())
        });
        parts.push(StoredRows::in_order(part, &workspace.part(4))?);
    }
    Ok(parts)
}

fn merge_tree<T: Data, O: Order<T>>(
    mut runs: Vec<Run>,
    order: &Rc<O>,
    workspace: &Workspace,
) -> Result<Batches<T>, BoxError> {
    if runs.len() == 1 {
        let (mut parts, workspace) = (runs.remove(0).into_iter(), workspace.clone());
        let next = move || Ok(parts.next().map(|part| part.read(0..1, &workspace)).transpose()?);
        return Ok(Batches::concat(next));
    }
    let later = runs.split_off(runs.len() / 2);
    let mut earlier = Lookahead::new(merge_tree(runs, order, workspace)?);
    let mut later = Lookahead::new(merge_tree(later, order, workspace)?);
    let order = order.clone();
    Ok(Batches::from_fn(move |out, max| {
        let (has_earlier, has_later) = (earlier.refill(max)?, later.refill(max)?);
        match (earlier.rows.as_slice().last(), later.rows.as_slice().first()) {
            (None, _) => out.extend(&mut later.rows),
            (Some(last), Some(first)) if order.compare(last, first).is_gt() => {
                interleave([&mut earlier.rows, &mut later.rows], &*order, out, max);
            }
            _ => out.extend(&mut earlier.rows),
        }
        Ok(has_earlier || has_later)
    }))
}

/// Merges up to `max` rows, until either side is used up.
fn interleave<T: 'static>(
    [earlier, later]: [&mut vec::IntoIter<T>; 2],
    order: &impl Order<T>,
    out: &mut Vec<T>,
    max: usize,
) {
    // Choosing first and moving afterwards leaves no branch to mispredict, and no wait for a store.
    let (a, b) = (earlier.as_slice(), later.as_slice());
    let (mut from_a, mut from_b, mut sides) = (0, 0, [false; BATCH_ROWS]);
    for side in sides.iter_mut().take(max) {
        let (Some(a), Some(b)) = (a.get(from_a), b.get(from_b)) else { break };
        *side = order.compare(a, b).is_gt();
        (from_a, from_b) = (from_a + usize::from(!*side), from_b + usize::from(*side));
    }
    out.extend(sides[..from_a + from_b].iter().map(|&is_later| {
        let side = select_unpredictable(is_later, &mut *later, &mut *earlier);
        side.next().expect("the row was just seen")
    }));
}

struct Lookahead<T> {
    input: Batches<T>,
    rows: vec::IntoIter<T>,
}

impl<T: 'static> Lookahead<T> {
    fn new(input: Batches<T>) -> Self {
        Self { input, rows: vec::IntoIter::default() }
    }

    /// Returns whether any rows are left.
    fn refill(&mut self, max: usize) -> Result<bool, BoxError> {
        while self.rows.len() == 0 && self.input.refill(&mut self.rows, max)? {}
        Ok(self.rows.len() > 0)
    }
}

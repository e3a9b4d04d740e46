//! Merges sorted runs, a bounded number at a time.

use std::collections::VecDeque;
use std::rc::Rc;

use super::Order;
use crate::stored::StoredRows;
use crate::{Batches, BoxError, Data, Workspace};

/// About what one open run holds: a mapped window, a frame and two batches.
const OPEN_RUN_BYTES: usize = 768 << 10;
const LARGEST_FAN_IN: usize = 64;

pub fn merge_runs<T: Data, O: Order<T>>(
    mut runs: Vec<StoredRows>,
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
        let merged = merge_tree(&runs[at..at + count], order, workspace)?;
        runs.splice(at..at + count, [StoredRows::in_order(merged, &workspace.part(4))?]);
        at += 1;
    }
    merge_tree(&runs, order, workspace)
}

fn merge_tree<T: Data, O: Order<T>>(
    runs: &[StoredRows],
    order: &Rc<O>,
    workspace: &Workspace,
) -> Result<Batches<T>, BoxError> {
    if let [run] = runs {
        return Ok(run.read(0..1, workspace)?);
    }
    let (earlier, later) = runs.split_at(runs.len() / 2);
    let mut earlier = Lookahead::new(merge_tree(earlier, order, workspace)?);
    let mut later = Lookahead::new(merge_tree(later, order, workspace)?);
    let order = order.clone();
    Ok(Batches::from_fn(move |out, max| {
        match (earlier.refill(max)?, later.refill(max)?) {
            (false, false) => return Ok(false),
            (true, false) => out.extend(earlier.rows.drain(..)),
            (false, true) => out.extend(later.rows.drain(..)),
            // Runs of sorted or equal keys need no merging row by row.
            (true, true)
                if order.compare(&earlier.rows[earlier.rows.len() - 1], &later.rows[0]).is_le() =>
            {
                out.extend(earlier.rows.drain(..));
            }
            (true, true) => {
                let end = out.len() + max;
                while let (Some(a), Some(b), true) =
                    (earlier.rows.front(), later.rows.front(), out.len() < end)
                {
                    let first = if order.compare(a, b).is_le() { &mut earlier } else { &mut later };
                    out.extend(first.rows.pop_front());
                }
            }
        }
        Ok(true)
    }))
}

struct Lookahead<T> {
    input: Batches<T>,
    rows: VecDeque<T>,
}

impl<T: 'static> Lookahead<T> {
    fn new(input: Batches<T>) -> Self {
        Self { input, rows: VecDeque::new() }
    }

    /// Returns whether any rows are left.
    fn refill(&mut self, max: usize) -> Result<bool, BoxError> {
        while self.rows.is_empty() && self.input.fill_queue(&mut self.rows, max)? {}
        Ok(!self.rows.is_empty())
    }
}

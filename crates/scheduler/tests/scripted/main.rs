//! The scheduler against a scripted executor, with no threads or sleeps.

mod events;
mod planning;
mod recovery;
mod script;
mod simulation;

const SUMS: [(u64, u64); 2] = [(0, 6), (1, 9)];
const NONE: [&str; 0] = [];

fn sums(pairs: &script::Pairs, partitions: usize) -> script::Pairs {
    pairs.reduce_by_key_in(partitions, |a, b| a + b)
}

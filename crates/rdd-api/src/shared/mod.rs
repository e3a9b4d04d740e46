//! Variables that the driver and its tasks share.

mod accumulator;
mod broadcast;
mod updates;

pub use accumulator::Accumulator;
pub(crate) use accumulator::AnyAccumulator;
pub use broadcast::Broadcast;
pub(crate) use updates::{Ledger, Update, Updates};

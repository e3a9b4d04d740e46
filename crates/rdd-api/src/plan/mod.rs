//! The lineage, as text.

mod debug_string;
mod explain;
mod reason;

pub use reason::ShuffleReason;

//! The lineage, as text and as graphs.

mod debug_string;
mod dot;
mod explain;
mod graph;
mod mermaid;
mod outline;
mod reason;

pub use reason::ShuffleReason;

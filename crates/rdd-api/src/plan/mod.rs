//! The lineage, as text.

mod debug_string;
mod explain;

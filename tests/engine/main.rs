//! The whole engine, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod child;
mod failures;
mod front_page;
mod jobs;
mod memory;
mod plans;
mod programs;
mod recovery;
mod scratch;
mod settings;
mod shared_variables;
mod shipping;
mod simulation;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Counts calls from any task, whether or not it succeeds.
#[derive(Clone, Default)]
struct Calls(Arc<AtomicUsize>);

impl Calls {
    /// Returns how many calls came before this one.
    fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    fn count(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// `rdd`, counting each row that is computed.
    fn on_rows<T: 'static>(&self, rdd: &rdd_engine::Rdd<T>) -> rdd_engine::Rdd<T> {
        let calls = self.clone();
        rdd.inspect(move |_| _ = calls.add())
    }
}

#[track_caller]
fn assert_fails<T>(result: rdd_engine::Result<T>, parts: &[&str]) {
    let message = result.err().expect("it should fail").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks some of {parts:?}");
}

/// Scatters numbers, so that they neither compress nor arrive in order.
fn scramble(n: u64) -> u64 {
    n.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
}

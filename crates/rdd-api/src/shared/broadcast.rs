use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Context;

/// A read-only value that all tasks share. It is cheap to clone, and dereferences to the value.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Broadcast<T>(Arc<T>);

impl Context {
    /// Shares `value` with tasks. It lies outside the memory budget.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let prices = ctx.broadcast(vec![10, 25]);
    /// let bill = ctx.parallelize([1, 0, 1]).map(move |item| prices[item]);
    /// assert_eq!(bill.collect()?, [25, 10, 25]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn broadcast<T: Send + Sync>(&self, value: T) -> Broadcast<T> {
        Broadcast(Arc::new(value))
    }
}

impl<T> Clone for Broadcast<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Broadcast<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

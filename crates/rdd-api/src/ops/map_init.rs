use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::ship::Closure;
use crate::{BoxError, Operator, Rdd};

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Pool<Init, F, S> {
    init: Closure<Init>,
    f: Closure<F>,
    #[serde(skip, default = "Mutex::default")]
    idle: Mutex<Vec<S>>,
}

/// A state in use by one partition. It is `None` during a batch, so a panic does not return it.
struct Lease<Init, F, S>(Arc<Pool<Init, F, S>>, Option<S>);

impl<Init, F, S> Drop for Lease<Init, F, S> {
    fn drop(&mut self) {
        self.0.idle.lock().extend(self.1.take());
    }
}

impl<T: 'static> Rdd<T> {
    /// [`map`](Self::map) with a costly resource, such as a tokenizer. `init` runs only when no
    /// idle one is left, so about once for each thread. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// use std::fmt::Write;
    ///
    /// let digits = ctx.range(8..11).map_init(
    ///     || Ok(String::new()),
    ///     |buffer, n| {
    ///         buffer.clear();
    ///         write!(buffer, "{n}").map_or(0, |()| buffer.len())
    ///     },
    /// );
    /// assert_eq!(digits.collect()?, [1, 1, 2]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn map_init<S: Send + 'static, U: 'static>(
        &self,
        init: impl Fn() -> Result<S, BoxError> + Send + Sync + 'static,
        f: impl Fn(&mut S, T) -> U + Send + Sync + 'static,
    ) -> Rdd<U> {
        let _operator = Operator::enter("map_init");
        let pool = Pool { init: Closure(init), f: Closure(f), idle: Mutex::default() };
        self.narrow(pool, |pool, rows, _| {
            let mut lease = Lease(pool, None);
            Ok(rows.map_batches(move |rows, out| {
                let Lease(pool, leased) = &mut lease;
                if rows.len() > 0 {
                    let idle = leased.take().or_else(|| pool.idle.lock().pop());
                    let mut state = idle.map_or_else(&pool.init.0, Ok)?;
                    out.extend(rows.map(|row| (pool.f)(&mut state, row)));
                    *leased = Some(state);
                }
                Ok(())
            }))
        })
    }
}

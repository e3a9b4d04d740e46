use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe, Location};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// An operator, and where the user wrote it. It prints as `map at src/main.rs:14`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    operator: Cow<'static, str>,
    file: Cow<'static, str>,
    line: u32,
}

thread_local! {
    static OUTERMOST: RefCell<Option<Origin>> = const { RefCell::new(None) };
}

impl Origin {
    /// The outermost [`Operator`] on this thread, or else `operator` at the caller's line.
    #[track_caller]
    pub fn here(operator: &'static str) -> Self {
        let caller = Location::caller();
        OUTERMOST.with_borrow(Clone::clone).unwrap_or(Self {
            // An `_in` form is the same operator, as an overload is in Spark.
            operator: operator.strip_suffix("_in").unwrap_or(operator).into(),
            file: caller.file().into(),
            line: caller.line(),
        })
    }

    /// The operator's name.
    pub fn operator(&self) -> &str {
        &self.operator
    }

    /// The user's source file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line in that file.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Runs the user's code outside any task, and turns its panic into an error as a task would.
    pub(crate) fn on_driver<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        panic::catch_unwind(AssertUnwindSafe(work))
            .map_err(|payload| Error::panic(self, None, &*payload))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}:{}", self.operator, self.file, self.line)
    }
}

/// Names everything that is built while it lives, so that an operator made of other operators
/// shows in plans and errors under its own name. Use it in a `#[track_caller]` function.
#[must_use = "the name holds until this is dropped"]
pub struct Operator {
    is_outermost: bool,
    not_send: PhantomData<*const ()>,
}

impl Operator {
    /// Starts an operator. Inside another, it has no effect.
    #[track_caller]
    pub fn enter(name: &'static str) -> Self {
        Self::resume(&Origin::here(name))
    }

    pub(crate) fn resume(origin: &Origin) -> Self {
        let is_outermost = OUTERMOST.with_borrow(Option::is_none);
        if is_outermost {
            OUTERMOST.set(Some(origin.clone()));
        }
        Self { is_outermost, not_send: PhantomData }
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if self.is_outermost {
            OUTERMOST.set(None);
        }
    }
}

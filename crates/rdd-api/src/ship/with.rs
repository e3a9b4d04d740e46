//! Carries captured values to workers, by running the code that captures them again there.

use std::cell::RefCell;
use std::collections::VecDeque;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Closure;
use crate::rdd::Role;
use crate::run::restore_after;
use crate::{AnyPartitioner, Batches, BoxError, Compute, Data, Dependency, Error};
use crate::{Operator, Rdd, Recipe, Result, TaskContext};

/// What a running `with` closure has learnt from its context, such as RDD ids.
#[derive(Default)]
struct Scope {
    /// On a worker, what the driver's context said.
    to_replay: VecDeque<u64>,
    used: Vec<u64>,
    violation: Option<Error>,
}

thread_local! {
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// What `ask` gives, or on a worker what it gave at this point on the driver.
pub fn as_on_driver(ask: impl FnOnce() -> u64) -> u64 {
    let replayed = SCOPE.with_borrow_mut(|scope| scope.as_mut()?.to_replay.pop_front());
    let answer = replayed.unwrap_or_else(ask);
    SCOPE.with_borrow_mut(|scope| scope.as_mut().map(|scope| scope.used.push(answer)));
    answer
}

/// Fails inside a `with` closure, and fails the `with` even if the closure ignores that.
pub fn forbid(what: &str) -> Result<()> {
    SCOPE.with_borrow_mut(|scope| {
        let Some(scope) = scope else { return Ok(()) };
        let reason = format!("nothing inside `with` may {what}; move this after the `with`");
        Err(scope.violation.get_or_insert(Error::invalid(reason)).clone())
    })
}

fn in_scope<R>(to_replay: &[u64], build: impl FnOnce() -> R) -> (R, Scope) {
    if SCOPE.with_borrow(Option::is_some) {
        // The outer closure runs again as a whole, so its scope covers this one.
        return (build(), Scope::default());
    }
    let scope = Scope { to_replay: to_replay.iter().copied().collect(), ..Scope::default() };
    let (built, scope) = restore_after(&SCOPE, Some(scope), build);
    (built, scope.unwrap_or_default())
}

impl<T: 'static> Rdd<T> {
    /// Gives `build` this RDD and `value`, in a way that also works on a cluster.
    ///
    /// A closure that captures cannot leave this process. `build` captures nothing, `value` travels
    /// by serde, and the closures inside `build` may capture freely. `value` may hold broadcasts,
    /// accumulators and other RDDs. Workers run `build` again, so it may use only narrow operators
    /// that start no job. Shuffles: no. Keeps the partitioner: if what `build` returns does.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let limit = 7;
    /// let large = ctx.range(0..10).with(limit, |rdd, limit| rdd.filter(move |n| *n > limit));
    /// assert_eq!(large.collect()?, [8, 9]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn with<A: Data, U: 'static>(
        &self,
        value: A,
        build: impl Fn(&Rdd<T>, A) -> Rdd<U> + Send + Sync + 'static,
    ) -> Rdd<U> {
        let (output, scope) = in_scope(&[], || build(self, value.clone()));
        let _operator = Operator::enter("with");
        if let Some(violation) = scope.violation {
            return self.context().failed(violation);
        }
        let recipe = (self.clone(), value, Closure(build), scope.used);
        self.context().node("MapPartitionsRDD", Role::Streams, With { recipe, output })
    }
}

/// The input, the value, the closure, and what that learnt from the context.
type Steps<T, A, F> = (Rdd<T>, A, Closure<F>, Vec<u64>);

struct With<T, A, F, U> {
    recipe: Steps<T, A, F>,
    output: Rdd<U>,
}

impl<T: 'static, A: Data, F, U: 'static> Compute for With<T, A, F, U>
where
    F: Fn(&Rdd<T>, A) -> Rdd<U> + Send + Sync + 'static,
{
    type Row = U;

    fn num_partitions(&self) -> usize {
        self.output.num_partitions()
    }

    fn compute(&self, partition: usize, task: &TaskContext) -> Result<Batches<U>, BoxError> {
        Ok(self.output.open(partition, task)?)
    }

    fn dependencies(&self) -> Vec<Dependency> {
        vec![Dependency::one_to_one(&self.output)]
    }

    fn partitioner(&self) -> Option<AnyPartitioner> {
        self.output.partitioner()
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        Some(Recipe::of(self))
    }
}

impl<T, A: Data, F, U> Serialize for With<T, A, F, U> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.recipe, self.output.num_partitions()).serialize(serializer)
    }
}

impl<'de, T, A: Data, F: Fn(&Rdd<T>, A) -> Rdd<U>, U> Deserialize<'de> for With<T, A, F, U> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (recipe, partitions): (Steps<T, A, F>, usize) = Deserialize::deserialize(deserializer)?;
        let (input, value, build, answers) = &recipe;
        let (output, _) = in_scope(answers, || build(input, value.clone()));
        if output.num_partitions() != partitions {
            return Err(de::Error::custom(
                "the closure of `with` built another RDD on the worker than on the driver",
            ));
        }
        Ok(Self { recipe, output })
    }
}

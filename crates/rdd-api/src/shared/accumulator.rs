use std::any::Any;
use std::fmt;
use std::ops::AddAssign;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Updates;
use crate::ship::{self, Code};
use crate::{Codec, Context, Data, StorageError};

/// A total that tasks add to and the driver reads. Clones share it.
///
/// Only tasks that succeed count, and each partition of a stage counts once, however often it is
/// retried or recomputed. As in Spark, a second action on an uncached RDD runs its closures again.
pub struct Accumulator<T>(Arc<Total<T>>);

struct Total<T> {
    id: u64,
    merge: fn(&mut T, T),
    /// `None` in a worker process, which only sends updates.
    value: Mutex<Option<T>>,
}

/// An accumulator of any type, and what can be done with its updates.
pub(crate) trait AnyAccumulator: Send + Sync {
    fn id(&self) -> u64;
    fn apply(&self, update: Box<dyn Any + Send>);
    fn encode(&self, update: &dyn Any, codec: Codec) -> Result<Vec<u8>, StorageError>;
    fn decode(&self, bytes: &[u8], codec: Codec) -> Result<Box<dyn Any + Send>, StorageError>;
}

impl Context {
    /// An accumulator that adds with `+=`.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let odd = ctx.accumulator(0);
    /// let counted = ctx.range(0..10).with(odd.clone(), |rdd, odd| rdd.inspect(move |n| odd.add(n % 2)));
    /// assert_eq!((counted.count()?, odd.value()), (10, 5));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn accumulator<T: Data + AddAssign>(&self, start: T) -> Accumulator<T> {
        self.accumulator_with(start, |total, more| *total += more)
    }

    /// An accumulator of any type. `merge` should not mind how updates are grouped or ordered.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let longest = ctx.accumulator_with(0, |most, length| *most = length.max(*most));
    /// let seen = longest.clone();
    /// ctx.parallelize(["a", "abc"].map(String::from)).for_each(move |word| seen.add(word.len()))?;
    /// assert_eq!(longest.value(), 3);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn accumulator_with<T: Data>(&self, start: T, merge: fn(&mut T, T)) -> Accumulator<T> {
        Accumulator(Arc::new(Total { id: self.next_id(), merge, value: Mutex::new(Some(start)) }))
    }
}

impl<T: Data> Accumulator<T> {
    /// Adds `update`. In a task this takes no lock. On any other thread it counts at once.
    #[inline]
    pub fn add(&self, update: T) {
        if let Some(update) = Updates::add(&self.0, update, self.0.merge) {
            self.add_outside_task(update);
        }
    }

    #[cold]
    fn add_outside_task(&self, update: T) {
        self.0.apply(Box::new(update));
    }

    /// The total of the tasks that have finished.
    ///
    /// # Panics
    /// In a worker process, which does not have it.
    pub fn value(&self) -> T {
        self.0.value.lock().clone().expect("only the driver can read an accumulator")
    }
}

impl<T: Data> AnyAccumulator for Total<T> {
    fn id(&self) -> u64 {
        self.id
    }

    fn apply(&self, update: Box<dyn Any + Send>) {
        if let Some(total) = &mut *self.value.lock() {
            (self.merge)(total, *update.downcast().expect("an accumulator has one type"));
        }
    }

    fn encode(&self, update: &dyn Any, codec: Codec) -> Result<Vec<u8>, StorageError> {
        codec.encode_to_vec(update.downcast_ref::<T>().expect("an accumulator has one type"))
    }

    fn decode(&self, bytes: &[u8], codec: Codec) -> Result<Box<dyn Any + Send>, StorageError> {
        Ok(Box::new(codec.decode::<T>(bytes)?))
    }
}

impl<T> Clone for Accumulator<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: fmt::Debug> fmt::Debug for Accumulator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Accumulator").field(&*self.0.value.lock()).finish()
    }
}

/// Works only as part of a stage that is sent to a worker.
impl<T: Data> Serialize for Accumulator<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ship::note_accumulator(self.0.clone())?;
        (self.0.id, Code(self.0.merge)).serialize(serializer)
    }
}

/// Works only as part of a stage that a worker loads.
impl<'de, T: Data> Deserialize<'de> for Accumulator<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (id, Code(merge)) = Deserialize::deserialize(deserializer)?;
        Ok(Self(Arc::new(Total { id, merge, value: Mutex::new(None) })))
    }
}

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::Context;
use crate::ship::{self, Parcel};

/// A read-only value that all tasks share. It is cheap to clone, and dereferences to the value. On
/// a cluster it travels once to each worker.
pub struct Broadcast<T>(Arc<Shared<T>>);

struct Shared<T> {
    value: T,
    /// Made when a stage first takes the value to a worker.
    parcel: OnceLock<Result<Arc<Parcel>, String>>,
}

/// A stage names a broadcast. Anywhere else, as in a row, it is its value.
#[derive(Serialize, Deserialize)]
enum Wire<T> {
    Named(u64),
    Value(T),
}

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
        Broadcast::new(value)
    }
}

impl<T> Broadcast<T> {
    fn new(value: T) -> Self {
        Self(Arc::new(Shared { value, parcel: OnceLock::new() }))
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
        &self.0.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Broadcast<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Broadcast").field(&self.0.value).finish()
    }
}

impl<T: Serialize> Serialize for Broadcast<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Shared { value, parcel } = &*self.0;
        let Ok(codec) = ship::packing_codec::<S::Error>() else {
            return Wire::Value(value).serialize(serializer);
        };
        let parcel = parcel.get_or_init(|| Parcel::new(value, codec));
        let parcel = parcel.as_ref().map_err(ser::Error::custom)?;
        Wire::<&T>::Named(ship::note_broadcast(parcel)?).serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned + Send + Sync + 'static> Deserialize<'de> for Broadcast<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Wire::deserialize(deserializer)? {
            Wire::Named(id) => ship::open_broadcast(id, Self::new),
            Wire::Value(value) => Ok(Self::new(value)),
        }
    }
}

use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A value that can leave a task: through a shuffle, the cache, or the result of an action.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot leave a task",
    label = "shuffled, cached and returned rows are encoded with serde",
    note = "add `#[derive(Clone, serde::Serialize, serde::Deserialize)]`, and own the data (`String`, not `&str`)"
)]
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// A value that rows can be grouped by.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key",
    label = "a key needs `Hash`, `Eq`, `Clone` and serde",
    note = "for your own type, add `#[derive(Clone, Hash, PartialEq, Eq, serde::Serialize, serde::Deserialize)]`",
    note = "a float has no total equality: wrap it in `OrderedFloat`, or round it to an integer"
)]
pub trait Key: Data + Hash + Eq {}

#[diagnostic::do_not_recommend]
impl<T: Data + Hash + Eq> Key for T {}

/// A value that rows can be ordered by.
#[diagnostic::on_unimplemented(
    message = "rows cannot be ordered by `{Self}`",
    label = "a sort key needs `Ord`, `Clone` and serde",
    note = "for your own type, add `#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]`",
    note = "a float has no total order: wrap it in `OrderedFloat`, or give `f64::total_cmp` to a method such as `max_by` or `top_by`"
)]
pub trait SortKey: Data + Ord {}

#[diagnostic::do_not_recommend]
impl<T: Data + Ord> SortKey for T {}

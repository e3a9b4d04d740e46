//! The rows that both sides start from.

use rayon::prelude::*;
use rdd_engine::prelude::*;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;

/// Keys are made from numbers, and ordered as those are.
pub trait BenchKey: Key + Ord + Digest {
    const NAME: &str;

    fn new(number: u64) -> Self;
}

impl BenchKey for u64 {
    const NAME: &str = "integer";

    fn new(number: u64) -> Self {
        number
    }
}

impl BenchKey for String {
    const NAME: &str = "string";

    fn new(number: u64) -> Self {
        format!("user-{number:09}")
    }
}

impl BenchKey for (u32, u32) {
    const NAME: &str = "tuple";

    fn new(number: u64) -> Self {
        ((number / 1000) as u32, (number % 1000) as u32)
    }
}

#[derive(Clone, Hash, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Customer {
    region: String,
    city: String,
    email: String,
}

impl BenchKey for Customer {
    const NAME: &str = "struct";

    fn new(number: u64) -> Self {
        Self {
            region: format!("region {:03}", number / 100_000),
            city: format!("city {:05}", number / 500),
            email: format!("{number:09}@example.com"),
        }
    }
}

impl Digest for Customer {
    fn digest(&self) -> u64 {
        self.city.digest()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Even,
    Zipf,
    Sorted,
    Equal,
}

#[derive(Clone, Copy, Debug)]
pub enum Storage {
    Cached,
    /// Straight from `parallelize`.
    Uncached,
}

/// The same rows in a `Vec` and in an RDD.
pub struct Table<T: 'static> {
    pub vec: Vec<T>,
    pub rdd: Rdd<T>,
}

impl<T: Data> Table<T> {
    fn new(ctx: &Context, vec: Vec<T>, storage: Storage) -> Self {
        let rdd = ctx.parallelize(vec.clone());
        if let Storage::Cached = storage {
            rdd.checkpoint().expect("the input can be cached");
        }
        Self { vec, rdd }
    }

    /// Like an RDD, this gives its reader rows to keep.
    pub fn rows(&self) -> impl IndexedParallelIterator<Item = T> {
        self.vec.par_iter().cloned()
    }
}

pub struct Input<K: 'static> {
    /// Ten rows for each key, on average.
    pub facts: Table<(K, u64)>,
    /// One row for each of nine keys in ten.
    pub dimension: Table<(K, u64)>,
    pub keys: u64,
}

impl<K: BenchKey> Input<K> {
    pub fn new(ctx: &Context, rows: usize, shape: Shape, storage: Storage) -> Self {
        let (mut rng, keys) = (fastrand::Rng::with_seed(1), rows as u64 / 10);
        let fact = |at: u64| {
            let number = match shape {
                Shape::Even => rng.u64(..keys),
                Shape::Zipf => (keys as f64).powf(rng.f64()) as u64,
                Shape::Sorted => at / 10,
                Shape::Equal => 1,
            };
            (K::new(number), rng.u64(..1000))
        };
        let facts = (0..rows as u64).map(fact).collect();
        let mut known: Vec<u64> = (0..keys).filter(|number| number % 10 > 0).collect();
        rng.shuffle(&mut known);
        let dimension = known.into_iter().map(|number| (K::new(number), number % 7)).collect();
        let [facts, dimension] = [facts, dimension].map(|vec| Table::new(ctx, vec, storage));
        Self { facts, dimension, keys }
    }
}

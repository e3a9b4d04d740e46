//! Sums up a result, so that neither side can skip work and their answers can be compared.

use rayon::prelude::*;
use rdd_engine::Result;
use rdd_engine::prelude::*;

pub trait Digest {
    fn digest(&self) -> u64;
}

pub fn of_rdd<T: Digest + 'static>(rows: Rdd<T>) -> Result<u64> {
    rows.aggregate(0, |sum, row| sum + row.digest(), |a, b| a + b)
}

pub fn of_parallel(rows: impl IntoParallelIterator<Item: Digest>) -> u64 {
    rows.into_par_iter().map(|row| row.digest()).sum()
}

pub fn of_all(rows: impl IntoIterator<Item: Digest>) -> u64 {
    rows.into_iter().map(|row| row.digest()).sum()
}

impl Digest for u64 {
    fn digest(&self) -> u64 {
        *self
    }
}

impl Digest for u32 {
    fn digest(&self) -> u64 {
        u64::from(*self)
    }
}

impl Digest for String {
    fn digest(&self) -> u64 {
        self.bytes().last().map_or(0, u64::from)
    }
}

impl<T: Digest> Digest for &T {
    fn digest(&self) -> u64 {
        T::digest(self)
    }
}

impl<T: Digest> Digest for Option<T> {
    fn digest(&self) -> u64 {
        of_all(self)
    }
}

impl<T: Digest> Digest for Vec<T> {
    fn digest(&self) -> u64 {
        of_all(self)
    }
}

impl<A: Digest, B: Digest> Digest for (A, B) {
    fn digest(&self) -> u64 {
        self.0.digest() ^ self.1.digest()
    }
}

//! Actions on RDDs of numbers.

use serde::{Deserialize, Serialize};

use crate::{BATCH_ROWS, Data, Error, Operator, Rdd, Result, Rows};

/// A primitive integer of up to 64 bits, or a float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    note = "`map` the rows to a primitive integer of up to 64 bits, or a float"
)]
pub trait Number: Data + Copy {
    /// What [`Rdd::sum`] returns: `i64`, `u64` or `f64`.
    type Total;
    /// What is summed, wide enough that it cannot overflow.
    #[doc(hidden)]
    type Wide: Data + Default + std::ops::Add<Output = Self::Wide> + TryInto<Self::Total>;

    #[doc(hidden)]
    fn widen(self) -> Self::Wide;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($($type:ty),* => $wide:ty => $total:ty;)*) => {$($(
        impl Number for $type {
            type Total = $total;
            type Wide = $wide;

            fn widen(self) -> $wide {
                self as $wide
            }

            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*)*};
}

numbers! {
    i8, i16, i32, i64, isize => i128 => i64;
    u8, u16, u32, u64, usize => u128 => u64;
    f32, f64 => f64 => f64;
}

/// The count, mean, spread and range of one or more numbers. A NaN among them makes all but the
/// count NaN.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// How many there are.
    pub count: u64,
    /// Their mean.
    pub mean: f64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    squared_deviations: f64,
}

impl Stats {
    /// Their sum, which unlike [`Rdd::sum`] is rounded even for integers.
    pub fn sum(&self) -> f64 {
        self.mean * self.count as f64
    }

    /// The variance of the population.
    pub fn variance(&self) -> f64 {
        self.squared_deviations / self.count as f64
    }

    /// The variance estimated from a sample, which needs two numbers.
    pub fn sample_variance(&self) -> Option<f64> {
        (self.count > 1).then(|| self.squared_deviations / (self.count - 1) as f64)
    }

    /// The standard deviation of the population.
    pub fn stdev(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The standard deviation estimated from a sample, which needs two numbers.
    pub fn sample_stdev(&self) -> Option<f64> {
        self.sample_variance().map(f64::sqrt)
    }

    /// Two passes over a batch are as stable as updating by the row, and need no division for each.
    fn of<T: Number>(batch: &[T]) -> Option<Self> {
        let numbers = || batch.iter().map(|number| number.to_f64());
        let mean = numbers().sum::<f64>() / batch.len() as f64;
        Some(Self {
            count: batch.len() as u64,
            mean,
            min: numbers().reduce(least)?,
            max: numbers().reduce(greatest)?,
            squared_deviations: numbers().map(|number| (number - mean).powi(2)).sum(),
        })
    }

    fn merge(self, other: Self) -> Self {
        let count = self.count + other.count;
        let (gap, share) = (other.mean - self.mean, other.count as f64 / count as f64);
        Self {
            count,
            mean: if gap.is_finite() {
                self.mean + gap * share
            } else {
                self.mean * (1.0 - share) + other.mean * share
            },
            min: least(self.min, other.min),
            max: greatest(self.max, other.max),
            squared_deviations: self.squared_deviations
                + other.squared_deviations
                + gap * gap * self.count as f64 * share,
        }
    }
}

fn least(a: f64, b: f64) -> f64 {
    if b < a || b.is_nan() { b } else { a }
}

fn greatest(a: f64, b: f64) -> f64 {
    -least(-a, -b)
}

/// How many numbers fall between each pair of neighbouring bounds. A bucket includes its lower
/// bound, and the last its upper bound too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    /// The bounds, ascending.
    pub bounds: Vec<f64>,
    /// The count of each bucket.
    pub counts: Vec<u64>,
}

impl<T: 'static> Rdd<T> {
    /// The sum, as the 64-bit type of the numbers' kind. An integer sum is exact, or else an error.
    /// Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([i32::MAX, 1]).sum()?, 1 << 31);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sum(&self) -> Result<T::Total>
    where
        T: Number,
    {
        let _operator = Operator::enter("sum");
        let total =
            self.aggregate(T::Wide::default(), |sum, number| sum + number.widen(), |a, b| a + b)?;
        total.try_into().map_err(|_| Error::invalid("the sum does not fit in 64 bits"))
    }

    /// The count, mean, spread and range in one pass, if there are any numbers. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let stats = ctx.parallelize([1, 3]).stats()?.unwrap();
    /// assert_eq!((stats.count, stats.mean, stats.max, stats.stdev()), (2, 2.0, 3.0, 1.0));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn stats(&self) -> Result<Option<Stats>>
    where
        T: Number,
    {
        let _operator = Operator::enter("stats");
        let parts = self.run((), |(), mut rows, _| {
            let (mut stats, mut buffer) = (None, Vec::new());
            while let Some(batch) = rows.lend(&mut buffer, BATCH_ROWS)? {
                stats = stats.into_iter().chain(Stats::of(batch)).reduce(Stats::merge);
            }
            Ok(stats)
        })?;
        Ok(parts.into_iter().flatten().reduce(Stats::merge))
    }

    /// The mean, if there are any numbers. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 2]).mean()?, Some(1.5));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn mean(&self) -> Result<Option<f64>>
    where
        T: Number,
    {
        let _operator = Operator::enter("mean");
        Ok(self.stats()?.map(|stats| stats.mean))
    }

    /// The variance of the population, if there are any numbers. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 5]).variance()?, Some(4.0));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn variance(&self) -> Result<Option<f64>>
    where
        T: Number,
    {
        let _operator = Operator::enter("variance");
        Ok(self.stats()?.map(|stats| stats.variance()))
    }

    /// The standard deviation of the population, if there are any numbers. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 5]).stdev()?, Some(2.0));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn stdev(&self) -> Result<Option<f64>>
    where
        T: Number,
    {
        let _operator = Operator::enter("stdev");
        Ok(self.variance()?.map(f64::sqrt))
    }

    /// The variance estimated from a sample, if there are two numbers or more. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 3, 5]).sample_variance()?, Some(4.0));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_variance(&self) -> Result<Option<f64>>
    where
        T: Number,
    {
        let _operator = Operator::enter("sample_variance");
        Ok(self.stats()?.and_then(|stats| stats.sample_variance()))
    }

    /// The standard deviation estimated from a sample, if there are two numbers or more. Shuffles:
    /// no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.parallelize([1, 3, 5]).sample_stdev()?, Some(2.0));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_stdev(&self) -> Result<Option<f64>>
    where
        T: Number,
    {
        let _operator = Operator::enter("sample_stdev");
        Ok(self.sample_variance()?.map(f64::sqrt))
    }

    /// Counts the numbers in `buckets` equal ranges from the least to the greatest. There is one
    /// bucket if all are equal, and none if there are no numbers. NaN or infinity is an error.
    /// Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let histogram = ctx.parallelize([0, 1, 2, 4]).histogram(2)?;
    /// assert_eq!((histogram.bounds, histogram.counts), (vec![0.0, 2.0, 4.0], vec![2, 2]));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram(&self, buckets: usize) -> Result<Histogram>
    where
        T: Number,
    {
        let _operator = Operator::enter("histogram");
        if buckets == 0 {
            return Err(Error::invalid("there must be at least one bucket"));
        }
        let Some(Stats { min, max, .. }) = self.stats()? else { return Ok(Histogram::default()) };
        if !(min.is_finite() && max.is_finite()) {
            return Err(Error::invalid(
                "the numbers include NaN or infinity; use histogram_with_bounds",
            ));
        }
        let buckets = if min == max { 1 } else { buckets };
        let bound = |at: usize| {
            let (at, buckets) = (at as f64, buckets as f64);
            if ((max - min) * buckets).is_finite() {
                // Spark's formula, so that a number on a bound falls on the same side.
                min + at * (max - min) / buckets
            } else {
                min * (1.0 - at / buckets) + max * (at / buckets)
            }
        };
        self.histogram_with_bounds((0..buckets).map(bound).chain([max]))
    }

    /// Counts the numbers between these ascending bounds. Those outside, and NaN, are left out.
    /// Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..100).histogram_with_bounds([0.0, 10.0, 50.0])?.counts, [10, 41]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn histogram_with_bounds(&self, bounds: impl IntoIterator<Item = f64>) -> Result<Histogram>
    where
        T: Number,
    {
        let _operator = Operator::enter("histogram_with_bounds");
        let bounds: Vec<f64> = bounds.into_iter().collect();
        if bounds.len() < 2 || !bounds.is_sorted() {
            return Err(Error::invalid("there must be two bounds or more, in ascending order"));
        }
        let parts = self.run(bounds.clone(), |bounds, rows, task| {
            let mut counts = vec![0u64; bounds.len() - 1];
            let (inner, all) = (&bounds[1..counts.len()], bounds[0]..=bounds[counts.len()]);
            let numbers =
                Rows::new(rows, task).map(T::to_f64).filter(|number| all.contains(number));
            numbers.for_each(|number| counts[inner.partition_point(|&bound| bound <= number)] += 1);
            Ok(counts)
        })?;
        let counts =
            (0..bounds.len() - 1).map(|at| parts.iter().map(|part| part[at]).sum()).collect();
        Ok(Histogram { bounds, counts })
    }
}

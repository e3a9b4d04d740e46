//! Random samples that decide row by row. A seed gives the same rows each time, and each partition
//! has a stream of its own.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use fastrand::Rng;
use foldhash::HashMap;

use crate::{Batches, BoxError, Error, Key, Operator, Rdd, Result};

/// The generator for one stream of a seed.
pub(super) fn random(seed: u64, stream: impl Hash) -> Rng {
    Rng::with_seed(foldhash::quality::FixedState::with_seed(0).hash_one((seed, stream)))
}

/// A number above 0 and up to 1, which has a logarithm.
pub(super) fn open_unit(rng: &mut Rng) -> f64 {
    1.0 - rng.f64()
}

fn check_fraction(with_replacement: bool, fraction: f64) -> Result<()> {
    if fraction.is_finite() && fraction >= 0.0 && (with_replacement || fraction <= 1.0) {
        return Ok(());
    }
    let allowed = if with_replacement { "0 or more" } else { "from 0 to 1" };
    Err(Error::invalid(format!("the fraction is {fraction}, and must be {allowed}")))
}

pub(super) fn checked_fractions<K: Key>(
    with_replacement: bool,
    fractions: impl IntoIterator<Item = (K, f64)>,
) -> Result<HashMap<K, f64>> {
    let check =
        |(key, fraction)| check_fraction(with_replacement, fraction).map(|()| (key, fraction));
    fractions.into_iter().map(check).collect()
}

pub(super) const NO_FRACTION: &str = "a key has no fraction";

/// Repeats each row as often as `copies` says, which without replacement is at most once.
pub(super) fn repeat_each<T: Clone + 'static>(
    rows: Batches<T>,
    with_replacement: bool,
    mut copies: impl FnMut(&T) -> Result<u64, BoxError> + 'static,
) -> Batches<T> {
    if !with_replacement {
        return rows.try_filter(move |row| Ok(copies(row)? > 0));
    }
    rows.flat_map(move |row| copies(&row).map(|copies| std::iter::repeat_n(row, copies as usize)))
}

/// A draw whose mean is `fraction`: Poisson with replacement, and otherwise 0 or 1.
#[inline(always)]
fn copies(rng: &mut Rng, with_replacement: bool, fraction: f64) -> u64 {
    if with_replacement { poisson(rng, fraction) } else { u64::from(rng.f64() < fraction) }
}

fn poisson(rng: &mut Rng, mean: f64) -> u64 {
    let mut time = 0.0;
    let arrivals = std::iter::repeat_with(|| {
        time -= open_unit(rng).ln();
        time
    });
    arrivals.take_while(|&time| time < mean).count() as u64
}

impl<T: 'static> Rdd<T> {
    /// About `fraction` of the rows. With replacement, that is the mean number of copies of each.
    /// Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let tenth = ctx.range(0..10_000).sample(false, 0.1, 42);
    /// assert!((850..1150).contains(&tenth.count()?));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sample(&self, with_replacement: bool, fraction: f64, seed: u64) -> Self
    where
        T: Clone,
    {
        let _operator = Operator::enter("sample");
        self.context().deferring(|| {
            check_fraction(with_replacement, fraction)?;
            Ok(self.narrow_keeping_keys(
                (with_replacement, fraction, seed),
                |arguments, rows, at| {
                    let (with_replacement, fraction, seed) = *arguments;
                    let mut rng = random(seed, at.index);
                    Ok(if with_replacement {
                        repeat_each(rows, true, move |_| Ok(poisson(&mut rng, fraction)))
                    } else {
                        rows.filter(move |_| rng.f64() < fraction)
                    })
                },
            ))
        })
    }

    /// Deals every row to exactly one of several RDDs, in proportion to `weights`. Shuffles: no.
    /// Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let parts = ctx.range(0..1000).random_split(&[4.0, 1.0], 42);
    /// assert_eq!(parts[0].count()? + parts[1].count()?, 1000);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn random_split(&self, weights: &[f64], seed: u64) -> Vec<Self> {
        let _operator = Operator::enter("random_split");
        let total: f64 = weights.iter().sum();
        let is_valid =
            total > 0.0 && total.is_finite() && weights.iter().all(|weight| *weight >= 0.0);
        let mut before = 0.0;
        let part = |weight: &f64| {
            if !is_valid {
                return self
                    .context()
                    .failed(Error::invalid("weights must be 0 or more, and not all 0"));
            }
            let share = before / total..(before + weight) / total;
            before += weight;
            self.narrow_keeping_keys((share, seed), |arguments, rows, at| {
                let (Range { start, end }, mut rng) =
                    (arguments.0.clone(), random(arguments.1, at.index));
                Ok(rows.filter(move |_| {
                    let draw = rng.f64();
                    (start <= draw) & (draw < end)
                }))
            })
        };
        weights.iter().map(part).collect()
    }
}

impl<K: 'static, V: Clone + 'static> Rdd<(K, V)> {
    /// [`sample`](Self::sample) with a fraction for each key. A key that has none is an error.
    /// Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.range(0..100).key_by(|n| n % 2);
    /// assert_eq!(pairs.sample_by_key(false, [(0, 1.0), (1, 0.0)], 42).count()?, 50);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_by_key(
        &self,
        with_replacement: bool,
        fractions: impl IntoIterator<Item = (K, f64)>,
        seed: u64,
    ) -> Self
    where
        K: Key,
    {
        let _operator = Operator::enter("sample_by_key");
        self.context().deferring(|| {
            let fractions = checked_fractions(with_replacement, fractions)?;
            Ok(self.narrow_keeping_keys(
                (with_replacement, fractions, seed),
                |arguments, rows, at| {
                    let mut rng = random(arguments.2, at.index);
                    Ok(repeat_each(rows, arguments.0, move |(key, _)| {
                        Ok(copies(&mut rng, arguments.0, *arguments.1.get(key).ok_or(NO_FRACTION)?))
                    }))
                },
            ))
        })
    }
}

//! Random samples of an exact size. A job counts the rows, the driver draws how many come from
//! each partition, and the partition draws which.

use fastrand::Rng;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::sample::{NO_FRACTION, checked_fractions, open_unit, random, repeat_each};
use crate::{BoxError, Data, Error, Key, Operator, Rdd, Result, Rows};

/// Some rows, and how many picks are to fall among them.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Quota {
    rows: u64,
    picks: u64,
    with_replacement: bool,
}

const INPUT_CHANGED: &str = "the input has more rows than when it was counted";

impl Quota {
    /// Splits off the first `rows`, with the picks that fall on them.
    #[inline(always)]
    fn take(&mut self, rows: u64, rng: &mut Rng) -> Option<Self> {
        let (whole, left) = (self.rows, self.rows.checked_sub(rows)?);
        let mut picks = 0;
        if left == 0 {
            picks = self.picks;
        } else if self.with_replacement {
            // A binomial draw, by the gaps between its successes.
            let miss = (-(rows as f64) / whole as f64).ln_1p();
            let mut tried = 0.0;
            while rows > 0 && {
                tried += (open_unit(rng).ln() / miss).floor() + 1.0;
                tried <= self.picks as f64
            } {
                picks += 1;
            }
        } else {
            // A hypergeometric draw, which is symmetric in its two counts.
            let (fewer, more) = (rows.min(self.picks), rows.max(self.picks));
            (0..fewer)
                .for_each(|drawn| picks += u64::from(rng.u64(..whole - drawn) < more - picks));
        }
        (self.rows, self.picks) = (left, self.picks - picks);
        Some(Self { rows, picks, ..*self })
    }

    #[inline(always)]
    fn copies_of_next(&mut self, rng: &mut Rng) -> Result<u64, BoxError> {
        Ok(self.take(1, rng).ok_or(INPUT_CHANGED)?.picks)
    }
}

impl<T: 'static> Rdd<T> {
    /// Exactly `count` random rows, in random order. Without replacement, it is all rows if there
    /// are fewer. Shuffles: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// assert_eq!(ctx.range(0..1000).take_sample(false, 5, 42)?.len(), 5);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn take_sample(&self, with_replacement: bool, count: usize, seed: u64) -> Result<Vec<T>>
    where
        T: Data,
    {
        let _operator = Operator::enter("take_sample");
        let counts = self.count_each(0..self.num_partitions())?;
        let (rows, mut rng) = (counts.iter().sum(), random(seed, "driver"));
        let picks =
            if with_replacement && rows > 0 { count as u64 } else { (count as u64).min(rows) };
        let mut all = Quota { rows, picks, with_replacement };
        let quotas: Vec<Quota> =
            counts.iter().filter_map(|&rows| all.take(rows, &mut rng)).collect();
        let wanted: Vec<usize> = (0..quotas.len()).filter(|&at| quotas[at].picks > 0).collect();
        let picked = self.run_on(wanted, (quotas, seed), |(quotas, seed), rows, task| {
            let (mut quota, mut rng) = (quotas[task.partition()], random(*seed, task.partition()));
            repeat_each(rows, quota.with_replacement, move |_| quota.copies_of_next(&mut rng))
                .into_vec()
        })?;
        let mut picked: Vec<T> = picked.into_iter().flatten().collect();
        rng.shuffle(&mut picked);
        Ok(picked)
    }
}

impl<K: 'static, V: Clone + 'static> Rdd<(K, V)> {
    /// For each key, exactly its fraction of its rows, rounded up. It runs a job at once to count
    /// them. Shuffles: no. Keeps the partitioner: yes.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let pairs = ctx.range(0..100).key_by(|n| n % 2);
    /// assert_eq!(pairs.sample_by_key_exact(false, [(0, 0.5), (1, 0.25)], 42).count()?, 25 + 13);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn sample_by_key_exact(
        &self,
        with_replacement: bool,
        fractions: impl IntoIterator<Item = (K, f64)>,
        seed: u64,
    ) -> Self
    where
        K: Key,
    {
        let _operator = Operator::enter("sample_by_key_exact");
        self.context().deferring(|| {
            let fractions = checked_fractions(with_replacement, fractions)?;
            let (keys, fractions): (Vec<K>, Vec<f64>) = fractions.into_iter().unzip();
            let strata: HashMap<K, usize> = keys.iter().cloned().zip(0..).collect();
            let counts = self.run(strata.clone(), |strata, rows, task| {
                let mut counts = vec![0u64; strata.len()];
                for (key, _) in Rows::new(rows, task) {
                    counts[*strata.get(&key).ok_or(NO_FRACTION)?] += 1;
                }
                Ok(counts)
            })?;

            let mut quotas = vec![Vec::new(); counts.len()];
            for (stratum, (key, fraction)) in keys.iter().zip(fractions).enumerate() {
                let rows: u64 = counts.iter().map(|counts| counts[stratum]).sum();
                let mut all =
                    Quota { rows, picks: (rows as f64 * fraction).ceil() as u64, with_replacement };
                let mut rng = random(seed, key);
                for (quotas, counts) in quotas.iter_mut().zip(&counts) {
                    quotas.push(
                        all.take(counts[stratum], &mut rng)
                            .ok_or_else(|| Error::invalid(INPUT_CHANGED))?,
                    );
                }
            }
            Ok(self.narrow_keeping_keys((strata, quotas, seed), |arguments, rows, at| {
                let (mut quotas, mut rng) =
                    (arguments.1[at.index].clone(), random(arguments.2, at.index));
                let with_replacement = quotas.iter().any(|quota| quota.with_replacement);
                Ok(repeat_each(rows, with_replacement, move |(key, _)| {
                    let quota = &mut quotas[*arguments.0.get(key).ok_or(NO_FRACTION)?];
                    quota.copies_of_next(&mut rng)
                }))
            }))
        })
    }
}

//! Random samples of an exact size. A job counts the rows, and the driver then draws how many come
//! from each partition.

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use rdd_shuffle::Paced;
use serde::{Deserialize, Serialize};

use super::sample::{NO_FRACTION, checked_fractions, open_unit, random, repeat_each};
use crate::{Batches, BoxError, Data, Error, Key, Operator, Rdd, Result, Rows};

/// Some rows, and how many picks are to fall among them.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Quota {
    rows: u64,
    picks: u64,
    with_replacement: bool,
}

const INPUT_CHANGED: &str = "the input has changed since its rows were counted";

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
}

/// Random numbers below `rows`, ascending.
fn draw_places(rows: u64, count: u64, with_replacement: bool, rng: &mut Rng) -> Vec<u64> {
    let mut places: Vec<u64> = if with_replacement && rows > 0 {
        (0..count).map(|_| rng.u64(..rows)).collect()
    } else {
        // Floyd's algorithm, which takes one draw for each place.
        let mut taken = HashSet::default();
        for last in rows.saturating_sub(count)..rows {
            if !taken.insert(rng.u64(..=last)) {
                taken.insert(last);
            }
        }
        taken.into_iter().collect()
    };
    places.sort_unstable();
    places
}

fn rows_at<T: Data>(places: &[u64], rows: Batches<T>) -> Result<Vec<T>, BoxError> {
    let (mut rows, mut buffer) = (Paced::new(rows), Vec::new());
    let (mut picked, mut start) = (Vec::with_capacity(places.len()), 0);
    while picked.len() < places.len() {
        let batch = rows.lend(&mut buffer)?.ok_or(INPUT_CHANGED)?;
        let inside = places[picked.len()..].iter().map_while(|at| batch.get((at - start) as usize));
        picked.extend(inside.cloned());
        start += batch.len() as u64;
    }
    Ok(picked)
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
        let mut drawn = &draw_places(rows, count as u64, with_replacement, &mut rng)[..];
        let (mut places, mut start) = (Vec::<Vec<u64>>::new(), 0);
        for rows in counts {
            let own;
            (own, drawn) = drawn.split_at(drawn.partition_point(|&place| place < start + rows));
            places.push(own.iter().map(|place| place - start).collect());
            start += rows;
        }
        let wanted: Vec<usize> = (0..places.len()).filter(|&at| !places[at].is_empty()).collect();
        let picked = self.run_on(wanted, places, |places, rows, task| {
            rows_at(&places[task.partition()], rows)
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
                    Ok(quota.take(1, &mut rng).ok_or(INPUT_CHANGED)?.picks)
                }))
            }))
        })
    }
}

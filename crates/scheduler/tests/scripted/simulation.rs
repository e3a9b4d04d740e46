//! Random graphs and random events. `SIMULATION_SEEDS` sets how many.

use std::collections::BTreeMap;

use fastrand::Rng;
use rdd_api::{Cancellation, Error};

use crate::script::{Launched, Pairs, Running, Script};

/// An RDD, and its rows as plain code computes them.
type Modelled = (Pairs, Vec<(u64, u64)>);

fn random_graph(script: &Script, rng: &mut Rng) -> Vec<Modelled> {
    let mut graph =
        vec![(script.pairs(rng.usize(1..4)), (0..6).map(|n| (n % 2, n)).collect::<Vec<_>>())];
    for _ in 0..rng.usize(1..10) {
        let ((a, rows), (b, other)) = (rng.choice(&graph).unwrap(), rng.choice(&graph).unwrap());
        let partitions = rng.usize(1..4);
        let next = match rng.u8(..6) {
            0 => {
                (a.map(|(k, v)| (v % 3, k + v)), rows.iter().map(|(k, v)| (v % 3, k + v)).collect())
            }
            1 => (a.repartition(partitions), rows.clone()),
            2 if rows.len() + other.len() < 50 => (a.union(b), [&rows[..], other].concat()),
            3 => {
                let kept = rows.iter().filter(|row| other.iter().any(|partner| partner.0 == row.0));
                (a.semi_join_in(partitions, b), kept.copied().collect())
            }
            _ => {
                let mut sums = BTreeMap::new();
                rows.iter().for_each(|(k, v)| *sums.entry(*k).or_default() += v);
                (crate::sums(a, partitions), sums.into_iter().collect())
            }
        };
        if rng.u8(..5) == 0 {
            next.0.cache();
        }
        graph.push(next);
    }
    graph
}

struct Simulation {
    rng: Rng,
    /// In how many of 100 steps something goes wrong.
    fault_rate: u8,
    workers: [u64; 3],
    /// Reports of tasks that have run, and that the scheduler has yet to hear of.
    delayed: Vec<Box<dyn FnOnce()>>,
    may_fail: bool,
}

impl Simulation {
    fn end(&mut self, launched: Launched) {
        let at = self.rng.usize(..3);
        let worker = self.workers[at];
        match if self.rng.u8(..100) < self.fault_rate {
            self.rng.u8(..5)
        } else {
            5 + self.rng.u8(..3)
        } {
            0 => {
                self.may_fail = true;
                launched.fail();
            }
            1 | 2 => launched.lose(self.rng.usize(..2), &[self.rng.usize(..3)]),
            3 => {
                self.workers[at] += 3;
                launched.lose_worker(worker);
            }
            4 => {
                // A second attempt runs too, and its report never comes.
                let _ = launched
                    .task
                    .stage()
                    .task(launched.task.partition(), Cancellation::default())
                    .run();
                launched.run_on(worker);
            }
            5 => {
                let (result, completion) = (launched.task.run(), launched.completion);
                self.delayed.push(Box::new(move || completion.finish_on(worker, result)));
            }
            _ => launched.run_on(worker),
        }
    }
}

/// Returns how many jobs succeeded, and how many there were.
fn simulate(seed: u64) -> (usize, usize) {
    let mut rng = Rng::with_seed(seed);
    let script = Script::with_attempts(rng.usize(1..6), rng.usize(1..4));
    let graph = random_graph(&script, &mut rng);
    let (mut unsubmitted, fault_rate) = (rng.usize(1..5), rng.choice([0, 5, 30]).unwrap());
    let mut sim =
        Simulation { rng, fault_rate, workers: [0, 1, 2], delayed: Vec::new(), may_fail: false };
    let mut jobs: Vec<(Running, &Modelled)> = Vec::new();
    for step in 0.. {
        assert!(step < 100_000, "seed {seed} does not end");
        let (launched, delayed) = (script.queue.lock().len(), sim.delayed.len());
        match sim.rng.u8(..40) {
            _ if launched + delayed + unsubmitted == 0 => break,
            0..4 if unsubmitted > 0 => {
                let target = sim.rng.choice(&graph).unwrap();
                jobs.push((
                    script.ctx.with_job_name(&jobs.len().to_string(), || script.submit(&target.0)),
                    target,
                ));
                unsubmitted -= 1;
            }
            4 if fault_rate > 0 && sim.rng.bool() => {
                script.ctx.cancel_jobs_named(&sim.rng.usize(..8).to_string())
            }
            5 if fault_rate > 0 => drop(sim.rng.choice(&graph).unwrap().0.unpersist()),
            6..14 if delayed > 0 => sim.delayed.swap_remove(sim.rng.usize(..delayed))(),
            14.. if launched > 0 => {
                let task = script.queue.lock().remove(sim.rng.usize(..launched)).unwrap();
                sim.end(task);
            }
            _ => {}
        }
    }
    let succeeded = |(job, (_, expected)): &&(Running, &Modelled)| match job.result() {
        None => panic!("seed {seed}: a job never ended"),
        Some(Ok(rows)) => {
            let mut expected = expected.clone();
            expected.sort();
            assert_eq!(rows, expected, "seed {seed}");
            true
        }
        Some(Err(Error::Failed { .. })) if sim.may_fail => false,
        Some(Err(Error::Cancelled | Error::Lost { .. } | Error::Executor(_))) if fault_rate > 0 => {
            false
        }
        Some(Err(error)) => panic!("seed {seed}: {error}"),
    };
    (jobs.iter().filter(succeeded).count(), jobs.len())
}

#[test]
fn every_job_ends_with_the_right_rows_or_an_error() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(500, |seeds| seeds.parse().unwrap());
    let (succeeded, jobs) = (0..seeds).map(simulate).fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    println!("{succeeded} of {jobs} jobs succeeded");
    assert!(succeeded > jobs / 2 && succeeded < jobs);
}

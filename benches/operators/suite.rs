//! Runs both sides of each case under criterion, and keeps their times for the table of ratios.

use std::cell::OnceCell;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use rdd_engine::Result;
use rdd_engine::prelude::*;

use crate::input::{BenchKey, Input, Shape, Storage};

pub struct Suite {
    ctx: Context,
    criterion: Criterion,
    cases: Vec<(String, [Side; 2])>,
}

#[derive(Default)]
struct Side {
    /// Seconds for each run, one entry for each of criterion's samples.
    samples: Vec<f64>,
    answer: Option<u64>,
}

/// The cases on one input, which is made only if one of them passes the filter.
pub struct Cases<'a, K: 'static> {
    suite: &'a mut Suite,
    spec: (usize, Shape, Storage),
    input: OnceCell<Input<K>>,
}

impl Suite {
    pub fn new(ctx: &Context) -> Self {
        let criterion = Criterion::default()
            .sample_size(10)
            .warm_up_time(Duration::from_millis(50))
            .measurement_time(Duration::from_millis(200))
            .nresamples(1001)
            .configure_from_args();
        Self { ctx: ctx.clone(), criterion, cases: Vec::new() }
    }

    pub fn criterion(&mut self) -> &mut Criterion {
        &mut self.criterion
    }

    pub fn on<K>(&mut self, rows: usize, shape: Shape, storage: Storage) -> Cases<'_, K> {
        Cases { suite: self, spec: (rows, shape, storage), input: OnceCell::new() }
    }

    pub fn print_ratios(mut self) {
        let ratio = |[ours, plain]: &[Side; 2]| ours.median() / plain.median();
        self.cases.sort_by(|a, b| ratio(&b.1).total_cmp(&ratio(&a.1)));
        println!("\n| case | ours, ms | plain, ms | ours ÷ plain |\n|---|--:|--:|--:|");
        for (name, sides) in &self.cases {
            let [ours, plain] = sides.each_ref().map(|side| side.median() * 1e3);
            println!("| {name} | {ours:.3} | {plain:.3} | {:.2} |", ratio(sides));
        }
    }

    fn measure(&mut self, name: String, prepare: &dyn Fn(), runs: [&dyn Fn() -> u64; 2]) {
        let mut sides = <[Side; 2]>::default();
        let mut group = self.criterion.benchmark_group(&name);
        group.sampling_mode(SamplingMode::Flat);
        for ((side, run), label) in sides.iter_mut().zip(runs).zip(["ours", "plain"]) {
            group.bench_function(label, |bencher| {
                prepare();
                bencher.iter_custom(|count| side.sample(count, run));
            });
        }
        if let [Some(ours), Some(plain)] = sides.each_ref().map(|side| side.answer) {
            assert_eq!(ours, plain, "the answers of {name} differ");
            self.cases.push((name, sides));
        }
    }
}

impl Side {
    fn sample(&mut self, count: u64, run: &dyn Fn() -> u64) -> Duration {
        let start = Instant::now();
        (0..count).for_each(|_| self.answer = Some(black_box(run())));
        let elapsed = start.elapsed();
        self.samples.push(elapsed.as_secs_f64() / count as f64);
        self.samples.sort_by(f64::total_cmp);
        elapsed
    }

    fn median(&self) -> f64 {
        self.samples[(self.samples.len() - 1) / 2]
    }
}

impl<K: BenchKey> Cases<'_, K> {
    /// Both sides must give the same number.
    pub fn add(
        &mut self,
        operator: &str,
        ours: fn(&Input<K>) -> Result<u64>,
        plain: fn(&Input<K>) -> u64,
    ) {
        let ((rows, shape, storage), ctx) = (self.spec, self.suite.ctx.clone());
        let name = format!("{operator}/{}/{shape:?}/{storage:?}/{rows}", K::NAME).to_lowercase();
        let input = || self.input.get_or_init(|| Input::new(&ctx, rows, shape, storage));
        let ours = || ours(input()).expect("the job works");
        self.suite.measure(name, &|| _ = input(), [&ours, &|| plain(input())]);
    }
}

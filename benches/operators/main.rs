//! Times each operator beside plain code on rayon and hashbrown, with the system allocator, and
//! lists the cases from our worst ratio to our best. `docs/operator-speed.md` explains how to run it.

mod actions;
mod digest;
mod input;
mod keyed;
mod narrow;
mod overhead;
mod plain;
mod suite;

use input::{BenchKey, Customer, Shape, Storage};
use rdd_engine::prelude::*;
use suite::Suite;

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let mut suite = Suite::new(&ctx);
    for rows in [1_000, 10_000_000] {
        every_operator::<u64>(&mut suite, rows);
        every_operator::<String>(&mut suite, rows);
        actions::on_numbers(&mut suite.on(rows, Shape::Even, Storage::Cached));
        narrow::on_lines(&mut suite.on(rows, Shape::Even, Storage::Cached));
        main_operators::<u64>(&mut suite, rows);
        main_operators::<String>(&mut suite, rows);
        main_operators::<(u32, u32)>(&mut suite, rows);
        main_operators::<Customer>(&mut suite, rows);
    }
    overhead::measure(&ctx, suite.criterion());
    suite.print_ratios();
    Ok(())
}

fn every_operator<K: BenchKey>(suite: &mut Suite, rows: usize) {
    let cases = &mut suite.on::<K>(rows, Shape::Even, Storage::Cached);
    narrow::all(cases);
    actions::all(cases);
    keyed::others(cases);
}

/// The other keyed operators are built on the same four algorithms as these.
fn main_operators<K: BenchKey>(suite: &mut Suite, rows: usize) {
    for shape in [Shape::Even, Shape::Zipf, Shape::Sorted, Shape::Equal] {
        keyed::main(&mut suite.on::<K>(rows, shape, Storage::Cached));
    }
    let uncached = &mut suite.on::<K>(rows, Shape::Even, Storage::Uncached);
    keyed::main(uncached);
    narrow::chain(uncached);
}

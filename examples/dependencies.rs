//! Shows which operators shuffle, and how to read a plan.

use rdd_engine::prelude::*;

fn describe<T>(step: &str, rdd: &Rdd<T>) {
    let dependency = match &rdd.dependencies()[..] {
        [] => "none".to_owned(),
        [Dependency::Narrow(NarrowDependency::OneToOne { .. })] => "one-to-one".to_owned(),
        [Dependency::Shuffle(shuffle)] => format!("shuffle into {:?}", shuffle.partitioner()),
        other => format!("{other:?}"),
    };
    println!(
        "{step:<20} partitioner: {:<14} dependency: {dependency}",
        format!("{:?}", rdd.partitioner())
    );
}

fn main() -> rdd_engine::Result<()> {
    println!("A by-key operator is narrow exactly when its input has an equal partitioner.");
    let ctx = LocalEngine::new().start()?;
    let two = ctx.parallelize([(1, 2), (2, 3), (1, 3), (3, 3), (4, 3)]).repartition(2);
    describe("repartition(2)", &two);
    let one = two.repartition(1);
    describe("repartition(1)", &one);
    let grouped = one.group_by_key_in(1);
    describe("group_by_key_in(1)", &grouped);
    let again = grouped.group_by_key_in(1);
    describe("group_by_key_in(1)", &again);
    describe("group_by_key_in(2)", &again.group_by_key_in(2));
    println!("Hash(3) == Hash(3): {}", HashPartitioner::new(3) == HashPartitioner::new(3));
    println!("Hash(3) == Hash(1): {}", HashPartitioner::new(3) == HashPartitioner::new(1));

    println!("\nA shuffle ends a stage.");
    let ctx = LocalEngine::new().start()?;
    let numbers = ctx.parallelize_in(3, [1, 2, 3, 4, 5]);
    describe("parallelize", &numbers);
    let pairs = numbers.map(|x| (x, 1));
    describe("map", &pairs);
    let counts = pairs.reduce_by_key(|a, b| a + b);
    describe("reduce_by_key", &counts);
    println!("\n{}\n\n{}", counts.to_debug_string(), counts.explain());
    println!("\n{:?}", counts.sort_by_key().collect()?);
    Ok(())
}

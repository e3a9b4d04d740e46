//! Ranks the pages of a small web by the links between them.

use rdd_engine::prelude::*;

const DAMPING: f64 = 0.85;

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let edges = ctx.parallelize([('A', 'B'), ('A', 'C'), ('B', 'C'), ('C', 'A'), ('D', 'C')]);

    // The links and the ranks share a partitioner, so only the shares are shuffled in each round.
    let links = edges.group_by_key().cache();
    let mut ranks = links.map_values(|_| 1.0);
    for _ in 0..30 {
        let shares = links.join(&ranks).values().flat_map(|(targets, rank)| {
            let share = rank / targets.len() as f64;
            targets.into_iter().map(move |target| (target, share))
        });
        ranks = links
            .left_outer_join(&shares.reduce_by_key(|a, b| a + b))
            .map_values(|(_, received)| 1.0 - DAMPING + DAMPING * received.unwrap_or(0.0));
    }

    let best_first = ranks.sort_by_descending(|(_, rank)| OrderedFloat(*rank));
    let lines = best_first.map(|(page, rank)| format!("{page} {rank:.2}")).collect()?;
    println!("{}", lines.join("\n"));
    assert_eq!(lines, ["C 1.58", "A 1.49", "B 0.78", "D 0.15"]);
    Ok(())
}

#[test]
fn gives_the_right_answer() -> rdd_engine::Result<()> {
    main()
}

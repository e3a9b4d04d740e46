//! Labels each vertex of a graph with the least vertex that it is connected to.

use rdd_engine::prelude::*;

const VERTICES: u64 = 3000;
/// The graph is paths of this many vertices, so a label takes as many rounds to reach the far end.
const PATH: u64 = 30;

fn main() -> rdd_engine::Result<()> {
    // The limit has room for the shuffles of a few rounds, but not for those of all.
    let ctx = LocalEngine::new().shuffle_on_disk(true).spill_limit(128 << 10).start()?;
    let edges = ctx.range_in(4, 0..VERTICES).filter(|n| n % PATH > 0).map(|n| (n - 1, n));
    let neighbours = edges.flat_map(|(a, b)| [(a, b), (b, a)]).partition_by(4).cache();

    let mut labels = neighbours.keys().map(|vertex| (vertex, vertex)).reduce_by_key(u64::min);
    for round in 1.. {
        let offers = neighbours.join(&labels).values().reduce_by_key(u64::min);
        // A checkpoint cuts the lineage, which frees the shuffles of earlier rounds.
        let compared = labels.join(&offers).checkpoint()?;
        labels = compared.map_values(|(own, offered)| own.min(offered));
        // Joins reuse the partitioner. A union with the offers would add partitions each round.
        assert_eq!(labels.num_partitions(), 4);

        if compared.filter(|(_, (own, offered))| offered < own).is_empty()? {
            println!("settled after {round} rounds");
            break;
        }
    }

    let sizes = labels.values().count_by_value()?;
    println!("{} components", sizes.len());
    assert_eq!(sizes, (0..VERTICES / PATH).map(|path| (path * PATH, PATH)).collect());
    Ok(())
}

#[test]
fn gives_the_right_answer() -> rdd_engine::Result<()> {
    main()
}

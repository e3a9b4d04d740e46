//! Swaps the partitioner: all pages of a site go to one partition, and later operators know it.

use rdd_engine::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
struct BySite(usize);

impl Partitioning for BySite {
    fn num_partitions(&self) -> usize {
        self.0
    }

    fn equals(&self, other: &dyn Partitioning) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Partitioner<String> for BySite {
    fn partition(&self, page: &String) -> usize {
        HashPartitioner::new(self.0).partition(&page.split('/').next())
    }
}

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let visits =
        ctx.parallelize(["shop/cart", "blog/1", "shop/cart", "shop/pay"].map(String::from));
    let placed = visits.map(|page| (page, 1)).partition_by(BySite(8));
    let counts = placed.reduce_by_key(|a, b| a + b);
    assert!(!counts.dependencies()[0].is_shuffle());

    let partitions = counts.run_job(0..8, |rows| rows.collect::<Vec<_>>())?;
    let shop = &partitions[BySite(8).partition(&"shop".into())];
    assert!(shop.contains(&("shop/cart".into(), 2)) && shop.contains(&("shop/pay".into(), 1)));
    println!("{partitions:?}\n{}", counts.explain());
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}

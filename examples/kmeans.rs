//! Finds the centres of three clusters of points with Lloyd's algorithm.

use rdd_engine::prelude::*;

type Point = [f64; 2];

const CLUSTERS: [Point; 3] = [[0.0, 0.0], [20.0, 5.0], [5.0, 30.0]];

/// The points fill a square of 11 by 11 around each cluster's centre.
fn point(number: u64) -> Point {
    let [x, y] = CLUSTERS[number as usize % 3];
    [x + (number / 3 % 11) as f64 - 5.0, y + (number / 33 % 11) as f64 - 5.0]
}

fn nearest(centres: &[Point], [x, y]: Point) -> usize {
    let distance = |&at: &usize| OrderedFloat((x - centres[at][0]).hypot(y - centres[at][1]));
    (0..centres.len()).min_by_key(distance).expect("there are centres")
}

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let points = ctx.range(0..3 * 11 * 11).map(point).cache();

    let mut centres = [[3.0, 3.0], [6.0, 3.0], [3.0, 6.0]];
    loop {
        let before = centres;
        let totals = points
            .map(move |point| (nearest(&before, point), (point, 1.0)))
            .reduce_by_key(|(a, m), (b, n)| ([a[0] + b[0], a[1] + b[1]], m + n));
        for (cluster, (sum, count)) in totals.collect()? {
            centres[cluster] = sum.map(|total| total / count);
        }
        println!("{centres:.2?}");
        if centres == before {
            break;
        }
    }
    assert_eq!(centres, CLUSTERS);
    Ok(())
}

#[test]
fn gives_the_right_answer() -> rdd_engine::Result<()> {
    main()
}

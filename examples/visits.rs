//! Counts each user's visits in a web log. Half an hour without a request ends a visit.

use rdd_engine::prelude::*;

/// Seconds, user and page. Several servers wrote it, so it is not in order.
const LOG: &str = "\
9000 ada /pricing
100 ada /
400 bob /
700 ada /docs
2100 bob /docs
9100 ada /signup
3800 bob /docs/joins
50000 ada /";

const PAUSE: u64 = 30 * 60;

fn main() -> rdd_engine::Result<()> {
    let ctx = LocalEngine::new().start()?;
    let requests = ctx.parallelize(LOG.lines().map(String::from)).try_map(|line| {
        let (time, rest) = line.split_once(' ').ok_or("a line has no user")?;
        let (user, _page) = rest.split_once(' ').ok_or("a line has no page")?;
        Ok((user.to_owned(), time.parse()?))
    });

    // The times come as an iterator, so a crawler's may be more than fits in memory.
    let visits = requests.map_groups_sorted_by(u64::cmp, |_user, times| {
        let mut ends_at = 0;
        times.filter(|&time| time >= std::mem::replace(&mut ends_at, time + PAUSE)).count()
    });

    let visits = visits.collect_as_map()?;
    println!("{visits:?}");
    assert_eq!((visits.len(), visits["ada"], visits["bob"]), (2, 3, 1));
    Ok(())
}

#[test]
fn gives_the_right_answer() -> rdd_engine::Result<()> {
    main()
}

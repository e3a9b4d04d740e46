use crate::script::Script;
use crate::{NONE, SUMS, sums};

#[test]
fn a_narrow_chain_is_one_stage() {
    let script = Script::new(8);
    let job = script.submit(&script.pairs(2).filter(|(_, v)| *v > 3).map_values(|v| v * 2));
    assert_eq!(script.launched(), ["result 0", "result 1"]);
    script.run(2);
    assert_eq!(job.rows(), [(0, 8), (1, 10)]);
}

#[test]
fn a_stage_starts_only_when_its_shuffle_is_whole() {
    let script = Script::new(8);
    let job = script.submit(&sums(&script.pairs(2), 3));
    assert_eq!(script.launched(), ["reduce_by_key 0", "reduce_by_key 1"]);
    script.run(1);
    assert_eq!(script.launched(), ["reduce_by_key 1"]);
    script.run(1);
    assert_eq!(script.launched(), ["result 0", "result 1", "result 2"]);
    script.run(3);
    assert_eq!(job.rows(), SUMS);
}

#[test]
fn independent_stages_share_the_slots() {
    let script = Script::new(2);
    let job = script.submit(&sums(&script.pairs(3), 1).union(&script.pairs(3).repartition(1)));
    let mut launched = script.launched();
    launched.sort();
    assert_eq!(launched, ["reduce_by_key 0", "repartition 0"]);
    assert_eq!(script.run_all(), 3 + 3 + 2);
    assert_eq!(job.rows().len(), 2 + 6);
}

#[test]
fn a_finished_shuffle_is_skipped_with_all_above_it() {
    let script = Script::new(8);
    let rdd = sums(&script.pairs(2).repartition(2), 1);
    script.submit(&rdd);
    assert_eq!(script.run_all(), 2 + 2 + 1);
    let again = script.submit(&rdd.map_values(|v| v));
    assert_eq!(script.launched(), ["result 0"]);
    script.run(1);
    assert_eq!(again.rows(), SUMS);
}

#[test]
fn a_cached_rdd_hides_the_stages_above_it() {
    let script = Script::new(8);
    let rdd = sums(&script.pairs(2), 1).cache();
    script.submit(&rdd);
    script.run_all();
    rdd.clean_shuffle_dependencies();
    let again = script.submit(&rdd);
    assert_eq!((script.run_all(), again.rows()), (1, SUMS.to_vec()));
    let uncached = script.submit(&rdd.unpersist());
    assert_eq!((script.run_all(), uncached.rows()), (3, SUMS.to_vec()));
}

#[test]
fn jobs_and_diamonds_share_a_stage() {
    let script = Script::new(8);
    let shared = sums(&script.pairs(2), 1);
    let (first, diamond) =
        (script.submit(&shared), script.submit(&shared.union(&shared.map(|row| row))));
    assert_eq!(script.launched(), ["reduce_by_key 0", "reduce_by_key 1"]);
    assert_eq!(script.run_all(), 2 + 1 + 2);
    assert_eq!((first.rows().len(), diamond.rows().len()), (2, 4));
}

#[test]
fn a_job_with_no_partitions_ends_at_once() {
    let script = Script::new(1);
    assert_eq!(script.submit(&script.ctx.empty()).rows(), []);
    assert_eq!(script.launched(), NONE);
}

#[test]
fn cancelling_one_job_leaves_a_shared_stage_to_the_other() {
    let script = Script::new(8);
    let shared = sums(&script.pairs(2), 1);
    let cancelled = script.ctx.with_job_name("first", || script.submit(&shared));
    let kept = script.submit(&shared);
    script.ctx.cancel_jobs_named("first");
    assert_eq!(cancelled.error(), "the job was cancelled");
    assert_eq!((script.run_all(), kept.rows()), (3, SUMS.to_vec()));
}

#[test]
fn a_job_that_needs_a_closing_stage_starts_it_afresh() {
    let script = Script::new(1);
    let shared = sums(&script.pairs(2), 1);
    let cancelled = script.submit(&shared);
    script.ctx.cancel_all_jobs();
    let later = script.submit(&shared);
    assert!(cancelled.result().is_none(), "its task is still running");
    assert_eq!(script.run_all(), 1 + 2 + 1);
    assert_eq!(
        (cancelled.error().as_str(), later.rows()),
        ("the job was cancelled", SUMS.to_vec())
    );
}

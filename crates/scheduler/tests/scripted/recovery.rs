use crate::script::Script;
use crate::{NONE, SUMS, sums};

#[test]
fn a_failure_stops_the_other_tasks_and_waits_for_them() {
    let script = Script::new(2);
    let rdd = sums(&script.pairs(5), 1);
    let job = script.submit(&rdd);
    script.run(1);
    script.take().fail();
    let other = script.take();
    assert!(other.task.cancellation().is_cancelled() && job.result().is_none());
    other.run_on(0);
    assert!(job.error().ends_with("failed in partition 1: scripted failure"));
    assert_eq!((script.launched(), script.ctx.budget().reserved()), (vec![], 0));
}

#[test]
fn a_failed_task_is_tried_only_as_often_as_asked() {
    let script = Script::with_attempts(1, 3);
    for (failures, succeeds) in [(2, true), (3, false)] {
        let job = script.submit(&script.pairs(1));
        (0..failures).for_each(|_| script.take().fail());
        assert_eq!(script.run_all(), usize::from(succeeds));
        assert_eq!(job.result().unwrap().is_ok(), succeeds);
    }
}

#[test]
fn a_dropped_task_fails_its_job() {
    let script = Script::new(1);
    let job = script.submit(&script.pairs(2));
    drop(script.take());
    assert!(job.error().contains("dropped before it finished"));
}

#[test]
fn only_the_lost_map_output_is_made_again() {
    let script = Script::new(8);
    let job = script.submit(&sums(&script.pairs(3), 2));
    script.run(3 + 1);
    script.take().lose(0, &[1]);
    assert_eq!(script.launched(), ["reduce_by_key 1"]);
    script.run(1);
    assert_eq!(script.launched(), ["result 1"]);
    script.run(1);
    assert_eq!(job.rows(), SUMS);
}

#[test]
fn a_late_report_does_not_discard_the_new_output() {
    let script = Script::new(8);
    let job = script.submit(&sums(&script.pairs(1), 2));
    script.run(1);
    let (early, late) = (script.take(), script.take());
    early.lose(0, &[0]);
    script.run(1);
    late.lose(0, &[0]);
    assert_eq!(script.launched(), ["result 0", "result 1"]);
    script.run(2);
    assert_eq!(job.rows(), SUMS);
}

#[test]
fn recovery_reaches_as_far_up_as_it_must() {
    let script = Script::new(8);
    let job = script.submit(&sums(&script.pairs(2).repartition(2), 1));
    script.run(2 + 2);
    script.take().lose(0, &[0]);
    script.take().lose(0, &[1]);
    assert_eq!(script.launched(), ["repartition 1"]);
    assert_eq!((script.run_all(), job.rows()), (3, SUMS.to_vec()));
}

#[test]
fn an_output_that_is_always_lost_fails_the_job() {
    let script = Script::new(8);
    let job = script.submit(&sums(&script.pairs(1), 1));
    for _ in 0..5 {
        script.run(1);
        script.take().lose(0, &[0]);
    }
    assert!(job.error().contains("keeps losing stored rows: scripted loss"));
    assert_eq!(script.launched(), NONE);
}

#[test]
fn a_lost_worker_costs_only_its_own_outputs() {
    let script = Script::new(8);
    let job = script.submit(&sums(&script.pairs(3), 1));
    [7, 8, 7].into_iter().for_each(|worker| script.take().run_on(worker));
    script.take().lose_worker(7);
    assert_eq!(script.launched(), ["reduce_by_key 0", "reduce_by_key 2"]);
    assert_eq!((script.run_all(), job.rows()), (3, SUMS.to_vec()));
}

#[test]
fn a_task_that_kills_every_worker_fails_its_job() {
    let script = Script::new(1);
    let job = script.submit(&script.pairs(1));
    (1..=5).for_each(|worker| script.take().lose_worker(worker));
    assert!(job.error().contains("has lost 5 workers"));
}

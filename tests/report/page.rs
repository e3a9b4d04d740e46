use std::fs;
use std::sync::{Barrier, mpsc};
use std::thread;

use rdd_engine::prelude::*;
use rdd_engine::scheduler::Event;

use crate::{AWKWARD, Reported, child, jobs_in, list};

#[test]
fn a_job_is_in_the_page_when_its_action_returns() {
    let ctx = Reported::new();
    assert!(ctx.jobs().is_empty());
    let sums = ctx.range_in(3, 0..90).map(|n| (n % 9, n)).reduce_by_key_in(2, |a, b| a + b);
    sums.count().unwrap();
    sums.count().unwrap();

    let [first, second] = &ctx.jobs()[..] else { panic!() };
    let [map, result] = list(&first["stages"]) else { panic!() };
    assert_eq!((list(&map["tasks"]).len(), list(&result["tasks"]).len()), (3, 2));
    assert_eq!(map["output"]["reason"], "its rows have no partitioner");
    assert_eq!(first["action"]["code"], "sums.count().unwrap();");
    assert!(list(&first["places"]).iter().all(|place| place == "rdd-0" || place == "rdd-1"));
    let [only] = list(&second["stages"]) else { panic!() };
    assert_eq!(only["inputs"][0]["id"], map["output"]["id"]);

    drop(sums);
    assert_eq!(ctx.budget().reserved(), 0, "the report keeps no rows alive");
}

#[test]
fn failed_jobs_are_there_with_their_words_unchanged() {
    let ctx = Reported::new();
    let failing = ctx.range_in(1, 0..1).try_map(|_| Err::<u8, _>(AWKWARD.into()));
    let error = ctx.with_job_name(AWKWARD, || failing.repartition(1).count()).unwrap_err();
    let missing = ctx.text_file("no-such-file").count().unwrap_err();

    let jobs = ctx.jobs();
    assert_eq!([&jobs[0]["name"], &jobs[0]["error"]], [AWKWARD, &error.to_string()]);
    assert_eq!(jobs[0]["stages"][0]["failures"]["0"], error.to_string());
    assert_eq!(jobs[1]["error"], missing.to_string());
}

#[test]
fn a_long_program_keeps_its_failed_and_latest_jobs_and_counts_all() {
    let ctx = Reported::new();
    ctx.range(0..1).repartition(0).count().unwrap_err();
    (0..2500).for_each(|_| drop(ctx.range_in(1, 0..1).count()));
    let jobs = ctx.jobs();
    assert!((500..=1000).contains(&jobs.len()), "{}", jobs.len());
    assert!(jobs.iter().any(|job| job["id"] == 1));
    assert_eq!(jobs.last().unwrap()["totals"]["jobs"], 2501);
}

#[test]
fn a_stage_that_outlives_its_first_job_goes_to_the_job_that_shares_it() {
    static GATE: Barrier = Barrier::new(2);
    let (sender, started) = mpsc::channel();
    let ctx = Reported::on(LocalEngine::new().listener(move |event: &Event<'_>| {
        if let Event::JobStarted { .. } = event {
            sender.send(()).unwrap();
        }
    }));
    let shared = ctx.range_in(1, 0..1).inspect(|_| _ = GATE.wait()).repartition(1);
    thread::scope(|scope| {
        let first = scope.spawn(|| ctx.with_job_name("first", || shared.count()));
        started.recv().unwrap();
        scope.spawn(|| shared.count().unwrap());
        started.recv().unwrap();
        ctx.cancel_jobs_named("first");
        first.join().unwrap().unwrap_err();
        GATE.wait();
    });
    let stages: Vec<_> = ctx.jobs().iter().map(|job| list(&job["stages"]).len()).collect();
    assert_eq!(stages, [1, 2]);
}

#[test]
fn the_variable_names_the_page_and_an_exit_loses_nothing() {
    if child::is_child() {
        let ctx = LocalEngine::new().start().unwrap();
        ctx.range(0..5).count().unwrap();
        std::process::exit(0);
    }
    let page = tempfile::NamedTempFile::new().unwrap();
    fs::write(&page, "what an earlier run left").unwrap();
    assert!(child::command("").env("RDD_REPORT", page.path()).output().unwrap().status.success());
    let page = fs::read_to_string(page).unwrap();
    assert!(page.starts_with("<!doctype html>") && jobs_in(&page).len() == 1);
}

#[test]
fn a_page_that_cannot_be_written_fails_the_start() {
    let error = LocalEngine::new().report("no-such-folder/a.html").start().unwrap_err().to_string();
    assert!(error.starts_with("bad setting report: cannot write no-such-folder/a.html"), "{error}");
}

use rdd_engine::Result;

use crate::cases::{Input, for_each_case};
use crate::model::{assert_fails, assert_rows};
use crate::support::engine;

#[test]
fn each_partition_passes_through_its_own_process() {
    for_each_case(|case| {
        let Input { rdd, rows, parts } = case.input();
        assert_rows(&rdd.values().pipe(["cat"]), rows.iter().map(|row| row.1.to_string()))?;
        let counts = rdd.values().pipe(["wc", "-l"]).try_map(|line| Ok(line.trim().parse()?));
        assert_rows(&counts, parts.iter().map(Vec::len))
    });
}

#[test]
fn arguments_reach_the_program_as_they_are() -> Result<()> {
    let ctx = engine();
    let printed = ctx.range_in(1, 0..1).pipe(["printf", "%s", "$HOME; a b"]);
    assert_rows(&printed, ["$HOME; a b".to_owned()])
}

#[test]
fn either_side_may_stop_early() -> Result<()> {
    let ctx = engine();
    let endless = ctx.range_in(1, 0..u64::MAX);
    assert_eq!(endless.pipe(["head", "-n", "2"]).collect()?, ["0", "1"]);
    assert_eq!(endless.pipe(["yes"]).take(2)?, ["y", "y"]);
    Ok(())
}

#[test]
fn a_line_is_passed_on_before_the_program_ends() -> Result<()> {
    let ctx = engine();
    // It prints once, then reads for ever.
    let piped =
        ctx.range_in(1, 0..u64::MAX).pipe(["sh", "-c", "echo ready; while read n; do :; done"]);
    assert_eq!(piped.take(1)?, ["ready"]);
    Ok(())
}

#[test]
fn failures_are_errors_that_name_the_program() {
    let ctx = engine();
    let rdd = ctx.range_in(2, 0..10);
    assert_fails(rdd.pipe(["no-such-program"]).count(), &["cannot start no-such-program"]);
    assert_fails(rdd.pipe(["sh", "-c", "cat; exit 3"]).count(), &["sh ended", "3"]);
    assert_fails(rdd.pipe(["sh", "-c", "kill -9 $$"]).count(), &["sh ended", "signal"]);
    assert_fails(rdd.pipe(["printf", r"\377\n"]).count(), &["printf", "UTF-8"]);
    assert_fails(rdd.pipe([""; 0]).count(), &["pipe", "no program"]);
}

#[test]
fn a_failed_input_is_not_taken_for_its_end() {
    let ctx = engine();
    let failing = ctx.range_in(1, 0..300).try_map(|n| Ok(u8::try_from(n)?));
    assert_fails(failing.pipe(["wc", "-l"]).collect(), &["try_map", "out of range"]);
}

#[test]
fn a_failure_elsewhere_stops_a_silent_program() {
    let ctx = engine();
    // Partition 0 closes its output and lingers. Partition 1 fails a moment later.
    let script = "read n; exec <&- >&-; [ $n = 0 ] && exec sleep 600; sleep 0.2; exit 1";
    assert_fails(ctx.range_in(2, 0..2).pipe(["sh", "-c", script]).count(), &["partition 1"]);
}

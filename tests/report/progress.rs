use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rdd_engine::prelude::*;

use crate::child;

/// A short job and then a long one, whose second task lasts until well after bars are due.
fn run_jobs() {
    let ctx = LocalEngine::new().threads(1).start().unwrap();
    ctx.range(0..4).sum().unwrap();
    let slow = ctx.range_in(2, 0..2).inspect(|n| sleep(Duration::from_secs(2 * n)));
    slow.repartition(1).count().unwrap();
    eprint!("done");
}

/// What the child's part of this test prints to a terminal.
fn on_terminal(setup: &str) -> String {
    let test = child::command(setup);
    let mut terminal = Command::new("python3");
    terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]);
    terminal.arg(test.get_program()).args(test.get_args()).arg("--ignored").env("TERM", "xterm");
    child::output(terminal.envs(test.get_envs().map(|(name, value)| (name, value.unwrap()))))
}

#[test]
#[ignore = "needs Python, for a terminal"]
fn a_long_job_shows_bars_on_a_terminal_and_clears_them() {
    if child::is_child() {
        return run_jobs();
    }
    let printed = on_terminal("unset RDD_PROGRESS");
    assert!(printed.contains("1/2") && printed.contains("repartition at tests/"), "{printed:?}");
    assert!(!printed.contains("sum at"), "{printed:?}");
    let after_bars = printed.rsplit_once(" at tests/").unwrap().1;
    assert!(after_bars.split_once("done").unwrap().0.contains("\x1b[2K"), "{printed:?}");
}

#[test]
#[ignore = "needs Python, for a terminal"]
fn the_switch_hides_them() {
    if child::is_child() {
        return run_jobs();
    }
    assert!(!on_terminal("export RDD_PROGRESS=off").contains("repartition at"));
}

#[test]
fn a_pipe_gets_none() {
    if child::is_child() {
        return run_jobs();
    }
    let output = child::command("export RDD_PROGRESS=on TERM=xterm").output().unwrap();
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "done");
}

#[test]
fn a_bad_switch_is_named() {
    if child::is_child() {
        let error = LocalEngine::new().start().unwrap_err().to_string();
        return assert_eq!(error, r#"bad setting RDD_PROGRESS: "loud" is not `on` or `off`"#);
    }
    child::output(&mut child::command("export RDD_PROGRESS=loud"));
}

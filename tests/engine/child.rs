//! Runs a test again in a process of its own, where it takes the child's part.

use std::env;
use std::process::Command;

const MARK: &str = "RDD_TEST_CHILD";

pub fn is_child() -> bool {
    env::var_os(MARK).is_some()
}

/// The current test in a new process, after the shell has run `setup`.
pub fn command(setup: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{setup}\nexec \"$0\" \"$@\"")).arg(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(MARK, "1");
    command
}

/// Runs `command` to its end, and returns what it printed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    printed
}

//! Runs each partition through another program.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use crate::{BATCH_ROWS, BatchSource, Batches, BoxError, Error, Operator, Rdd};

/// How long a silent program can keep its task from seeing that the job was cancelled.
const PATIENCE: Duration = Duration::from_millis(100);
/// A program may linger after it closes its output, and a blocking wait could not be cancelled.
const EXIT_PAUSE: Duration = Duration::from_millis(1);

impl<T: Display + 'static> Rdd<T> {
    /// Starts `command`, a program and its arguments, for each partition, writes it the rows a line
    /// each, and gives the lines that it prints. No shell is involved, and an exit status other
    /// than 0 is an error. Shuffles: no. Keeps the partitioner: no.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// # #[cfg(unix)]
    /// assert_eq!(ctx.parallelize(['a', 'b']).pipe(["tr", "a-z", "A-Z"]).collect()?, ["A", "B"]);
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    #[track_caller]
    pub fn pipe(&self, command: impl IntoIterator<Item: AsRef<OsStr>>) -> Rdd<String> {
        let _operator = Operator::enter("pipe");
        let mut words = command.into_iter().map(|word| OsString::from(word.as_ref()));
        let Some(program) = words.next() else {
            return self.context().failed(Error::invalid("the command has no program"));
        };
        self.narrow((program, Vec::from_iter(words)), |command, rows, _| {
            Ok(Batches::new(Pipe::start(&command.0, &command.1, rows)?))
        })
    }
}

/// A thread for each of the program's ends reports here, so that neither can block the other.
enum Event {
    WantsInput,
    Printed(io::Result<Vec<String>>),
}

struct Pipe<T> {
    program: OsString,
    child: Child,
    rows: Batches<T>,
    input: Option<Sender<Vec<u8>>>,
    events: Receiver<Event>,
}

impl<T> Pipe<T> {
    fn start(program: &OsStr, arguments: &[OsString], rows: Batches<T>) -> Result<Self, BoxError> {
        let spawned = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut child =
            spawned.map_err(|error| format!("cannot start {}: {error}", program.display()))?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((input, chunks), (report, events)) = (mpsc::channel(), mpsc::sync_channel(2));
        let pipe = Self { program: program.into(), child, rows, input: Some(input), events };
        let report_too = report.clone();
        thread::Builder::new().spawn(move || write_input(stdin, &chunks, &report))?;
        thread::Builder::new().spawn(move || read_output(stdout, &report_too))?;
        Ok(pipe)
    }
}

/// A program may stop reading early, as `head` does. Its exit status says whether that is a fault.
fn write_input(mut stdin: ChildStdin, chunks: &Receiver<Vec<u8>>, report: &SyncSender<Event>) {
    while report.send(Event::WantsInput).is_ok()
        && chunks.recv().is_ok_and(|chunk| stdin.write_all(&chunk).is_ok())
    {}
}

fn read_output(stdout: ChildStdout, report: &SyncSender<Event>) {
    let mut reader = BufReader::new(stdout);
    while let Some(lines) = read_lines(&mut reader).transpose() {
        let has_failed = lines.is_err();
        if report.send(Event::Printed(lines)).is_err() || has_failed {
            return;
        }
    }
}

/// Waits for one line, and adds those that came with it. The program may be slow to print more.
fn read_lines(reader: &mut BufReader<ChildStdout>) -> io::Result<Option<Vec<String>>> {
    let Some(first) = reader.lines().next() else { return Ok(None) };
    let ready = reader.buffer().iter().filter(|&&byte| byte == b'\n').take(BATCH_ROWS - 1).count();
    std::iter::once(first).chain(reader.lines().take(ready)).collect::<Result<_, _>>().map(Some)
}

impl<T: Display + 'static> BatchSource<String> for Pipe<T> {
    fn fill(&mut self, out: &mut Vec<String>, max: usize) -> Result<bool, BoxError> {
        let program = self.program.display();
        match self.events.recv_timeout(PATIENCE) {
            Ok(Event::Printed(lines)) => {
                out.extend(lines.map_err(|error| format!("cannot read from {program}: {error}"))?);
            }
            Ok(Event::WantsInput) => match (self.rows.lend(&mut Vec::new(), max)?, &self.input) {
                (Some(rows), Some(input)) => {
                    let mut chunk = Vec::new();
                    rows.iter().try_for_each(|row| writeln!(chunk, "{row}"))?;
                    input.send(chunk)?;
                }
                _ => self.input = None,
            },
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match self.child.try_wait()? {
                Some(status) if status.success() => return Ok(false),
                Some(status) => return Err(format!("{program} ended with {status}").into()),
                None => thread::sleep(EXIT_PAUSE),
            },
        }
        Ok(true)
    }
}

impl<T> Drop for Pipe<T> {
    fn drop(&mut self) {
        // Both fail only if the program is gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

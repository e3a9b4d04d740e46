//! A progress bar for each stage of a long job.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::{Condvar, Mutex};
use rdd_api::Origin;
use rdd_scheduler::{Event, Listener};

use crate::units;

/// A shorter job shows nothing.
const QUIET: Duration = Duration::from_secs(1);
const FRAME: Duration = Duration::from_millis(100);
const MOST_BARS: usize = 8;

/// Events only count. A thread draws, since one long task gives no events.
pub struct Progress(Arc<Shared>);

struct Shared {
    board: Mutex<Board>,
    wake: Condvar,
}

#[derive(Default)]
struct Board {
    /// When each running job begins to show.
    jobs: BTreeMap<u64, Instant>,
    stages: BTreeMap<u64, StageLine>,
    screen: MultiProgress,
    bars: Vec<ProgressBar>,
    /// Whether the thread waits for a job. Otherwise it comes back by itself, and needs no waking.
    is_asleep: bool,
    is_closed: bool,
}

struct StageLine {
    job: u64,
    feeds: Origin,
    shown_from: Instant,
    tasks: u64,
    done: u64,
    started: Option<Instant>,
    ended: Option<Instant>,
}

impl Progress {
    /// `None` if stderr is not a terminal that can redraw lines.
    pub fn on_stderr() -> io::Result<Option<Self>> {
        let target = ProgressDrawTarget::stderr();
        if target.is_hidden() {
            return Ok(None);
        }
        let board = Board { screen: MultiProgress::with_draw_target(target), ..Board::default() };
        let shared = Arc::new(Shared { board: Mutex::new(board), wake: Condvar::new() });
        let drawer = shared.clone();
        thread::Builder::new().name("rdd-progress".into()).spawn(move || drawer.keep_drawing())?;
        Ok(Some(Self(shared)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.board.lock().is_closed = true;
        self.0.wake.notify_one();
    }
}

impl Shared {
    fn keep_drawing(&self) {
        let mut board = self.board.lock();
        while !board.is_closed {
            board.is_asleep = board.jobs.is_empty();
            if board.is_asleep {
                self.wake.wait(&mut board);
            }
            if !board.is_closed {
                self.wake.wait_for(&mut board, FRAME);
                board.draw();
            }
        }
    }
}

impl Listener for Progress {
    fn on_event(&mut self, event: &Event<'_>) {
        let board = &mut *self.0.board.lock();
        match *event {
            Event::JobStarted { job, .. } => {
                board.jobs.insert(job, Instant::now() + QUIET);
                if std::mem::take(&mut board.is_asleep) {
                    self.0.wake.notify_one();
                }
            }
            Event::StagePlanned { stage, tasks, .. } => {
                let line = StageLine {
                    job: stage.job,
                    feeds: stage.plan.origin().clone(),
                    shown_from: board.jobs.get(&stage.job).copied().unwrap_or_else(Instant::now),
                    tasks: tasks as u64,
                    done: 0,
                    started: None,
                    ended: None,
                };
                board.stages.insert(stage.id, line);
            }
            Event::TaskStarted { task, .. } => board.change(task.stage.id, |line| {
                line.started.get_or_insert_with(Instant::now);
            }),
            Event::TaskEnded { task, result: Ok(_), .. } => {
                board.change(task.stage.id, |line| line.done += 1);
            }
            Event::StageEnded { stage, .. } => {
                board.change(stage.id, |line| line.ended = Some(Instant::now()));
            }
            Event::JobEnded { job, .. } => {
                let Board { jobs, stages, .. } = board;
                jobs.remove(&job);
                stages.retain(|_, line| line.ended.is_none() || jobs.contains_key(&line.job));
                // The bars must be gone before the caller prints its result.
                if !board.bars.is_empty() {
                    board.draw();
                }
            }
            _ => {}
        }
    }
}

impl Board {
    fn change(&mut self, stage: u64, change: impl FnOnce(&mut StageLine)) {
        self.stages.get_mut(&stage).map(change);
    }

    fn draw(&mut self) {
        let now = Instant::now();
        let is_shown = |line: &&StageLine| line.started.is_some() && line.shown_from <= now;
        let mut lines: Vec<_> = self.stages.values().filter(is_shown).collect();
        lines.sort_by_key(|line| (line.ended.unwrap_or(now), line.started));
        let lines = &lines[lines.len().saturating_sub(MOST_BARS)..];

        if lines.len() < self.bars.len() {
            self.bars.drain(lines.len()..).for_each(|bar| self.screen.remove(&bar));
            // A terminal that cannot be written to shows no progress, and the job goes on.
            let _ = self.screen.clear();
        }
        self.bars.resize_with(lines.len(), || self.screen.add(new_bar()));
        for (bar, line) in self.bars.iter().zip(lines) {
            bar.update(|state| {
                // Lost outputs are made again, so a stage may run more tasks than it planned.
                state.set_len(line.tasks.max(line.done));
                state.set_pos(line.done);
            });
            bar.set_message(line.message(now));
        }
    }
}

impl StageLine {
    fn message(&self, now: Instant) -> String {
        let time = units::time(self.ended.unwrap_or(now) - self.started.unwrap_or(now));
        format!("{time:>7}  {}", self.feeds).replace(char::is_control, " ")
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:20.cyan}] {pos:>6}/{len:6} {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::hidden().with_style(style)
}

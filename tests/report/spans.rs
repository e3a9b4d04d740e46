use std::io;
use std::sync::{Arc, Mutex};

use rdd_engine::prelude::*;
use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines that a subscriber on this thread alone prints for a job that logs, then fails.
fn trace(level: Level) -> Vec<String> {
    let (ctx, log) = (LocalEngine::new().threads(1).start().unwrap(), Log::default());
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_span_events(FmtSpan::CLOSE)
        .without_time()
        .with_writer(move || writer.clone());
    tracing::subscriber::with_default(subscriber.finish(), || {
        let _request = tracing::info_span!("request").entered();
        let rows = ctx.range_in(1, 0..3).inspect(|n| tracing::info!(n)).repartition(1);
        let rows = rows.try_map(|_| Err::<u8, _>("no good".into()));
        ctx.with_job_name("nightly", || rows.count()).unwrap_err();
    });
    String::from_utf8(log.0.lock().unwrap().clone()).unwrap().lines().map(Into::into).collect()
}

fn assert_has(line: &str, parts: &[&str]) {
    let missing = parts.iter().try_fold(line, |rest, part| Some(rest.split_once(part)?.1));
    assert!(missing.is_some(), "{line} lacks {parts:?}");
}

#[test]
fn spans_nest_from_the_caller_down_to_what_a_closure_logs() {
    let lines = trace(Level::DEBUG);
    assert_eq!(lines.len(), 9, "{lines:#?}");
    let job = r#"request:job{id=1 name="nightly" action=count at tests/report/spans.rs"#;
    assert_has(
        &lines[2],
        &[job, ":stage{", "feeds=repartition", ":task{partition=0 attempt=1}", "n=2"],
    );
    assert_has(&lines[3], &[":task{", "rows_in=3 rows_out=3", "close"]);
    assert_has(&lines[4], &[":stage{", "retries=0 rows_in=3", "shuffle_bytes_written=", "close"]);
    assert_has(&lines[5], &[":task{", "error=", "no good", "close"]);
    assert_has(&lines[7], &[job, "error=", "no good", "close"]);

    // Tasks may be many, so their spans are for debugging.
    let lines = trace(Level::INFO);
    assert_has(&lines[2], &[job, ":stage{", "n=2"]);
    assert!(lines.iter().all(|line| !line.contains("task{")), "{lines:#?}");
}

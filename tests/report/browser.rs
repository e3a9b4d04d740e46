//! The report as a browser shows it. `CHROMIUM` names the program, if it is not `chromium`.

use std::process::Command;
use std::{env, fs};

use rdd_engine::prelude::*;

use crate::{AWKWARD, Reported};

/// Runs in the page. It presses every job, finding and stage, then leaves only what was shown.
const PROBE: &str = r#"<script>
addEventListener("error", (event) => document.body.append(`SCRIPT ERROR ${event.message}`));
addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const isPainted = (canvas) => {
    canvas.redraw();
    return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  };
  let shown = "";
  for (const button of all(".job, .finding")) {
    button.click();
    all(".card").forEach((card) => card.click());
    shown += `${document.body.innerText} images: ${all("img").length}`;
    shown += all("canvas").map((canvas) => (isPainted(canvas) ? " painted" : " BLANK")).join("");
  }
  document.documentElement.textContent = shown;
});
</script>"#;

impl Reported {
    fn shown(&self) -> String {
        fs::write(self.path(), fs::read_to_string(self.path()).unwrap() + PROBE).unwrap();
        let mut browser = Command::new(env::var_os("CHROMIUM").unwrap_or("chromium".into()));
        browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
        browser.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]);
        browser.arg(format!("--user-data-dir={}", self.folder.path().join("profile").display()));
        // Chromium refuses to run as root with its sandbox.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&self.path().metadata().unwrap()) == 0 {
            browser.arg("--no-sandbox");
        }
        let output = browser.arg("--dump-dom").arg(self.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let page = String::from_utf8(output.stdout).unwrap();
        assert!(!page.contains("SCRIPT ERROR") && !page.contains("BLANK"), "{page}");
        page.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    }
}

#[test]
#[ignore = "needs Chromium"]
fn every_kind_of_job_is_drawn_and_names_stay_text() {
    let ctx = Reported::new();
    let placed = ctx.range(0..100).map(|n| (n % 9, n)).set_name(AWKWARD).partition_by(4);
    let sums = placed.map(|(k, v)| (k, v * 2)).reduce_by_key(|a, b| a + b);
    ctx.with_job_name(AWKWARD, || sums.join(&placed).count()).unwrap();
    sums.try_map(|_| Err::<u8, _>(AWKWARD.into())).repartition(2).count().unwrap_err();
    ctx.text_file("no-such-file").count().unwrap_err();
    sums.run_job([], |rows| rows.count()).unwrap();
    (0..100).fold(ctx.range(0..9), |rows, _| rows.repartition(2)).count().unwrap();
    ctx.range_in(100_000, 0..100_000).count().unwrap();

    let shown = ctx.shown();
    let expected = [
        "6 jobs took",
        &format!("Job 1: {AWKWARD}"),
        &format!("“{AWKWARD}”"),
        &format!(": {AWKWARD}\n"),
        "would go away with map_values",
        "Why: its rows have no partitioner",
        "let sums = placed.map(|(k, v)| (k, v * 2))",
        "Reused",
        "did not run",
        "The 80 slowest of 101 stages.",
        "100,000 tasks",
        "images: 0 painted",
    ];
    for text in expected {
        assert!(shown.contains(text), "{text} is not in {shown}");
    }
    assert!(!shown.contains("rowsIn"), "a record is shown as text");
    assert_eq!(shown.matches("images: ").count(), shown.matches("images: 0").count());
}

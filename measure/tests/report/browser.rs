//! The web page, as Chromium lays it out. `CHROMIUM` names the program if it is not `chromium`.

use std::fs;
use std::process::Command;

use olivine_measure::Report;
use serde_json::{Value, json};

use crate::{SAMPLE, renamed};

/// Shows the page in a frame, and replaces itself with what it saw there.
const INSPECTOR: &str = r#"<!doctype html><meta charset="utf-8"><body><script>
function inspect(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
  const colours = {};
  for (const cell of all('#sm-map g rect').filter(cell => box(cell).width > 5)) {
    const fill = frame.contentWindow.getComputedStyle(cell).fill;
    colours[fill] = (colours[fill] || 0) + 1;
  }
  document.body.textContent = 'SEEN' + JSON.stringify({
    headings: all('h2').map(heading => heading.textContent),
    sms_by_colour: Object.values(colours).sort((a, b) => a - b),
    plots: all('figure[role=img] svg').filter(plot => box(plot).height > 50 && plot.querySelector('circle')).length,
    clipped: all('svg text').filter(text => text.textContent.trim() && !within(box(text), box(text.ownerSVGElement))).map(text => text.textContent),
    scrolls_sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    outside_things: all('script, img, iframe, [src], [href]:not([href^="data:"])').length
      + frame.contentWindow.performance.getEntriesByType('resource').length,
    cells: all('td').map(cell => encodeURIComponent(cell.textContent)),
  }) + 'SEEN';
}
</script><iframe src="page.html" width="WIDTH" height="800" onload="inspect(this)"></iframe>"#;

fn see(report: &Report, width: u32) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let inspector = folder.path().join("inspector.html");
    fs::write(folder.path().join("page.html"), report.to_html()).unwrap();
    fs::write(&inspector, INSPECTOR.replace("WIDTH", &width.to_string())).unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium
        .args([
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-quic",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .arg(format!(
            "--user-data-dir={}",
            folder.path().join("profile").display()
        ));
    // Chromium will not start as root with its sandbox on.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&inspector.metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    let output = chromium
        .arg(&inspector)
        .output()
        .expect("cannot start Chromium");
    let dom = String::from_utf8_lossy(&output.stdout);
    let seen = dom
        .split("SEEN")
        .nth(1)
        .and_then(|seen| serde_json::from_str(seen).ok());
    seen.unwrap_or_else(|| panic!("{dom}\n{}", String::from_utf8_lossy(&output.stderr)))
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_everything_on_a_desk_and_on_a_phone() {
    let report = Report::from_json(SAMPLE).unwrap();
    for width in [1200, 375] {
        let seen = see(&report, width);
        let headings = [
            "Partitions",
            "Side by side",
            "Throughput against SM count",
            "Latency",
            "Splits tried",
            "Result",
        ];
        assert_eq!(seen["headings"], json!(headings));
        assert_eq!(seen["sms_by_colour"], json!([8, 16, 108]));
        assert_eq!(seen["plots"], report.scaling.len() + 2);
        assert_eq!(seen["clipped"], json!([]));
        assert_eq!(seen["scrolls_sideways"], false);
        assert_eq!(seen["outside_things"], 0);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn markup_in_a_name_stays_text() {
    let seen = see(&renamed("\"><img src=x>&lt;"), 1200);
    assert_eq!(seen["outside_things"], 0);
    assert!(
        seen["cells"]
            .as_array()
            .unwrap()
            .contains(&json!("%22%3E%3Cimg%20src%3Dx%3E%26lt%3B"))
    );
}

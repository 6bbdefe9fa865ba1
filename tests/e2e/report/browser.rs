//! Opens a page in headless Chromium, and asks it questions.

use rocpd_tests::needs;
use serde_json::Value;

use crate::sandbox::{Run, Sandbox};

const FLAGS: [&str; 7] = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1300,900",
    "--virtual-time-budget=5000",
];

/// Runs `script` once the page has loaded, and returns what it returns. `probe.js` has its helpers.
///
/// Fails the test if the page raises an error or tries to fetch anything. `None` if it has to be skipped.
#[track_caller]
pub fn probe(sandbox: &Sandbox, page: &str, script: &str) -> Option<Value> {
    let chromium = needs::program("chromium")?;
    let probe =
        format!("<head><script>{}\nprobe(async () => {{ {script} }});</script>", include_str!("probe.js"));
    sandbox.write("probed.html", sandbox.read(page).replacen("<head>", &probe, 1));
    let mut command = sandbox.command(chromium);
    command.env("HOME", sandbox.path("home")).args(FLAGS).arg("--dump-dom").arg(sandbox.path("probed.html"));
    let run = Run::of(&mut command).expect(0);
    let answer = run.stdout.split_once("<pre id=\"answer\">").and_then(|(_, rest)| rest.split_once("</pre>"));
    let mut answer: Value = serde_json::from_str(answer.expect("the page gave no answer").0).unwrap();
    assert_eq!(answer["problems"], serde_json::json!([]));
    Some(answer["value"].take())
}

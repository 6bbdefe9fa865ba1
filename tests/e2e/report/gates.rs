//! The reports of a comparison and of a history.

use rocpd_tests::Kernel;
use serde_json::json;

use super::HOSTILE;
use super::browser::probe;
use crate::sandbox::Sandbox;

/// Steps of a `gemm` that takes about `gemm_ns`, a kernel with a hostile name, and `extra`.
fn run(sandbox: &Sandbox, name: &str, gemm_ns: i64, extra: &str) {
    let (mut trace, mut time) = (sandbox.trace(name), 1000);
    for step in 0..30 {
        let start = time;
        for (name, duration) in [("gemm", gemm_ns + step * 37 % 100), (HOSTILE, 20_000), (extra, 500)] {
            let call = trace.call("hipLaunchKernel", time + 10..time + 20, &[]);
            trace.kernel(Kernel::new(name, time + 30..time + 30 + duration).launched_by(call));
            time += 40 + duration;
        }
        trace.range("step", start..time);
        time += 10;
    }
    trace.finish();
}

#[test]
fn a_comparison_shows_both_sides_and_what_fails() {
    let sandbox = Sandbox::new();
    run(&sandbox, "base.db", 100_000, "old_fill");
    run(&sandbox, "new.db", 120_000, "scatter");
    sandbox.ok(&["report", "--base", "base.db", "--new", "new.db", "-o", "diff.html"]);
    let script = r#"
        const row = (index) => [...all(".kernels tbody tr")[index].cells].map((cell) => cell.textContent.trim());
        const lines = all(".chart polyline").map((line) => getComputedStyle(line).stroke);
        return {
            outcome: one(".outcome").className, sides: texts("p.name"), gemm: row(0), hostile: row(1)[0],
            others: texts("section:last-child tbody").join(), images: document.images.length,
            hasBothLines: ["rgb(102, 112, 133)", "rgb(47, 111, 237)"].every((colour) => lines.includes(colour)),
        };"#;
    let Some(seen) = probe(&sandbox, "diff.html", script) else { return };
    assert_eq!(
        (&seen["outcome"], &seen["sides"]),
        (&json!("card outcome regression"), &json!(["base.db", "new.db"]))
    );
    let gemm = [0, 3, 4, 5, 8].map(|column| seen["gemm"][column].as_str().unwrap());
    assert_eq!(gemm, ["gemm", "100 µs", "120 µs", "+20.0%", "slower"]);
    assert!(
        ["old_fill", "scatter"].iter().all(|name| seen["others"].as_str().unwrap().contains(name)),
        "{seen}"
    );
    assert!(seen["hostile"].as_str().unwrap().ends_with(HOSTILE) && seen["images"] == 0, "{seen}");
    assert_eq!(seen["hasBothLines"], true);
}

#[test]
fn a_history_has_trends_with_their_noise_and_their_shifts() {
    let sandbox = Sandbox::new();
    for index in 0..14 {
        let (file, commit) =
            (format!("{index}.db"), if index == 0 { HOSTILE.to_owned() } else { format!("c{index}") });
        run(&sandbox, &file, if index < 9 { 100_000 } else { 120_000 } + index * 7 % 5 * 200, "fill");
        sandbox.ok(&["history", "add", "--history", "runs", "--commit", &commit, "-i", &file]);
    }
    sandbox.ok(&["report", "--history", "runs", "-o", "history.html"]);
    let script = r#"
        const gemm = all(".trend").find((card) => card.querySelector("h2").textContent === "gemm");
        return {
            caption: gemm.querySelector("p").textContent, runs: all("tbody tr").length, images: document.images.length,
            points: gemm.querySelectorAll("circle").length, bands: gemm.querySelectorAll("rect:not(.strip)").length,
            marks: gemm.querySelectorAll('polyline[stroke="var(--bad)"]').length,
        };"#;
    let Some(seen) = probe(&sandbox, "history.html", script) else { return };
    assert!(seen["caption"].as_str().unwrap().ends_with("% since c9"), "{seen}");
    assert_eq!(
        ["runs", "points", "bands", "marks", "images"].map(|key| seen[key].as_u64().unwrap()),
        [14, 14, 2, 1, 0]
    );
}

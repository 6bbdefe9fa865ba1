//! The reports of a comparison and of a history.

use rocpd_tests::Kernel;
use serde_json::json;

use super::browser::Browser;
use super::programs::server;
use super::{HOSTILE, fits_narrow_screens, has};
use crate::sandbox::Sandbox;

/// Steps of these kernels, each of about its duration, after an allocation of `mebibytes`. Without
/// `has_kernels`, most steps have only their launches.
fn run(sandbox: &Sandbox, name: &str, kernels: &[(&str, i64)], mebibytes: i64, has_kernels: bool) {
    let (mut trace, mut time) = (sandbox.trace(name), 1000);
    trace.allocation(900..950, 1 << 30, mebibytes << 20);
    for step in 0..30 {
        let start = time;
        for &(name, duration) in kernels {
            let (call, duration) =
                (trace.call("hipLaunchKernel", time + 10..time + 20, &[]), duration + step * 37 % 100);
            if has_kernels || step % 29 == 0 {
                trace.kernel(Kernel::new(name, time + 30..time + 30 + duration).launched_by(call));
            }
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
    let base =
        [("gemm", 100_000), (HOSTILE, 20_000), ("norm", 50_000), ("scan", 50_000), ("fill_v1", 30_000)];
    let new = [("gemm", 120_000), (HOSTILE, 20_600), ("norm", 45_000), ("scan", 49_000), ("fill_v2", 90_000)];
    run(&sandbox, "base.db", &base, 100, true);
    run(&sandbox, "new.db", &new, 150, true);
    run(&sandbox, "lost.db", &base, 100, false);
    sandbox.ok(&["report", "--base", "base.db", "--new", "new.db", "-o", "diff.html"]);
    sandbox.ok(&["report", "--base", "base.db", "--new", "lost.db", "-o", "lost.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "diff.html") else { return };
    has(browser.text(".outcome.regression"), &["Regression"]);
    assert_eq!(browser.text("p.name"), "base.db\nnew.db");
    has(browser.text(".kernels tbody tr:first-child"), &["gemm", "100 µs120 µs +20.0%", "slower"]);
    has(browser.text(".retuned tr:has(.fails)"), &["fill_v1fill_v2", "slower"]);
    has(browser.text("tr"), &["peak memory on one GPU100 MiB150 MiB +50.0%", "larger, not gated", HOSTILE]);
    assert_eq!(browser.get("[document.images.length, all('.chart polyline').length]"), json!([0, 2]));

    // As text, +20% would come before +3%, and −10% before −2%.
    browser.click(".kernels th", "Interval");
    assert_eq!(browser.text(".kernels tbody td:nth-child(6)"), "+20.0%\n+3.0%\n−2.0%\n−10.0%");
    fits_narrow_screens(&mut browser);

    browser.visit("lost.html");
    has(
        browser.text(".outcome.not_comparable"),
        &["No verdict, not comparable", "lost.db", "neither a pass"],
    );
    assert_eq!(browser.text(".verdict:is(.fails, .faster, .slower, .within_threshold)"), "");
}

#[test]
fn a_comparison_has_a_row_for_each_phase() {
    let sandbox = Sandbox::new();
    ["base.db", "new.db"].into_iter().for_each(|name| server(sandbox.trace(name)));
    let page = sandbox.ok(&["report", "--base", "base.db", "--new", "new.db", "-o", "-"]).stdout;
    has(page, &["time per step of prefill", "time per step of decode"]);
}

#[test]
fn a_history_has_trends_with_their_noise_and_their_shifts() {
    let sandbox = Sandbox::new();
    let commit =
        |index: i64| if index == 0 { HOSTILE.to_owned() } else { format!("c{index:02}{}", "f".repeat(37)) };
    let add = |index: i64, extra: &str, has_kernels: bool| {
        let (file, gemm_ns) =
            (format!("{index}.db"), if index < 9 { 100_000 } else { 120_000 } + index * 7 % 5 * 200);
        run(&sandbox, &file, &[("gemm", gemm_ns), (extra, 20_000)], 100, has_kernels);
        sandbox.ok(&["history", "add", "--history", "runs", "--commit", &commit(index), "-i", &file]);
    };
    (0..14).for_each(|index| add(index, if index < 13 { "fill" } else { "scatter" }, true));
    sandbox.ok(&["report", "--history", "runs", "-o", "history.html"]);
    add(14, "fill", false);
    sandbox.ok(&["report", "--history", "runs", "-o", "lost.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "history.html") else { return };
    let card = |name: &str| {
        format!("all('.trend').find((card) => card.querySelector('h2').textContent === '{name}')")
    };
    let shapes = format!(
        "['circle', '.band', '.shift.rise'].map((it) => {}.querySelectorAll(it).length)",
        card("gemm")
    );
    assert_eq!(browser.get(&shapes), json!([14, 2, 1]));
    has(browser.get(&format!("{}.innerText", card("gemm"))).to_string(), &["% since c09fffff"]);
    let newcomer = browser.get(&format!("{}.innerText", card("scatter"))).to_string();
    assert!(newcomer.contains("new") && !newcomer.contains('%'), "{newcomer}");
    has(browser.text(".memory"), &["100 MiB"]);

    browser.get(&format!("{}.querySelector('svg').focus()", card("gemm")));
    browser.press(&["End", "ArrowLeft"]);
    has(browser.get("document.activeElement.parentElement.innerText").to_string(), &["c12fffff", "121 µs"]);
    browser.paste(".filter", &commit(7));
    assert_eq!(browser.text(".sortable tbody code"), "c07fffff");
    assert_eq!(browser.get("document.images.length"), 0);
    fits_narrow_screens(&mut browser);

    browser.visit("lost.html");
    has(browser.text(".outcome.not_comparable"), &["No verdict, not comparable", "neither a pass"]);
}

//! The timeline, under the mouse, the keys and fingers.

use rocpd_tests::{Kernel, TraceBuilder, TraceOptions};
use serde_json::json;

use super::browser::Browser;
use super::programs::{at, pipeline, producer};
use super::{HOSTILE, has};
use crate::sandbox::Sandbox;

/// It opens on step 2, which begins at 2 ms.
fn page_of_five_steps(sandbox: &Sandbox) -> Option<Browser<'_>> {
    pipeline(sandbox.trace("a.db"), 5);
    sandbox.ok(&["report", "-i", "a.db", "-o", "report.html"]);
    Browser::open(sandbox, "report.html")
}

#[track_caller]
fn tip_at(browser: &mut Browser<'_>, track: &str, microseconds: i64) -> String {
    let point = browser.point(&format!("placeOf('{track}', {microseconds})"));
    browser.hover(point);
    browser.text("#tip")
}

#[test]
fn tips_tell_stalls_and_culprits_and_follow_the_view() {
    let sandbox = Sandbox::new();
    let Some(mut browser) = page_of_five_steps(&sandbox) else { return };
    has(browser.text(".in-view"), &["1.02 ms in view from 1.99 ms"]);
    let consumer =
        ["consumer kernel, 300 µs, at 2.42 ms, on the critical path", "waited 404 µs for producer"];
    has(tip_at(&mut browser, "GPU 0 · queue 2", 2500), &consumer);
    let late = tip_at(&mut browser, "GPU 0 · queue 3", 2750);
    assert!(late.contains("depends on producer, and did not stall") && !late.contains("waited"), "{late}");
    has(tip_at(&mut browser, "GPU idle", 2900), &["waiting on the host: hipMalloc"]);
    has(tip_at(&mut browser, "Host calls", 2500), &["hipDeviceSynchronize call, 706 µs", "for consumer"]);
    has(tip_at(&mut browser, "GPU 0 · queue 3", 2100), &[HOSTILE]);

    // The pointer rests, and the keys move the late kernel under it.
    assert_eq!(tip_at(&mut browser, "GPU 0 · queue 3", 2444), "");
    browser.press(&["d", "d"]);
    has(browser.text("#tip"), &["late kernel, 20.0 µs"]);
    browser.press(&["a"]);
    assert_eq!(browser.text("#tip"), "");

    let [from, to] = [2900, 2400].map(|time| browser.point(&format!("placeOf('Steps', {time})")));
    browser.drag(from, to);
    has(browser.text(".in-view"), &["1.02 ms in view from 2.64 ms"]);
    assert_eq!(browser.text(".selected"), "");
    let producer = browser.point("placeOf('GPU 0 · queue 1', 3200)");
    browser.click_at(producer, 2);
    has(browser.text(".in-view"), &["408 µs in view"]);
    browser.click("[name=whole]", "");
    has(browser.text(".in-view"), &["4.99 ms in view from 0 ns"]);
}

#[test]
fn the_keys_select_and_a_search_counts_and_jumps() {
    let sandbox = Sandbox::new();
    let Some(mut browser) = page_of_five_steps(&sandbox) else { return };
    browser.get("one('canvas.tracks').focus()");
    browser.press(&["ArrowRight"]);
    has(browser.text(".selected"), &["producer", "at 2.01 ms"]);
    browser.press(&["ArrowRight"]);
    has(browser.text(".selected"), &["producer", "at 3.01 ms", "held consumer up for 404 µs"]);
    browser.press(&["ArrowDown", "Enter"]);
    has(browser.text(".selected"), &["consumer kernel"]);
    has(browser.text(".in-view"), &["306 µs in view"]);
    browser.press(&["Escape"]);
    assert_eq!(browser.text(".selected"), "");

    browser.click("[name=opening]", "");
    browser.click(".totals summary", "producer");
    let pasted = browser.get("one('.totals details[open]').innerText");
    assert_eq!(pasted, format!("producer\n{}", producer()));
    for name in [pasted.as_str().unwrap(), &producer(), "PRODUCER"] {
        browser.paste("[name=find]", name);
        assert_eq!(browser.text(".found output"), "5 found", "{name}");
    }
    browser.press(&["Enter", "Enter"]);
    assert_eq!(browser.text(".found output"), "4 of 5");
    has(browser.text(".selected"), &["at 3.01 ms"]);
    has(browser.text(".in-view"), &["from 2.70 ms"]);
    browser.click("[name=previous]", "");
    assert_eq!(browser.text(".found output"), "3 of 5");
    browser.paste("[name=find]", "no such kernel");
    browser.press(&["Enter"]);
    assert_eq!(browser.text(".found output"), "0 found");
}

#[test]
fn fingers_tap_pinch_and_drag() {
    let sandbox = Sandbox::new();
    let Some(mut browser) = page_of_five_steps(&sandbox) else { return };
    browser.resize(600);
    let consumer = browser.point("placeOf('GPU 0 · queue 2', 2500)");
    browser.touch(&[&[consumer]]);
    has(browser.text(".selected"), &["consumer kernel, 300 µs"]);

    let [x, y] = browser.point("placeOf('GPU 0 · queue 2', 2500)");
    let apart = |half: f64| [[x - half, y], [x + half, y]];
    browser.touch(&[&apart(40.0), &apart(100.0), &apart(160.0)]);
    has(browser.text(".in-view"), &["255 µs in view from 2.37"]);
    has(browser.text(".selected"), &["consumer kernel"]);
    let [from, to] = [2600, 2400].map(|time| browser.point(&format!("placeOf('Steps', {time})")));
    browser.touch(&[&[from], &[[from[0] - 50.0, from[1]]], &[to]]);
    has(browser.text(".in-view"), &["255 µs in view from 2.57"]);
}

#[test]
fn after_back_the_page_is_what_its_controls_say() {
    let sandbox = Sandbox::new();
    for (rank, steps) in [(0, 7), (1, 6), (2, 5)] {
        let options = TraceOptions { rank: Some(rank), ..TraceOptions::default() };
        pipeline(TraceBuilder::create(&sandbox.path(format!("ranks/{rank}.db")), options), steps);
    }
    sandbox.ok(&["report", "-i", "ranks", "-o", "report.html"]);
    sandbox.write("other.html", "Another page");
    let Some(mut browser) = Browser::open(&sandbox, "report.html") else { return };
    browser.click(".processes td", "Rank 2");
    let bystander = "isVivid('GPU 0 · queue 3', 2200)";
    assert_eq!(browser.get(bystander), false);
    browser.click("[name=critical]", "");
    browser.paste(".totals .filter", "consumer");
    let state = format!(
        "(async () => [one('#recording').selectedOptions[0].text, one('.tile', 'Kernels').children[1].textContent, \
         all('.totals tbody tr').length, await {bystander}])()"
    );
    let expected = json!(["Rank 2 on node1, in 2.db", "20", 1, true]);
    assert_eq!(browser.get(&state), expected);
    browser.visit("other.html");
    browser.back();
    assert_eq!(browser.get(&state), expected);

    browser.paste("[name=find]", "consumer");
    browser.visit("other.html");
    browser.back();
    assert_eq!((browser.text(".found output"), browser.get(bystander)), ("5 found".to_owned(), json!(false)));
}

#[test]
fn zoomed_out_the_critical_path_keeps_its_shares() {
    // Sixteen recordings share the page, so this one has bins long before a million kernels.
    let sandbox = Sandbox::new();
    (1..16).for_each(|rank| sandbox.trace(&format!("ranks/{rank}.db")).finish());
    let mut trace = sandbox.trace("ranks/0.db");
    for step in (0..400).map(|step| step * 100) {
        let call = trace.call("hipGraphLaunch", at(step, step + 1), &[]);
        for start in (step + 1..step + 75).step_by(2) {
            trace.kernel(Kernel::new("short", at(start, start + 2)).launched_by(call));
        }
        trace.call("hipDeviceSynchronize", at(step + 1, step + 75), &[]);
    }
    trace.finish();
    sandbox.ok(&["report", "-i", "ranks", "-o", "report.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "report.html") else { return };
    has(browser.text(".timeline .note"), &["The rest are summed up in bins"]);
    browser.click("[name=whole]", "");
    for (part, time) in [("summed up", 2000), ("exact", 18_000)] {
        let kernels = browser.get(&format!("blueShare('Critical path', {time})")).as_f64().unwrap();
        assert!(
            (0.68..0.8).contains(&kernels),
            "kernels are 74% of the path, and {kernels} of its {part} part"
        );
    }
    has(tip_at(&mut browser, "Critical path", 2030), &["summed up", "% kernel, above all short"]);
}

//! The report of a trace.

use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};
use serde_json::json;

use super::HOSTILE;
use super::browser::probe;
use crate::sandbox::Sandbox;

/// In each step of 1 ms, `consumer` waits for `producer`, and a kernel with a hostile name runs beside them.
fn pipeline(sandbox: &Sandbox, name: &str, options: TraceOptions, steps: i64) {
    let mut trace = TraceBuilder::create(&sandbox.path(name), options);
    for step in (1..=steps).map(|step| step * 1_000_000) {
        let at = |from: i64, to: i64| step + from * 1000..step + to * 1000;
        let launch = |trace: &mut TraceBuilder, time, name, span, lane| {
            let call =
                trace.call("hipLaunchKernel", at(time, time + 2), &[("stream", &format!("0x{lane}0"))]);
            trace.kernel(Kernel::new(name, span).on(lane, lane).launched_by(call));
        };
        trace.range(HOSTILE, at(0, 800));
        launch(&mut trace, 1, "void producer<float>(float*)", at(10, 410), 1);
        trace.call("hipEventRecord", at(4, 5), &[("event", "0x1"), ("stream", "0x10")]);
        trace.call("hipStreamWaitEvent", at(6, 7), &[("stream", "0x20"), ("event", "0x1")]);
        launch(&mut trace, 8, "consumer", at(415, 715), 2);
        launch(&mut trace, 11, HOSTILE, at(20, 220), 3);
        trace.call("hipDeviceSynchronize", at(14, 720), &[]);
    }
    trace.finish();
}

#[test]
fn the_page_explains_a_trace_and_answers_to_the_reader() {
    let sandbox = Sandbox::new();
    pipeline(&sandbox, "a.db", TraceOptions::default(), 5);
    sandbox.ok(&["report", "-i", "a.db", "-o", "report.html"]);
    let script = r##"
        const seen = { tiles: texts(".tile strong"), findings: all(".findings li").length, images: document.images.length };
        seen.idle = texts(".shares td")[0];
        seen.opening = one("output").textContent;
        const [producer, bystander] = [placeOf("GPU 0 · queue 1", 2), placeOf("GPU 0 · queue 3", 2)];
        const isVivid = () => [producer, bystander].map((place) => chromaAt(place) > 55);
        seen.highlighted = isVivid();
        await click(one("[name=critical]"));
        seen.plain = isVivid();
        await pointAt(producer);
        seen.tip = one("#tip").textContent;
        await pointAt(bystander);
        seen.hostileTip = one("#tip").textContent.split("\n")[0];
        await pointAt(producer, "dblclick");
        seen.zoomed = one("output").textContent;
        await click(one("[name=whole]"));
        seen.whole = one("output").textContent;

        const totals = () => texts(".kernels tbody td:nth-child(3)");
        seen.totals = totals();
        await click(all(".kernels th")[2]);
        seen.sorted = totals();
        await type("input.filter", "FLOAT*");
        seen.found = totals();
        await type("input.filter", "onerror");
        seen.hostileRow = texts(".kernels tbody td:first-child")[0];

        const background = () => getComputedStyle(document.body).backgroundColor;
        seen.themes = [background(), (await click(one("#theme")), background())];
        return seen;"##;
    let Some(seen) = probe(&sandbox, "report.html", script) else { return };
    let text = |key: &str| seen[key].as_str().unwrap();
    assert_eq!(seen["tiles"], json!(["4.80 ms", "74.4%", "800 µs", "15", "0"]));
    assert!(seen["findings"].as_u64().unwrap() > 0);
    assert_eq!(text("idle"), "waiting on the host");
    assert!(
        text("opening").starts_with("816 µs in view") && text("opening").ends_with("arrows: 1"),
        "{seen}"
    );
    assert!(text("zoomed").starts_with("408 µs in view") && text("whole").ends_with("arrows: 5"), "{seen}");
    assert_eq!((&seen["highlighted"], &seen["plain"]), (&json!([true, false]), &json!([true, true])));
    let tip = "void producer<float>(float*)\nkernel, 400 µs, on the critical path\nreleased consumer\nstarts at 3010000 ns";
    assert_eq!(text("tip"), tip);
    assert_eq!(seen["totals"], json!(["2.00 ms", "1.50 ms", "1.00 ms"]));
    assert_eq!(seen["sorted"], json!(["1.00 ms", "1.50 ms", "2.00 ms"]));
    assert_eq!(seen["found"], json!(["2.00 ms"]));
    assert!(
        text("hostileTip") == HOSTILE && text("hostileRow").ends_with(HOSTILE) && seen["images"] == 0,
        "{seen}"
    );
    assert_eq!(seen["themes"], json!(["rgb(244, 245, 248)", "rgb(14, 17, 22)"]));
}

#[test]
fn of_many_ranks_all_are_listed_and_the_first_are_shown_with_what_was_aggregated() {
    let sandbox = Sandbox::new();
    for rank in 0..18 {
        let options = TraceOptions { rank: Some(rank), ..TraceOptions::default() };
        // Rank 1 has more items than its share of the page.
        pipeline(&sandbox, &format!("ranks/{rank}.db"), options, if rank == 1 { 1200 } else { 1 });
    }
    sandbox.ok(&["report", "-i", "ranks", "-d", "pages"]);
    let script = r##"
        const seen = { listed: texts("main > section tbody td:first-child"), shown: one("#recording").length };
        seen.notesAtFirst = texts(".timeline .note");
        one("#recording").selectedIndex = 1;
        one("#recording").dispatchEvent(new Event("change"));
        await click(all("[name=whole]")[0]);
        const { timeline, canvas } = timelineViews[1];
        await pointAt([LABEL_WIDTH + 3, timeline.tracks.find((track) => track.kind === "queue").top + 2, canvas]);
        return { ...seen, note: texts(".timeline .note")[0], tip: one("#tip").textContent, kernels: texts(".tile strong")[3] };"##;
    let Some(seen) = probe(&sandbox, "pages/report.html", script) else { return };
    let ranks: Vec<String> = (0..18).map(|rank| format!("Rank {rank} on node1")).collect();
    assert_eq!((&seen["listed"], &seen["shown"]), (&json!(ranks), &json!(16)));
    assert_eq!((&seen["notesAtFirst"], &seen["kernels"]), (&json!([]), &json!("3,600")));
    assert!(seen["note"].as_str().unwrap().contains("The rest are aggregated into bins of"), "{seen}");
    assert!(
        seen["tip"].as_str().unwrap().ends_with("The longest stretch:\nvoid producer<float>(float*)"),
        "{seen}"
    );
}

#[test]
fn thin_and_real_traces_have_pages_that_work() {
    let sandbox = Sandbox::new();
    sandbox.trace("empty.db").finish();
    let mut odd = sandbox.trace("odd.db");
    for span in [0..0, 5..5, 7..i64::MAX] {
        odd.kernel(Kernel::new("", span));
    }
    for tid in 1..=9 {
        odd.thread(tid);
        odd.range("range", 10..20);
    }
    odd.finish();
    let mut inputs = vec!["empty.db".to_owned(), "odd.db".to_owned()];
    let real = ["api-only.db", "kernels-only.db", "event-sample.db", "systems-transpose.db"];
    inputs.extend(real.iter().filter_map(|name| needs::shared(&format!("traces/{name}"))));
    let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
    sandbox.write("page.html", sandbox.ok(&[&["report", "-o", "-", "-i"], &inputs[..]].concat()).stdout);
    let script = r##"
        return [...one("#recording").options].map((option) => {
            showRecording(option.index);
            const markers = timelineViews[option.index].timeline.tracks.filter((track) => track.kind === "markers");
            return `${texts("output")[0]} | ${markers.map((track) => track.items.length)}`;
        });"##;
    let Some(seen) = probe(&sandbox, "page.html", script) else { return };
    let views: Vec<&str> = seen.as_array().unwrap().iter().map(|view| view.as_str().unwrap()).collect();
    assert!(
        views.len() == inputs.len()
            && views.iter().all(|view| view.contains(" in view") && !view.contains("NaN")),
        "{seen}"
    );
    assert!(views.iter().any(|view| view.ends_with("| 3,1,1,1,1,1,1")), "{seen}");
}

#[test]
fn wrong_usage_and_an_input_as_the_output_are_refused() {
    let sandbox = Sandbox::new();
    pipeline(&sandbox, "a.html", TraceOptions::default(), 3);
    sandbox.run(&["report"]).expect(2).says(&["--input", "--base", "--history"]);
    sandbox.run(&["report", "-i", "a.html", "--history", "h"]).expect(2);
    sandbox.run(&["report", "-i", "a.html", "--step", "epoch"]).expect(1).says(&["no marker range is named"]);
    sandbox.run(&["report", "-i", "a.html", "-o", "a.html"]).expect(1).says(&["is an input"]);
    assert_eq!(sandbox.list(""), ["a.html"]);
}

//! What the report of a trace says, and where that leads.

use rocpd_schema::ids::Timestamp;
use rocpd_schema::records::Pending;
use rocpd_tests::{Kernel, TraceBuilder, TraceOptions, needs};
use serde_json::json;

use super::browser::Browser;
use super::programs::{at, pipeline, server};
use super::{HOSTILE, fits_narrow_screens, has};
use crate::sandbox::Sandbox;

#[test]
fn findings_and_rows_lead_to_the_timeline_and_text_stays_text() {
    let sandbox = Sandbox::new();
    pipeline(sandbox.trace("a.db"), 5);
    sandbox.ok(&["report", "-i", "a.db", "-o", "report.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "report.html") else { return };
    assert_eq!(browser.text(".problems"), "");
    has(browser.text(".findings li"), &["saves 1.00 ms", "200 µs a step", "producer is the kernel"]);
    for (link, text, selected) in [
        (".findings li", "producer is the kernel", "kernel, 400 µs"),
        (".findings li", "waits for the host, above all", "hipMalloc host, 190 µs"),
        (".shares td", "waiting on the host", "waiting on the host: hipMalloc"),
        (".operators td", "onerror", "kernel, 400 µs"),
        (".totals td.number", "20.0 µs", "late kernel"),
        (".occupancy td.number", "1.50 ms", "consumer kernel"),
        (".waits td.number", "404 µs", "waited 404 µs for producer"),
    ] {
        browser.click(link, text);
        has(browser.text(".selected"), &[selected]);
        let is_in_window = "Math.abs(one('.timeline').getBoundingClientRect().top) < 20";
        assert_eq!(browser.get(is_in_window), true, "{link}");
    }

    let totals = ".totals tbody td:nth-child(3)";
    assert_eq!(browser.text(totals), "2.00 ms\n1.50 ms\n1.00 ms\n100 µs");
    browser.click(".totals th", "Total");
    assert_eq!(browser.text(totals), "100 µs\n1.00 ms\n1.50 ms\n2.00 ms");
    browser.paste(".totals .filter", "FLOAT*");
    assert_eq!(browser.text(totals), "2.00 ms");
    browser.paste(".totals .filter", "onerror");
    has(browser.text(".totals tbody td:first-child"), &[HOSTILE]);
    assert_eq!(browser.get("document.images.length"), 0);

    let background = "getComputedStyle(document.body).backgroundColor";
    assert_eq!(browser.get(background), "rgb(244, 245, 248)");
    browser.click("#theme", "");
    assert_eq!(browser.get(background), "rgb(14, 17, 22)");
    fits_narrow_screens(&mut browser);
}

#[test]
fn each_phase_is_explained_and_every_step_can_be_read() {
    let sandbox = Sandbox::new();
    server(sandbox.trace("a.db"));
    sandbox.ok(&["report", "-i", "a.db", "-o", "report.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "report.html") else { return };
    has(browser.text(".phases tr"), &["prefill20.0 ms", "300200 µs"]);
    has(browser.text(".advice"), &["Findings in prefill", "Findings in decode", "Main loss"]);
    // The runtime's copy kernels are no rows of copies, and a third of their time is hidden.
    has(browser.text(".tile"), &["A step of decode200 µs", "Copying9.06 ms33.3% of it hidden"]);
    has(browser.text(".memory h3"), &["a peak of 302 MiB", "grows by 1.00 MiB a step"]);
    browser.click(".phases td", "prefill");
    has(browser.text(".selected"), &["20.0 ms from 0 ns"]);

    // The slow step is marked at the edge, and the others keep the scale.
    has(browser.text(".breakdown .chart"), &["1 off the scale", "200 µs"]);
    assert!(!browser.text(".breakdown .chart text").contains("ms"));
    let [x, y] = browser.point("middleOf(one('.breakdown .outlier'))");
    browser.hover([x, y + 50.0]);
    has(browser.text("#tip"), &["step 15"]);
    browser.get("one('.breakdown svg').focus()");
    browser.press(&["Home"]);
    for step in 2..6 {
        has(
            browser.text(".breakdown output"),
            &[&format!("step {step} · until the next 200 µs · GPU busy 120 µs")],
        );
        browser.press(&["ArrowRight"]);
    }
    browser.press(&["Enter"]);
    has(browser.text(".selected"), &["200 µs from 20.80 ms"]);

    fits_narrow_screens(&mut browser);
    let middle = browser.point("middleOf(one('.memory svg'))");
    browser.touch(&[&[middle]]);
    has(browser.text(".memory output"), &["in use", "MiB"]);
}

#[test]
fn problems_come_first() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("lost.db");
    for step in 0..32 {
        let call = trace.call("hipLaunchKernel", at(step * 100, step * 100 + 2), &[]);
        if step == 0 || step == 31 {
            trace.kernel(Kernel::new("gemm", at(step * 100 + 10, step * 100 + 60)).launched_by(call));
        }
        trace.call("hipDeviceSynchronize", at(step * 100 + 3, step * 100 + 65), &[]);
    }
    trace.finish();
    sandbox.ok(&["report", "-i", "lost.db", "-o", "report.html"]);
    let Some(mut browser) = Browser::open(&sandbox, "report.html") else { return };
    let problems = sandbox.query(&["lost.db"], "SELECT message FROM problems");
    let message = problems[0][0].as_str().unwrap();
    has(browser.text("main > .severe:first-child"), &["This trace is damaged", message]);
    assert!(!browser.text(".note").to_lowercase().contains(&message.to_lowercase()));
}

#[test]
fn a_hang_is_told_before_all_else() {
    let sandbox = Sandbox::new();
    let options = TraceOptions { extended: true, ..TraceOptions::default() };
    let mut trace = TraceBuilder::create(&sandbox.path("a.db"), options);
    let (queue_id, since, observed) = (Some(trace.lane(1, 1).0), at(900, 900).start, at(0, 9_000_000).end);
    let name = "endless_loop";
    trace.insert(Pending {
        id: 1,
        kind: "kernel",
        name,
        queue_id,
        since: Timestamp(since),
        observed: Timestamp(observed),
        waits_for: "[]",
        ..Pending::default()
    });
    pipeline(trace, 1);
    let page = sandbox.ok(&["report", "-i", "a.db", "-o", "-"]).stdout;
    let first_card = page.split_once("<main>").and_then(|(_, main)| main.split_once("</section>")).unwrap().0;
    has(first_card.to_owned(), &["The program had not ended", name]);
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
    let Some(mut browser) = Browser::open(&sandbox, "page.html") else { return };
    assert_eq!(browser.get("one('#recording').length"), inputs.len());
    browser.get("one('#recording').focus()");
    browser.press(&["Home"]);
    let mut markers = Vec::new();
    for _ in &inputs {
        has(browser.text(".in-view"), &[" in view"]);
        assert!(!browser.text(".recording").contains("NaN"));
        let tracks = "timelineOf(one('.timeline')).timeline.tracks";
        markers
            .push(browser.get(&format!(
                "{tracks}.filter((it) => it.kind === 'markers').map((it) => it.items.length)"
            )));
        browser.press(&["ArrowDown"]);
    }
    assert!(markers.contains(&json!([1, 1, 1, 1, 1, 1, 3])), "{markers:?}");
}

#[test]
fn a_real_server_reads_as_prefill_and_decode() {
    let (sandbox, Some(trace)) = (Sandbox::new(), needs::shared("traces/legacy-graphs.rpd")) else { return };
    let page = sandbox.ok(&["report", "-i", &trace, "-o", "-"]).stdout;
    has(page, &["Findings in prefill", "<strong>6.69 ms</strong>", "20 launches of one graph", "Main loss"]);
}

#[test]
fn a_page_of_a_part_says_so_and_counts_from_the_start_of_the_whole() {
    let sandbox = Sandbox::new();
    server(sandbox.trace("a.db"));
    let page = |flags: &[&str]| sandbox.ok(&[&["report", "-i", "a.db", "-o", "-"], flags].concat()).stdout;
    has(page(&["--phase", "decode"]), &["only the work in the phase", r#""whole":[20000000,"#]);
    has(page(&["--start", "34ms", "--end", "40ms"]), &["only the 6.00 ms from 34.0 ms on are read"]);
}

#[test]
fn long_names_of_many_kernels_leave_a_page_under_10_mb() {
    let sandbox = Sandbox::new();
    let mut trace = sandbox.trace("a.db");
    for number in 0..700 {
        let name = format!("kernel_{number}<{}>", "<>".repeat(2000));
        trace.kernel(Kernel::new(&name, at(number * 10, number * 10 + 5)));
    }
    trace.finish();
    let page = sandbox.ok(&["report", "-i", "a.db", "-o", "-"]).stdout;
    assert!(page.len() < 10_000_000 && page.contains("Not listed: "), "{}", page.len());
}

#[test]
fn wrong_usage_and_an_input_as_the_output_are_refused() {
    let sandbox = Sandbox::new();
    pipeline(sandbox.trace("a.html"), 3);
    sandbox.run(&["report"]).expect(2).says(&["--input", "--base", "--history"]);
    sandbox.run(&["report", "-i", "a.html", "--history", "h"]).expect(2);
    sandbox.run(&["report", "-i", "a.html", "--step", "epoch"]).expect(1).says(&["no marker range is named"]);
    sandbox.run(&["report", "-i", "a.html", "-o", "a.html"]).expect(1).says(&["is an input"]);
    assert_eq!(sandbox.list(""), ["a.html"]);
}

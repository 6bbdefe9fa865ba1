//! The HTML reports, as headless Chromium shows them.

mod browser;
mod gates;
mod job;
mod programs;
mod short_names;
mod timeline;
mod trace;

/// Would run, or swallow the rest of the page, wherever it was not escaped.
const HOSTILE: &str = "</script><img src=x onerror=\"document.body.remove()\"><!--<script>'&";

/// Checks that `text` has each of `parts`.
#[track_caller]
fn has(text: String, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

/// Checks that nothing leaves its card or is printed over on narrow screens.
#[track_caller]
fn fits_narrow_screens(browser: &mut browser::Browser<'_>) {
    for width in [600, 390] {
        browser.resize(width);
        assert_eq!(browser.get("layoutFaults()"), serde_json::json!([]), "at {width} px");
    }
}

//! The HTML reports, as headless Chromium shows them.

mod browser;
mod gates;
mod short_names;
mod trace;

/// Would run, or swallow the rest of the page, wherever it was not escaped.
const HOSTILE: &str = "</script><img src=x onerror=\"document.body.remove()\"><!--<script>'&";

//! Renders the templates. All that they print is escaped, but for our own assets and JSON.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use rocpd_convert::screen;
use rocpd_query::{ShortNames, demangle};
use serde::Serialize;

use crate::{Error, Result};

const TEMPLATES: [(&str, &str); 11] = [
    ("base.html", include_str!("../templates/base.html")),
    ("parts.html", include_str!("../templates/parts.html")),
    ("gate.html", include_str!("../templates/gate.html")),
    ("diff.html", include_str!("../templates/diff.html")),
    ("history.html", include_str!("../templates/history.html")),
    ("trace.html", include_str!("../templates/trace.html")),
    ("job.html", include_str!("../templates/job.html")),
    ("recording.html", include_str!("../templates/recording.html")),
    ("phases.html", include_str!("../templates/phases.html")),
    ("timeline.html", include_str!("../templates/timeline.html")),
    ("causes.html", include_str!("../templates/causes.html")),
];

const ASSETS: [(&str, &str); 3] = [
    ("style_css", include_str!("../assets/style.css")),
    (
        "page_js",
        concat!(
            include_str!("../assets/page.js"),
            include_str!("../assets/figure.js"),
            include_str!("../assets/chart.js"),
        ),
    ),
    (
        "trace_js",
        concat!(
            include_str!("../assets/timeline_data.js"),
            include_str!("../assets/timeline_words.js"),
            include_str!("../assets/timeline_paint.js"),
            include_str!("../assets/timeline_search.js"),
            include_str!("../assets/timeline_input.js"),
            include_str!("../assets/timeline.js"),
            include_str!("../assets/rank_steps.js"),
            include_str!("../assets/trace.js"),
        ),
    ),
];

const WORD_WIDTH: usize = 72;
/// The longest names of real kernels have about half as many characters.
const MOST_NAME_CHARACTERS: usize = 8192;

pub fn render(template: &str, page: impl Serialize, names: &ShortNames) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source).map_err(Error::drawing)?;
    }
    for (name, source) in ASSETS {
        templates.add_global(name, Value::from_safe_string(source.to_owned()));
    }
    let names = names.clone();
    templates.add_global("version", env!("CARGO_PKG_VERSION"));
    templates.add_filter("duration", screen::duration);
    templates.add_filter("bytes", screen::bytes);
    templates.add_filter("thousands", screen::count);
    templates.add_filter("counted", screen::counted);
    templates.add_filter("abbreviate", screen::abbreviate);
    templates.add_filter("short", move |name: &str| names.get(name).into_owned());
    templates.add_filter("whole", whole_name);
    templates
        .add_filter("share", |part: f64, whole: f64| percent(if whole > 0.0 { part / whole } else { 0.0 }));
    templates
        .add_filter("short_words", |text: &str| text.split(' ').map(shorten).collect::<Vec<_>>().join(" "));
    templates.add_filter("percent", percent);
    templates.add_filter("signed_percent", |fraction: f64| signed(fraction, percent));
    templates.add_filter("signed_duration", |nanoseconds: f64| signed(nanoseconds, screen::duration));
    templates.get_template(template).and_then(|template| template.render(Serde(page))).map_err(Error::drawing)
}

/// A kernel's name as its short name opens to it.
pub fn whole_name(name: &str) -> String {
    screen::abbreviate(&demangle(name), MOST_NAME_CHARACTERS)
}

/// Keeps the start, which is where the generated kernels of BLAS libraries tell their tile sizes.
fn shorten(word: &str) -> String {
    word.char_indices().nth(WORD_WIDTH).map_or(word.to_owned(), |(end, _)| format!("{}…", &word[..end]))
}

fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// What rounds to zero has no minus, as on the screens.
fn signed(value: f64, show: fn(f64) -> String) -> String {
    let size = show(value.abs());
    format!("{}{size}", if value < 0.0 && size != show(0.0) { '−' } else { '+' })
}

/// JSON that cannot end the script element it stands in, nor open a comment there.
pub fn script_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(Error::drawing)?.replace('<', "\\u003c"))
}

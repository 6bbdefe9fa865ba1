//! A progress bar on stderr, for work that lasts, on a terminal only.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rocpd_query::Monitor;

/// Work that ends sooner shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);
const REFRESH: Duration = Duration::from_millis(80);

static WATCHED: Mutex<Option<Watched>> = Mutex::new(None);

struct Watched {
    monitor: Monitor,
    bar: Option<ProgressBar>,
}

fn watched() -> MutexGuard<'static, Option<Watched>> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A monitor whose tasks the bar shows from now on. All of a command's work shares one.
pub fn monitor() -> Monitor {
    if !std::io::stderr().is_terminal() {
        return Monitor::default();
    }
    let start = || {
        std::thread::spawn(|| {
            std::thread::sleep(PATIENCE);
            while refresh() {
                std::thread::sleep(REFRESH);
            }
        });
        Watched { monitor: Monitor::default(), bar: None }
    };
    watched().get_or_insert_with(start).monitor.clone()
}

fn refresh() -> bool {
    let Some(Watched { monitor, bar }) = &mut *watched() else { return false };
    let bar = bar.get_or_insert_with(|| {
        let style =
            ProgressStyle::with_template("{spinner} {msg:24!} {bar:32.cyan/dim} {percent:>3}% {elapsed}");
        ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
    });
    let progress = monitor.progress();
    bar.update(|state| {
        state.set_len(progress.total.max(1));
        state.set_pos(progress.done);
    });
    bar.set_message(progress.task);
    true
}

/// Takes the bar off the screen while `print` runs.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match &*watched() {
        Some(Watched { bar: Some(bar), .. }) => bar.suspend(print),
        _ => print(),
    }
}

/// Takes the bar away for good.
pub fn stop() {
    if let Some(Watched { bar: Some(bar), .. }) = watched().take() {
        bar.finish_and_clear();
    }
}

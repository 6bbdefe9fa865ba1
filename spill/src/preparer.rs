//! Makes the pages of new spilled blocks ahead of the thread that fills them.
//!
//! Building a graph keeps about one core busy, and clearing fresh pages would be a quarter of its time.

use std::sync::Once;

use crate::files;

pub fn start() {
    static STARTED: Once = Once::new();
    // Without the thread, each page is made when it is first used.
    STARTED.call_once(|| drop(std::thread::Builder::new().name("preparer".to_owned()).spawn(prepare)));
}

/// Not at a low priority: it holds the kernel's lock on the mappings, for which the work would then wait.
fn prepare() {
    loop {
        files::wait_for_fresh().prepare();
    }
}

//! Switches off the one setting of HIP that cannot work with traced queues.

use crate::session::Session;

/// With this, HIP after 7.2 writes to the doorbell itself, and an intercept queue never hears of it.
const VARIABLE: &str = "DEBUG_CLR_DIRECT_DOORBELL";

/// It has to be called before HIP starts, which is when HIP reads its settings.
pub fn refuse_direct_doorbells() {
    if std::env::var_os(VARIABLE).is_some_and(|value| value != "0") {
        // SAFETY: glibc only moves the later entries down, and frees none that a thread may be reading.
        unsafe { std::env::remove_var(VARIABLE) };
        Session::get().notice(&format!("{VARIABLE} was unset, as a traced queue would hang with it"));
    }
}

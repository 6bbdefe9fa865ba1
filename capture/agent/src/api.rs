//! The functions of `rocpd.h`, which has their contracts.

use std::ffi::{CStr, c_char, c_int, c_void};

use rocpd_spool::delivery::Receiver;

use crate::panics::upholding;
use crate::session::Session;
use crate::subscribers::Delivery;
use crate::writer::Writer;

const OK: c_int = 0;
const INVALID: c_int = 1;
const TOO_LATE: c_int = 2;
const INCOMPLETE: c_int = 3;

#[unsafe(no_mangle)]
unsafe extern "C" fn rocpd_configure(name: *const c_char, value: *const c_char) -> c_int {
    if name.is_null() || value.is_null() {
        return INVALID;
    }
    // SAFETY: both are C strings.
    let [name, value] = [name, value].map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    upholding(|| Session::get().configure(&name, &value))
        .flatten()
        .map_or(TOO_LATE, |outcome| outcome.map_or(INVALID, |()| OK))
}

#[unsafe(no_mangle)]
extern "C" fn rocpd_start() {
    upholding(|| Session::get().set_paused(false));
}

#[unsafe(no_mangle)]
extern "C" fn rocpd_stop() {
    upholding(|| Session::get().set_paused(true));
}

#[unsafe(no_mangle)]
extern "C" fn rocpd_flush() -> c_int {
    if upholding(|| Writer::activate(Session::get()).flush_to_database()) == Some(true) {
        OK
    } else {
        INCOMPLETE
    }
}

#[unsafe(no_mangle)]
extern "C" fn rocpd_subscribe_callback(kinds: u32, receiver: Option<Receiver>, data: *mut c_void) -> u64 {
    subscribe(Delivery::Callback, kinds, receiver, data)
}

#[unsafe(no_mangle)]
extern "C" fn rocpd_subscribe_buffered(kinds: u32, receiver: Option<Receiver>, data: *mut c_void) -> u64 {
    subscribe(Delivery::Buffered, kinds, receiver, data)
}

fn subscribe(delivery: Delivery, kinds: u32, receiver: Option<Receiver>, data: *mut c_void) -> u64 {
    upholding(|| Session::get().subscribers.subscribe(delivery, kinds, receiver?, data))
        .flatten()
        .unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn rocpd_unsubscribe(id: u64) -> c_int {
    upholding(|| Writer::active().map(Writer::flush));
    if upholding(|| Session::get().subscribers.unsubscribe(id)) == Some(true) { OK } else { INVALID }
}

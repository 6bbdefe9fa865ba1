//! The agent, loaded into this very process.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rocpd_spool::Settings;
use rocpd_spool::delivery::{Activity, Kind, Receiver};

use crate::{Error, agent_file};

type Subscribe = unsafe extern "C" fn(u32, Receiver, *mut c_void) -> u64;
type Deliver = Box<dyn Fn(&[Activity<'_>]) + Send + Sync>;

thread_local! {
    static IS_RECEIVING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Traces the process that holds it, and passes the activity to subscribers.
///
/// ```no_run
/// use rocpd_capture::{Agent, Kind, Settings};
///
/// let agent = Agent::load(&Settings::default())?;
/// let waits = agent.on_each(&[Kind::EventWait], |wait| {
///     println!("queue {} waited for queue {}", wait.queue, wait.source_queue);
/// });
/// // Use HIP here.
/// agent.flush();
/// drop(waits);
/// # Ok::<(), rocpd_capture::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Agent {
    start: extern "C" fn(),
    stop: extern "C" fn(),
    flush: extern "C" fn() -> c_int,
    subscribe_callback: Subscribe,
    subscribe_buffered: Subscribe,
    unsubscribe: extern "C" fn(u64) -> c_int,
}

impl Agent {
    /// Loads the agent. This has to come before the process first calls HIP or HSA.
    ///
    /// Under `rocpd trace` it gives the agent that is there, which keeps the launcher's settings.
    pub fn load(settings: &Settings) -> Result<Self, Error> {
        let c_string = |bytes: Vec<u8>| CString::new(bytes).map_err(|error| Error::Load(error.to_string()));
        let open = |name: &CStr, flags| {
            // SAFETY: the agent's constructor only registers a fork handler.
            Some(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | flags) })
                .filter(|handle| !handle.is_null())
        };
        let present = open(&c_string(agent_file::FILE_NAME.into())?, libc::RTLD_NOLOAD);
        let library = match present {
            Some(library) => library,
            None => open(&c_string(agent_file::agent_path()?.into_os_string().into_vec())?, 0)
                .ok_or_else(load_error)?,
        };
        // SAFETY: each field has the type that `rocpd.h` declares.
        let (configure, agent): (unsafe extern "C" fn(*const c_char, *const c_char) -> c_int, _) = unsafe {
            let agent = Self {
                start: function(library, c"rocpd_start")?,
                stop: function(library, c"rocpd_stop")?,
                flush: function(library, c"rocpd_flush")?,
                subscribe_callback: function(library, c"rocpd_subscribe_callback")?,
                subscribe_buffered: function(library, c"rocpd_subscribe_buffered")?,
                unsubscribe: function(library, c"rocpd_unsubscribe")?,
            };
            (function(library, c"rocpd_configure")?, agent)
        };
        for (name, value) in settings.variables().into_iter().filter(|_| present.is_none()) {
            // SAFETY: both are C strings.
            if unsafe { configure(c_string(name.into())?.as_ptr(), c_string(value.into())?.as_ptr()) } != 0 {
                return Err(Error::Load(format!("it refused the setting {name}")));
            }
        }
        Ok(agent)
    }

    /// Resumes collecting.
    pub fn start(&self) {
        (self.start)();
    }

    /// Pauses collecting, and returns at once. Work that is under way is still recorded.
    pub fn stop(&self) {
        (self.stop)();
    }

    /// Waits until all that has finished has reached the subscribers and the database, and says
    /// whether it has. It gives up after 10 s.
    pub fn flush(&self) -> bool {
        (self.flush)() == 0
    }

    /// Passes activity of `kinds` to `receive` as it happens: calls and ranges on their own thread
    /// when they begin and end, and GPU work on the agent's thread when it is complete.
    ///
    /// `receive` must not call HIP or HSA. Gives `None` if there are 16 subscriptions already.
    pub fn on_each(
        &self,
        kinds: &[Kind],
        receive: impl Fn(&Activity<'_>) + Send + Sync + 'static,
    ) -> Option<Subscription> {
        self.subscribe(self.subscribe_callback, kinds, Box::new(move |all| all.iter().for_each(&receive)))
    }

    /// As [`on_each`](Self::on_each), but in batches and always on the agent's thread.
    pub fn on_batch(
        &self,
        kinds: &[Kind],
        receive: impl Fn(&[Activity<'_>]) + Send + Sync + 'static,
    ) -> Option<Subscription> {
        self.subscribe(self.subscribe_buffered, kinds, Box::new(receive))
    }

    fn subscribe(&self, subscribe: Subscribe, kinds: &[Kind], deliver: Deliver) -> Option<Subscription> {
        unsafe extern "C" fn receive(first: *const Activity<'_>, count: usize, deliver: *mut c_void) {
            // SAFETY: the agent passes a slice, and the subscription's closure while that lives.
            let (all, deliver) =
                unsafe { (std::slice::from_raw_parts(first, count), &*deliver.cast::<Deliver>()) };
            IS_RECEIVING.set(true);
            // The panic has been printed, and must not unwind into HIP.
            let _ = catch_unwind(AssertUnwindSafe(|| deliver(all)));
            IS_RECEIVING.set(false);
        }
        let deliver = Box::new(deliver);
        let mask = kinds.iter().fold(0, |mask, &kind| mask | kind as u32);
        // SAFETY: the subscription keeps the closure for as long as the agent may call it.
        let id = unsafe { subscribe(mask, receive, (&raw const *deliver).cast_mut().cast()) };
        (id != 0).then(|| Subscription { id, unsubscribe: self.unsubscribe, deliver: Some(deliver) })
    }
}

fn load_error() -> Error {
    // SAFETY: `dlerror` gives null or a C string.
    let text = unsafe { libc::dlerror().as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) };
    Error::Load(text.unwrap_or_default().into())
}

/// # Safety
/// `F` is the pointer type of the function `name` in `library`.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Result<F, Error> {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        if address.is_null() { Err(load_error()) } else { Ok(std::mem::transmute_copy(&address)) }
    }
}

/// Dropping it delivers what has finished, and waits until its closure no longer runs.
#[must_use = "the subscription ends when it is dropped"]
pub struct Subscription {
    id: u64,
    unsubscribe: extern "C" fn(u64) -> c_int,
    deliver: Option<Box<Deliver>>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        // Within a subscriber the agent cannot wait, so the closure may still be running.
        if (self.unsubscribe)(self.id) != 0 || IS_RECEIVING.get() {
            std::mem::forget(self.deliver.take());
        }
    }
}

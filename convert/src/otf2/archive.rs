//! A safe wrapper around an archive that libotf2 is writing.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use super::definitions::{ATTRIBUTES, Definitions, LocationRef, RegionRef, StringRef};
use super::library::{FlushCallbacks, Handle, MemoryCallbacks, Otf2, Status};

const FILE_MODE_WRITE: u8 = 0;
const SUBSTRATE_POSIX: u8 = 1;
const COMPRESSION_NONE: u8 = 1;
const FLUSH: u8 = 1;
const TYPE_UINT64: u8 = 4;
const TYPE_STRING: u8 = 11;
const PARADIGM_HIP: u8 = 23;
const TICKS_PER_SECOND: u64 = 1_000_000_000;
/// The least that libotf2 allows. Each open location holds one chunk.
const SMALLEST_CHUNK: u64 = 256 << 10;
/// A chunk of definitions has to hold the longest string, and this much for each location.
const CHUNK_BYTES_PER_LOCATION: u64 = 10;
const CHUNK_HEADER_BYTES: u64 = 1024;

thread_local! {
    /// The first error that libotf2 reported. It returns success after some, such as a failed last write.
    static FAILURE: Cell<Status> = const { Cell::new(0) };
}

extern "C" fn note_failure(
    _: Handle,
    _file: *const c_char,
    _line: u64,
    _function: *const c_char,
    status: Status,
    _format: *const c_char,
    _arguments: Handle,
) -> Status {
    if status > 0 && FAILURE.get() == 0 {
        FAILURE.set(status);
    }
    status
}

extern "C" fn always_flush(_: Handle, _kind: u8, _location: u64, _writer: Handle, _is_last: bool) -> u8 {
    FLUSH
}

/// Gives each buffer one chunk. Refused a second, libotf2 flushes; left alone, it hoards 128 MB a location.
unsafe extern "C" fn allocate(_: Handle, _kind: u8, _location: u64, slot: *mut Handle, bytes: u64) -> Handle {
    // SAFETY: `slot` is the buffer's place for our data, null until we set it. No chunk has size 0.
    unsafe {
        let Some(layout) =
            Layout::array::<u64>(bytes.div_ceil(8) as usize).ok().filter(|_| (*slot).is_null())
        else {
            return null_mut();
        };
        let chunk = alloc(layout);
        if !chunk.is_null() {
            *slot = Box::into_raw(Box::new((chunk, layout))).cast();
        }
        chunk.cast()
    }
}

unsafe extern "C" fn free_all(_: Handle, _kind: u8, _location: u64, slot: *mut Handle, _is_last: bool) {
    // SAFETY: `slot` is null or holds the box that `allocate` made, and libotf2 is done with the chunk.
    unsafe {
        let held = slot.replace(null_mut());
        if !held.is_null() {
            let (chunk, layout) = *Box::from_raw(held.cast::<(*mut u8, Layout)>());
            dealloc(chunk, layout);
        }
    }
}

static FLUSH_CALLBACKS: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };
static MEMORY_CALLBACKS: MemoryCallbacks = MemoryCallbacks { allocate, free_all };

/// Every handle in it is live until it is closed, and is used on the thread that made it.
pub struct Archive {
    otf2: &'static Otf2,
    handle: Handle,
    /// For the next event. Writing that empties the list.
    attributes: Handle,
    /// By location; null unless open.
    writers: Vec<Handle>,
}

impl Archive {
    pub fn create(otf2: &'static Otf2, directory: &Path, name: &OsStr) -> io::Result<Self> {
        let (directory, name) =
            (CString::new(directory.as_os_str().as_bytes())?, CString::new(name.as_bytes())?);
        let mut archive = Self { otf2, handle: null_mut(), attributes: null_mut(), writers: Vec::new() };
        FAILURE.set(0);
        // SAFETY: strings are copied, callbacks are static, and a handle is checked before it is used.
        unsafe {
            (otf2.on_error)(note_failure, null_mut());
            let (path, mode, undecided) = (directory.as_ptr(), FILE_MODE_WRITE, u64::MAX);
            let handle = (otf2.open)(
                path,
                name.as_ptr(),
                mode,
                SMALLEST_CHUNK,
                undecided,
                SUBSTRATE_POSIX,
                COMPRESSION_NONE,
            );
            archive.handle = archive.live(handle)?;
            archive.attributes = archive.live((otf2.new_attributes)())?;
            archive.check((otf2.set_flush_callbacks)(handle, &FLUSH_CALLBACKS, null_mut()))?;
            archive.check((otf2.set_memory_callbacks)(handle, &MEMORY_CALLBACKS, null_mut()))?;
            archive.check((otf2.set_serial)(handle))?;
            archive.check((otf2.set_creator)(handle, c"rocpd".as_ptr()))?;
            archive.check((otf2.open_event_files)(handle))?;
        }
        Ok(archive)
    }

    #[inline]
    fn check(&self, returned: Status) -> io::Result<()> {
        let Some(status) = [FAILURE.get(), returned].into_iter().find(|&status| status != 0) else {
            return Ok(());
        };
        // SAFETY: any status has a description, which is a static string.
        let description = unsafe { CStr::from_ptr((self.otf2.describe_error)(status)) };
        Err(io::Error::other(format!("libotf2: {}", description.to_string_lossy())))
    }

    fn live(&self, handle: Handle) -> io::Result<Handle> {
        self.check(0)?;
        Some(handle)
            .filter(|handle| !handle.is_null())
            .ok_or_else(|| io::Error::other("libotf2 gave no handle"))
    }

    #[inline]
    fn writer(&mut self, location: LocationRef) -> io::Result<Handle> {
        self.writers.resize(self.writers.len().max(location + 1), null_mut());
        if self.writers[location].is_null() {
            // SAFETY: the archive is live.
            self.writers[location] =
                self.live(unsafe { (self.otf2.event_writer)(self.handle, location as u64) })?;
        }
        Ok(self.writers[location])
    }

    /// Adds one of [`ATTRIBUTES`] to the next [`enter`](Self::enter).
    pub fn add_number(&mut self, attribute: usize, value: i64) -> io::Result<()> {
        // SAFETY: the list is live.
        self.check(unsafe { (self.otf2.add_number)(self.attributes, attribute as u32, value as u64) })
    }

    pub fn enter(
        &mut self,
        location: LocationRef,
        time: i64,
        region: RegionRef,
        category: StringRef,
    ) -> io::Result<()> {
        let writer = self.writer(location)?;
        // SAFETY: the list and the writer are live.
        unsafe {
            self.check((self.otf2.add_string)(self.attributes, 0, category))?;
            self.check((self.otf2.enter)(writer, self.attributes, time as u64, region))
        }
    }

    pub fn leave(&mut self, location: LocationRef, time: i64, region: RegionRef) -> io::Result<()> {
        let writer = self.writer(location)?;
        // SAFETY: the writer is live, and an event need have no attributes.
        self.check(unsafe { (self.otf2.leave)(writer, null_mut(), time as u64, region) })
    }

    /// Writes the rest of a location's events, and gives up its memory and its file.
    pub fn close_location(&mut self, location: LocationRef) -> io::Result<()> {
        let writer = self.writer(location)?;
        self.writers[location] = null_mut();
        // SAFETY: both are live, and the writer is forgotten.
        self.check(unsafe { (self.otf2.close_event_writer)(self.handle, writer) })
    }

    /// Writes the definitions, once all locations are closed.
    pub fn finish(mut self, definitions: &Definitions) -> io::Result<()> {
        let (otf2, locations) = (self.otf2, definitions.locations.len() as u64);
        let longest =
            definitions.strings.iter().map(|text| text.count_bytes() as u64).max().unwrap_or_default();
        let chunk =
            (longest.max(locations * CHUNK_BYTES_PER_LOCATION) + CHUNK_HEADER_BYTES).max(SMALLEST_CHUNK);
        // SAFETY: the archive is live until the last call, which is given the only copy of its handle.
        unsafe {
            self.check((otf2.close_event_files)(self.handle))?;
            self.check((otf2.set_definition_chunk)(self.handle, chunk))?;
            // Readers expect a file of local definitions for each location, though it is empty.
            self.check((otf2.open_definition_files)(self.handle))?;
            for location in 0..locations {
                let writer = self.live((otf2.definition_writer)(self.handle, location))?;
                self.check((otf2.close_definition_writer)(self.handle, writer))?;
            }
            self.check((otf2.close_definition_files)(self.handle))?;
            self.define(definitions)?;
            let status = (otf2.close)(std::mem::replace(&mut self.handle, null_mut()));
            self.check(status)
        }
    }

    fn define(&self, all: &Definitions) -> io::Result<()> {
        const NONE: u32 = u32::MAX;
        let (otf2, empty, clock) = (self.otf2, all.empty_string, all.clock());
        // SAFETY: the archive, and so its writer, is live. Strings are copied, and all else is numbers.
        unsafe {
            let writer = self.live((otf2.global_writer)(self.handle))?;
            let (offset, length) = (clock.start as u64, clock.duration() as u64);
            self.check((otf2.define_clock)(writer, TICKS_PER_SECOND, offset, length, u64::MAX))?;
            for (text, id) in all.strings.iter().zip(0..) {
                self.check((otf2.define_string)(writer, id, text.as_ptr()))?;
            }
            for (name, id) in all.attribute_names.into_iter().zip(0..) {
                let kind = if ATTRIBUTES[id as usize] == "category" { TYPE_STRING } else { TYPE_UINT64 };
                self.check((otf2.define_attribute)(writer, id, name, empty, kind))?;
            }
            // Each group has a node of its own in the system tree, with the same number.
            for (group, id) in all.groups.iter().zip(0..) {
                let parent = group.parent.unwrap_or(NONE);
                self.check((otf2.define_node)(writer, id, group.name, group.class, parent))?;
                self.check((otf2.define_domain)(writer, id, group.domain()))?;
                self.check((otf2.define_group)(writer, id, group.name, group.kind(), id, parent))?;
            }
            for (location, id) in all.locations.iter().zip(0..) {
                let (name, kind) = (location.name, location.kind as u8);
                self.check((otf2.define_location)(writer, id, name, kind, location.events, location.group))?;
            }
            for (&(name, role), id) in all.regions.iter().zip(0..) {
                let role = role as u8;
                self.check((otf2.define_region)(
                    writer,
                    id,
                    name,
                    name,
                    empty,
                    role,
                    PARADIGM_HIP,
                    0,
                    empty,
                    0,
                    0,
                ))?;
            }
        }
        Ok(())
    }
}

impl Drop for Archive {
    fn drop(&mut self) {
        // SAFETY: each handle is null or live, and is not used again. Closing the archive closes its writers.
        unsafe {
            if !self.attributes.is_null() {
                (self.otf2.delete_attributes)(self.attributes);
            }
            if !self.handle.is_null() {
                (self.otf2.close)(self.handle);
            }
        }
    }
}

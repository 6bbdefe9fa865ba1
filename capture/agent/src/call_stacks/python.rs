//! Reads the Python frames of the calling thread, in CPython 3.10 to 3.13.
//!
//! Frameworks release the GIL before a launch, and taking it again could deadlock. But a thread's
//! frames stand still while it is in a native call, and keep their code objects alive. So they are
//! read from memory, as Python's own `faulthandler` does, and no object is made or changed.

use std::ffi::{CStr, c_char, c_int};
use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

use crate::frame_tree::Frame;
use crate::libraries::{self, Library, Unpinned};
use crate::session::Session;

/// A deeper stack loses its outermost frames.
const MOST_FRAMES: usize = 256;

/// Offsets in `PyObject`, `PyTypeObject` and `PyASCIIObject`.
const OBJECT_TYPE: usize = 8;
const TYPE_BASIC_SIZE: usize = 32;
const TEXT_LENGTH: usize = 16;
const TEXT_STATE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    V3_10,
    V3_11,
    V3_12,
    V3_13,
}

/// Offsets of fields, which are the same in all patch releases.
struct Layout {
    /// In a frame.
    previous: usize,
    code: usize,
    instruction: usize,
    /// In a code object. The name is the qualified one from 3.11 on.
    name: usize,
    file: usize,
    first_line: usize,
    /// Where the characters of a string begin, if they are all ASCII and if not.
    characters: [usize; 2],
}

impl Release {
    fn layout(self) -> Layout {
        let (previous, code, instruction, name, file, first_line, characters) = match self {
            Self::V3_10 => (24, 32, 96, 112, 104, 40, [48, 72]),
            Self::V3_11 => (48, 32, 56, 128, 112, 72, [48, 72]),
            Self::V3_12 | Self::V3_13 => (8, 0, 56, 128, 112, 68, [40, 56]),
        };
        Layout { previous, code, instruction, name, file, first_line, characters }
    }
}

/// # Safety
/// There is a `T` at `offset` in `object`.
#[inline]
unsafe fn field<T: Copy>(object: usize, offset: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { ((object + offset) as *const T).read() }
}

pub struct PythonFrame {
    code: usize,
    /// Of the instruction that it is at, in bytes.
    offset: c_int,
    /// An address within the native frame that evaluates it.
    pub evaluated_at: usize,
}

/// A CPython that stays loaded, and whose objects are laid out as its [`Layout`] says.
pub struct Interpreter {
    release: Release,
    layout: Layout,
    code_type: usize,
    /// Where the instructions of a code object begin, from 3.11 on.
    instructions: usize,
    this_threads_state: unsafe extern "C" fn() -> usize,
    is_finalizing: unsafe extern "C" fn() -> c_int,
    line_at: unsafe extern "C" fn(code: usize, offset: c_int) -> c_int,
}

impl Interpreter {
    /// The first that the process has loaded, if its frames can be read.
    pub fn of_process(session: &Session) -> Option<&'static Self> {
        static FOUND: OnceLock<Option<Interpreter>> = OnceLock::new();
        if FOUND.get().is_none() {
            let pythons = Library::matching(|library| library.exports(c"_PyEval_EvalFrameDefault"));
            let _ = FOUND.set(Self::of(pythons.into_iter().find_map(Unpinned::pin)?));
        }
        let found = FOUND.get()?.as_ref();
        if found.is_none() {
            session
                .notice("stacks have no Python frames, which takes a CPython from 3.10 to 3.13 with a GIL");
        }
        found
    }

    fn of(library: Library) -> Option<Self> {
        use std::mem::transmute;
        let function = |name: &CStr| library.function(name).map(<[u8]>::as_ptr);
        let variable = |name| libraries::in_scope(name).or_else(|| library.variable(name));
        let code_type = variable(c"PyCode_Type")?;
        // SAFETY: these are the types of CPython's functions, and none of them needs the GIL.
        unsafe {
            let version =
                transmute::<*const u8, unsafe extern "C" fn() -> *const c_char>(function(c"Py_GetVersion")?);
            let release = match CStr::from_ptr(version()).to_bytes().get(..5)? {
                b"3.10." => Release::V3_10,
                b"3.11." => Release::V3_11,
                b"3.12." => Release::V3_12,
                b"3.13." => Release::V3_13,
                _ => return None,
            };
            // Builds without a GIL, and those that trace references, start each object with more fields.
            if field::<usize>(code_type, OBJECT_TYPE) != variable(c"PyType_Type")? {
                return None;
            }
            let is_finalizing = function(c"Py_IsFinalizing").or_else(|| function(c"_Py_IsFinalizing"))?;
            Some(Self {
                release,
                layout: release.layout(),
                code_type,
                instructions: field(code_type, TYPE_BASIC_SIZE),
                this_threads_state: transmute::<*const u8, unsafe extern "C" fn() -> usize>(function(
                    c"PyGILState_GetThisThreadState",
                )?),
                is_finalizing: transmute::<*const u8, unsafe extern "C" fn() -> c_int>(is_finalizing),
                line_at: transmute::<*const u8, unsafe extern "C" fn(usize, c_int) -> c_int>(function(
                    c"PyCode_Addr2Line",
                )?),
            })
        }
    }

    /// The thread's innermost frame and, before 3.12, its innermost `CFrame`: a record on the native
    /// stack for each evaluation.
    fn innermost(&self) -> Option<(usize, usize)> {
        // SAFETY: see the type. Python's end frees the states of daemon threads, though not their
        // frames, so what is read here counts only if that end has still not begun afterwards.
        unsafe {
            let is_running = || (self.is_finalizing)() == 0;
            let state = is_running().then(|| (self.this_threads_state)()).filter(|&state| state != 0)?;
            let first: usize = field(
                state,
                match self.release {
                    Release::V3_10 => 24,
                    Release::V3_11 | Release::V3_12 => 56,
                    Release::V3_13 => 72,
                },
            );
            let innermost = match self.release {
                Release::V3_10 => (first, field(state, 48)),
                Release::V3_11 if is_running() => (field(first, 8), first),
                Release::V3_12 if is_running() => (field(first, 0), 0),
                _ => (first, 0),
            };
            is_running().then_some(innermost)
        }
    }

    /// Adds the frames of the calling thread to `frames`, the innermost first.
    pub fn walk(&self, frames: &mut Vec<PythonFrame>) {
        /// A frame's `is_entry` in 3.11, and its `owner` later.
        const IS_ENTRY: usize = 68;
        const OWNER: usize = 70;
        const OWNED_BY_NATIVE_STACK: u8 = 3;
        let Some((mut frame, mut evaluation)) = self.innermost() else { return };
        let mut placed = frames.len();
        // SAFETY: see the type; these are the frames of a thread that is in a native call.
        unsafe {
            let mut leave_evaluation = |previous: usize| {
                let outer = if evaluation == 0 { 0 } else { field(evaluation, previous) };
                std::mem::replace(&mut evaluation, outer)
            };
            while frame != 0 && frames.len() < MOST_FRAMES {
                // One evaluation runs many frames, of which the outermost shows where it lies. From
                // 3.12 on that is a stand-in without code, which is itself on the native stack.
                let (has_code, evaluated_at) = match self.release {
                    Release::V3_10 => (true, Some(leave_evaluation(8))),
                    Release::V3_11 => {
                        (true, (field::<u8>(frame, IS_ENTRY) != 0).then(|| leave_evaluation(16)))
                    }
                    _ if field::<u8>(frame, OWNER) == OWNED_BY_NATIVE_STACK => (false, Some(frame)),
                    _ => (true, None),
                };
                let code: usize = field(frame, self.layout.code);
                if has_code && code != 0 && field::<usize>(code, OBJECT_TYPE) == self.code_type {
                    let offset = match self.release {
                        Release::V3_10 => field::<c_int>(frame, self.layout.instruction).wrapping_mul(2),
                        _ => field::<usize>(frame, self.layout.instruction)
                            .wrapping_sub(code + self.instructions) as c_int,
                    };
                    frames.push(PythonFrame { code, offset, evaluated_at: usize::MAX });
                }
                if let Some(address) = evaluated_at {
                    frames[placed..].iter_mut().for_each(|frame| frame.evaluated_at = address);
                    placed = frames.len();
                }
                frame = field(frame, self.layout.previous);
            }
        }
    }

    /// The characters of the string at `offset` in `code`, and the bytes that each takes.
    ///
    /// # Safety
    /// `code` is a code object that outlives the result.
    #[inline]
    unsafe fn characters<'a>(&self, code: usize, offset: usize) -> (&'a [u8], usize) {
        const IS_COMPACT: u8 = 1 << 5;
        const IS_ASCII: u8 = 1 << 6;
        // SAFETY: the caller's promise.
        unsafe {
            let text: usize = field(code, offset);
            let state: u8 = field(text, TEXT_STATE);
            // Only a subclass of `str` keeps its characters elsewhere.
            if state & IS_COMPACT == 0 {
                return (&[], 1);
            }
            let start = text + self.layout.characters[usize::from(state & IS_ASCII == 0)];
            let width = usize::from(state >> 2 & 7);
            (std::slice::from_raw_parts(start as *const u8, field::<usize>(text, TEXT_LENGTH) * width), width)
        }
    }

    /// A hash that stands for a frame. The address of its code would not do, as Python frees the
    /// code of a module once that has run, and soon puts other code there.
    ///
    /// # Safety
    /// The calling thread is still within `frame`.
    #[inline]
    pub unsafe fn fingerprint(&self, &PythonFrame { code, offset, .. }: &PythonFrame) -> u64 {
        // SAFETY: the caller's promise.
        let ((file, _), first_line): (_, c_int) =
            unsafe { (self.characters(code, self.layout.file), field(code, self.layout.first_line)) };
        FxBuildHasher.hash_one((code, offset, first_line, file))
    }

    /// `None` for a frame without a line, such as 3.13 puts around a call of `__init__`.
    ///
    /// # Safety
    /// The calling thread is still within `frame`.
    pub unsafe fn describe(&self, frame: &PythonFrame) -> Option<Frame> {
        let text = |offset| {
            // SAFETY: the caller's promise.
            let (bytes, width) = unsafe { self.characters(frame.code, offset) };
            let number = |unit: &[u8]| unit.iter().rfold(0, |number, &byte| number << 8 | u32::from(byte));
            let character = |unit| char::from_u32(number(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
            bytes.chunks(width).map(character).collect()
        };
        // SAFETY: the caller's promise.
        let line = u32::try_from(unsafe { (self.line_at)(frame.code, frame.offset) }).ok()?;
        Some(Frame::Python { function: text(self.layout.name), file: text(self.layout.file), line })
    }
}

//! libotf2, loaded when it is first needed, so that nothing else in rocpd depends on it.

use std::ffi::{OsString, c_char, c_int, c_void};
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, Result};

/// Names the library to load, in place of the usual ones.
const PATH_VARIABLE: &str = "ROCPD_OTF2_LIBRARY";
/// Version 3 by its own name and by Debian's, then whatever a development package links to.
const USUAL_NAMES: [&str; 4] =
    ["libotf2.so.10", "libopen-trace-format2.so.10", "libotf2.so", "libopen-trace-format2.so"];
/// New in version 3.0, which also changed some of the signatures below.
const VERSION_3_SYMBOL: &str = "OTF2_GlobalDefWriter_WriteInterComm";

/// An archive, a writer or an attribute list.
pub type Handle = *mut c_void;
/// 0 for success. Warnings are negative.
pub type Status = c_int;

#[repr(C)]
pub struct FlushCallbacks {
    pub before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    pub after: Option<extern "C" fn(Handle, u8, u64) -> u64>,
}

#[repr(C)]
pub struct MemoryCallbacks {
    pub allocate: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, u64) -> Handle,
    pub free_all: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, bool),
}

/// The last parameter is a `va_list`, which we never read.
type ErrorCallback =
    extern "C" fn(Handle, *const c_char, u64, *const c_char, Status, *const c_char, Handle) -> Status;

macro_rules! functions {
    ($($field:ident = $symbol:literal fn($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Otf2 {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
            _library: Library,
        }

        impl Otf2 {
            /// # Safety
            /// `library` has to be version 3 of libotf2, whose headers declare these signatures.
            unsafe fn resolve(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the caller vouches for the signatures, and the library is kept beside the pointers.
                unsafe { Ok(Self { $($field: *library.get($symbol)?,)* _library: library }) }
            }
        }
    };
}

functions! {
    on_error = "OTF2_Error_RegisterCallback" fn(ErrorCallback, Handle) -> Handle;
    describe_error = "OTF2_Error_GetDescription" fn(Status) -> *const c_char;
    open = "OTF2_Archive_Open" fn(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
    close = "OTF2_Archive_Close" fn(Handle) -> Status;
    set_flush_callbacks = "OTF2_Archive_SetFlushCallbacks" fn(Handle, *const FlushCallbacks, Handle) -> Status;
    set_memory_callbacks = "OTF2_Archive_SetMemoryCallbacks" fn(Handle, *const MemoryCallbacks, Handle) -> Status;
    set_serial = "OTF2_Archive_SetSerialCollectiveCallbacks" fn(Handle) -> Status;
    set_creator = "OTF2_Archive_SetCreator" fn(Handle, *const c_char) -> Status;
    set_definition_chunk = "OTF2_Archive_SetDefChunkSize" fn(Handle, u64) -> Status;
    open_event_files = "OTF2_Archive_OpenEvtFiles" fn(Handle) -> Status;
    close_event_files = "OTF2_Archive_CloseEvtFiles" fn(Handle) -> Status;
    event_writer = "OTF2_Archive_GetEvtWriter" fn(Handle, u64) -> Handle;
    close_event_writer = "OTF2_Archive_CloseEvtWriter" fn(Handle, Handle) -> Status;
    open_definition_files = "OTF2_Archive_OpenDefFiles" fn(Handle) -> Status;
    close_definition_files = "OTF2_Archive_CloseDefFiles" fn(Handle) -> Status;
    definition_writer = "OTF2_Archive_GetDefWriter" fn(Handle, u64) -> Handle;
    close_definition_writer = "OTF2_Archive_CloseDefWriter" fn(Handle, Handle) -> Status;
    global_writer = "OTF2_Archive_GetGlobalDefWriter" fn(Handle) -> Handle;
    enter = "OTF2_EvtWriter_Enter" fn(Handle, Handle, u64, u32) -> Status;
    leave = "OTF2_EvtWriter_Leave" fn(Handle, Handle, u64, u32) -> Status;
    new_attributes = "OTF2_AttributeList_New" fn() -> Handle;
    delete_attributes = "OTF2_AttributeList_Delete" fn(Handle) -> Status;
    add_number = "OTF2_AttributeList_AddUint64" fn(Handle, u32, u64) -> Status;
    add_string = "OTF2_AttributeList_AddStringRef" fn(Handle, u32, u32) -> Status;
    define_clock = "OTF2_GlobalDefWriter_WriteClockProperties" fn(Handle, u64, u64, u64, u64) -> Status;
    define_string = "OTF2_GlobalDefWriter_WriteString" fn(Handle, u32, *const c_char) -> Status;
    define_attribute = "OTF2_GlobalDefWriter_WriteAttribute" fn(Handle, u32, u32, u32, u8) -> Status;
    define_node = "OTF2_GlobalDefWriter_WriteSystemTreeNode" fn(Handle, u32, u32, u32, u32) -> Status;
    define_domain = "OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain" fn(Handle, u32, u8) -> Status;
    define_group = "OTF2_GlobalDefWriter_WriteLocationGroup" fn(Handle, u32, u32, u8, u32, u32) -> Status;
    define_location = "OTF2_GlobalDefWriter_WriteLocation" fn(Handle, u64, u32, u8, u64, u32) -> Status;
    define_region = "OTF2_GlobalDefWriter_WriteRegion" fn(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> Status;
}

impl Otf2 {
    pub fn get() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Otf2, String>> = OnceLock::new();
        LOADED.get_or_init(Self::find).as_ref().map_err(|reason| Error::NoOtf2Library(reason.clone()))
    }

    fn find() -> Result<Self, String> {
        let chosen = std::env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty());
        let names = chosen.map_or_else(|| USUAL_NAMES.map(OsString::from).to_vec(), |path| vec![path]);
        // SAFETY: loading runs a library's initialisers. These are libotf2's, unless the user chose otherwise.
        let found = names.iter().find_map(|name| Some((name.display(), unsafe { Library::new(name) }.ok()?)));
        let (name, library) = found.ok_or_else(|| format!("{} cannot be loaded", names[0].display()))?;
        // SAFETY: the symbol is only looked up. Where it exists, the library is libotf2 from version 3 on.
        let resolved = unsafe {
            library.get::<Handle>(VERSION_3_SYMBOL).map(drop).and_then(|()| Self::resolve(library))
        };
        resolved.map_err(|_| format!("{name} is not of that version"))
    }
}

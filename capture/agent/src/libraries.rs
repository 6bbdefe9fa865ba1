//! Finds functions in the libraries that the program has loaded, however it loaded or named them.
//!
//! It reads their ELF tables itself. `dlopen` and `dlsym` would run the constructors of a library
//! that is still being loaded, and would find the symbols of its dependencies as well.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use crate::panics;

const DT_HASH: usize = 4;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_GNU_HASH: usize = 0x6fff_fef5;
const UNDEFINED: u16 = 0;

/// A loaded object. It stays loaded while this is used, which the `unsafe` blocks here rely on:
/// the loader's lock is held, or it is [pinned](Unpinned::pin).
#[derive(Clone, Copy)]
pub struct Library {
    pub base: usize,
    segments: &'static [Elf64_Phdr],
}

/// A library that another thread may still be loading, or may unload.
pub struct Unpinned {
    library: Library,
    path: CString,
}

impl Unpinned {
    pub fn base(&self) -> usize {
        self.library.base
    }

    /// Waits until it is loaded, and keeps it so.
    pub fn pin(self) -> Option<Library> {
        // SAFETY: with `RTLD_NOLOAD` no new code is loaded. The handle is never closed.
        found(unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })?;
        Some(self.library)
    }

    /// # Safety
    /// The caller runs among the loader's calls of constructors, and drops the result before they end.
    pub unsafe fn while_loading(self) -> Library {
        self.library
    }
}

impl Library {
    /// # Safety
    /// `info` comes from the loader, and the result is used only while the object stays loaded.
    unsafe fn described_by(info: &dl_phdr_info) -> Self {
        // SAFETY: the caller's promise.
        let segments = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        Self { base: info.dlpi_addr as usize, segments }
    }

    /// The loaded objects that `is_wanted` picks, other than the agent.
    pub fn matching(is_wanted: impl Fn(Self) -> bool) -> Vec<Unpinned> {
        let mut all = Vec::new();
        for_each_loaded(&mut |info| {
            // SAFETY: the loader's lock is held, and it gives each object a name, if an empty one.
            let (library, path) = unsafe { (Self::described_by(info), CStr::from_ptr(info.dlpi_name)) };
            if is_wanted(library) && !library.is_agent() {
                all.push(Unpinned { library, path: path.into() });
            }
            true
        });
        all
    }

    pub fn is_agent(self) -> bool {
        self.holds(history as *const () as usize)
    }

    pub fn holds(self, address: usize) -> bool {
        self.spans(address..address.saturating_add(1), 0)
    }

    /// Whether `range` lies in one segment that has these flags, such as [`libc::PF_X`].
    pub fn spans(self, range: Range<usize>, flags: u32) -> bool {
        self.extents(libc::PT_LOAD, flags)
            .any(|extent| extent.start <= range.start && range.end <= extent.end)
    }

    /// The addresses of each segment that is of this kind and has these flags.
    fn extents(self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        let is_fit = move |segment: &&Elf64_Phdr| segment.p_type == kind && segment.p_flags & flags == flags;
        self.segments.iter().filter(is_fit).map(move |segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    /// What lies from `address` to the end of its segment.
    pub fn bytes_from(self, address: usize) -> Option<&'static [u8]> {
        let extent = self.extents(libc::PT_LOAD, libc::PF_R).find(|extent| extent.contains(&address))?;
        // SAFETY: see the type.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, extent.end - address) })
    }

    /// Its `.eh_frame_hdr`.
    pub fn unwind_index(self) -> Option<&'static [u8]> {
        let extent = self.extents(libc::PT_GNU_EH_FRAME, 0).next()?;
        self.bytes_from(extent.start)?.get(..extent.len())
    }

    fn exported(self, name: &CStr) -> Option<&'static Elf64_Sym> {
        self.symbol(self.candidates(name)?, name).filter(|symbol| symbol.st_shndx != UNDEFINED)
    }

    /// The address of a variable that it exports. The program may use a copy, which [`in_scope`] finds.
    pub fn variable(self, name: &CStr) -> Option<usize> {
        self.exported(name).map(|symbol| self.base.wrapping_add(symbol.st_value as usize))
    }

    /// The code of a function that it exports.
    pub fn function(self, name: &CStr) -> Option<&'static [u8]> {
        let symbol = self.exported(name)?;
        let (start, length) = (self.base.wrapping_add(symbol.st_value as usize), symbol.st_size as usize);
        // SAFETY: see the type.
        self.spans(start..start + length, libc::PF_R | libc::PF_X)
            .then(|| unsafe { std::slice::from_raw_parts(start as *const u8, length) })
    }

    pub fn exports(self, name: &CStr) -> bool {
        self.function(name).is_some()
    }

    pub fn imports(self, name: &CStr) -> bool {
        // The second word of either hash table bounds the symbols that are undefined.
        let table = self.table(DT_GNU_HASH).or_else(|| self.table(DT_HASH));
        // SAFETY: see the type.
        let count = table.map_or(0, |table| unsafe { *(table as *const u32).add(1) });
        self.symbol(0..count, name).is_some_and(|symbol| symbol.st_shndx == UNDEFINED)
    }

    /// The address of a table that the dynamic section lists.
    fn table(self, tag: usize) -> Option<usize> {
        let section = self.segments.iter().find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
        let start = self.base.wrapping_add(section.p_vaddr as usize) as *const [usize; 2];
        // SAFETY: see the type.
        let entries = unsafe { std::slice::from_raw_parts(start, section.p_memsz as usize / 16) };
        let [_, address] = *entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag)?;
        // The loader makes these absolute, except in a section that is read-only.
        [address, self.base.wrapping_add(address)].into_iter().find(|&address| self.holds(address))
    }

    /// The indices of the symbols among which an exported `name` has to be.
    fn candidates(self, name: &CStr) -> Option<Range<u32>> {
        // SAFETY: see the type; each index below lies within its hash table.
        let word = |table: usize, index: usize| unsafe { *(table as *const u32).add(index) };
        let Some(table) = self.table(DT_GNU_HASH) else { return Some(0..word(self.table(DT_HASH)?, 1)) };
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        let (bucket_count, first_hashed) = (word(table, 0), word(table, 1));
        let buckets = 4 + 2 * word(table, 2) as usize;
        let first = word(table, buckets + hash.checked_rem(bucket_count)? as usize);
        let chain = buckets
            + bucket_count as usize
            + first.checked_sub(first_hashed).filter(|_| first != 0)? as usize;
        let length = (chain..).position(|index| word(table, index) & 1 != 0)?;
        Some(first..first + length as u32 + 1)
    }

    fn symbol(self, indices: Range<u32>, name: &CStr) -> Option<&'static Elf64_Sym> {
        let (symbols, names) = (self.table(DT_SYMTAB)? as *const Elf64_Sym, self.table(DT_STRTAB)?);
        // SAFETY: see the type; the indices come from the hash table.
        unsafe {
            let mut symbols = indices.map(|index| &*symbols.add(index as usize));
            symbols.find(|symbol| CStr::from_ptr((names + symbol.st_name as usize) as *const _) == name)
        }
    }
}

/// What `visit` makes of the object that holds `address`, which stays loaded meanwhile.
pub fn with_holder_of<T>(address: usize, visit: impl Fn(Library) -> T) -> Option<T> {
    let mut result = None;
    for_each_loaded(&mut |info| {
        // SAFETY: the loader's lock is held.
        let library = unsafe { Library::described_by(info) };
        result = library.holds(address).then(|| visit(library));
        result.is_none()
    });
    result
}

/// The first `name` in the global scope.
pub fn in_scope(name: &CStr) -> Option<usize> {
    // SAFETY: `name` is a C string.
    found(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

/// The function `name` that comes after the agent's in the global scope.
pub fn next_in_scope(name: &CStr) -> Option<usize> {
    // SAFETY: `name` is a C string.
    found(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) })
}

/// The function that the agent's own function `name` stands in front of. It stays loaded.
pub fn behind_ours(name: &CStr) -> Option<usize> {
    // A library that Python loads keeps its dependencies out of the global scope.
    let global = next_in_scope(name);
    let is_it =
        |library: Library| library.exports(name) && global.is_none_or(|address| library.holds(address));
    let library = Library::matching(is_it).into_iter().find_map(Unpinned::pin)?;
    library.function(name).map(|code| code.as_ptr() as usize)
}

/// Takes the error of a failed look-up, which the program's next `dlerror` must not see.
fn found(pointer: *mut c_void) -> Option<usize> {
    if pointer.is_null() {
        // SAFETY: `dlerror` has no preconditions.
        unsafe { libc::dlerror() };
        return None;
    }
    Some(pointer as usize)
}

/// How many libraries have come and gone.
#[derive(Clone, Copy, Default)]
pub struct History {
    pub loads: u64,
    pub unloads: u64,
}

pub fn history() -> History {
    let mut history = History::default();
    for_each_loaded(&mut |info| {
        history = History { loads: info.dlpi_adds, unloads: info.dlpi_subs };
        false
    });
    history
}

/// Visits the loaded objects for as long as `visit` returns true.
fn for_each_loaded(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `visit` is what is passed below, and `info` is valid during the call.
        let (visit, info) = unsafe { (&mut *visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>(), &*info) };
        c_int::from(panics::upholding(|| visit(info)) != Some(true))
    }
    // SAFETY: `step` is called only before this returns.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

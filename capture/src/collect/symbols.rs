//! Names addresses of an executable or library: from its DWARF, or else from its symbols.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Object, ReadCache};
use rocpd_spool::display_name;
use rocpd_spool::records::FileVersion;

/// A function, and the place in it of a call.
#[derive(Default)]
pub struct Function {
    pub name: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

pub struct Symbols(Loader);

impl Symbols {
    /// `None` unless the file is still the `version` that the program ran.
    pub fn of(path: &Path, version: FileVersion) -> Option<Self> {
        path.metadata().ok().filter(|file| file.is_file() && FileVersion::of(file) == version)?;
        let separate = separate_debug_file(path).and_then(|path| Loader::new(path).ok());
        separate.or_else(|| Loader::new(path).ok()).map(Self)
    }

    /// The function that holds `address` comes last, after those that are inlined there.
    pub fn functions_at(&self, address: u64) -> Vec<Function> {
        let mut functions = Vec::new();
        if let Ok(mut frames) = self.0.find_frames(address) {
            while let Ok(Some(frame)) = frames.next() {
                let location = frame.location.as_ref();
                functions.push(Function {
                    name: frame.function.and_then(|function| Some(demangled(&function.raw_name().ok()?))),
                    file: location.and_then(|location| location.file).map(String::from),
                    line: location.and_then(|location| location.line),
                });
            }
        }
        let mut outermost = functions.pop().unwrap_or_default();
        outermost.name = outermost.name.or_else(|| self.0.find_symbol(address).map(demangled));
        functions.push(outermost);
        functions
    }
}

/// Rust's scheme comes first, since C++'s accepts its older names too.
fn demangled(symbol: &str) -> String {
    display_name(&addr2line::demangle_auto(symbol.into(), None))
}

/// The file beside `path` to which `objcopy --add-gnu-debuglink` has pointed it.
fn separate_debug_file(path: &Path) -> Option<PathBuf> {
    let open = |path: &Path| path.is_file().then(|| File::open(path).map(ReadCache::new).ok())?;
    let bytes = open(path)?;
    let module = object::File::parse(&bytes).ok()?;
    let name = std::ffi::OsStr::from_bytes(module.gnu_debuglink().ok()??.0);
    let is_of_this_build = |candidate: &PathBuf| {
        open(candidate).is_some_and(|bytes| {
            object::File::parse(&bytes).is_ok_and(|debug| debug.build_id() == module.build_id())
        })
    };
    [path.with_file_name(name), path.with_file_name(".debug").join(name)].into_iter().find(is_of_this_build)
}

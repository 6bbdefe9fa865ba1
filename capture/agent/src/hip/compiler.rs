//! The functions through which compiled code registers its kernels with HIP.
//!
//! They run in global constructors and destructors, and HIP's tracer callback does not report
//! them. So a preloaded agent stands in for them, and passes each call on.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use rocpd_spool::Domain;
use rocpd_spool::records::Api;

use crate::calls;
use crate::context::Context;
use crate::libraries::Library;
use crate::signature::{FIRST_COMPILER_ID, Parameter, Signature};

struct Wrapped {
    id: usize,
    name: &'static CStr,
    result: &'static str,
    parameters: &'static [(&'static str, &'static str)],
    original: AtomicUsize,
    signature: OnceLock<Signature>,
    /// The process whose session has the signature.
    defined_in: AtomicU32,
}

impl Wrapped {
    /// HIP's function. A library that Python loads keeps its HIP out of the global scope.
    fn original(&self) -> usize {
        if self.original.load(Relaxed) == 0 {
            let local = || Library::named_like("amdhip64").find_map(|library| library.function(self.name));
            self.original.store(Library::next().function(self.name).or_else(local).unwrap_or(0), Relaxed);
        }
        self.original.load(Relaxed)
    }

    /// # Safety
    /// `call` passes `arguments` to the function at the address that it is given.
    unsafe fn trace(&self, arguments: &[u64], call: impl Fn(usize) -> u64) -> u64 {
        let (original, session) = (self.original(), Context::get().session);
        if original == 0 {
            // Only a weak reference can lead here without HIP.
            return 0;
        }
        if !session.traces(Domain::Hip) {
            return call(original);
        }
        let signature = self.signature.get_or_init(|| {
            let (name, parameters) = (self.name.to_string_lossy(), Parameter::words(self.parameters));
            Signature::new(FIRST_COMPILER_ID + self.id, Api::HipCompiler, &name, self.result, parameters)
        });
        if self.defined_in.load(Relaxed) != session.pid {
            signature.define(session);
            self.defined_in.store(session.pid, Relaxed);
        }
        // SAFETY: the texts are the names of kernels and variables.
        unsafe { calls::trace(signature, arguments, &|| call(original)) }
    }
}

macro_rules! stand_ins {
    (@word $argument:ident) => { u64 };
    ($($id:literal $name:ident($($argument:ident: $type:literal),*) -> $result:literal;)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(non_snake_case, reason = "HIP's names")]
        unsafe extern "C-unwind" fn $name($($argument: u64),*) -> u64 {
            type Function = unsafe extern "C-unwind" fn($(stand_ins!(@word $argument)),*) -> u64;
            static WRAPPED: Wrapped = Wrapped {
                id: $id,
                name: match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => c"",
                },
                result: $result,
                parameters: &[$((stringify!($argument), $type)),*],
                original: AtomicUsize::new(0),
                signature: OnceLock::new(),
                defined_in: AtomicU32::new(0),
            };
            // SAFETY: the original has this shape, and gets the caller's arguments.
            unsafe {
                WRAPPED.trace(&[$($argument),*], |original| std::mem::transmute::<usize, Function>(original)($($argument),*))
            }
        }
    )*};
}

stand_ins! {
    0 __hipRegisterFatBinary(data: "const void*") -> "void**";
    1 __hipUnregisterFatBinary(modules: "void**") -> "void";
    2 __hipRegisterFunction(modules: "void**", hostFunction: "const void*", deviceFunction: "char*",
        deviceName: "const char*", threadLimit: "unsigned int", tid: "uint3*", bid: "uint3*",
        blockDim: "dim3*", gridDim: "dim3*", wSize: "int*") -> "void";
    3 __hipRegisterVar(modules: "void**", var: "void*", hostVar: "char*", deviceVar: "const char*",
        ext: "int", size: "size_t", constant: "int", global: "int") -> "void";
    4 __hipRegisterManagedVar(hipModule: "void*", pointer: "void**", init_value: "void*",
        name: "const char*", size: "size_t", align: "unsigned int") -> "void";
    5 __hipRegisterSurface(modules: "void**", var: "void*", hostVar: "char*", deviceVar: "const char*",
        r#type: "int", ext: "int") -> "void";
    6 __hipRegisterTexture(modules: "void**", var: "void*", hostVar: "char*", deviceVar: "const char*",
        r#type: "int", norm: "int", ext: "int") -> "void";
}

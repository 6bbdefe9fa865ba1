//! Whose code a frame of a stack is, told from its file, its module and its function.

/// Whose code it is. Of the frames of a stack, the innermost with the greatest owner is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// The language, the framework, ROCm or the system. Its lines explain nothing to the user.
    Platform,
    /// Some other installed package, such as one that defines the model.
    Package,
    User,
}

const FRAMEWORKS: &str = "torch functorch triton tinygrad numpy cupy numba jax jaxlib tensorflow hip \
    typing_extensions IPython ipykernel traitlets tornado zmq tqdm pytest _pytest pluggy";

/// PyTorch cuts the directories of `sys.path` off a file's name, so Python's own modules are known only by name.
const STANDARD_MODULES: &str = "_collections_abc _weakrefset abc argparse ast asyncio base64 bisect codecs \
    collections concurrent contextlib contextvars copy copyreg ctypes dataclasses datetime dis encodings enum \
    fnmatch functools genericpath gzip hashlib heapq hmac importlib inspect io json linecache logging \
    multiprocessing numbers operator os pathlib pickle posixpath queue random re runpy selectors shutil signal \
    socket ssl string struct subprocess tempfile textwrap threading timeit tokenize traceback types typing \
    unittest uuid warnings weakref";

/// How the file names of the libraries and programs begin that are nobody's own.
const PLATFORM_MODULES: &str = "libamd libhsa libhip libroc librccl libMIOpen libtorch libc10 libpython python \
    libffi _ctypes libc. libc- libstdc++ libpthread libgomp libomp libOpenCL ld-";

const PLATFORM_DIRECTORIES: [&str; 6] =
    ["/opt/rocm", "/usr/include/", "/include/c++/", "/include/hip/", "/rustc/", "/lib/python"];

impl Owner {
    /// A frame without a file has no line to show.
    pub fn of(function: &str, file: Option<&str>, module: Option<&str>) -> Self {
        let Some(file) = file.filter(|file| !file.starts_with('<') || file.starts_with("<ipython")) else {
            return Self::Platform;
        };
        let library = module.and_then(|path| path.rsplit('/').next()).filter(|_| !file.ends_with(".py"));
        let is_platform_library = |name: &str| PLATFORM_MODULES.split(' ').any(|it| name.starts_with(it));
        // The compiler writes a stub for each kernel, and gives it the line of the kernel's definition.
        if library.is_some_and(is_platform_library) || function.contains("__device_stub__") {
            return Self::Platform;
        }
        let installed = file.rsplit_once("-packages/").map(|(_, rest)| rest);
        let package = installed.unwrap_or(file).split('/').next().unwrap_or_default().trim_end_matches(".py");
        let is_in = |list: &str| list.split(' ').any(|name| name == package);
        match installed {
            _ if is_in(FRAMEWORKS) => Self::Platform,
            Some(_) => Self::Package,
            None if is_in(STANDARD_MODULES) => Self::Platform,
            None if PLATFORM_DIRECTORIES.iter().any(|directory| file.contains(directory)) => Self::Platform,
            // PyTorch's compiler writes its code into a cache.
            None if file.contains("torchinductor_") => Self::Package,
            None => Self::User,
        }
    }
}

/// Whether a Python frame is a function written in C. It has no line, and an address in its name.
pub fn is_built_in(function: &str) -> bool {
    function.starts_with("<built-in")
}

/// The name of a step of the backward pass, if `operator` is the wrapper that PyTorch's engine puts around one.
pub fn backward_step(operator: &str) -> Option<&str> {
    operator.strip_prefix("autograd::engine::evaluate_function: ")
}

/// What to do about a synchronisation that one of PyTorch's operators makes of its own accord.
pub fn action_on_sync_in(operator: &str) -> Option<&'static str> {
    Some(match operator.strip_prefix("aten::")? {
        "item" | "_local_scalar_dense" | "is_nonzero" | "equal" => {
            "Keep the value on the GPU, and read it only every so many steps."
        }
        "to" | "_to_copy" | "copy_" => "Copy with non_blocking=True through pinned memory, and wait later.",
        "nonzero" | "masked_select" | "index" | "unique" | "_unique2" | "repeat_interleave" => {
            "The size of its result depends on the data: use a mask of fixed size, such as torch.where."
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Owner::{self, *};

    #[test]
    fn frames_of_frameworks_and_of_the_system_are_not_the_users() {
        for (file, module, owner) in [
            ("train.py", None, User),
            ("/home/a/torch/train.py", Some("/usr/bin/python3"), User),
            ("transformers/models/bert/modeling_bert.py", None, User),
            ("/src/solver.cpp", Some("/src/build/solver"), User),
            ("/venv/lib/python3.12/site-packages/vllm/worker.py", None, Package),
            ("/venv/lib/python3.12/site-packages/tinygrad/device.py", None, Platform),
            ("/usr/lib/python3.12/threading.py", None, Platform),
            ("torch/nn/functional.py", None, Platform),
            ("contextlib.py", None, Platform),
            ("<frozen os>", None, Platform),
            ("/opt/rocm/include/thrust/sort.h", Some("/src/build/solver"), Platform),
            ("/build/clr/hip_module.cpp", Some("/lib/libamdhip64.so.6"), Platform),
        ] {
            assert_eq!(Owner::of("f", Some(file), module), owner, "{file}");
        }
        assert_eq!(Owner::of("__device_stub__axpy(float*)", Some("axpy.hip"), None), Platform);
    }
}

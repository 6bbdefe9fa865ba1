//! The part of a short name that depends on the kernel's own name alone.

use super::short_name;

/// The most characters of a family's name.
pub const FAMILY_WIDTH: usize = 40;
/// How many of those the operation of a launcher may take.
const OPERATION_WIDTH: usize = 24;

/// Kernels that only run the operation in their template arguments. They are those of Composable
/// Kernel, PyTorch, rocPRIM, CUTLASS and ggml.
const LAUNCHERS: [&str; 10] = [
    "kentry",
    "reduce_kernel",
    "multi_tensor_apply_kernel",
    "trampoline_kernel",
    "device_kernel",
    "Kernel",
    "Kernel2",
    "k_bin_bcast",
    "unary_op_kernel",
    "unary_gated_op_kernel",
];
/// These are in the names of whole groups of launchers: PyTorch's, Kokkos's and RAJA's.
const LAUNCHER_PARTS: [&str; 4] =
    ["elementwise_kernel", "elementwise_grid_stride", "_parallel_launch_", "forall_hip_kernel"];

/// Parts of the template arguments that wrap or configure an operation, and do not name it.
const ADAPTER_PARTS: [&str; 12] = [
    "gpu_kernel_impl",
    "gpu_index_kernel",
    "UnaryFunctor",
    "BinaryFunctor",
    "BinaryOp",
    "ReduceOp",
    "func_wrapper",
    "TensorListMetadata",
    "_config",
    "target_arch",
    "Parallel",
    "Float",
];
/// Types and keywords, which name no operation either.
const PLAIN_WORDS: [&str; 18] = [
    "anonymous",
    "namespace",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "bfloat16_t",
    "half",
    "Half",
    "complex",
    "const",
    "true",
    "false",
];
/// What PyTorch puts around the name of an operation.
const AFFIXES: [&str; 8] = [
    "CUDAFunctorOnSelf_",
    "CUDAFunctor_",
    "CUDAKernelImpl",
    "_kernel_cuda",
    "_cuda_kernel",
    "_kernel_impl",
    "Functor",
    "_functor",
];

/// The function of a demangled name, with the operation if the function is a mere launcher.
pub fn family(demangled: &str) -> String {
    let function = printable(&short_name(demangled));
    if function.is_empty() {
        return "(unnamed)".to_owned();
    }
    match operation(demangled, &function) {
        Some(operation) => {
            let operation = cut(&operation, OPERATION_WIDTH);
            format!("{}:{operation}", cut(&function, FAMILY_WIDTH - 1 - operation.chars().count()))
        }
        None => cut(&tensile_gemm(&function).unwrap_or(function), FAMILY_WIDTH),
    }
}

fn operation(demangled: &str, function: &str) -> Option<String> {
    if !LAUNCHERS.contains(&function) && !LAUNCHER_PARTS.iter().any(|part| function.contains(part)) {
        return None;
    }
    let (_, arguments) = demangled.split_once(&format!("{function}<"))?;
    let found = words(arguments).find(|word| {
        !word.starts_with(|first: char| first.is_ascii_digit())
            && !PLAIN_WORDS.contains(word)
            && !ADAPTER_PARTS.iter().any(|part| word.contains(part))
    })?;
    let bare = AFFIXES.iter().fold(found.to_owned(), |word, affix| word.replace(affix, ""));
    Some(if bare.is_empty() { found.to_owned() } else { bare })
}

/// Tensile spells some hundred parameters. The layout, the types and the macro tile say the most.
fn tensile_gemm(function: &str) -> Option<String> {
    let parts: Vec<&str> = function.split('_').collect();
    let tile = parts.iter().skip(4).find(|part| part.starts_with("MT"))?;
    (parts[0] == "Cijk" && function.len() > FAMILY_WIDTH).then(|| format!("{}…{tile}", parts[..4].join("_")))
}

/// The identifiers and numbers of a name, less its namespaces and the numbers of its lambdas.
/// A name that is one long identifier, as generated kernels have, is divided at its underscores.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let is_signature = name.contains(['<', '(']);
    let is_separator = move |c: char| !(c.is_alphanumeric() || is_signature && c == '_');
    let mut end = 0;
    name.split_inclusive(is_separator).filter_map(move |piece| {
        let (start, word) = (end, piece.trim_end_matches(is_separator));
        end += piece.len();
        let is_noise = name[start + word.len()..].starts_with("::") || name[..start].ends_with('#');
        (!word.is_empty() && !is_noise).then_some(word)
    })
}

fn cut(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        return text.to_owned();
    }
    text.chars().take(width - 1).chain(['…']).collect()
}

/// Control characters are spelled out, so that a name cannot steer a terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

//! What frameworks call their steps, and what tells the stages of serving a language model apart.

/// What a step is for, where a name says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    WarmUp,
    Prefill,
    Decode,
}

impl Stage {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::WarmUp => "warm-up",
            Self::Prefill => "prefill",
            Self::Decode => "decode",
        }
    }

    /// A step that takes in any prompt counts as prefill, even if it also decodes.
    pub fn of_marker(name: &str) -> Option<Self> {
        if let Some(prompts) = vllm_prompts(name) {
            return Some(if prompts > 0 { Self::Prefill } else { Self::Decode });
        }
        let lower = name.to_lowercase();
        let says = |word| lower.split(|c: char| !c.is_alphabetic()).any(|part| part == word);
        match () {
            _ if ["warmup", "warm-up", "warm_up", "warm up"].iter().any(|word| lower.contains(word)) => {
                Some(Self::WarmUp)
            }
            _ if says("prefill") || lower.starts_with("step[extend") || lower.starts_with("step[mixed") => {
                Some(Self::Prefill)
            }
            _ => says("decode").then_some(Self::Decode),
        }
    }

    /// Attention has one kernel for whole prompts and another for single tokens. Training runs the
    /// former too, so it means prefill only in a program that also decodes.
    pub fn of_kernel(name: &str) -> Option<Self> {
        const PREFILL: [&str; 7] = [
            "prefill",
            "fmhafwd",
            "fmha_fwd",
            "flash_fwd_kernel",
            "attn_fwd",
            "context_attention",
            "mul_mat_q",
        ];
        const DECODE: [&str; 6] = [
            "paged_attention",
            "paged_attn",
            "aiter::pa_",
            "_fwd_grouped_kernel_stage1",
            "mul_mat_vec",
            "mla_dec",
        ];
        let lower = name.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        match () {
            _ if has(&PREFILL) => Some(Self::Prefill),
            _ if has(&DECODE) || has(&["decode"]) && !has(&["decoder", "jpeg"]) => Some(Self::Decode),
            _ => None,
        }
    }
}

/// vLLM names a step `execute_context_2(…)_generation_30(…)`, after how many requests are in each stage.
/// Some versions put the number of tokens after `execute_`.
fn vllm_prompts(name: &str) -> Option<u64> {
    let (_, rest) = name.strip_prefix("execute_")?.split_once("context_")?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok().filter(|_| rest.contains("generation_"))
}

/// Whether PyTorch's profiler, vLLM or SGLang gives this name to a whole step, so that even one such range is a step.
pub fn is_step_marker(name: &str) -> bool {
    name.starts_with("ProfilerStep#") || name.starts_with("step[") || vllm_prompts(name).is_some()
}

/// Whether a family of ranges is that of whole steps, and so says nothing about where in the program something is.
pub fn is_whole_step(family: &str) -> bool {
    matches!(family, "step" | "ProfilerStep") || is_step_marker(family)
}

/// PyTorch's `emit_nvtx` follows an operator's name with running ids, and then with its inputs.
pub fn without_operator_ids(name: &str) -> &str {
    let starts = [", seq = ", ", op_id = "].into_iter().filter_map(|id| name.find(id));
    &name[..starts.min().unwrap_or(name.len())]
}

/// Whether a range that is stored under this function's name belongs to the process, not to a thread.
pub fn is_process_range(function: &str) -> bool {
    function.starts_with("roctxProcessRange") || function.starts_with("roctxRangeStart")
}

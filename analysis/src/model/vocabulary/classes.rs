//! What kind of computation a kernel does, guessed from its name.

use rocpd_query::{ShortNames, short_name};

use super::Purpose;

/// The words that give each class away. The first class with a match counts, so the narrow ones come first.
const CLASSES: [(&str, &str); 8] = [
    ("elementwise", "elementwise triton_poi"),
    ("attention", "attn attention fmha sdpa flash_fwd flash_bwd mla_"),
    ("convolution", "convolution conv_ conv1d conv2d conv3d igemm_ winograd sp3asmconv"),
    ("GEMM", "gemm gemv cijk_ matmul mat_mul mul_mat nvjet splitk wvsplit triton_tem"),
    (
        "normalisation",
        "norm gammabeta rowwisemoments computefusedparams internalgradients backwardfusedparams",
    ),
    ("copy", "copy memcpy concat"),
    ("reduction", "reduce softmax argmax topk triton_red triton_per"),
    ("elementwise", "multi_tensor_apply act_and_mul silu gelu relu rotary unary_ bin_bcast subtensorop axpy"),
];

/// Such as `GEMM`. It is `other` if the name gives nothing away.
pub fn kernel_class(name: &str) -> &'static str {
    let class_in = |text: String| {
        let text = text.to_lowercase();
        CLASSES
            .iter()
            .find(|(_, words)| words.split(' ').any(|word| text.contains(word)))
            .map(|&(class, _)| class)
    };
    match Purpose::of_kernel(name) {
        Purpose::Collective => "collective",
        // A launcher such as `kentry` has the operation among its template arguments.
        Purpose::Compute => {
            class_in(short_name(name)).or_else(|| class_in(ShortNames::family(name))).unwrap_or("other")
        }
        _ => "copy",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn kernels_of_real_libraries_get_their_class() {
        for (name, class) in [
            ("Cijk_Alik_Bljk_BBS_BH_MT32x32x256_MI16x16x1", "GEMM"),
            ("void paged_attention_ll4mi_reduce_kernel<float, 128>(float*)", "attention"),
            ("void ck_tile::kentry<2, ck_tile::Rmsnorm2dFwd<int>>(int)", "normalisation"),
            ("void at::native::vectorized_elementwise_kernel<4, at::native::normal_op>(int)", "elementwise"),
            ("triton_poi_fused_addmm_native_layer_norm_3", "elementwise"),
            ("igemm_fwd_gtcx3_nhwc_bf16", "convolution"),
            ("void vllm::cross_device_reduce_1stage<half, 8>(int)", "collective"),
            ("__amd_rocclr_copyBuffer", "copy"),
            ("void vllm::reshape_and_cache_flash_kernel<half>(GemmArguments)", "other"),
        ] {
            assert_eq!(super::kernel_class(name), class, "{name}");
        }
    }
}

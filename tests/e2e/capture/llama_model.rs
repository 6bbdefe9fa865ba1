//! A GGUF file for llama.cpp: a small Llama whose weights are all 0.

const LAYERS: u32 = 4;
const WIDTH: u32 = 512;
const INNER_WIDTH: u32 = 1024;
const HEADS: u32 = 8;
const VOCABULARY: u32 = 1024;

/// GGUF's numbers for the types of values and of tensors.
const UNSIGNED: u32 = 4;
const REAL: u32 = 6;
const TEXT: u32 = 8;
const F32: u32 = 0;
const Q8_0: u32 = 8;
const ALIGNMENT: usize = 32;

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn settings() -> Vec<Vec<u8>> {
    let setting = |key: &str, kind: u32, value: &[u8]| [&text(key), &kind.to_le_bytes()[..], value].concat();
    let sizes = [
        ("context_length", 2048),
        ("embedding_length", WIDTH),
        ("block_count", LAYERS),
        ("feed_forward_length", INNER_WIDTH),
        ("vocab_size", VOCABULARY),
        ("attention.head_count", HEADS),
        ("attention.head_count_kv", HEADS),
    ];
    let mut settings = vec![
        setting("general.architecture", TEXT, &text("llama")),
        setting("tokenizer.ggml.model", TEXT, &text("none")),
        setting("llama.attention.layer_norm_rms_epsilon", REAL, &1e-5f32.to_le_bytes()),
    ];
    settings.extend(sizes.map(|(key, size)| setting(&format!("llama.{key}"), UNSIGNED, &size.to_le_bytes())));
    settings
}

fn tensors() -> Vec<(String, &'static [u32])> {
    const OF_THE_MODEL: [(&str, &[u32]); 3] =
        [("token_embd", &[WIDTH, VOCABULARY]), ("output_norm", &[WIDTH]), ("output", &[WIDTH, VOCABULARY])];
    const OF_A_LAYER: [(&str, &[u32]); 9] = [
        ("attn_norm", &[WIDTH]),
        ("attn_q", &[WIDTH, WIDTH]),
        ("attn_k", &[WIDTH, WIDTH]),
        ("attn_v", &[WIDTH, WIDTH]),
        ("attn_output", &[WIDTH, WIDTH]),
        ("ffn_norm", &[WIDTH]),
        ("ffn_gate", &[WIDTH, INNER_WIDTH]),
        ("ffn_up", &[WIDTH, INNER_WIDTH]),
        ("ffn_down", &[INNER_WIDTH, WIDTH]),
    ];
    let of_layers = (0..LAYERS)
        .flat_map(|layer| OF_A_LAYER.map(|(name, shape)| (format!("blk.{layer}.{name}.weight"), shape)));
    OF_THE_MODEL.map(|(name, shape)| (format!("{name}.weight"), shape)).into_iter().chain(of_layers).collect()
}

pub fn gguf() -> Vec<u8> {
    let (settings, tensors) = (settings(), tensors());
    let counts = [tensors.len(), settings.len()].map(|count| (count as u64).to_le_bytes());
    let mut file = [b"GGUF\x03\0\0\0", counts.as_flattened(), &settings.concat()].concat();
    let mut data_bytes = 0;
    for (name, shape) in tensors {
        let elements = shape.iter().product::<u32>() as usize;
        // A block of Q8_0 has 32 weights in 34 bytes.
        let (kind, bytes) = if shape.len() == 1 { (F32, 4 * elements) } else { (Q8_0, elements / 32 * 34) };
        file.extend(text(&name).into_iter().chain((shape.len() as u32).to_le_bytes()));
        file.extend(shape.iter().flat_map(|&size| u64::from(size).to_le_bytes()));
        file.extend(kind.to_le_bytes().into_iter().chain((data_bytes as u64).to_le_bytes()));
        data_bytes += bytes.next_multiple_of(ALIGNMENT);
    }
    file.resize(file.len().next_multiple_of(ALIGNMENT) + data_bytes, 0);
    file
}

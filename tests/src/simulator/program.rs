//! The program that is simulated: one step of random launches and waits, which is then repeated.

use super::Simulation;

/// Each kernel with its typical nanoseconds. The names have the shapes that real ones have.
const KERNELS: [(&str, f64); 6] = [
    ("gemm_MT128x128x64_MI16x16", 130_000.0),
    ("ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)", 80_000.0),
    ("flash_attention(__half const*, __half const*, __half*, int)", 65_000.0),
    ("void rms_norm<float, 1024>(float const*, float*, int, float)", 16_000.0),
    (
        "void at::native::vectorized_elementwise_kernel<8, at::native::CUDAFunctor_add<c10::BFloat16>, \
         std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<c10::BFloat16>, std::array<char*, 3ul>)",
        8_000.0,
    ),
    ("__amd_rocclr_copyBuffer", 4_000.0),
];
const KERNELS_PER_STEP: usize = 100;
/// So few that each is recorded anew many times, as in programs that pool their events.
pub const EVENTS: usize = 4;

/// What the host thread does next. Streams count from 1.
#[derive(Clone, Copy, Debug)]
pub enum Action {
    Upload { stream: i64 },
    Launch { stream: i64, name: &'static str, work_ns: f64 },
    Record { stream: i64, event: usize },
    Wait { stream: i64, event: usize },
    Compute { duration_ns: i64 },
}

/// The actions of a step, up to the synchronisation that ends it.
pub fn step(options: &Simulation) -> Vec<Action> {
    let mut random = Random(options.seed);
    let mut actions = vec![Action::Upload { stream: 1 }];
    let mut recorded = Vec::new();
    for _ in 0..KERNELS_PER_STEP {
        // The same numbers are drawn whatever the options, so that a rerun is of the same program.
        let streams = [(); 2].map(|()| 1 + random.below(options.streams.get()) as i64);
        let [stream, recorder] = if options.serial { [1, 1] } else { streams };
        if random.fraction() < 0.3 {
            let event = random.below(EVENTS);
            recorded.push(event);
            actions.push(Action::Record { stream: recorder, event });
        }
        if random.fraction() < 0.3 && !recorded.is_empty() {
            actions.push(Action::Wait { stream, event: recorded[random.below(recorded.len())] });
        }
        if random.fraction() < 0.02 {
            actions.push(Action::Compute { duration_ns: 350_000 });
        }
        let (name, typical_ns) = KERNELS[random.below(KERNELS.len())];
        let rules = options.scale.iter().filter(|rule| rule.pattern.matches(name));
        let factor: f64 = rules.map(|rule| rule.factor).product();
        actions.push(Action::Launch { stream, name, work_ns: random.around(typical_ns, 0.4) * factor });
    }
    actions
}

/// SplitMix64. A seed has to give the same trace for good, which no crate's default generator promises.
pub struct Random(pub u64);

impl Random {
    fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn below(&mut self, count: usize) -> usize {
        (self.fraction() * count as f64) as usize
    }

    /// Evenly spread within the share `spread` on both sides of `middle`.
    pub fn around(&mut self, middle: f64, spread: f64) -> f64 {
        middle * (1.0 + spread * (2.0 * self.fraction() - 1.0))
    }
}

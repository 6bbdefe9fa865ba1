//! Learns the kernels of each executable when it is frozen, and forgets them when it is destroyed.

use std::hash::BuildHasher;
use std::sync::{PoisonError, RwLock};

use rocpd_spool::records::{CodeObject, Kernel};
use rocpd_spool::{Pattern, Settings, display_name};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::agents::{Agent, Agents};
use super::functions::original;
use super::words::{collect, query};
use crate::buffers::clipped;
use crate::session::Session;
use crate::support::Ids;

static CODE_OBJECT_IDS: Ids = Ids::new();
static KERNEL_IDS: Ids = Ids::new();

/// Stands for a kernel's mangled name, which can be too long to keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KernelName(u64);

impl KernelName {
    pub fn of(name: &[u8]) -> Self {
        Self(FxBuildHasher.hash_one(name.strip_suffix(b".kd").unwrap_or(name)))
    }
}

/// Whose kernel it is.
#[derive(Clone, Copy)]
pub enum KernelRole {
    Program(Option<KernelName>),
    /// HIP's own, for a copy, for a memset, or for its housekeeping.
    Copy,
    Fill,
    Internal,
}

impl KernelRole {
    fn of(symbol: &str) -> Self {
        match symbol.strip_prefix("__amd_rocclr_") {
            None => Self::Program(Some(KernelName::of(symbol.as_bytes()))),
            Some(name) if name.starts_with("copy") => Self::Copy,
            Some(name) if name.starts_with("fill") => Self::Fill,
            Some(_) => Self::Internal,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Known {
    /// 0 if it was not seen being loaded, and `None` if the filters drop it.
    pub id: Option<u32>,
    pub role: KernelRole,
    executable: u64,
}

/// The loaded kernels, by the address that packets name them by.
pub struct Kernels {
    known: RwLock<FxHashMap<u64, Known>>,
    include: Option<Pattern>,
    exclude: Option<Pattern>,
}

impl Kernels {
    pub fn new(settings: Settings) -> Self {
        Self { known: RwLock::default(), include: settings.kernel_include, exclude: settings.kernel_exclude }
    }

    #[inline]
    pub fn find(&self, object: u64) -> Known {
        let unknown = || Known {
            id: self.include.is_none().then_some(0),
            role: KernelRole::Program(None),
            executable: 0,
        };
        self.known
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&object)
            .copied()
            .unwrap_or_else(unknown)
    }

    /// Defines the kernels of `executable` in `session`.
    ///
    /// # Safety
    /// The runtime has frozen it.
    pub unsafe fn learn(&self, session: &Session, agents: &Agents, executable: u64) {
        Frozen { kernels: self, session, executable }.learn(agents);
    }

    pub fn forget(&self, executable: u64) {
        self.known
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|_, kernel| kernel.executable != executable);
    }

    fn keeps(&self, symbol: &str) -> bool {
        let finds = |pattern: &Pattern| pattern.finds(symbol) || pattern.finds(&display_name(symbol));
        self.include.as_ref().is_none_or(finds) && !self.exclude.as_ref().is_some_and(finds)
    }
}

/// `hsa_ven_amd_loader_1_01_pfn_t`.
#[derive(Default)]
#[repr(C)]
struct Loader {
    host_address: Option<unsafe extern "C" fn(u64, u64) -> u64>,
    unused: [usize; 2],
    iterate_code_objects: Option<unsafe extern "C" fn(u64, u64, u64) -> u64>,
    code_object_info: Option<unsafe extern "C" fn(u64, u64, u64) -> u64>,
}

/// Asks for a text whose length is another attribute.
fn text(length: u32, get: impl FnOnce(u64) -> u64) -> String {
    let mut bytes = vec![0u8; length as usize + 1];
    get(bytes.as_mut_ptr() as u64);
    clipped(String::from_utf8_lossy(&bytes).trim_end_matches('\0')).into()
}

/// An executable that the runtime has frozen, and where its kernels go.
struct Frozen<'a> {
    kernels: &'a Kernels,
    session: &'a Session,
    executable: u64,
}

impl Frozen<'_> {
    fn learn(&self, agents: &Agents) -> Option<()> {
        const LOADER_EXTENSION: u64 = 0x201;
        const AGENT: u64 = 3;
        const LOAD_DELTA: u64 = 8;
        const LOAD_BASE: u64 = 9;
        const LOAD_SIZE: u64 = 10;
        const URI_LENGTH: u64 = 11;
        const URI: u64 = 12;
        let loader: Loader = query(|table| {
            // SAFETY: the runtime is told how long the table is.
            unsafe {
                original::hsa_system_get_major_extension_table(
                    LOADER_EXTENSION,
                    1,
                    size_of::<Loader>() as u64,
                    table,
                )
            }
        })?;
        let (iterate, info) = loader.iterate_code_objects.zip(loader.code_object_info)?;
        // SAFETY: the executable is frozen, and `collect` passes a callback of the right shape.
        for handle in collect::<3>(|add, list| unsafe { iterate(self.executable, add, list) }) {
            // SAFETY: `value` has room for each attribute that is asked for.
            let get = |attribute, value| unsafe { info(handle, attribute, value) };
            let number = |attribute| query::<u64>(|value| get(attribute, value)).unwrap_or(0);
            let agent = agents.find(number(AGENT));
            let code = CodeObject {
                id: CODE_OBJECT_IDS.next() as u32,
                agent: agent.node,
                uri: &text(number(URI_LENGTH) as u32, |value| get(URI, value)),
                load_base: number(LOAD_BASE),
                load_size: number(LOAD_SIZE),
                load_delta: number(LOAD_DELTA),
            };
            self.session.define(code);
            if agent.handle != 0 {
                self.learn_kernels(&loader, agent, &code);
            }
        }
        Some(())
    }

    fn learn_kernels(&self, loader: &Loader, agent: Agent, code: &CodeObject<'_>) {
        const KIND: u64 = 0;
        const KERNEL: u64 = 1;
        const NAME_LENGTH: u64 = 1;
        const NAME: u64 = 2;
        const KERNARG_SIZE: u64 = 11;
        const KERNARG_ALIGNMENT: u64 = 12;
        const GROUP_SEGMENT_SIZE: u64 = 13;
        const PRIVATE_SEGMENT_SIZE: u64 = 14;
        const OBJECT: u64 = 22;
        let target = agent.name();
        // SAFETY: the executable is frozen, and `collect` passes a callback of the right shape.
        let symbols = collect::<4>(|add, list| unsafe {
            original::hsa_executable_iterate_agent_symbols(self.executable, agent.handle, add, list)
        });
        for symbol in symbols {
            // SAFETY: `value` has room for each attribute that is asked for.
            let get = |attribute, value| unsafe {
                original::hsa_executable_symbol_get_info(symbol, attribute, value)
            };
            let number = |attribute| query::<u64>(|value| get(attribute, value)).unwrap_or(0);
            let object = if number(KIND) == KERNEL { number(OBJECT) } else { 0 };
            if object.wrapping_sub(code.load_base) >= code.load_size {
                continue;
            }
            // SAFETY: the loader keeps a copy of the code, which has the kernel's descriptor there.
            let descriptor = loader.host_address.and_then(|translate| unsafe {
                (query::<u64>(|address| translate(object, address))? as *const Descriptor).as_ref()
            });
            let [sgpr_count, arch_vgpr_count, accum_vgpr_count] =
                descriptor.map_or([0; 3], |it| it.registers(&target));
            let kernel = Kernel {
                id: KERNEL_IDS.next() as u32,
                code_object: code.id,
                symbol: &text(number(NAME_LENGTH) as u32, |value| get(NAME, value)),
                object,
                entry_offset: descriptor.map_or(0, |descriptor| descriptor.entry_offset),
                kernarg_size: number(KERNARG_SIZE) as u32,
                kernarg_alignment: number(KERNARG_ALIGNMENT) as u32,
                group_segment_size: number(GROUP_SEGMENT_SIZE) as u32,
                private_segment_size: number(PRIVATE_SEGMENT_SIZE) as u32,
                sgpr_count,
                arch_vgpr_count,
                accum_vgpr_count,
            };
            self.session.define(kernel);
            let known = Known {
                id: self.kernels.keeps(kernel.symbol).then_some(kernel.id),
                role: KernelRole::of(kernel.symbol),
                executable: self.executable,
            };
            self.kernels.known.write().unwrap_or_else(PoisonError::into_inner).insert(object, known);
        }
    }
}

/// A kernel descriptor, as LLVM's AMDGPU backend documents it.
#[repr(C)]
struct Descriptor {
    sizes: [u32; 4],
    entry_offset: u64,
    reserved: [u32; 5],
    resources_3: u32,
    resources_1: u32,
    resources_2: u32,
    properties: u16,
}

impl Descriptor {
    /// The scalar, vector and accumulation registers that a wave is given on `target`.
    fn registers(&self, target: &str) -> [u32; 3] {
        const WAVE_32: u16 = 1 << 10;
        let vector_blocks = (self.resources_1 & 0x3f) + 1;
        let is_rdna = target.starts_with("gfx1");
        let scalar = if is_rdna { 128 } else { ((self.resources_1 >> 6 & 0xf) / 2 + 1) * 16 };
        if ["gfx90a", "gfx94", "gfx95"].iter().any(|unified| target.starts_with(unified)) {
            let vector = ((self.resources_3 & 0x3f) + 1) * 4;
            return [scalar, vector, (vector_blocks * 8).saturating_sub(vector)];
        }
        let vector = vector_blocks * if self.properties & WAVE_32 != 0 { 8 } else { 4 };
        [scalar, vector, if target.starts_with("gfx908") { vector } else { 0 }]
    }
}

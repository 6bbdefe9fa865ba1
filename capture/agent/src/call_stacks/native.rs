//! Walks the native frames of the calling thread.
//!
//! glibc's `backtrace` interprets the unwind tables anew at each frame, and trusts what they say.
//! This keeps the [`Rule`] of each return address, and reads nothing outside the thread's stack.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::unwind_rules::{Registers, Rule};
use crate::frame_tree::Module;
use crate::libraries;
use crate::session::Session;
use crate::support::lock;

/// A deeper stack loses its outermost frames.
const MOST_FRAMES: usize = 512;
/// Without a limit on its size, the main thread's stack is said to reach down to the next mapping,
/// and other mappings may come there later.
const MOST_STACK_BYTES: usize = 1 << 30;

/// Where a call instruction lies.
#[derive(Clone, Copy)]
pub struct Place {
    pub module: Module,
    /// As the module's own tables count it. Outside any module, the address.
    pub offset: u64,
}

#[derive(Clone, Copy)]
struct CallSite {
    place: Place,
    rule: Option<Rule>,
    is_agents: bool,
}

pub struct Unwinder {
    stack: Range<usize>,
    /// By return address.
    sites: FxHashMap<usize, CallSite>,
    /// The return address into each frame of the latest walk, and the address at which that frame ends.
    frames: Vec<(usize, usize)>,
}

impl Unwinder {
    pub fn for_this_thread() -> Self {
        Self { stack: stack_of_this_thread(), sites: FxHashMap::default(), frames: Vec::new() }
    }

    pub fn forget(&mut self) {
        self.sites.clear();
    }

    /// Finds the frames outside the agent, up to the first that cannot be unwound.
    #[inline(never)]
    pub fn walk(&mut self, session: &Session) {
        self.frames.clear();
        let (address, stack, base);
        // SAFETY: it only copies registers.
        unsafe {
            std::arch::asm!(
                "mov {base}, rbp", "mov {stack}, rsp", "lea {address}, [rip]",
                base = out(reg) base, stack = out(reg) stack, address = out(reg) address,
                options(nomem, nostack, preserves_flags),
            );
        }
        if !self.stack.contains(&stack) {
            return session.notice("calls from a fiber or a signal stack have no native frames");
        }
        let in_use = stack..self.stack.end - (size_of::<usize>() - 1);
        // SAFETY: this thread's stack is mapped from its pointer to its end.
        let read = |at: usize| in_use.contains(&at).then(|| unsafe { (at as *const usize).read_unaligned() });
        let mut registers = Registers { address, stack, base };
        while registers.address != 0 && self.frames.len() < MOST_FRAMES {
            let site = match self.sites.get(&registers.address) {
                Some(site) => site,
                None => self.sites.entry(registers.address).or_insert(look_up(session, registers.address)),
            };
            let caller = site.rule.and_then(|rule| rule.unwind(registers, read));
            if !site.is_agents {
                self.frames.push((registers.address, caller.unwrap_or(registers).stack));
            }
            let Some(caller) = caller else { return };
            registers = caller;
        }
    }

    /// Of the latest walk, the innermost first.
    pub fn return_addresses(&self) -> impl Iterator<Item = u64> {
        self.frames.iter().map(|&(address, _)| address as u64)
    }

    /// The call in each of those frames, and the address on the stack at which the frame ends.
    pub fn places(&self) -> impl Iterator<Item = (Place, usize)> {
        self.frames.iter().filter_map(|(address, end)| Some((self.sites.get(address)?.place, *end)))
    }
}

#[cold]
fn look_up(session: &Session, return_address: usize) -> CallSite {
    // A call that does not return may be the last instruction of its function.
    let address = return_address - 1;
    let found = libraries::with_holder_of(address, |library| {
        (library.base, library.is_agent(), Rule::at(library, address))
    });
    let Some((base, is_agents, rule)) = found else {
        let place = Place { module: Module::NONE, offset: address as u64 };
        return CallSite { place, rule: None, is_agents: false };
    };
    let module = if is_agents {
        Module::NONE
    } else {
        let unloads = libraries::history().unloads;
        lock(&session.frame_tree).module(&session.buffers, (base, unloads), address)
    };
    CallSite { place: Place { module, offset: address.wrapping_sub(base) as u64 }, rule, is_agents }
}

/// It is empty if the C library cannot tell.
fn stack_of_this_thread() -> Range<usize> {
    let (mut start, mut bytes) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled in.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut bytes);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    let end = start as usize + bytes;
    end - bytes.min(MOST_STACK_BYTES)..end
}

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

struct CallSite {
    return_address: usize,
    place: Place,
    rule: Option<Rule>,
    is_agents: bool,
    /// The site from which its function was last called. Trying that first spares most frames a hash.
    last_caller: u32,
}

pub struct Unwinder {
    stack: Range<usize>,
    sites: Vec<CallSite>,
    /// The number of each site, by its return address.
    by_address: FxHashMap<usize, u32>,
    /// For each frame of the latest walk, the number of its site and the address at which it ends.
    numbers: Vec<u32>,
    ends: Vec<usize>,
}

impl Unwinder {
    pub fn for_this_thread() -> Self {
        Self {
            stack: stack_of_this_thread(),
            sites: Vec::new(),
            by_address: FxHashMap::default(),
            numbers: Vec::new(),
            ends: Vec::new(),
        }
    }

    pub fn forget(&mut self) {
        self.sites.clear();
        self.by_address.clear();
    }

    /// Finds the frames outside the agent, up to the first that cannot be unwound.
    #[inline(never)]
    pub fn walk(&mut self, session: &Session) {
        self.numbers.clear();
        self.ends.clear();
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
        let last_word = (self.stack.end - stack).saturating_sub(size_of::<usize>());
        let read = move |at: usize| {
            // SAFETY: this thread's stack is mapped from its pointer to its end.
            (at.wrapping_sub(stack) <= last_word).then(|| unsafe { (at as *const usize).read_unaligned() })
        };
        let (mut registers, mut number) =
            (Registers { address, stack, base }, self.number_of(session, address));
        while self.numbers.len() < MOST_FRAMES {
            let CallSite { rule, is_agents, last_caller, .. } = self.sites[number as usize];
            let caller = rule.and_then(|rule| rule.unwind(registers, read));
            if !is_agents {
                self.numbers.push(number);
                self.ends.push(caller.map_or(registers.stack, |caller| caller.stack));
            }
            let Some(caller) = caller else { return };
            registers = caller;
            number = match self.sites[last_caller as usize].return_address == caller.address {
                true => last_caller,
                false => self.note_caller(session, number, caller.address),
            };
        }
    }

    #[cold]
    fn note_caller(&mut self, session: &Session, callee: u32, return_address: usize) -> u32 {
        let caller = self.number_of(session, return_address);
        self.sites[callee as usize].last_caller = caller;
        caller
    }

    fn number_of(&mut self, session: &Session, return_address: usize) -> u32 {
        *self.by_address.entry(return_address).or_insert_with(|| {
            self.sites.push(look_up(session, return_address));
            self.sites.len() as u32 - 1
        })
    }

    /// A number for each frame of the latest walk. It stands for its call until [`forget`](Self::forget).
    pub fn site_numbers(&self) -> &[u32] {
        &self.numbers
    }

    /// The call in each of those frames, the innermost first, and the address at which the frame ends.
    pub fn places(&self) -> impl Iterator<Item = (Place, usize)> {
        self.numbers.iter().zip(&self.ends).map(|(&number, &end)| (self.sites[number as usize].place, end))
    }
}

#[cold]
fn look_up(session: &Session, return_address: usize) -> CallSite {
    // A call that does not return may be the last instruction of its function.
    let address = return_address - 1;
    let holder = libraries::with_holder_of(address, |library| {
        (Some(library.base), library.is_agent(), Rule::at(library, address))
    });
    let (base, is_agents, rule) = holder.unwrap_or_default();
    let module = base.filter(|_| !is_agents).map_or(Module::NONE, |base| {
        let unloads = libraries::history().unloads;
        lock(&session.frame_tree).module(&session.buffers, (base, unloads), address)
    });
    let offset = address.wrapping_sub(base.filter(|_| module.id != Module::NONE.id).unwrap_or(0)) as u64;
    CallSite { return_address, place: Place { module, offset }, rule, is_agents, last_caller: 0 }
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

//! Makes function pointers that take any arguments, and hand them to a closure.
//!
//! A thunk saves the argument registers just below its return address. All arguments of a call then
//! lie in one *frame* of words:
//!
//! | Words | Content |
//! |---|---|
//! | [`INTEGERS`] | `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9` |
//! | [`FLOATS`] | `xmm0` and `xmm1`; no function here has more, or returns one |
//! | [`NOTES`] | room for what the agent records beside the arguments |
//! | 11 | the return address |
//! | from [`STACK`] | the arguments that the caller has put on the stack |

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::signature::Signature;

pub const INTEGERS: Range<usize> = 0..6;
pub const FLOATS: Range<usize> = 6..8;
pub const NOTES: Range<usize> = 8..11;
pub const STACK: usize = 12;
/// `ncclCommInitRank` has the most.
const MOST_STACK_WORDS: usize = 16;

/// Enough for seven copies of HIP and RCCL in one process.
const THUNKS: usize = 4096;
const THUNK_BYTES: usize = 16;

// The unwind information lets exceptions and stack walks pass.
std::arch::global_asm!(
    ".pushsection .text.rocpd_thunks, \"ax\", @progbits",
    ".globl rocpd_thunks",
    ".hidden rocpd_thunks",
    ".type rocpd_thunks, @function",
    ".balign {bytes}",
    "rocpd_thunks:",
    ".cfi_startproc",
    ".set .Lthunk, 0",
    ".rept {count}",
    "endbr64",
    "movl $.Lthunk, %r11d",
    "jmp 2f",
    ".balign {bytes}",
    ".set .Lthunk, .Lthunk + 1",
    ".endr",
    "2: subq $88, %rsp",
    ".cfi_adjust_cfa_offset 88",
    "movq %rdi, 0(%rsp)",
    "movq %rsi, 8(%rsp)",
    "movq %rdx, 16(%rsp)",
    "movq %rcx, 24(%rsp)",
    "movq %r8, 32(%rsp)",
    "movq %r9, 40(%rsp)",
    "movq %xmm0, 48(%rsp)",
    "movq %xmm1, 56(%rsp)",
    "movq %rsp, %rdi",
    "movl %r11d, %esi",
    "call {enter}",
    "addq $88, %rsp",
    ".cfi_adjust_cfa_offset -88",
    "ret",
    ".cfi_endproc",
    ".size rocpd_thunks, . - rocpd_thunks",
    ".popsection",
    bytes = const THUNK_BYTES,
    count = const THUNKS,
    enter = sym enter,
    options(att_syntax),
);

unsafe extern "C" {
    fn rocpd_thunks();
}

/// It must not panic.
pub type Handler = Box<dyn Fn(&Invocation<'_>) -> u64 + Send + Sync>;

struct Hook {
    signature: &'static Signature,
    stack_words: usize,
    next: usize,
    handler: Handler,
}

static HOOKS: [OnceLock<Hook>; THUNKS] = [const { OnceLock::new() }; THUNKS];
static USED: AtomicUsize = AtomicUsize::new(0);

/// The address of a new function that runs `handler`, unless there are no more.
///
/// # Safety
/// `next` is a function that `signature` and `stack_words` describe, and the result is called as it is.
pub unsafe fn make(
    signature: &'static Signature,
    stack_words: usize,
    next: usize,
    handler: Handler,
) -> Option<usize> {
    let index = USED.fetch_add(1, Relaxed);
    let slot = HOOKS.get(index).filter(|_| stack_words <= MOST_STACK_WORDS)?;
    slot.set(Hook { signature, stack_words, next, handler }).ok()?;
    Some(rocpd_thunks as *const () as usize + index * THUNK_BYTES)
}

unsafe extern "C-unwind" fn enter(frame: *mut u64, index: usize) -> u64 {
    HOOKS.get(index).and_then(OnceLock::get).map_or(0, |hook| (hook.handler)(&Invocation { frame, hook }))
}

/// A call that the program is making. Only a thunk makes one, so its frame is readable and holds
/// arguments that keep the function's contract.
pub struct Invocation<'a> {
    frame: *mut u64,
    hook: &'a Hook,
}

impl Invocation<'_> {
    #[inline]
    pub fn signature(&self) -> &'static Signature {
        self.hook.signature
    }

    /// The frame, in which each parameter of the signature has its offset.
    #[inline]
    pub fn frame(&self) -> *const u8 {
        self.frame.cast()
    }

    /// The argument at `position`, or its first word. The bits beyond a narrow one mean nothing.
    #[inline]
    pub fn word(&self, position: usize) -> u64 {
        // SAFETY: see the type.
        unsafe { *self.frame.byte_add(self.hook.signature.parameters[position].offset) }
    }

    pub fn set_notes(&self, notes: [u64; NOTES.end - NOTES.start]) {
        // SAFETY: these words belong to the thunk, which does not use them.
        unsafe { self.frame.add(NOTES.start).cast::<[u64; 3]>().write(notes) };
    }

    /// Makes the call, and gives its result.
    #[inline]
    pub fn forward(&self) -> u64 {
        match self.hook.stack_words {
            0 => self.forward_with::<0>(),
            1..=8 => self.forward_with::<8>(),
            _ => self.forward_with::<MOST_STACK_WORDS>(),
        }
    }

    #[inline]
    fn forward_with<const WORDS: usize>(&self) -> u64 {
        #[repr(C)]
        struct Stacked<const WORDS: usize>([u64; WORDS]);
        type Next<T> = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, f64, f64, T) -> u64;
        // SAFETY: see the type. A function ignores the registers and stack beyond its own arguments.
        unsafe {
            // Word by word, as they were written: a wider read would wait for those writes to retire.
            let word = |index: usize| self.frame.add(index).read_volatile();
            let stacked = Stacked::<WORDS>(std::array::from_fn(|index| {
                if index < self.hook.stack_words { word(STACK + index) } else { 0 }
            }));
            let [a, b, c, d, e, f, x, y] = std::array::from_fn(word);
            let next = std::mem::transmute::<usize, Next<Stacked<WORDS>>>(self.hook.next);
            next(a, b, c, d, e, f, f64::from_bits(x), f64::from_bits(y), stacked)
        }
    }
}

//! Boils a library's `.eh_frame` down to what it takes to get from one frame to its caller.

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, Operation, RegisterRule, UnwindContext,
    UnwindExpression, UnwindSection, X86_64,
};

use crate::libraries::Library;

const WORD: usize = size_of::<usize>();

/// `rip`, `rsp` and `rbp`. Compilers find a frame through no other register.
#[derive(Clone, Copy)]
pub struct Registers {
    pub address: usize,
    pub stack: usize,
    pub base: usize,
}

/// Where a frame ends, which is its caller's stack pointer. The return address is its last word.
#[derive(Clone, Copy)]
enum End {
    FromStack(i32),
    FromBase(i32),
    /// GCC keeps it in the frame of a function that realigns the stack.
    StoredFromBase(i32),
}

/// Where the caller's `rbp` is.
#[derive(Clone, Copy)]
enum CallersBase {
    Unchanged,
    StoredFromEnd(i32),
    StoredFromBase(i32),
}

#[derive(Clone, Copy)]
pub struct Rule {
    end: End,
    callers_base: CallersBase,
}

impl Rule {
    /// `None` for code without unwind information, for a signal's frame, and for a thread's first.
    pub fn at(library: Library, address: usize) -> Option<Self> {
        let index = library.unwind_index()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.as_ptr() as u64);
        let index = EhFrameHdr::new(index, LittleEndian).parse(&bases, WORD as u8).ok()?;
        let start = index.eh_frame_ptr().direct().ok()?;
        let frames = EhFrame::new(library.bytes_from(start as usize)?, LittleEndian);
        let (bases, mut context) = (bases.set_eh_frame(start), UnwindContext::new());
        let entry = index.table()?.fde_for_address(&frames, &bases, address as u64, EhFrame::cie_from_offset);
        let entry = entry.ok()?;
        let row = entry.unwind_info_for_address(&frames, &bases, &mut context, address as u64).ok()?;
        if row.register(X86_64::RA) != Some(RegisterRule::Offset(-(WORD as i64))) {
            return None;
        }

        // The offset of an expression that is `rbp` plus an offset, and whether it then reads there.
        let from_base = |expression: UnwindExpression<usize>| {
            let mut steps = expression.get(&frames).ok()?.operations(entry.cie().encoding());
            let Operation::RegisterOffset { register: X86_64::RBP, offset, .. } = steps.next().ok()?? else {
                return None;
            };
            match (steps.next().ok()?, steps.next().ok()?) {
                (None, _) => Some((i32::try_from(offset).ok()?, false)),
                (Some(Operation::Deref { .. }), None) => Some((i32::try_from(offset).ok()?, true)),
                _ => None,
            }
        };
        let end = match *row.cfa() {
            CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } => {
                End::FromStack(offset.try_into().ok()?)
            }
            CfaRule::RegisterAndOffset { register: X86_64::RBP, offset } => {
                End::FromBase(offset.try_into().ok()?)
            }
            CfaRule::RegisterAndOffset { .. } => return None,
            CfaRule::Expression(expression) => match from_base(expression)? {
                (offset, true) => End::StoredFromBase(offset),
                (offset, false) => End::FromBase(offset),
            },
        };
        let callers_base = match row.register(X86_64::RBP) {
            None | Some(RegisterRule::SameValue) => CallersBase::Unchanged,
            Some(RegisterRule::Offset(offset)) => CallersBase::StoredFromEnd(offset.try_into().ok()?),
            Some(RegisterRule::Expression(expression)) => match from_base(expression) {
                Some((offset, false)) => CallersBase::StoredFromBase(offset),
                _ => return None,
            },
            Some(_) => return None,
        };
        Some(Self { end, callers_base })
    }

    /// The caller's registers. `read` gives a word of the stack, and `None` for any other address.
    #[inline]
    pub fn unwind(self, frame: Registers, read: impl Fn(usize) -> Option<usize>) -> Option<Registers> {
        let plus = |address: usize, offset: i32| address.wrapping_add_signed(offset as isize);
        let end = match self.end {
            End::FromStack(offset) => plus(frame.stack, offset),
            End::FromBase(offset) => plus(frame.base, offset),
            End::StoredFromBase(offset) => read(plus(frame.base, offset))?,
        };
        // Tables that are wrong must not lead in a circle.
        if end <= frame.stack {
            return None;
        }
        let base = match self.callers_base {
            CallersBase::Unchanged => frame.base,
            CallersBase::StoredFromEnd(offset) => read(plus(end, offset))?,
            CallersBase::StoredFromBase(offset) => read(plus(frame.base, offset))?,
        };
        // Some threads mark their first frame with a return address of 0.
        let address = read(end - WORD).filter(|&address| address != 0)?;
        Some(Registers { address, stack: end, base })
    }
}

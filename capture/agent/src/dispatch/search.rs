//! Finds the dispatch table of a library that hands it to nobody, as distributions' builds do.
//!
//! Each exported function gets the table from a private function, and jumps through its own slot:
//!
//! ```text
//! call get_table                 mov  cached(%rip), %rax      the same, with the result cached
//! mov  slot(%rax), %rax          jmp  *slot(%rax)
//! jmp  *%rax                     ...
//!                                call get_table
//!                                mov  %rax, cached(%rip)
//! ```
//!
//! Nothing is called or written unless several functions show this, each with the slot that the
//! agent expects and all with the same `get_table`. That also proves the layout.

use std::ffi::CStr;

use super::declarations::Declaration;
use crate::libraries::Library;

const CALL: &[u8] = &[0xe8];
const LOAD_RAX: &[u8] = &[0x48, 0x8b, 0x05];
const STORE_RAX: &[u8] = &[0x48, 0x89, 0x05];
/// `mov`, `jmp` and `call` through `offset(%rax)`, up to a byte of offset.
const THROUGH_RAX: [&[u8]; 3] = [&[0x48, 0x8b, 0x40], &[0xff, 0x60], &[0xff, 0x50]];
/// Added to the last of those bytes, it makes the offset four bytes long.
const LONG_OFFSET: u8 = 0x40;
/// Room for restoring the arguments, between getting the table and using it.
const MOST_BYTES_BETWEEN: usize = 48;
const MOST_TABLE_BYTES: usize = 1 << 16;

/// Each instruction of `code` that is `opcode` and a relative address: that address, and the code after it.
fn references<'a>(code: &'a [u8], opcode: &'a [u8]) -> impl Iterator<Item = (usize, &'a [u8])> {
    (0..code.len()).filter_map(move |start| {
        let (distance, rest) = code[start..].strip_prefix(opcode)?.split_first_chunk()?;
        Some(((rest.as_ptr() as usize).wrapping_add_signed(i32::from_le_bytes(*distance) as isize), rest))
    })
}

/// Whether `code` soon goes through `offset(%rax)`.
fn uses_slot(code: &[u8], offset: usize) -> bool {
    let code = &code[..code.len().min(MOST_BYTES_BETWEEN)];
    THROUGH_RAX.iter().any(|opcode| {
        let mut instruction = opcode.to_vec();
        match i8::try_from(offset) {
            Ok(short) => instruction.push(short as u8),
            Err(_) => {
                instruction[opcode.len() - 1] += LONG_OFFSET;
                instruction.extend((offset as u32).to_le_bytes());
            }
        }
        code.windows(instruction.len()).any(|bytes| bytes == instruction)
    })
}

/// The function from which `code` gets the table in which it uses `offset`.
fn getter(library: Library, code: &[u8], offset: usize) -> Option<usize> {
    let is_cached_for_use = |after_call: &[u8]| {
        let store = after_call.get(..STORE_RAX.len() + 4).and_then(|code| references(code, STORE_RAX).next());
        store.is_some_and(|(cache, _)| {
            references(code, LOAD_RAX).any(|(from, rest)| from == cache && uses_slot(rest, offset))
        })
    };
    let calls = references(code, CALL).filter(|&(target, _)| library.spans(target..target + 1, libc::PF_X));
    // Of several calls before the use, the last one has left its result in `rax`.
    let calls: Vec<_> = calls.collect();
    let cached = calls.iter().find(|(_, rest)| is_cached_for_use(rest));
    cached.or_else(|| calls.iter().rfind(|(_, rest)| uses_slot(rest, offset))).map(|&(target, _)| target)
}

/// The address of the table that `declarations` describe, if all the `witnesses` lead to it.
pub fn find_table(library: Library, declarations: &[Declaration], witnesses: &[&CStr]) -> Option<usize> {
    let offset_of =
        |name| Some((1 + declarations.iter().position(|it| it.signature.name == name)?) * size_of::<usize>());
    let getters = witnesses.iter().map(|&name| getter(library, library.function(name)?, offset_of(name)?));
    let getters: Vec<usize> = getters.collect::<Option<_>>()?;
    let &getter = getters.first().filter(|first| getters.iter().all(|other| other == *first))?;
    // SAFETY: each witness calls it, and takes the result for its table. It only fills that in.
    let table = unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn() -> usize>(getter)() };
    let is_writable =
        |bytes: usize| library.spans(table..table.saturating_add(bytes), libc::PF_R | libc::PF_W);
    // SAFETY: it is aligned, and lies in the library's data.
    let bytes = (table.is_multiple_of(8) && is_writable(8)).then(|| unsafe { *(table as *const usize) })?;
    let holds_witnesses = witnesses.iter().all(|&name| offset_of(name).is_some_and(|offset| offset < bytes));
    (bytes.is_multiple_of(8) && bytes <= MOST_TABLE_BYTES && holds_witnesses && is_writable(bytes))
        .then_some(table)
}

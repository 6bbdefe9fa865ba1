//! Reads lists of C declarations, and places their arguments as the x86-64 System V ABI does.

use super::thunks::{FLOATS, INTEGERS, STACK};
use crate::apis::Api;
use crate::signature::{Parameter, Signature};

/// A function of a dispatch table.
pub struct Declaration {
    pub signature: Signature,
    /// How many words of arguments its caller puts on the stack.
    pub(super) stack_words: usize,
}

/// The size in words of each type that is not one word, as it is passed by value.
fn words(c_type: &str) -> usize {
    match c_type {
        "dim3" => 2,
        "hipExtent" | "hipChannelFormatDesc" => 3,
        "hipPitchedPtr" => 4,
        "hipIpcEventHandle_t" | "hipIpcMemHandle_t" => 8,
        "ncclUniqueId" => 16,
        _ => 1,
    }
}

/// A struct of more words than this travels in memory.
const MOST_WORDS_IN_REGISTERS: usize = 2;

/// The functions of `text`, whose lines are such as `name(out int* count) -> int`. They get the ids
/// from `first_id` on, and return an `int` or an enum unless they say otherwise.
pub fn parse(text: &'static str, api: Api, first_id: usize) -> Vec<Declaration> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let parts = lines
        .filter_map(|line| line.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?))));
    let declaration = |(id, (name, (list, rest))): (usize, (&str, (&'static str, &str)))| {
        let result = rest.strip_prefix(" -> ").unwrap_or("int");
        // A large result is written through a hidden first argument.
        let mut integers = INTEGERS.start + usize::from(words(result) > MOST_WORDS_IN_REGISTERS);
        let (mut floats, mut stack) = (FLOATS.start, STACK);
        let parameter = |(c_type, name): (&'static str, &'static str)| {
            let size = words(c_type);
            let next = match c_type {
                "float" => &mut floats,
                _ if size <= MOST_WORDS_IN_REGISTERS && integers + size <= INTEGERS.end => &mut integers,
                _ => &mut stack,
            };
            *next += size;
            Parameter::new(name, c_type, (*next - size) * size_of::<u64>())
        };
        let parameters = list.split(", ").filter_map(|text| text.rsplit_once(' ')).map(parameter).collect();
        Declaration {
            signature: Signature::new(id, api, name, result, parameters),
            stack_words: stack - STACK,
        }
    };
    (first_id..).zip(parts).map(declaration).collect()
}

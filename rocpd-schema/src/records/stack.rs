//! The call stacks that `rocpd trace --stacks` records.

use super::Record;
use crate::Table;
use crate::ids::StackId;

pub(super) const TABLES: &[&Table] = &[StackFrame::TABLE, CallStack::TABLE];

record! {
    /// A frame of a call stack. Stacks share the rows of their common outer frames.
    StackFrame<'a> in "ext_stack_frame" {
        id: i64,
        /// The frame that called it.
        parent_id: Option<i64>,
        function: Option<&'a str>,
        file: Option<&'a str>,
        /// Where the function called the next one.
        line: Option<i64>,
        /// The path of the executable or library.
        module: Option<&'a str>,
        /// From the start of the module.
        offset: Option<i64>,
        /// `native` or `python`.
        language: &'a str,
    }
}

record! {
    /// The stack of one call.
    CallStack in "ext_call_stack" {
        id: Option<i64>,
        /// The correlation id of the call, and of what it submitted.
        stack_id: StackId,
        /// Its innermost frame.
        frame_id: i64,
    }
}

//! Stores call stacks, and names their native frames on the way.

use rocpd_schema::Error;
use rocpd_schema::ids::StackId;
use rocpd_schema::records::{self as rows, Record as _};
use rocpd_spool::records::{CallStack, FileVersion, Module, NativeFrame, PythonFrame};
use rustc_hash::FxHashMap;

use super::store::Store;
use super::symbols::{Function, Symbols};

/// A frame has a row for its function, and one for each that is inlined there. The innermost has the
/// frame's id times this, and its callers follow. So a collector that resumes needs no table of ids.
const ROWS_PER_FRAME: i64 = 100;

fn innermost_row(frame: u32) -> i64 {
    i64::from(frame) * ROWS_PER_FRAME
}

struct KnownModule {
    path: String,
    version: FileVersion,
    /// Filled in for its first frame.
    symbols: Option<Option<Symbols>>,
}

#[derive(Default)]
pub struct CallStacks {
    modules: FxHashMap<u32, KnownModule>,
    /// Frames come in the order of their ids, and all come again when a collector resumes.
    last_frame: u32,
}

impl CallStacks {
    pub fn define_module(&mut self, &Module { id, path, version }: &Module<'_>) {
        self.modules.insert(id, KnownModule { path: path.into(), version, symbols: None });
    }

    fn is_new(&mut self, frame: u32) -> bool {
        let is_new = frame > self.last_frame;
        self.last_frame = self.last_frame.max(frame);
        is_new
    }
}

impl Store {
    pub(super) fn reload_call_stacks(&mut self) -> Result<(), Error> {
        if self.has(rows::StackFrame::TABLE) {
            let last_row: i64 = self.integers("COALESCE(MAX(id), 0)", rows::StackFrame::TABLE)?.iter().sum();
            self.call_stacks.last_frame = (last_row / ROWS_PER_FRAME) as u32;
        }
        Ok(())
    }

    pub(super) fn define_native_frame(&mut self, frame: &NativeFrame) -> Result<(), Error> {
        if !self.call_stacks.is_new(frame.id) {
            return Ok(());
        }
        self.open_module(frame.module)?;
        let module = self.call_stacks.modules.get(&frame.module);
        let symbols = module.and_then(|module| module.symbols.as_ref()?.as_ref());
        let functions = symbols.map_or_else(|| vec![Function::default()], |it| it.functions_at(frame.offset));
        // The program's own code is more likely among the outer ones.
        let functions = &functions[functions.len().saturating_sub(ROWS_PER_FRAME as usize)..];
        let (first, last) = (innermost_row(frame.id), innermost_row(frame.id) + functions.len() as i64 - 1);
        for (id, function) in (first..).zip(functions) {
            self.writer.insert(&rows::StackFrame {
                id,
                parent_id: if id < last { Some(id + 1) } else { parent_row(frame.parent) },
                function: function.name.as_deref(),
                file: function.file.as_deref(),
                line: function.line.map(i64::from),
                module: module.map(|module| module.path.as_str()),
                offset: Some(frame.offset as i64),
                language: "native",
            })?;
        }
        Ok(())
    }

    fn open_module(&mut self, id: u32) -> Result<(), Error> {
        let unopened = self.call_stacks.modules.get_mut(&id).filter(|module| module.symbols.is_none());
        let Some(module) = unopened else { return Ok(()) };
        if module.symbols.insert(Symbols::of(module.path.as_ref(), module.version)).is_some() {
            return Ok(());
        }
        let text =
            format!("the frames of {} have no names, as it has changed or cannot be read", module.path);
        self.notice(&text)
    }

    pub(super) fn define_python_frame(&mut self, frame: &PythonFrame<'_>) -> Result<(), Error> {
        if !self.call_stacks.is_new(frame.id) {
            return Ok(());
        }
        self.writer.insert(&rows::StackFrame {
            id: innermost_row(frame.id),
            parent_id: parent_row(frame.parent),
            function: Some(frame.function),
            file: Some(frame.file),
            line: Some(frame.line.into()),
            module: None,
            offset: None,
            language: "python",
        })
    }

    pub(super) fn add_call_stack(&mut self, stack: &CallStack) -> Result<(), Error> {
        let (stack_id, frame_id) = (StackId(stack.stack_id as i64), innermost_row(stack.frame));
        self.writer.insert(&rows::CallStack { id: None, stack_id, frame_id })
    }
}

fn parent_row(parent: u32) -> Option<i64> {
    (parent != 0).then(|| innermost_row(parent))
}

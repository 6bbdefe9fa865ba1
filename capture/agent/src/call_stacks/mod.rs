//! Finds the call stack of the calling thread, as a frame of the session's [tree](crate::frame_tree).
//!
//! A stack that the thread has had before costs a walk and one look-up. Only a new one is taken
//! apart and added to the tree. Native frames get their names in the collector.

mod native;
mod python;
mod unwind_rules;

use rustc_hash::FxHashMap;

use crate::frame_tree::{Frame, ModuleKind};
use crate::libraries;
use crate::session::Session;
use crate::support::lock;
use native::Unwinder;
use python::{Interpreter, PythonFrame};

/// A thread forgets the stacks that it knows when they take up this many words.
const MOST_KNOWN_WORDS: usize = 1 << 20;

/// One thread's means to walk its stack, and its memory of what it has found.
pub struct Walker {
    unwinder: Unwinder,
    interpreter: Option<&'static Interpreter>,
    libraries: libraries::History,
    python_frames: Vec<PythonFrame>,
    /// Stands for the latest stack: a word for each native frame, and two for each of Python.
    key: Vec<u32>,
    known: FxHashMap<Box<[u32]>, Option<u32>>,
    known_words: usize,
}

impl Walker {
    pub fn for_this_thread() -> Self {
        Self {
            unwinder: Unwinder::for_this_thread(),
            interpreter: None,
            libraries: libraries::History::default(),
            python_frames: Vec::new(),
            key: Vec::new(),
            known: FxHashMap::default(),
            known_words: 0,
        }
    }

    /// The id of the innermost frame outside the agent, unless none can be found.
    pub fn innermost_frame(&mut self, session: &Session) -> Option<u32> {
        self.follow_libraries(session);
        self.key.clear();
        self.unwinder.walk(session);
        self.key.extend_from_slice(self.unwinder.site_numbers());
        self.python_frames.clear();
        if let Some(interpreter) = self.interpreter {
            interpreter.walk(&mut self.python_frames);
            for frame in &self.python_frames {
                // SAFETY: the frames are this thread's, and it is still within them.
                let fingerprint = unsafe { interpreter.fingerprint(frame) };
                self.key.extend([fingerprint as u32, (fingerprint >> 32) as u32]);
            }
        }
        self.known.get(&self.key[..]).copied().unwrap_or_else(|| self.learn(session))
    }

    fn follow_libraries(&mut self, session: &Session) {
        let now = libraries::history();
        if now.unloads != self.libraries.unloads {
            // Other code may have come to the same addresses.
            self.unwinder.forget();
            self.forget();
        }
        if now.loads != self.libraries.loads {
            self.interpreter = Interpreter::of_process(session);
        }
        self.libraries = now;
    }

    fn forget(&mut self) {
        self.known.clear();
        self.known_words = 0;
    }

    #[cold]
    fn learn(&mut self, session: &Session) -> Option<u32> {
        let frames = self.merged_frames();
        let id = lock(&session.frame_tree).add(&session.buffers, frames.into_iter().rev());
        let id = id.unwrap_or_else(|_| {
            session.notice("the program has too many distinct stacks, so some calls have none");
            None
        });
        if self.known_words > MOST_KNOWN_WORDS {
            self.forget();
        }
        self.known_words += self.key.len();
        self.known.insert(self.key[..].into(), id);
        id
    }

    /// The latest stack, the innermost frame first. Python's frames take the place of the
    /// interpreter's own: each comes where the native frame that evaluates it lies on the stack.
    fn merged_frames(&self) -> Vec<Frame> {
        // SAFETY: the frames are this thread's, and it is still within them.
        let describe = |frame| unsafe { self.interpreter?.describe(frame) };
        let (mut python, mut merged) = (self.python_frames.iter().peekable(), Vec::new());
        for (place, end) in self.unwinder.places() {
            let inner = std::iter::from_fn(|| python.next_if(|frame| frame.evaluated_at < end));
            merged.extend(inner.filter_map(describe));
            if place.module.kind != ModuleKind::Python || self.python_frames.is_empty() {
                merged.push(Frame::Native { module: place.module.id, offset: place.offset });
            }
        }
        // These lie beyond a native frame that could not be unwound.
        merged.extend(python.filter_map(describe));
        merged
    }
}

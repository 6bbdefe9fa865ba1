//! The call stacks of a process, as a tree in which each frame refers to its caller.
//!
//! The collector is told of each frame and each module once, when it is added.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use rocpd_spool::records::{self, NativeFrame, PythonFrame};
use rustc_hash::FxHashMap;

use crate::buffers::{Buffers, clipped};

/// Bounds the tree to some tens of megabytes, in a program that recurses in ever new ways.
const MOST_NODES: usize = 1 << 20;

#[derive(PartialEq, Eq, Hash)]
pub enum Frame {
    Native { module: u32, offset: u64 },
    Python { function: String, file: String, line: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModuleKind {
    Python,
    Other,
}

/// An executable or a library.
#[derive(Clone, Copy)]
pub struct Module {
    pub id: u32,
    pub kind: ModuleKind,
}

impl Module {
    /// Stands for code that has no file, such as a compiler makes at run time.
    pub const NONE: Self = Self { id: 0, kind: ModuleKind::Other };
}

/// The tree has no room for another frame.
pub struct Full;

#[derive(Default)]
pub struct FrameTree {
    /// The number of each distinct frame, whoever called it.
    frames: FxHashMap<Frame, u32>,
    /// The id of each node, by that of its caller and the number of its frame. Ids count from 1.
    nodes: FxHashMap<(u32, u32), u32>,
    /// The id of each module, by its path and the version of its file.
    files: FxHashMap<(String, records::FileVersion), u32>,
    loaded: FxHashMap<(usize, u64), Module>,
}

impl FrameTree {
    /// Adds a stack, whose outermost frame comes first. Gives the id of its innermost, if it has any.
    pub fn add(
        &mut self,
        buffers: &Buffers,
        stack: impl Iterator<Item = Frame>,
    ) -> Result<Option<u32>, Full> {
        let mut parent = 0;
        for frame in stack {
            let number = self.frames.get(&frame).copied();
            if let Some(&id) = number.and_then(|number| self.nodes.get(&(parent, number))) {
                parent = id;
                continue;
            }
            if self.nodes.len() >= MOST_NODES {
                return Err(Full);
            }
            let id = self.nodes.len() as u32 + 1;
            buffers.define([match frame {
                Frame::Native { module, offset } => NativeFrame { id, parent, module, offset }.into(),
                Frame::Python { ref function, ref file, line } => {
                    PythonFrame { id, parent, function: clipped(function), file: clipped(file), line }.into()
                }
            }]);
            let next = self.frames.len() as u32;
            self.nodes.insert((parent, *self.frames.entry(frame).or_insert(next)), id);
            parent = id;
        }
        Ok(Some(parent).filter(|&id| id != 0))
    }

    /// The module that holds `address`. It is known by its `base` for as long as `unloads` stays the same.
    pub fn module(&mut self, buffers: &Buffers, (base, unloads): (usize, u64), address: usize) -> Module {
        *self.loaded.entry((base, unloads)).or_insert_with(|| {
            let Some(path) = mapped_file(address) else { return Module::NONE };
            let name = path.rsplit('/').next().unwrap_or_default();
            let is_python = name.trim_start_matches("lib").starts_with("python");
            let version = fs::metadata(&path).map(|file| records::FileVersion::of(&file)).unwrap_or_default();
            let id = self.files.len() as u32 + 1;
            let id = *self.files.entry((path, version)).or_insert_with_key(|(path, _)| {
                buffers.define([records::Module { id, path, version }.into()]);
                id
            });
            Module { id, kind: if is_python { ModuleKind::Python } else { ModuleKind::Other } }
        })
    }
}

/// The kernel's path for it. The loader has none for the program, and may have a relative one for a library.
fn mapped_file(address: usize) -> Option<String> {
    let lines = BufReader::new(File::open("/proc/self/maps").ok()?).split(b'\n');
    lines.map_while(Result::ok).find_map(|line| {
        let line = String::from_utf8_lossy(&line);
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let [start, end] = [start, end].map(|bound| usize::from_str_radix(bound, 16).ok());
        (start?..end?).contains(&address).then(|| Some(fields.nth(4)?.trim_start().to_owned()))?
    })
}

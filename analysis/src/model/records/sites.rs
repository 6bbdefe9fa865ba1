//! Loads operators, Python frames and recorded call stacks, and makes sites of them and of the ranges.

use std::sync::Arc;

use arrow_array::Int64Array;
use rocpd_query::{Bound, Columns, Trace, Window, short_name};
use rustc_hash::FxHashMap;

use super::{Call, Memo, Records, Times, optional, or_zero, read};
use crate::Result;
use crate::ids::*;
use crate::model::sites::{CallLine, Frame, FrameKind, MOST_DEPTH, Scope, Site};
use crate::model::vocabulary::{Owner, backward_step, is_built_in};
use crate::questions::steps::Families;

impl Records {
    pub(super) fn load_sites(&mut self, recording: &Trace) -> Result<()> {
        let (families, mut frames) = (Families::of(self), FxHashMap::default());
        let mut scopes = Vec::with_capacity(self.ranges.len());
        for range in &self.ranges {
            let frame = *frames.entry(range.name).or_insert_with(|| {
                let name = self.sites.texts.id(Arc::clone(&self.names[range.name]));
                let family = self.sites.texts.id(families.label(range.name).into());
                self.sites.frames.id(Frame::named(FrameKind::Range, name, family))
            });
            scopes.push(Scope {
                span: range.span,
                frame,
                thread: range.thread,
                sequence: None,
                is_backward: false,
            });
        }
        let overlapping = with_overlapping_rows(recording);
        self.load_python_frames(&overlapping, &mut scopes)?;
        self.load_operators(&overlapping, &mut scopes)?;
        self.sites.nest(scopes, self.threads.len());
        self.load_call_stacks(recording)
    }

    fn text_id(&mut self, text: Option<&str>) -> Option<TextId> {
        text.map(|text| self.sites.texts.id(text.into()))
    }

    fn load_operators(&mut self, recording: &Trace, scopes: &mut Vec<Scope>) -> Result<()> {
        let columns = ["name", "input_shapes", "tid", "start", "end", "sequence_number", "forward_thread"];
        read(recording, "operators", &columns, |batch| {
            let (mut names, mut shapes) = (Memo::of(&batch, "name")?, Memo::of(&batch, "input_shapes")?);
            let (times, tids) = (Times::of(&batch)?, batch.integers("tid")?);
            let (sequences, origins) =
                (batch.integers("sequence_number")?, batch.integers("forward_thread")?);
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let Some(frame) = names.get(row, |name| Some(self.operator(name?))) else { continue };
                let shapes = shapes.get(row, |shapes| self.text_id(shapes));
                scopes.push(Scope {
                    span,
                    frame: self.sites.frames.id(Frame { shapes, ..frame }),
                    thread: self.threads.id(or_zero(tids, row)),
                    sequence: small(sequences, row),
                    is_backward: or_zero(origins, row) > 0,
                });
            }
            Ok(())
        })
    }

    fn operator(&mut self, name: &str) -> Frame {
        let [name, family] =
            [name, backward_step(name).unwrap_or(name)].map(|text| self.sites.texts.id(text.into()));
        Frame::named(FrameKind::Operator, name, family)
    }

    fn load_python_frames(&mut self, recording: &Trace, scopes: &mut Vec<Scope>) -> Result<()> {
        let mut frames = FxHashMap::default();
        read(recording, "python_frames", &["function", "file", "line", "tid", "start", "end"], |batch| {
            let (mut functions, mut files) = (Memo::of(&batch, "function")?, Memo::of(&batch, "file")?);
            let (times, tids, lines) = (Times::of(&batch)?, batch.integers("tid")?, batch.integers("line")?);
            for (row, span) in (0..batch.num_rows()).filter_map(|row| Some((row, times.get(row)?))) {
                let name = functions.get(row, |name| self.text_id(name.filter(|name| !is_built_in(name))));
                let Some(name) = name else { continue };
                let (file, line) = (files.get(row, |file| self.text_id(file)), small(lines, row));
                let frame = *frames
                    .entry((name, file, line))
                    .or_insert_with(|| self.function(name, file, line, None));
                let thread = self.threads.id(or_zero(tids, row));
                scopes.push(Scope { span, frame, thread, sequence: None, is_backward: false });
            }
            Ok(())
        })
    }

    fn function(
        &mut self,
        name: TextId,
        file: Option<TextId>,
        line: Option<u32>,
        module: Option<&str>,
    ) -> FrameId {
        let texts = &self.sites.texts;
        let kind = FrameKind::Function(Owner::of(&texts[name], file.map(|file| &*texts[file]), module));
        let family = short_name(&texts[name]).into();
        let family = self.sites.texts.id(family);
        self.sites.frames.id(Frame { file, line, ..Frame::named(kind, name, family) })
    }

    /// Each recorded frame and the id of its caller, by its id.
    fn load_stack_frames(&mut self, recording: &Trace) -> Result<FxHashMap<i64, (FrameId, Option<i64>)>> {
        let mut frames = FxHashMap::default();
        let columns = ["id", "parent_id", "function", "file", "line", "module", "offset"];
        read(recording, "ext_stack_frame", &columns, |batch| {
            let (ids, parents) = (batch.integers("id")?, batch.integers("parent_id")?);
            let (functions, files, lines) =
                (batch.texts("function")?, batch.texts("file")?, batch.integers("line")?);
            let (modules, offsets) = (batch.texts("module")?, batch.integers("offset")?);
            for row in 0..batch.num_rows() {
                let module = modules.get(row);
                let address = || {
                    let library = module.and_then(|path| path.rsplit('/').next()).unwrap_or("?");
                    format!("{library}+{:#x}", or_zero(offsets, row)).into()
                };
                let name = self.sites.texts.id(functions.get(row).map_or_else(address, Arc::from));
                let file = self.text_id(files.get(row));
                let frame = self.function(name, file, small(lines, row), module);
                frames.insert(or_zero(ids, row), (frame, optional(parents, row)));
            }
            Ok(())
        })?;
        Ok(frames)
    }

    /// Puts each recorded stack inside the ranges that were open at its call.
    fn load_call_stacks(&mut self, recording: &Trace) -> Result<()> {
        let frames = self.load_stack_frames(recording)?;
        if frames.is_empty() {
            return Ok(());
        }
        let correlations = self.calls.iter().map(|call| call.correlation);
        let calls = Finder::new(correlations.zip((0..self.calls.len()).map(CallId::at)));
        let mut known = FxHashMap::default();
        read(recording, "ext_call_stack", &["stack_id", "frame_id"], |batch| {
            let (correlations, leaves) = (batch.integers("stack_id")?, batch.integers("frame_id")?);
            for row in 0..batch.num_rows() {
                let (correlation, leaf) = (or_zero(correlations, row), or_zero(leaves, row));
                let call = calls.get(correlation).map(|call| &self.calls[call]);
                let thread = call.map(|call| call.thread);
                let around = call.and_then(|call| self.sites.at(call.thread, call.start));
                let (site, before) = *known.entry((thread, around, leaf)).or_insert_with(|| {
                    // The limit also ends the walk of a damaged file whose frames call each other.
                    let outwards =
                        std::iter::successors(frames.get(&leaf), |(_, caller)| frames.get(&(*caller)?));
                    let stack: Vec<FrameId> = outwards.take(MOST_DEPTH).map(|&(frame, _)| frame).collect();
                    let enter =
                        |parent, frame| Some(self.sites.enter(Site { parent, frame, thread, forward: None }));
                    let site = stack.into_iter().rev().fold(around, enter);
                    let line = site.filter(|&site| self.sites.source(site).is_some());
                    let line = line.and_then(|site| self.sites.innermost(site).place);
                    (
                        site,
                        line.map(|line| {
                            self.sites.texts.id(format!("code before {}", self.sites.texts[line]).into())
                        }),
                    )
                });
                self.sites.recorded.extend(site.map(|site| (correlation, site)));
                if let (Some(&Call { thread, start, .. }), Some(before)) = (call, before) {
                    self.sites.call_lines.push(CallLine { thread, start, around, before });
                }
            }
            Ok(())
        })?;
        self.sites.call_lines.sort_by_key(|call| (call.thread, call.start));
        Ok(())
    }
}

/// The function that runs the loop begins before any window, and still has the lines of what is in it.
fn with_overlapping_rows(recording: &Trace) -> Trace {
    let Some(window) = recording.window() else { return recording.clone() };
    let [start, end] = [window.span.start, window.span.end].map(|time| Some(Bound::Nanoseconds(time)));
    // Of several recordings, one may lie wholly outside the window.
    recording.within(&Window { start, end, overlapping: true }).unwrap_or_else(|_| recording.clone())
}

fn small(column: &Int64Array, row: usize) -> Option<u32> {
    optional(column, row)?.try_into().ok()
}

//! The call stacks of an execution, as one tree in which they share their outer frames.

use std::collections::HashMap;
use std::sync::Arc;
use threadcheck_runtime::{Frame, Runtime, StackId};
use threadcheck_trace::{FrameNumber, SourceLine, StackFrame};

pub(super) struct FrameTable<'a> {
    runtime: &'a Runtime,
    frames: Vec<StackFrame>,
    /// One line for all the frames that are equal, however many copies of the code there are.
    lines: HashMap<SourceLine, Arc<SourceLine>>,
    /// The same by address, which is far quicker. Holding the frame keeps its address from being reused.
    lines_by_frame: HashMap<*const Frame, (Arc<Frame>, Arc<SourceLine>)>,
    callees: HashMap<(Option<FrameNumber>, *const SourceLine), FrameNumber>,
    innermost: HashMap<StackId, Option<FrameNumber>>,
}

impl<'a> FrameTable<'a> {
    pub(super) fn new(runtime: &'a Runtime) -> Self {
        let (frames, lines, lines_by_frame, callees, innermost) = Default::default();
        Self { runtime, frames, lines, lines_by_frame, callees, innermost }
    }

    pub(super) fn line(&mut self, frame: &Arc<Frame>) -> Arc<SourceLine> {
        let (_, line) = self.lines_by_frame.entry(Arc::as_ptr(frame)).or_insert_with(|| {
            let Frame { file, line, column, function, .. } = Frame::clone(frame);
            let line = SourceLine { file, line, column, function };
            let shared = self.lines.entry(line).or_insert_with_key(|it| Arc::new(it.clone()));
            (Arc::clone(frame), Arc::clone(shared))
        });
        Arc::clone(line)
    }

    /// Adds a stack, unless it has no frame of the code under test.
    pub(super) fn innermost(&mut self, stack: StackId) -> Option<FrameNumber> {
        if let Some(&known) = self.innermost.get(&stack) {
            return known;
        }
        let mut caller = None;
        for frame in self.runtime.call_stack(stack).iter().rev() {
            let source = self.line(frame);
            let callee = self.callees.entry((caller, Arc::as_ptr(&source))).or_insert_with(|| {
                self.frames.push(StackFrame { source, caller });
                FrameNumber(self.frames.len() as u32 - 1)
            });
            caller = Some(*callee);
        }
        *self.innermost.entry(stack).or_insert(caller)
    }

    pub(super) fn into_frames(self) -> Vec<StackFrame> {
        self.frames
    }
}

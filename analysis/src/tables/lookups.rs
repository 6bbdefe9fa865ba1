//! The look-ups that the columns of several tables share.

use crate::Analysis;
use crate::ids::*;
use crate::model::records::{Call, Work};

impl Analysis {
    pub(crate) fn work_at(&self, work: Option<WorkId>) -> Option<&Work> {
        Some(&self.records().work[work?])
    }

    pub(crate) fn call_at(&self, call: Option<CallId>) -> Option<&Call> {
        Some(&self.records().calls[call?])
    }

    pub(crate) fn kind_of(&self, work: Option<WorkId>) -> Option<&'static str> {
        Some(if self.work_at(work)?.is_copy { "copy" } else { "kernel" })
    }

    pub(crate) fn queue_id_of(&self, work: Option<WorkId>) -> Option<i64> {
        self.records().queue_id(self.records().place(work?).queue)
    }

    pub(crate) fn tid(&self, thread: Option<ThreadId>) -> Option<i64> {
        Some(self.records().threads[thread?])
    }
}

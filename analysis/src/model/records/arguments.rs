//! Loads the few arguments that say which stream, event or device a call is about.

use arrow_array::RecordBatch;
use rocpd_query::{Columns, Trace};

use super::{Memo, Records, optional};
use crate::Result;
use crate::ids::*;
use crate::model::vocabulary::{Api, Role};

/// `hipStreamNonBlocking`.
const NON_BLOCKING: i64 = 1;

#[derive(Clone, Copy)]
enum Parameter {
    Stream,
    Event,
    Device,
    Flags,
}

impl Records {
    pub(super) fn load_arguments(&mut self, recording: &Trace, event_ids: Vec<i64>) -> Result<()> {
        if self.calls.is_empty() {
            return Ok(());
        }
        let calls = Finder::new(event_ids.iter().copied().zip((0..event_ids.len()).map(CallId::at)));
        let mut scan = recording.scan("rocpd_arg").columns(&["event_id", "name", "value"]);
        // Arguments have no times, so a window does not spare their text by itself.
        if let (Some(_), Some(&first), Some(&last)) =
            (recording.window(), event_ids.iter().min(), event_ids.iter().max())
        {
            scan = scan.keep_within("event_id", first..=last);
        }
        drop(event_ids);
        scan.run(
            |batch| relevant(&batch, &calls),
            |arguments| {
                arguments.into_iter().for_each(|(call, parameter, value)| self.set(call, parameter, value));
                Ok(())
            },
        )?;
        let is_plain_creation = |api: &Api| api.role == Role::CreateStream { takes_flags: false };
        self.made_blocking_streams |= self.apis.values().iter().any(is_plain_creation);
        Ok(())
    }

    fn set(&mut self, call: CallId, parameter: Parameter, value: i64) {
        match (parameter, self.role(call)) {
            (Parameter::Flags, Role::CreateStream { .. }) if value & NON_BLOCKING != 0 => {
                self.made_non_blocking_streams = true;
            }
            (Parameter::Flags, Role::CreateStream { .. }) => self.made_blocking_streams = true,
            // An out-parameter holds its own address, not the new handle.
            (_, Role::CreateStream { .. } | Role::Trivial | Role::Other) => {}
            (Parameter::Stream, _) | (Parameter::Device, Role::SetDevice) => {
                self.calls[call].target = Some(self.handles.id(value));
            }
            (Parameter::Event, _) if value != 0 => self.calls[call].event = Some(self.handles.id(value)),
            _ => {}
        }
    }
}

fn relevant(batch: &RecordBatch, calls: &Finder<CallId>) -> Result<Vec<(CallId, Parameter, i64)>> {
    let (events, mut names, mut values) =
        (batch.integers("event_id")?, Memo::of(batch, "name")?, Memo::of(batch, "value")?);
    let argument = |row| {
        let parameter = names.get(row, |name| parameter(name?))?;
        Some((calls.get(optional(events, row)?)?, parameter, values.get(row, |value| number(value?))?))
    };
    Ok((0..batch.num_rows()).filter_map(argument).collect())
}

fn parameter(name: &str) -> Option<Parameter> {
    match name {
        "stream" | "hStream" => Some(Parameter::Stream),
        "event" | "stopEvent" => Some(Parameter::Event),
        "deviceId" => Some(Parameter::Device),
        "flags" => Some(Parameter::Flags),
        _ => None,
    }
}

/// A pointer or an integer, however a tracer spells it.
fn number(text: &str) -> Option<i64> {
    match text.trim() {
        "nullptr" | "(nil)" | "(null)" | "NULL" => Some(0),
        text => match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(u64::cast_signed),
            None => text.parse().ok(),
        },
    }
}

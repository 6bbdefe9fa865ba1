//! Stores calls, with their arguments as text.
//!
//! As in rocprofv3's files, an out-parameter holds its own address. The result, and what came back
//! through such parameters, go in the event's `extdata`: `{"return":0,"out":{"queue":"0x7f00"}}`.

use std::borrow::Cow;
use std::fmt::Write;

use rocpd_schema::ids::*;
use rocpd_schema::records as rows;
use rocpd_schema::{Error, Json};
use rocpd_spool::records::{self, Call, Format, Span};
use rustc_hash::FxHashMap;

use super::store::{Store, Tally};

/// More than any function has; a damaged spool could list any number.
const MOST_PARAMETERS: usize = 32;

struct Parameter {
    name: Box<str>,
    c_type: Box<str>,
    format: Format,
    output: Format,
}

struct Function {
    name: Box<str>,
    category: Box<str>,
    /// The ids of both, once it has been called.
    strings: Option<(StringId, StringId)>,
    result: Format,
    parameters: Vec<Parameter>,
}

#[derive(Default)]
pub struct Functions {
    by_id: FxHashMap<u16, Function>,
    text: String,
}

impl Functions {
    pub fn name(&self, id: u16) -> Option<&str> {
        self.by_id.get(&id).map(|function| &*function.name)
    }

    pub fn add_parameter(&mut self, parameter: &records::Parameter<'_>) {
        let records::Parameter { name, c_type, format, output, .. } = *parameter;
        if let Some(function) =
            self.by_id.get_mut(&parameter.function).filter(|it| it.parameters.len() < MOST_PARAMETERS)
        {
            function.parameters.push(Parameter { name: name.into(), c_type: c_type.into(), format, output });
        }
    }
}

/// The values of a call, in the order in which the agent wrote them.
#[derive(Clone)]
struct Values<'a> {
    words: std::slice::Iter<'a, [u8; 8]>,
    texts: std::str::Split<'a, char>,
}

impl Values<'_> {
    fn word(&mut self) -> Option<u64> {
        self.words.next().copied().map(u64::from_le_bytes)
    }

    /// Appends the next value to `out` as rocprofv3 spells it, unless there is none.
    #[inline]
    fn spell(&mut self, format: Format, is_stream: bool, out: &mut String) -> Option<()> {
        const COPY_KINDS: [&str; 5] =
            ["HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default"];
        let (word, mut digits) = (self.word()?, itoa::Buffer::new());
        match format {
            Format::Nothing => return None,
            Format::U8 => *out += digits.format(word as u8),
            Format::U16 => *out += digits.format(word as u16),
            Format::U32 => *out += digits.format(word as u32),
            Format::U64 => *out += digits.format(word),
            Format::I32 => *out += digits.format(word as i32),
            Format::I64 => *out += digits.format(word as i64),
            Format::F32 => write!(out, "{}", f32::from_bits(word as u32)).ok()?,
            Format::Address if word == 0 && is_stream => out.push('0'),
            Format::Address | Format::Text if word == 0 => *out += "(null)",
            Format::Address => hexadecimal(word, out),
            Format::Text => *out += self.texts.next()?,
            Format::CopyKind => {
                *out += COPY_KINDS.get(word as u32 as usize).copied().unwrap_or(digits.format(word as i32))
            }
            Format::Dimensions => {
                for (label, size) in [("{z=", self.word()?), (", y=", word >> 32), (", x=", word)] {
                    *out += label;
                    *out += digits.format(size as u32);
                }
                out.push('}');
            }
        }
        Some(())
    }
}

#[inline]
fn hexadecimal(word: u64, out: &mut String) {
    *out += "0x";
    let digits =
        (0..=word.ilog2() / 4).rev().map(|place| b"0123456789abcdef"[(word >> (4 * place)) as usize & 0xf]);
    out.extend(digits.map(char::from));
}

impl Function {
    /// The result and the outputs, which follow the arguments in `values`.
    fn extdata(&self, mut values: Values<'_>) -> Option<Cow<'static, str>> {
        if self.result == Format::Nothing
            && self.parameters.iter().all(|parameter| parameter.output == Format::Nothing)
        {
            return None;
        }
        let words =
            self.parameters.iter().map(|parameter| 1 + usize::from(parameter.format == Format::Dimensions));
        values.words = values.words.as_slice().get(words.sum::<usize>()..)?.iter();
        // Nearly every call of HIP ends so, and building JSON would cost as much as a row.
        let is_plain_success =
            matches!(values.words.as_slice(), [[0, 0, 0, 0, ..]]) && self.result == Format::I32;
        if is_plain_success {
            return Some(r#"{"return":0}"#.into());
        }
        let mut value = |format: Format| {
            let mut text = String::new();
            values.spell(format, false, &mut text)?;
            Some(text.parse().map_or(serde_json::Value::String(text), serde_json::Value::Number))
        };
        let mut extdata = serde_json::Map::new();
        extdata.extend(value(self.result).map(|result| ("return".into(), result)));
        let outputs = self.parameters.iter().filter(|parameter| parameter.output != Format::Nothing);
        let outputs: serde_json::Map<_, _> =
            outputs.map_while(|it| Some((it.name.to_string(), value(it.output)?))).collect();
        extdata.extend((!outputs.is_empty()).then(|| ("out".into(), outputs.into())));
        serde_json::to_string(&extdata).ok().map(Cow::Owned)
    }
}

impl Store {
    pub(super) fn define_function(&mut self, function: &records::Callable<'_>) -> Result<(), Error> {
        let records::Callable { id, category, name, result } = *function;
        let function = Function {
            name: name.into(),
            category: category.into(),
            strings: None,
            result,
            parameters: Vec::new(),
        };
        self.functions.by_id.insert(id, function);
        Ok(())
    }

    pub(super) fn add_call(&mut self, call: &Call<'_>) -> Result<(), Error> {
        let Some(function) = self.functions.by_id.get_mut(&call.function) else {
            self.skip(call.values.len());
            return Ok(());
        };
        let (name, category) = match function.strings {
            Some(strings) => strings,
            None => *function
                .strings
                .insert((self.writer.string(&function.name)?, self.writer.string(&function.category)?)),
        };
        let mut values = Values { words: call.values.as_chunks().0.iter(), texts: call.text.split('\0') };
        let extdata = function.extdata(values.clone());
        let event = self.event(
            category,
            call.stack_id,
            call.parent_stack_id,
            extdata.as_deref().map_or_else(Json::default, Json),
        )?;
        let Functions { by_id, text } = &mut self.functions;
        for (position, parameter) in
            (0..).zip(by_id.get(&call.function).into_iter().flat_map(|it| &it.parameters))
        {
            text.clear();
            let is_spelled =
                values.spell(parameter.format, &*parameter.c_type == "hipStream_t", text).is_some();
            self.writer.insert(&rows::Arg {
                event_id: event.unwrap_or_default(),
                position,
                r#type: &parameter.c_type,
                name: &parameter.name,
                value: is_spelled.then_some(text),
                ..Default::default()
            })?;
        }
        self.add_region(call.thread, name, call.span, event).map(drop)
    }

    /// Gives the region's id.
    pub(super) fn add_region(
        &mut self,
        thread: u32,
        name_id: StringId,
        span: Span,
        event_id: Option<EventId>,
    ) -> Result<i64, Error> {
        let ((nid, pid), tid, (start, end)) = (self.owner()?, self.thread(thread)?, self.times(span));
        self.last_region += 1;
        self.tallies[Tally::Region as usize] += 1;
        let id = Some(self.last_region);
        self.writer.insert(&rows::Region {
            id,
            nid,
            pid,
            tid,
            start,
            end,
            name_id,
            event_id,
            extdata: Json::default(),
        })?;
        Ok(self.last_region)
    }
}

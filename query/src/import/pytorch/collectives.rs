//! The operation, size and group that PyTorch notes on a collective's kernel and on its operator.

use rocpd_schema::Recorder;
use rocpd_schema::ids::StackId;
use rocpd_schema::records::Collective;
use rustc_hash::FxHashMap;

use super::Facts;
use super::event::{Event, Raw};
use super::rows::Work;
use crate::import::Result;
use crate::import::json::{integer, unescape, unquote};
use crate::import::sorter::NONE;

/// RCCL's names for what PyTorch spells in many ways, such as `_allgather_base`. The first that fits counts.
const OPERATIONS: [(&str, &str); 11] = [
    ("allreduce", "AllReduce"),
    ("barrier", "AllReduce"),
    ("allgather", "AllGather"),
    ("reducescatter", "ReduceScatter"),
    ("alltoall", "AllToAll"),
    ("broadcast", "Broadcast"),
    ("reduce", "Reduce"),
    ("gather", "Gather"),
    ("scatter", "Scatter"),
    ("send", "Send"),
    ("recv", "Recv"),
];

#[derive(Clone, PartialEq, Eq, Hash)]
struct Request {
    operation: String,
    elements_in: Option<i64>,
    elements_out: Option<i64>,
    element_type: Option<String>,
    group_name: Option<String>,
    group_size: Option<i64>,
    members: Option<String>,
    peer: Option<i64>,
}

#[derive(Default)]
pub(super) struct Collectives {
    /// Each distinct one.
    requests: Vec<Request>,
    indexes: FxHashMap<Request, i64>,
    /// By rank and external id, for older files, whose kernels do not repeat what their operators say.
    of_operators: FxHashMap<(i64, i64), i64>,
}

impl Collectives {
    /// A number for the collective that `event` describes, or `NONE`.
    pub fn add(&mut self, event: &Event<'_>) -> i64 {
        let args = &event.args;
        let text = |value: Raw<'_>| Some(unescape(unquote(value))).filter(|text| !text.is_empty());
        let Some(operation) = text(args.collective) else { return NONE };
        let request = Request {
            operation,
            elements_in: integer(args.elements_in),
            elements_out: integer(args.elements_out),
            element_type: text(args.element_type),
            group_name: text(args.group_name),
            group_size: integer(args.group_size),
            members: text(args.group_members),
            peer: integer(args.peer),
        };
        *self.indexes.entry(request).or_insert_with_key(|request| {
            self.requests.push(request.clone());
            self.requests.len() as i64 - 1
        })
    }

    pub fn add_operator(&mut self, rank: i64, event: &Event<'_>) {
        if !event.args.collective.is_empty()
            && let Some(external_id) = integer(event.args.external_id)
        {
            let request = self.add(event);
            self.of_operators.insert((rank, external_id), request);
        }
    }
}

/// Stores the collective that the kernel `work` ran, if it ran one.
pub(super) fn write(facts: &Facts, work: &Work, recorder: &mut Recorder) -> Result<()> {
    let Collectives { requests, of_operators, .. } = &facts.collectives;
    let index = match work.collective {
        NONE if ["nccl", "rccl"].iter().any(|it| facts.texts.text(work.name).starts_with(it)) => {
            of_operators.get(&(work.rank, work.external_id)).copied().unwrap_or(NONE)
        }
        index => index,
    };
    let Some(request) = usize::try_from(index).ok().and_then(|index| requests.get(index)) else {
        return Ok(());
    };
    let (members, rank) = (members(facts, request), facts.job_rank(work.rank));
    let element_size = request.element_type.as_deref().and_then(element_size);
    let group_rank = members.as_ref().and_then(|all| all.iter().position(|&member| Some(member) == rank));
    Ok(recorder.writer().insert(&Collective {
        stack_id: Some(StackId(work.correlation)),
        operation: operation(&request.operation),
        element_count: request.elements_in,
        element_type: request.element_type.as_deref(),
        bytes: (request.elements_in.max(request.elements_out).zip(element_size))
            .and_then(|(count, size)| count.checked_mul(size)),
        peer: request.peer,
        communicator: request.group_name.as_deref(),
        group_rank: group_rank.map(|position| position as i64),
        group_size: request.group_size,
        members: members.map(|all| serde_json::json!(all).to_string()).as_deref(),
        ..Collective::default()
    })?)
}

fn operation(name: &str) -> &str {
    let plain = name.to_ascii_lowercase().replace('_', "");
    OPERATIONS.iter().find(|(word, _)| plain.contains(word)).map_or(name, |(_, operation)| operation)
}

/// A kernel's list of ranks is empty or cut short for a large group. The header then has it.
fn members(facts: &Facts, request: &Request) -> Option<Vec<i64>> {
    let is_whole =
        |all: &Vec<i64>| !all.is_empty() && request.group_size.is_none_or(|size| size == all.len() as i64);
    let job = &facts.header["distributedInfo"];
    let listed = || serde_json::from_str(request.members.as_deref()?).ok();
    let configured = || {
        let group = job["pg_config"]
            .as_array()?
            .iter()
            .find(|it| it["pg_name"].as_str() == request.group_name.as_deref())?;
        serde_json::from_value(group["ranks"].clone()).ok()
    };
    let everyone = || {
        let size = job["world_size"].as_u64().and_then(|size| u16::try_from(size).ok())?;
        (request.group_size == Some(size.into())).then(|| (0..size.into()).collect())
    };
    listed().filter(is_whole).or_else(|| configured().filter(is_whole)).or_else(everyone)
}

fn element_size(element_type: &str) -> Option<i64> {
    match element_type {
        "Byte" | "Char" | "Bool" => Some(1),
        "Half" | "BFloat16" | "Short" | "UInt16" => Some(2),
        "Float" | "Int" | "UInt32" | "ComplexHalf" => Some(4),
        "Double" | "Long" | "UInt64" | "ComplexFloat" => Some(8),
        "ComplexDouble" => Some(16),
        other => other.starts_with("Float8").then_some(1),
    }
}

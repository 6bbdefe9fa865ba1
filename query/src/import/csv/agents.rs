//! Stores the lines of `agent_info`, and finds the agent that a label such as `Agent 1` or `GPU 0` means.

use rocpd_schema::capabilities::{CAPABILITIES, capabilities};
use rocpd_schema::ids::AgentId;
use rocpd_schema::records::Agent;
use rocpd_schema::{Json, Recorder};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::collector::Recording;
use super::table::whole_number;
use crate::import::Result;
use crate::import::dictionary::Dictionary;

const TYPES: [&str; 3] = ["CPU", "GPU", "NIC"];

/// The agent of each label, by the number of its text.
pub(super) struct Agents(FxHashMap<i64, AgentId>);

/// How an agent can be referred to.
#[derive(Clone, Copy)]
struct Indexes {
    kind: Option<&'static str>,
    absolute: i64,
    logical: i64,
    of_type: i64,
}

impl Agents {
    pub fn store(recording: &Recording, texts: &Dictionary, recorder: &mut Recorder) -> Result<Self> {
        let mut all: Vec<Indexes> = Vec::new();
        let count = |all: &[Indexes], kind| all.iter().filter(|it| it.kind == kind).count() as i64;
        for line in &recording.agents {
            let (properties, place) = (properties(line), all.len() as i64);
            let kind = TYPES.into_iter().find(|&kind| line["agent_type"] == kind);
            let absolute = properties["node_id"].as_i64().unwrap_or(place);
            let logical = properties["logical_node_id"].as_i64().unwrap_or(absolute);
            let indexes = Indexes { kind, absolute, logical, of_type: count(&all, kind) };
            store(recorder, AgentId(place), indexes, &properties)?;
            all.push(indexes);
        }
        let mut labels: Vec<_> = (recording.agent_labels.iter())
            .filter_map(|(&label, &kind)| Some((parse_label(texts.text(label))?, label, kind)))
            .collect();
        labels.sort_unstable();
        let mut ids = FxHashMap::default();
        for ((number, named_type), label, used_as) in labels {
            let fits = |it: &Indexes| used_as.is_none_or(|kind| it.kind == Some(kind));
            let found = match named_type {
                Some(_) => all.iter().position(|it| it.kind == named_type && it.of_type == number),
                // The number is the logical one, unless the tool was asked for absolute ones.
                None => (all.iter().position(|it| it.logical == number && fits(it)))
                    .or_else(|| all.iter().position(|it| it.absolute == number && fits(it)))
                    .or_else(|| all.iter().position(|it| it.logical == number)),
            };
            let id = AgentId(found.unwrap_or(all.len()) as i64);
            if found.is_none() {
                let kind = named_type.or(used_as);
                let (index, of_type) =
                    if named_type.is_some() { (id.0, number) } else { (number, count(&all, kind)) };
                let indexes = Indexes { kind, absolute: index, logical: index, of_type };
                let name = format!("{} {of_type}", kind.unwrap_or("Agent"));
                store(
                    recorder,
                    id,
                    indexes,
                    &json!({"node_id": index, "logical_node_id": index, "name": name}),
                )?;
                all.push(indexes);
            }
            ids.insert(label, id);
        }
        Ok(Self(ids))
    }

    pub fn get(&self, label: i64) -> Option<AgentId> {
        self.0.get(&label).copied()
    }
}

/// The number in `1`, `Agent 1` or `GPU 0`, and the type if the number counts within one.
fn parse_label(label: &str) -> Option<(i64, Option<&'static str>)> {
    let (word, number) = label.trim().rsplit_once(' ').unwrap_or(("", label.trim()));
    Some((whole_number(number.as_bytes())?, TYPES.into_iter().find(|kind| kind.eq_ignore_ascii_case(word))))
}

fn store(recorder: &mut Recorder, id: AgentId, indexes: Indexes, properties: &Value) -> Result<()> {
    let text = |key: &str| properties[key].as_str();
    recorder.define_agent(Agent {
        id,
        r#type: indexes.kind,
        absolute_index: Some(indexes.absolute),
        logical_index: Some(indexes.logical),
        type_index: Some(indexes.of_type),
        uuid: properties["device_id"].as_i64(),
        name: text("name"),
        model_name: text("model_name"),
        vendor_name: text("vendor_name"),
        product_name: text("product_name"),
        extdata: Json(&properties.to_string()),
        ..Agent::default()
    })?;
    Ok(())
}

/// A line as the JSON that rocprofv3 stores with an agent.
fn properties(line: &Map<String, Value>) -> Value {
    let mut properties = json!({});
    for (column, cell) in line.iter().filter(|&(_, cell)| cell != "") {
        let number = || {
            let text = cell.as_str()?.trim();
            // An id from 2^63 on stays unsigned.
            let whole = whole_number(text.as_bytes()).filter(|&number| number >= 0);
            whole.map(Value::from).or_else(|| text.trim_end_matches(".0").parse().ok().map(Value::Number))
        };
        let value = number().filter(|_| !column.ends_with("name")).unwrap_or_else(|| cell.clone());
        let flag = |name: &str| CAPABILITIES.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        match column.as_str() {
            "guid" | "agent_type" | "workgroup_max_dim" | "grid_max_dim" => {}
            "sdma_fw_version" => properties[column] = json!({"uCodeSDMA": value}),
            "fw_version" => properties[column] = json!({"uCode": value}),
            "capability" => {
                for (key, field) in capabilities(value.as_u64().unwrap_or_default()) {
                    properties[column][key] = json!(field);
                }
            }
            _ => match (column.strip_prefix("cap_").and_then(flag), column.rsplit_once('_')) {
                (Some((key, _)), _) => properties["capability"][key] = value,
                (_, Some((limit @ ("workgroup_max_dim" | "grid_max_dim"), axis))) => {
                    properties[limit][axis] = value
                }
                _ => properties[column] = value,
            },
        }
    }
    properties
}

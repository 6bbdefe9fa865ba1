//! What rocprofv3 keeps in the `extdata` of kernels and agents.

use rocpd_spool::records::{Agent, AgentKind};
use serde_json::{Map, Value, json};

/// A kernel's bare name: the last word outside all brackets.
pub fn truncated(name: &str) -> &str {
    let (mut depth, mut start, mut last) = (0usize, 0, name);
    for (index, character) in name.char_indices().chain([(name.len(), ' ')]) {
        if !"<>()[]{} :".contains(character) {
            continue;
        }
        if depth == 0 && start < index && &name[start..index] != "const" {
            last = &name[start..index];
        }
        depth = (depth + usize::from("<([{".contains(character)))
            .saturating_sub(">)]}".contains(character).into());
        start = index + 1;
    }
    last
}

/// The `extdata` of an agent, under rocprofv3's keys.
pub fn agent_facts(agent: &Agent<'_>) -> Value {
    let mut facts = json!({
        "id": {"handle": agent.node},
        "type": if agent.kind == AgentKind::Cpu { 1 } else { 2 },
        "node_id": agent.node,
        "logical_node_id": agent.logical_index,
        "logical_node_type_id": agent.type_index,
        "name": agent.name,
        "model_name": agent.name,
        "vendor_name": agent.vendor,
        "product_name": agent.product,
        "workgroup_max_dim": {"x": 0, "y": 0, "z": 0},
        "grid_max_dim": {"x": 0, "y": 0, "z": 0},
    });
    let pairs = agent.properties.lines().filter_map(|line| line.split_once(' '));
    for (name, value) in pairs.filter_map(|(name, value)| Some((name, value.trim().parse::<u64>().ok()?))) {
        match (name, name.split_once('.')) {
            ("fw_version", _) => facts[name] = json!({"uCode": value & 0x3ff}),
            ("sdma_fw_version", _) => facts[name] = json!({"uCodeSDMA": value & 0x3ff}),
            ("capability", _) => facts[name] = capabilities(value).into(),
            (_, Some((group, axis))) if facts[group].is_object() => facts[group][axis] = value.into(),
            _ => facts[name] = value.into(),
        }
    }
    let engines = facts["num_shader_banks"].as_u64();
    if let Some(units) =
        facts["cu_count"].as_u64().zip(engines).and_then(|(units, engines)| units.checked_div(engines))
    {
        facts["cu_per_engine"] = units.into();
    }
    facts
}

fn capabilities(bits: u64) -> Map<String, Value> {
    rocpd_schema::capabilities::capabilities(bits)
        .map(|(name, value)| (name.to_owned(), value.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_truncated_name_has_no_type_namespace_or_arguments() {
        assert_eq!(truncated("void (anonymous namespace)::ns::scan<(Mode)1, a::b>(int*) const"), "scan");
        assert_eq!(truncated("plain"), "plain");
        assert_eq!(truncated("<unknown kernel>"), "<unknown kernel>");
    }

    #[test]
    fn capability_bits_get_their_names() {
        let fields = capabilities(2 << 12 | 1 << 27);
        let set: Vec<_> = fields.iter().filter(|(_, value)| **value != 0).collect();
        assert_eq!(json!(set), json!([["DoorbellType", 2], ["SVMAPISupported", 1]]));
    }
}

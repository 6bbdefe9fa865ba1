//! What an event's `extdata` adds to its slice.

use serde_json::Value as Json;

const KFD_FIELDS: [&str; 10] = [
    "start_address",
    "end_address",
    "address",
    "agent_id",
    "src_agent_id",
    "dst_agent_id",
    "prefetch_agent_id",
    "preferred_agent_id",
    "error_code",
    "count",
];

#[derive(Debug, Default, PartialEq)]
pub struct Extdata {
    pub message: Option<String>,
    pub operation: Option<String>,
    /// Numbers and strings.
    pub kfd: Vec<(&'static str, Json)>,
}

impl Extdata {
    /// Text that is no JSON adds nothing.
    pub fn parse(text: &str) -> Self {
        let json: Json = serde_json::from_str(text).unwrap_or_default();
        let string = |key| json.get(key)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let field = |name| Some((name, scalar(member(json.get("kfd")?, name)?)?.clone()));
        let kfd = KFD_FIELDS.into_iter().filter_map(field).collect();
        Self { message: string("message"), operation: string("operation"), kfd }
    }
}

/// Looks at any depth, as a record may be wrapped in an object that is named after its kind.
fn member<'a>(json: &'a Json, name: &str) -> Option<&'a Json> {
    json.get(name).or_else(|| json.as_object()?.values().find_map(|inner| member(inner, name)))
}

/// Addresses and agents may be wrapped too, as in `{"handle": 7}`.
fn scalar(json: &Json) -> Option<&Json> {
    match json {
        Json::Number(_) | Json::String(_) => Some(json),
        _ => json.as_object()?.values().find_map(scalar),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kfd_fields_are_found_flat_or_wrapped() {
        let flat = r#"{"kfd": {"agent_id": 7, "address": "0x10"}}"#;
        let wrapped = r#"{"kfd": {"page_fault": {"agent_id": {"handle": 7}, "address": "0x10"}}}"#;
        for text in [flat, wrapped] {
            assert_eq!(Extdata::parse(text).kfd, [("address", "0x10".into()), ("agent_id", 7.into())]);
        }
    }

    #[test]
    fn what_is_not_an_object_adds_nothing() {
        for text in ["", "{", "[1]", "null", r#"{"message": "", "operation": 3, "kfd": 1}"#] {
            assert_eq!(Extdata::parse(text), Extdata::default(), "{text}");
        }
    }
}

//! Replaces paths and private names in text.
//!
//! Each gets a numbered stand-in, so that texts that differed still differ: markers stay apart, and
//! the string table stays unique.

use std::collections::{BTreeSet, HashMap};

use regex::{Captures, Regex, RegexBuilder};
use serde_json::Value;

/// A slash alone makes no path: markers such as `fwd/layer1` and names such as `operator/` stay.
const PATH: &str = r#"(?x)
    (?<lead> ^ | [\s"'`=:,;(\[{<>|@] )
    (?<rooted> (?: ~[\w.-]* | \.{1,2} )? /+ [\w.~$%+@-] REST | [A-Za-z]:\\ REST )
    | (?<other> /(?: home | [Uu]sers | root | usr | tmp | mnt )/ REST
        | [\w.-]+ (?: /[\w.-]+ )+
          \.(?: py|c|cc|cpp|cxx|h|hpp|hip|cu|cuh|f90|rs|sh|so|co|hsaco|bin|pt|pth|ckpt|safetensors|gguf|onnx
              |json|jsonl|yaml|yml|toml|txt|csv|db|log|dat|h5|npy|npz|parquet|tar|gz|png|jpg ) \b )"#;

/// The rest of a path. It goes on after spaces if one of the next three words has a slash.
const REST: &str = r#"PART (?: (?: :\d+ | (?: \x20\w[\w.-]* ){1,3} ) / PART )*"#;
const PART: &str = r#"[^\s"'`,;:()<>\[\]{}|]*"#;

/// A name this long is replaced even inside a word.
const UNMISTAKABLE_LENGTH: usize = 8;

pub(super) struct Scrubber {
    path: Regex,
    name: Option<Regex>,
    paths: HashMap<String, usize>,
    names: HashMap<String, usize>,
    machines: HashMap<i64, i64>,
}

impl Scrubber {
    pub fn new(names: BTreeSet<String>) -> Result<Self, regex::Error> {
        // In reverse order a name comes before those that it starts with, and so wins.
        let choices: Vec<String> = names.iter().rev().map(|name| regex::escape(name)).collect();
        let name = (!choices.is_empty())
            .then(|| RegexBuilder::new(&choices.join("|")).size_limit(256 << 20).build());
        Ok(Self {
            path: Regex::new(&PATH.replace("REST", &REST.replace("PART", PART)))?,
            name: name.transpose()?,
            paths: HashMap::new(),
            names: HashMap::new(),
            machines: HashMap::new(),
        })
    }

    /// Counts machines from 1.
    pub fn machine_number(&mut self, id: i64) -> i64 {
        let next = self.machines.len() as i64 + 1;
        *self.machines.entry(id).or_insert(next)
    }

    /// A command line without its directory and its arguments.
    pub fn program_name(&mut self, command: &str) -> String {
        let program = command.split_whitespace().next().unwrap_or_default();
        self.text(program.rsplit('/').next().unwrap_or_default())
    }

    /// Plain text, or JSON, in which escapes could hide a path and must not be broken.
    pub fn cell(&mut self, text: &str) -> String {
        let is_harmless =
            !text.contains(['/', '\\']) && self.name.as_ref().is_none_or(|name| !name.is_match(text));
        if is_harmless {
            return text.to_owned();
        }
        match text.starts_with(['{', '[']).then(|| serde_json::from_str::<Value>(text)) {
            Some(Ok(document)) => {
                let scrubbed = self.json(&document);
                if scrubbed == document { text.to_owned() } else { scrubbed.to_string() }
            }
            _ => self.text(text),
        }
    }

    fn json(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, member)| (self.text(key), self.json(member))).collect()
            }
            other => other.clone(),
        }
    }

    fn text(&mut self, text: &str) -> String {
        // A code object in memory has a process id where others have a path.
        if text.starts_with("memory://") && text.matches('/').count() == 2 {
            return text.to_owned();
        }
        let text = self.path.replace_all(text, |found: &Captures<'_>| {
            let part = |name| found.name(name).map(|part| part.as_str());
            let whole = part("rooted").or(part("other")).unwrap_or_default();
            // The place of a code object in its file follows the path.
            let (path, place) = whole.split_at(whole.find("#offset=").unwrap_or(whole.len()));
            format!("{}<path-{}>{place}", part("lead").unwrap_or_default(), number(&mut self.paths, path))
        });
        let Some(pattern) = &self.name else { return text.into_owned() };
        let replace = |found: &Captures<'_>| {
            let found = found.get_match();
            // Digits and capitals end a word, as they do in a mangled name.
            let is_inside_word = text[..found.start()].ends_with(char::is_alphabetic)
                || text[found.end()..].starts_with(char::is_lowercase);
            if is_inside_word && found.len() < UNMISTAKABLE_LENGTH {
                found.as_str().to_owned()
            } else {
                format!("<name-{}>", number(&mut self.names, found.as_str()))
            }
        };
        pattern.replace_all(&text, replace).into_owned()
    }
}

fn number(seen: &mut HashMap<String, usize>, text: &str) -> usize {
    let next = seen.len() + 1;
    *seen.entry(text.to_owned()).or_insert(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubbed(text: &str) -> String {
        Scrubber::new(["usera", "node7", "node7.example.org"].map(String::from).into()).unwrap().cell(text)
    }

    #[test]
    fn paths_and_names_go() {
        let cases = [
            ("load /data/set 1/a.bin now", "load <path-1> now"),
            ("/a:/b:/a", "<path-1>:<path-2>:<path-1>"),
            ("file:///opt/app#offset=4096&size=80", "file:<path-1>#offset=4096&size=80"),
            ("run<(lambda at /src/k.cpp:12:3)>", "run<(lambda at <path-1>:12:3)>"),
            ("-I/usr/include ./x ../y ~/z", "-I<path-1> <path-2> <path-3> <path-4>"),
            ("models/net.py(15): forward", "<path-1>(15): forward"),
            ("https://example.org:8080/a", "https:<path-1>"),
            (r"C:\work\a.exe", "<path-1>"),
            ("usera@node7.example.org usera_run node7", "<name-1>@<name-2> <name-1>_run <name-3>"),
            ("_ZN5usera3runEv", "_ZN5<name-1>3runEv"),
            (
                r#"{"message": "\/a\/b \"x\"", "n": 18446744073709551615}"#,
                r#"{"message":"<path-1> \"x\"","n":18446744073709551615}"#,
            ),
            (r#"{"by": "user\u0061"}"#, r#"{"by":"<name-1>"}"#),
        ];
        for (text, expected) in cases {
            assert_eq!(scrubbed(text), expected);
        }
    }

    #[test]
    fn other_text_stays() {
        let texts = [
            "fwd/layer1/attn",
            "step 3/10",
            "a / b",
            "operator/(A, B)",
            "memory://12#offset=0x1&size=2",
            "useragent",
            r#"{"a": "b/c"}"#,
        ];
        for text in texts {
            assert_eq!(scrubbed(text), text);
        }
    }
}

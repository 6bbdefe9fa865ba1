//! Replaces paths and private names in text.
//!
//! Each gets a numbered stand-in, so that texts that differed still differ: markers stay apart, and
//! the string table stays unique.

use std::collections::{BTreeSet, HashMap};

use regex::{Captures, Match, Regex, RegexBuilder};
use serde_json::Value;

use super::paths;

/// What comes before a secret, as a flag, a setting or a key in JSON.
pub(super) const SECRET_KEY: &str =
    r"(?i:password|passwd|secret|(?:api|access|secret)[_-]?key|(?:access|auth|api|hf)[_-]?token)";
/// Text that is private by its form: a login with its password, a mail address, an IP address, and a secret's value.
const PRIVATE_FORMS: &str = r#"(?x)
    [\w.-]+ : [^\s@:] [^\s@]* @ [\w.-]+
    | [\w.+-]+ @ [\w-]+ (?: \.[A-Za-z][\w-]* )+
    | (?-u:\b) [0-9]{1,3} (?: \.[0-9]{1,3} ){3} (?-u:\b)
    | (?<key> SECRET_KEY ["']? (?: \x20?=\x20? | :\x20 | :["'] ) | --SECRET_KEY \x20 | Bearer\x20 ) \S+"#;
/// A code object in memory has a process id where others have a path.
const IN_MEMORY: &str = r"^memory://[0-9]+#offset=\w+&size=\w+$";

/// A name this long is replaced even inside a word.
const UNMISTAKABLE_LENGTH: usize = 5;

pub(super) struct Scrubber {
    private_form: Regex,
    secret_key: Regex,
    in_memory: Regex,
    name: Option<Regex>,
    paths: HashMap<String, usize>,
    names: HashMap<String, usize>,
    texts: HashMap<String, usize>,
    machines: HashMap<i64, i64>,
}

impl Scrubber {
    /// `names` are in lower case, and are found in any.
    pub fn new(names: BTreeSet<String>) -> Result<Self, regex::Error> {
        // In reverse order a name comes before those that it starts with, and so wins.
        let choices: Vec<String> = names.iter().rev().map(|name| regex::escape(name)).collect();
        let name = (!choices.is_empty()).then(|| {
            RegexBuilder::new(&choices.join("|")).case_insensitive(true).size_limit(256 << 20).build()
        });
        Ok(Self {
            private_form: Regex::new(&PRIVATE_FORMS.replace("SECRET_KEY", SECRET_KEY))?,
            secret_key: Regex::new(&format!("{SECRET_KEY}$"))?,
            in_memory: Regex::new(IN_MEMORY)?,
            name: name.transpose()?,
            paths: HashMap::new(),
            names: HashMap::new(),
            texts: HashMap::new(),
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

    /// What is known to name a file goes whole if it has a directory, whatever it looks like.
    pub fn file_name(&mut self, name: &str) -> String {
        if name.contains(['/', '\\']) { self.path(name) } else { self.text(name) }
    }

    fn path(&mut self, path: &str) -> String {
        format!("<path-{}>", number(&mut self.paths, path))
    }

    /// A stand-in for all of a text, of which nothing is known.
    pub fn withheld(&mut self, text: &str) -> String {
        format!("<text-{}>", number(&mut self.texts, text))
    }

    /// Plain text, or JSON, in which escapes could hide a path and must not be broken.
    pub fn cell(&mut self, text: &str) -> String {
        let is_harmless = !text.contains(['/', '\\'])
            && !self.private_form.is_match(text)
            && self.name.as_ref().is_none_or(|name| !name.is_match(text));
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
            Value::Object(members) => (members.iter())
                .map(|(key, member)| match member {
                    Value::String(secret) if self.secret_key.is_match(key) => {
                        (self.text(key), self.withheld(secret).into())
                    }
                    _ => (self.text(key), self.json(member)),
                })
                .collect(),
            other => other.clone(),
        }
    }

    fn text(&mut self, mut text: &str) -> String {
        if self.in_memory.is_match(text) {
            return text.to_owned();
        }
        let mut scrubbed = String::new();
        while let Some(path) = paths::find(text) {
            scrubbed += &self.without_names(&text[..path.start]);
            scrubbed += &self.path(&text[path.clone()]);
            text = &text[path.end..];
        }
        scrubbed + &self.without_names(text)
    }

    fn without_names(&mut self, text: &str) -> String {
        let text = self.private_form.replace_all(text, |found: &Captures<'_>| {
            let key = found.name("key").map_or("", |key| key.as_str());
            format!("{key}<name-{}>", number(&mut self.names, &found[0][key.len()..]))
        });
        let Some(pattern) = &self.name else { return text.into_owned() };
        let replace = |found: &Captures<'_>| match found.get_match() {
            found if found.len() < UNMISTAKABLE_LENGTH && is_inside_word(&text, found) => {
                found.as_str().to_owned()
            }
            found => format!("<name-{}>", number(&mut self.names, found.as_str())),
        };
        pattern.replace_all(&text, replace).into_owned()
    }
}

/// Digits end a word, as they do in a mangled name, and so does a capital after a small letter.
fn is_inside_word(text: &str, found: Match<'_>) -> bool {
    let goes_on = |next: char| {
        next.is_lowercase() || next.is_uppercase() && found.as_str().ends_with(char::is_uppercase)
    };
    text[..found.start()].ends_with(char::is_alphabetic) || text[found.end()..].starts_with(goes_on)
}

fn number(seen: &mut HashMap<String, usize>, text: &str) -> usize {
    let next = seen.len() + 1;
    *seen.entry(text.to_owned()).or_insert(next)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn scrubber() -> Scrubber {
        Scrubber::new(["usera", "mark", "node7", "node7.example.org"].map(String::from).into()).unwrap()
    }

    #[test]
    fn paths_and_names_go() {
        let cases = [
            ("load /data/set 1/a.bin now", "load <path-1> now"),
            ("load /data/my set.bin now", "load <path-1> now"),
            ("open('/data/my set', 1)", "open('<path-1>', 1)"),
            ("/a /b /a", "<path-1> <path-2> <path-1>"),
            ("PATH=/a:/b", "PATH=<path-1>"),
            ("file:///opt/app#offset=4096&size=80", "file:<path-1>#offset=4096&size=80"),
            ("run<(lambda at /src/k.cpp:12:3)>(int)", "run<(lambda at <path-1>:12:3)>(int)"),
            ("-I/srv/include ./x ../y ~/z $HOME/w", "-I<path-1> <path-2> <path-3> <path-4> <path-5>"),
            ("models/net.py(15): forward", "<path-1>(15): forward"),
            ("postgres://login:word@example.org:8080/a", "postgres:<path-1>"),
            (r"C:\work\a.exe", "C:<path-1>"),
            ("login:word@db a@example.org 10.1.2.3:80", "<name-1> <name-2> <name-3>:80"),
            ("--password a1 API_KEY=b2", "--password <name-1> API_KEY=<name-2>"),
            (
                "node7.example.org usera_run NODE7 byUserA Mark",
                "<name-1> <name-2>_run <name-3> by<name-4> <name-5>",
            ),
            ("_ZN5usera3runEv", "_ZN5<name-1>3runEv"),
            (
                r#"{"message": "\/a\/b \"x\"", "n": 18446744073709551615}"#,
                r#"{"message":"<path-1> \"x\"","n":18446744073709551615}"#,
            ),
            (r#"{"by": "user\u0061", "password": "a1"}"#, r#"{"by":"<name-1>","password":"<text-1>"}"#),
        ];
        let mut scrubber = scrubber();
        for (text, expected) in cases {
            assert_eq!(scrubber.cell(text), expected);
            [&mut scrubber.paths, &mut scrubber.names].into_iter().for_each(HashMap::clear);
        }
    }

    #[test]
    fn other_text_stays() {
        let texts = [
            "fwd/layer1/attn",
            "step 3/10",
            "a / b",
            "100*(reduce(A,sum)-B/2)/reduce(C,max)",
            "operator/(A, B)",
            "memory://12#offset=0x1&size=2",
            "MARKER_CORE_API roctxMarkA",
            "std::vector<a::b>::at@plt",
            r#"{"a": "b/c"}"#,
        ];
        let mut scrubber = scrubber();
        for text in texts {
            assert_eq!(scrubber.cell(text), text);
        }
    }

    #[test]
    fn no_part_of_a_path_survives_whatever_is_in_it_or_around_it() {
        let roots = [
            "/",
            "./",
            "../",
            "~/",
            "~me/",
            "$HOME/",
            "${OUT}/",
            "$(pwd)/",
            "-I/",
            "-isystem/",
            "s3://",
            r"D:\",
            "{root}/",
        ];
        // Q stands for what is private, and is in nothing else.
        let texts = (
            r#"([a-z]{1,5}[ =:,;("'\[<@|])?"#,
            prop::sample::select(roots.to_vec()),
            r#"(Q[!-.0-~é]{0,4}Q( Q){0,2}/){0,3}Q[!-.0-~é]{0,4}Q"#,
            r#"(:12:3\)>|["',;)\]])?( [a-z]{1,5})?"#,
            any::<bool>(),
        );
        let scrubber = std::cell::RefCell::new(scrubber());
        let config = ProptestConfig {
            cases: 2000,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        proptest!(config, |((before, root, parts, after, is_json) in texts)| {
            let text = format!("{before}{root}{parts}{after}");
            let cell = if is_json { serde_json::json!({"message": [text]}).to_string() } else { text };
            let scrubbed = scrubber.borrow_mut().cell(&cell);
            prop_assert!(!scrubbed.contains('Q'), "{cell} became {scrubbed}");
            prop_assert!(!is_json || serde_json::from_str::<Value>(&scrubbed).is_ok());
        });
    }
}

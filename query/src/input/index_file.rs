//! Parses the `index.yaml` of a package.

use yaml_rust2::parser::{Event, Parser};

/// The keys that lead to the list of files.
const FILES: [&str; 3] = ["rocprofiler-sdk", "rocpd", "files"];

/// An open collection. A mapping holds the key whose value comes next, once that has been read.
enum Open {
    Mapping(Option<String>),
    Sequence,
}

/// The paths and patterns that the index lists.
///
/// It follows the parser's events and builds no tree, so aliases and deep nesting cost nothing.
pub fn parse(text: &str) -> Result<Vec<String>, String> {
    let mut parser = Parser::new_from_str(text);
    let mut open: Vec<Open> = Vec::new();
    let mut files = Vec::new();
    loop {
        let (event, _) = parser.next_token().map_err(|error| match text.contains('\u{a0}') {
            true => format!("{error}; it has a no-break space, which YAML does not take for a space"),
            false => error.to_string(),
        })?;
        match event {
            Event::StreamEnd => break,
            Event::MappingStart(..) => open.push(Open::Mapping(None)),
            Event::SequenceStart(..) => open.push(Open::Sequence),
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                finish_node(&mut open, String::new());
            }
            Event::Scalar(value, ..) => {
                if is_in_files(&open) && !value.is_empty() {
                    files.push(value.clone());
                }
                finish_node(&mut open, value);
            }
            Event::Alias(_) if is_in_files(&open) => {
                return Err("`files` uses an alias; spell the paths out".to_owned());
            }
            Event::Alias(_) => finish_node(&mut open, String::new()),
            _ => {}
        }
    }
    if files.is_empty() { Err(format!("it lists nothing under {}", FILES.join(" > "))) } else { Ok(files) }
}

/// In a mapping, keys and values take turns.
fn finish_node(open: &mut [Open], text: String) {
    if let Some(Open::Mapping(key)) = open.last_mut() {
        *key = key.is_none().then_some(text);
    }
}

fn is_in_files(open: &[Open]) -> bool {
    let Some((keys, [] | [Open::Sequence])) = open.split_at_checked(FILES.len()) else { return false };
    keys.iter()
        .zip(FILES)
        .all(|(level, expected)| matches!(level, Open::Mapping(Some(key)) if key == expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(files: &str) -> String {
        format!(
            "other: {{files: [no.db]}}\nrocprofiler-sdk:\n  rocpd:\n    path: .\n    files: {files}\n    more: [x]\n"
        )
    }

    #[test]
    fn files_may_be_a_list_or_one_string() {
        assert_eq!(
            parse(&index("\n    - a.db\n    - 'b c.db'\n    - 007")).unwrap(),
            ["a.db", "b c.db", "007"]
        );
        assert_eq!(parse(&index("'*.db'")).unwrap(), ["*.db"]);
    }

    #[test]
    fn an_index_without_files_says_where_they_belong() {
        for text in [index("[]"), index(""), "files: [a.db]".to_owned(), String::new()] {
            assert!(parse(&text).unwrap_err().contains("rocprofiler-sdk > rocpd > files"), "{text}");
        }
    }

    #[test]
    fn a_no_break_space_is_named_as_the_likely_fault() {
        assert!(parse("a:\u{a0}b\n  c: d").unwrap_err().contains("no-break space"));
    }

    #[test]
    fn deep_nesting_does_not_overflow_the_stack() {
        assert!(parse(&"- ".repeat(100_000)).is_err());
        assert!(parse(&"[".repeat(100_000)).is_err());
    }
}

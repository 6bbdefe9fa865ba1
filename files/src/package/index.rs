//! Writes `index.yaml`.

use std::iter;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The index as AMD's tool lays it out.
pub(super) fn render(files: &[String]) -> String {
    let list: String = files.iter().map(|file| format!("    - {}\n", scalar(file))).collect();
    format!("rocprofiler-sdk:\n  rocpd:\n    files:\n{list}    path: .\n    rocpd_package_version: '1.0'\n")
}

/// Bare where YAML can take it for nothing else, and otherwise quoted.
fn scalar(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._/-".contains(c);
    if text.chars().all(is_plain) && !text.starts_with('-') && text.ends_with(".db") {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}') => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// The way from `folder`, which is canonical, to `file`.
pub(super) fn entry(folder: &Path, file: &Path) -> Result<String> {
    let place = location(file).map_err(|error| Error::reading(file, error))?;
    let shared = folder.components().zip(place.components()).take_while(|(a, b)| a == b).count();
    let up: PathBuf = iter::repeat_n("..", folder.components().count() - shared).collect();
    let way = up.join(place.components().skip(shared).collect::<PathBuf>());
    way.into_os_string().into_string().map_err(|_| Error::NotPackable {
        path: file.to_owned(),
        reason: "an index cannot spell a path that is not UTF-8; use --copy, or rename it",
    })
}

/// Where `file` is: its directory with links resolved, and its own name even if that is a link's.
pub(super) fn location(file: &Path) -> std::io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    Ok(file.parent().unwrap_or(&file).canonicalize()?.join(file.file_name().unwrap_or_default()))
}

//! Finds the paths and URLs in a text.
//!
//! A path may hold any character, so nothing tells where it ends. A word that looks like one goes whole, but for
//! what leads up to it, such as `-I` or `file=`, and what closes it, such as `:12:3)>`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns of this file are valid")
}

/// A slash between two words makes no path: markers such as `fwd/layer1` and formulas such as `sum(A)/B` stay.
static SIGN_OF_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi)
        (?: ^ | [^\w/)] | \$\( .* \) ) /+ [^/]
        | (?: [$~%] | (?: ^ | [^\w)] ) - ) [\w.-]* /
        | / (?: home | users? | root | usr | tmp | mnt | opt | var | scratch | lustre | gpfs | nfs | projects? ) /
        | (?: ^ | \W ) [a-z]: \\ | \\\\ [\w.-]+ \\
        | / .* \. (?: py[icx]?|ipynb|c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|hip|cu|cuh|cl|f|f90|rs|jl|go|sh|so|a|o|co|hsaco|bin|exe
            |pt|pth|ckpt|pkl|safetensors|gguf|onnx|json|jsonl|yaml|yml|toml|ini|cfg|conf|xml|txt|md|csv|tsv|db|rpd|log|out
            |dat|h5|hdf5|nc|npy|npz|parquet|arrow|tar|gz|zst|zip|png|jpg|jpeg|wav|mp4 ) \b",
    )
});
/// What may stand before a path in its word.
static LEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:.*["'`=:,;(<>|\[])?(?:-[IL])?"#));
/// What may follow the last part of a path: a place in the file, and punctuation.
static TRAIL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?::\d+:\d+\).*|\(\d+\):|#offset=\w+&size=\w+|(?::\d+){0,2}["'`)\]}>,;:.]*)$"#)
});
/// A path goes on after spaces if one of the next three words has a slash inside.
static GOES_ON: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?: +[^\s/\\]+){0,2} +\w[^\s/\\]*[/\\]\S*"));
/// One that has no extension yet also does if one of them has that.
static ENDS_LATER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?: +[^\s/\\]+){1,3}?\.[A-Za-z]\S*"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\S+"));

const SEPARATORS: [char; 2] = ['/', '\\'];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The first path in `text`.
pub(super) fn find(text: &str) -> Option<Range<usize>> {
    let word = WORD
        .find_iter(text)
        .find(|word| word.as_str().contains(SEPARATORS) && SIGN_OF_PATH.is_match(word.as_str()))?;
    let before_separator = word.as_str().split(SEPARATORS).next().unwrap_or_default();
    let start = word.start() + LEAD.find(before_separator).map_or(0, |lead| lead.end());
    let mut end = word.end();
    while let Some(more) = GOES_ON.find(&text[end..]) {
        end += more.end();
    }
    let quote = text[..start].chars().next_back().filter(|lead| QUOTES.contains(lead));
    let closing = quote.and_then(|quote| text[start..].find(quote));
    end = end.max(start + closing.unwrap_or(0));
    let last_part = |end: usize| text[..end].rfind(SEPARATORS).map_or(start, |separator| separator + 1);
    if closing.is_none() && !text[last_part(end)..end].contains('.') {
        end += ENDS_LATER.find(&text[end..]).map_or(0, |more| more.end());
    }
    Some(start..TRAIL.find(&text[last_part(end)..end]).map_or(end, |trail| last_part(end) + trail.start()))
}

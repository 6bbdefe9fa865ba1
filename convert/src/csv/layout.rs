//! Describes a CSV file: the view that it is made from, and how each column is filled.

use rocpd_query::Value;

use super::encode::Speller;
use crate::AgentIndex;

pub struct Layout {
    pub table: String,
    pub files: Files,
    pub columns: Vec<(String, Content)>,
}

pub enum Files {
    One(String),
    /// The rows go to one file per API, by their category.
    PerApi,
}

pub enum Content {
    Column(String),
    Spelled(Vec<String>, Box<Speller>),
}

const APIS: [&str; 6] = ["hip", "hsa", "marker", "rccl", "rocdecode", "rocjpeg"];

impl Files {
    /// The regions of no API in the list, such as KFD events, get a file so that they are not lost.
    pub fn names(&self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name.clone()],
            Self::PerApi => APIS
                .iter()
                .map(|api| format!("{api}_api_trace"))
                .chain(["other_regions_trace".into()])
                .collect(),
        }
    }
}

/// The place, among the names of [`Files::PerApi`], of the file for a category.
pub fn file_of_api(category: &str) -> usize {
    let api = category.trim_start_matches("rocm_").split('_').next().unwrap_or_default();
    APIS.iter().position(|known| known.eq_ignore_ascii_case(api)).unwrap_or(APIS.len())
}

impl Layout {
    pub fn new(file: &str, table: &str) -> Self {
        Self { table: table.into(), files: Files::One(file.into()), columns: Vec::new() }
    }

    /// The view columns that have to be read.
    pub fn inputs(&self) -> Vec<&str> {
        let mut names: Vec<&str> = (self.columns.iter())
            .flat_map(|(_, content)| match content {
                Content::Column(name) => std::slice::from_ref(name),
                Content::Spelled(inputs, _) => inputs,
            })
            .map(String::as_str)
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Columns that are headed by their own names.
    pub fn plain(self, names: &[&str]) -> Self {
        names.iter().fold(self, |layout, &name| layout.renamed(&[(name, name)]))
    }

    /// Pairs of a header and a view column.
    pub fn renamed(mut self, pairs: &[(&str, &str)]) -> Self {
        self.columns
            .extend(pairs.iter().map(|&(header, name)| (header.into(), Content::Column(name.into()))));
        self
    }

    pub fn spelled(
        mut self,
        header: &str,
        inputs: &[&str],
        spell: impl Fn(&[Value<'_>], &mut String) + Send + Sync + 'static,
    ) -> Self {
        let inputs = inputs.iter().map(|&name| name.into()).collect();
        self.columns.push((header.into(), Content::Spelled(inputs, Box::new(spell))));
        self
    }

    pub fn kind(self, kind: &'static str) -> Self {
        self.plain(&["guid"]).spelled("kind", &[], move |_, out| out.push_str(kind))
    }

    pub fn agent(self, header: &str, side: &str, index: AgentIndex) -> Self {
        let inputs = [format!("{side}{}", index.column()), format!("{side}agent_type")];
        self.spelled(header, &[&inputs[0], &inputs[1]], move |values, out| {
            if let Value::Integer(number) = values[0] {
                out.extend([index.word(text(values[1])), " ", itoa::Buffer::new().format(number)]);
            }
        })
    }

    pub fn when(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }
}

pub fn text(value: Value<'_>) -> Option<&str> {
    if let Value::Text(text) = value { Some(text) } else { None }
}

//! Where to write, and in what form: `-o`, `-d` and `--format`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser};
use rocpd_capture::expand_placeholders;
use rocpd_convert::{AgentIndex, Destination, Naming, TableFormat};

use crate::{json, terminal};

const OUTPUT: &str = "Output";
/// The extensions by which a name promises a format.
const EXTENSIONS: [&str; 11] =
    ["csv", "json", "parquet", "arrow", "html", "md", "xml", "txt", "pftrace", "otf2", "db"];

#[derive(Args)]
pub struct OutputArgs {
    /// The base name of the files; %pid%, %hostname% and the like are expanded [else $ROCPD_OUTPUT_NAME]
    #[arg(short = 'o', long, value_name = "NAME", help_heading = OUTPUT)]
    pub output_file: Option<String>,
    /// Their directory [else $ROCPD_OUTPUT_PATH, else ./rocpd-output-data]
    #[arg(short = 'd', long, value_name = "DIR", help_heading = OUTPUT)]
    pub output_path: Option<PathBuf>,
}

impl OutputArgs {
    /// Whether `-o -` asks for standard output.
    pub fn is_stdout(&self) -> bool {
        self.output_file.as_deref() == Some("-")
    }

    /// Whether the flags name a file or a directory.
    pub fn names_files(&self) -> bool {
        (self.output_file.is_some() || self.output_path.is_some()) && !self.is_stdout()
    }

    /// Whether a table in `format` goes to a file, in the commands in which AMD's tool writes one.
    pub fn writes_file(&self, format: TableFormat) -> bool {
        format != TableFormat::Console && if json::is_on() { self.names_files() } else { !self.is_stdout() }
    }

    /// Says so if the name ends like a format that has none of these `extensions`.
    pub fn notice_other_format<'a>(&self, extensions: impl IntoIterator<Item = &'a str>) {
        notice_other_format(self.output_file.as_deref(), extensions);
    }

    /// Where files go: by the flags, else by the environment, else by the defaults.
    pub fn destination(&self, default_name: &str) -> Destination {
        let name = self.output_file.clone().or_else(|| std::env::var("ROCPD_OUTPUT_NAME").ok());
        let directory =
            self.output_path.clone().or_else(|| std::env::var_os("ROCPD_OUTPUT_PATH").map(PathBuf::from));
        let directory = directory.as_deref().unwrap_or(Path::new("./rocpd-output-data"));
        Destination::new(
            directory.to_str().map_or(directory.to_owned(), |text| expand_placeholders(text).into()),
            expand_placeholders(name.as_deref().unwrap_or(default_name)),
        )
    }
}

/// Says so if `name` ends like a format that has none of these `extensions`.
pub fn notice_other_format<'a>(name: Option<&str>, extensions: impl IntoIterator<Item = &'a str>) {
    let Some((name, (_, promised))) = name.and_then(|name| Some((name, name.rsplit_once('.')?))) else {
        return;
    };
    let written: Vec<&str> = extensions.into_iter().collect();
    let is_among = |extensions: &[&str]| extensions.iter().any(|it| it.eq_ignore_ascii_case(promised));
    if is_among(&EXTENSIONS) && !is_among(&written) {
        let written = written.join(" and ");
        terminal::notice(format_args!(
            "the name {name} ends in .{promised}, but the output is {written}; a name does not choose the format"
        ));
    }
}

/// AMD's `query` and `summary` take these too, to no effect.
#[derive(Args)]
pub struct NamingArgs {
    /// Name kernels by their ROCTx label, where they have one
    #[arg(long)]
    kernel_rename: bool,
    /// The number that labels an agent
    #[arg(long, value_name = "KIND", default_value = "relative", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(AgentIndex::NAMES).try_map(|word| word.parse::<AgentIndex>()))]
    agent_index_value: AgentIndex,
    /// AMD's tool has two ways to write a table; here there is one.
    #[arg(long, hide = true, num_args = 1.., ignore_case = true, value_parser = ["auto", "pandas", "native"])]
    export_backend: Vec<String>,
}

impl NamingArgs {
    pub fn naming(&self) -> Naming {
        Naming { agent_index: self.agent_index_value, kernel_rename: self.kernel_rename }
    }
}

/// The parser of a `--format` that takes the formats of `rocpd query`.
pub fn table_format() -> impl TypedValueParser<Value = TableFormat> {
    FormatParser
}

#[derive(Clone)]
struct FormatParser;

impl TypedValueParser for FormatParser {
    type Value = TableFormat;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        word: &OsStr,
    ) -> Result<TableFormat, clap::Error> {
        let parse = |word: String| match word.to_lowercase().as_str() {
            "pdf" => {
                Err("write `--format html`, then run `chromium --headless --print-to-pdf FILE.html`"
                    .to_owned())
            }
            "clipboard" => Err("pipe it there: `--format csv -o - | xclip -selection clipboard`".to_owned()),
            _ => word.parse().map_err(|error: rocpd_convert::Error| error.to_string()),
        };
        StringValueParser::new().try_map(parse).parse_ref(command, arg, word)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(TableFormat::NAMES.iter().map(PossibleValue::new)))
    }
}

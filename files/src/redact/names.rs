//! Learns the host names, user names and secrets of a trace from the places that are known to hold them, and
//! from the home directories and logins in any of its texts.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use rocpd_query::{Columns, Result, Trace};
use rocpd_schema::{Kind, records};
use serde_json::{Map, Value};

use super::scrubber::SECRET_KEY;

/// The last words of the variables that hold a user or a host: `USER`, `SLURM_JOB_USER`, `MASTER_ADDR`.
const IDENTITY_WORDS: [&str; 9] =
    ["USER", "USERNAME", "LOGNAME", "ACCOUNT", "HOST", "HOSTNAME", "NODENAME", "NODELIST", "ADDR"];
const SECRET_WORDS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "KEY", "CREDENTIAL", "CREDENTIALS"];
/// A shorter value of such a variable is a switch, like `false`.
const SHORTEST_SECRET: usize = 6;
/// Each group is a name: a home directory's owner, the login and the password of a URL, or the value of a flag.
static NAMING_FORMS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"/(?:home|[Uu]sers)\\?/([\w.-]+)|://([\w.-]+)(?::([^\s@]+))?@|--KEY[= ](\S{6,})";
    Regex::new(&forms.replace("KEY", SECRET_KEY)).expect("the pattern is valid")
});

/// Names that identify nobody, and that are also words in the names of calls, kernels, categories and kinds.
const COMMON_NAMES: [&str; 29] = [
    "(none)",
    "amd",
    "app",
    "barrier",
    "call",
    "copy",
    "cpu",
    "data",
    "default",
    "dev",
    "device",
    "gpu",
    "hip",
    "host",
    "hsa",
    "kernel",
    "linux",
    "localhost",
    "main",
    "name",
    "native",
    "path",
    "python",
    "rocm",
    "root",
    "test",
    "ubuntu",
    "unknown",
    "user",
];

/// Anything shorter turns up by chance, and anything longer is no name.
const NAME_LENGTHS: std::ops::RangeInclusive<usize> = 3..=4096;

pub(super) fn private_names(trace: &Trace) -> Result<BTreeSet<String>> {
    let mut names = Names::default();
    each_text(trace, "rocpd_info_node", &["hostname", "domain_name", "machine_id"], |host| {
        names.add_host(host)
    })?;
    each_text(trace, "rocpd_info_process", &["environment"], |text| names.add_environment(text))?;
    for table in records::tables() {
        let texts = table.columns.iter().filter(|column| column.kind == Kind::Text && column.name != "guid");
        each_text(trace, table.name, &texts.map(|column| column.name).collect::<Vec<_>>(), |text| {
            names.add_named_in(text)
        })?;
    }
    Ok(names.0)
}

fn each_text(trace: &Trace, table: &str, columns: &[&str], mut visit: impl FnMut(&str)) -> Result<()> {
    for batch in trace.scan(table).columns(columns).batches()? {
        let batch = batch?;
        for column in columns {
            batch.texts(column)?.dictionary().for_each(&mut visit);
        }
    }
    Ok(())
}

#[derive(Default)]
struct Names(BTreeSet<String>);

impl Names {
    fn add(&mut self, name: &str) {
        // Replacing a number would change sizes and addresses in arguments.
        let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
        let lower = name.to_lowercase();
        if NAME_LENGTHS.contains(&name.len()) && !is_number && !COMMON_NAMES.contains(&lower.as_str()) {
            self.0.insert(lower);
        }
    }

    fn add_host(&mut self, host: &str) {
        self.add(host);
        self.add(host.split('.').next().unwrap_or_default());
    }

    fn add_environment(&mut self, text: &str) {
        let variables: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
        for (variable, value) in variables.iter().filter_map(|(name, value)| Some((name, value.as_str()?))) {
            let variable = variable.to_ascii_uppercase();
            if variable == "HOME" {
                self.add(value.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
            } else if variable.split('_').any(|word| SECRET_WORDS.contains(&word))
                && value.len() >= SHORTEST_SECRET
            {
                self.add(value);
            } else if variable.rsplit('_').next().is_some_and(|word| IDENTITY_WORDS.contains(&word)) {
                value.split(',').for_each(|name| self.add_host(name));
            }
        }
    }

    fn add_named_in(&mut self, text: &str) {
        for found in NAMING_FORMS.captures_iter(text) {
            found.iter().skip(1).flatten().for_each(|name| self.add(name.as_str()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_that_name_someone_or_hold_a_secret_count() {
        let mut names = Names::default();
        names.add_environment(
            r#"{"USER": "root", "SUDO_USER": "user7", "HOME": "/g/g9/user8/", "MASTER_ADDR": "login2.example.org",
                "HF_TOKEN": "hf_dummy", "USE_TOKEN": "false", "LANG": "C.UTF-8", "PROXY_HOST": "1024"}"#,
        );
        names.add_named_in("python /home/user9/train.py --db sql://user6:word1@db --password word22");
        assert_eq!(
            Vec::from_iter(names.0),
            [
                "hf_dummy",
                "login2",
                "login2.example.org",
                "user6",
                "user7",
                "user8",
                "user9",
                "word1",
                "word22"
            ]
        );
    }
}

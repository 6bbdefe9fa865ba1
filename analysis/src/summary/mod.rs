//! The tables of `rocpd summary`: calls and durations by name.

mod collect;
mod tables;
mod tally;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use rocpd_query::{Result, Trace, short_name};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::collect::{Collector, Group, ProcessKey};
use self::tables::{Process, Processes};
use self::tally::Tally;

/// What a summary covers, and how it groups.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// Whether each process has rows of its own.
    pub by_rank: bool,
    /// Whether a last table compares the others.
    pub domain_summary: bool,
    /// Words such as `HIP` or `KERNEL` that choose the tables; `NONE` drops those of calls and markers.
    pub region_categories: Vec<String>,
    /// The spelling by which kernels are grouped.
    pub kernel_names: KernelNames,
}

/// A spelling of a kernel's name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelNames {
    /// As the tracer chose to show it, usually demangled.
    #[default]
    Display,
    /// The symbol.
    Mangled,
    /// Without namespaces, template arguments or parameters.
    Truncated,
}

/// The result of [`summarize`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The tables that have rows, with their names.
    pub tables: Vec<(String, RecordBatch)>,
    /// How many rows were left out for their zero or reversed times.
    pub suspect_rows: u64,
}

/// Tallies by process, if they are told apart, and by name.
type Tallies = BTreeMap<(Option<ProcessKey>, Option<String>), Tally>;

/// The rows of one table.
#[derive(Serialize, Deserialize)]
struct Domain {
    /// Tables are ordered by this, and then by name.
    place: usize,
    name: String,
    side: Side,
    /// One recording's category can choose a family for all.
    is_chosen: bool,
    #[serde(serialize_with = "write_pairs", deserialize_with = "read_pairs")]
    tallies: Tallies,
}

impl Domain {
    fn add(&mut self, other: Self) {
        self.is_chosen |= other.is_chosen;
        other.tallies.into_iter().for_each(|(key, tally)| self.tallies.entry(key).or_default().add(&tally));
    }
}

/// JSON has only text for the keys of a map.
fn write_pairs<S: Serializer>(tallies: &Tallies, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tallies)
}

fn read_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tallies, D::Error> {
    Vec::deserialize(deserializer).map(Tallies::from_iter)
}

/// Times on different sides overlap, so the domain summary never adds them up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Side {
    Gpu,
    Host,
}

const SCRATCH: &str = "scratch_memory";
const MARKERS: &str = "markers";
/// The views besides `kernels`, each with the column that names its rows.
const VIEWS: [(&str, &str, Side); 5] = [
    ("memory_copies", "name", Side::Gpu),
    ("hip_events", "name", Side::Gpu),
    ("graph_launches", "name", Side::Host),
    ("memory_allocations", "type", Side::Host),
    (SCRATCH, "operation", Side::Host),
];

/// Computes every summary table of `trace`.
pub fn summarize(trace: &Trace, options: &SummaryOptions) -> Result<Summary> {
    Summary::of([SummaryPart::of(trace, options)?], options)
}

/// The tallies of some recordings, small enough to send to where [`Summary::of`] adds them up.
#[derive(Serialize, Deserialize)]
pub struct SummaryPart {
    domains: Vec<Domain>,
    processes: Vec<(ProcessKey, Process)>,
    suspect_rows: u64,
}

impl SummaryPart {
    /// Tallies the rows of `trace`.
    pub fn of(trace: &Trace, options: &SummaryOptions) -> Result<Self> {
        let choice = Choice(options.region_categories.iter().map(|word| word.to_lowercase()).collect());
        let mut collector = Collector { trace, by_process: options.by_rank, suspect_rows: 0 };
        let mut domains = Vec::new();
        if choice.keeps_view("kernels") {
            let tallies = kernels(&mut collector, options.kernel_names)?;
            domains.push(Domain {
                place: 0,
                name: "kernels".into(),
                side: Side::Gpu,
                is_chosen: true,
                tallies,
            });
        }
        for (place, (view, name, side)) in (1..).zip(VIEWS).filter(|(_, (view, ..))| choice.keeps_view(view))
        {
            let groups = collector.collect(view, [name])?.into_iter();
            let tallies =
                groups.map(|(Group { process, texts: [name] }, tally)| ((process, name), tally)).collect();
            domains.push(Domain { place, name: view.into(), side, is_chosen: true, tallies });
        }
        if !choice.is_none() {
            domains.extend(families(&mut collector, &choice)?);
        }
        let processes = trace.processes()?.into_iter().map(Process::keyed).collect();
        Ok(Self { domains, processes, suspect_rows: collector.suspect_rows })
    }
}

impl Summary {
    /// Adds up parts that were made from different recordings with these same `options`.
    pub fn of(parts: impl IntoIterator<Item = SummaryPart>, options: &SummaryOptions) -> Result<Self> {
        let (mut domains, mut processes, mut suspect_rows) = (BTreeMap::new(), Vec::new(), 0);
        for part in parts {
            for domain in part.domains {
                match domains.entry((domain.place, domain.name.clone())) {
                    Entry::Vacant(place) => drop(place.insert(domain)),
                    Entry::Occupied(known) => known.into_mut().add(domain),
                }
            }
            processes.extend(part.processes);
            suspect_rows += part.suspect_rows;
        }
        let domains: Vec<Domain> =
            domains.into_values().filter(|domain| domain.is_chosen && !domain.tallies.is_empty()).collect();

        let processes = Processes::new(processes, options.by_rank);
        let suffix = if options.by_rank { "_summary_by_rank" } else { "_summary" };
        let mut tables = vec![("files".to_owned(), processes.files()?)];
        for domain in &domains {
            tables.push((format!("{}{suffix}", domain.name), processes.by_name(&domain.tallies)?));
        }
        if options.domain_summary {
            tables.push((format!("domain{suffix}"), processes.by_domain(&domains)?));
        }
        tables.retain(|(_, rows)| rows.num_rows() > 0);
        Ok(Self { tables, suspect_rows })
    }
}

fn kernels(collector: &mut Collector<'_>, spelling: KernelNames) -> Result<Tallies> {
    let columns = match spelling {
        KernelNames::Display => ["name", "mangled_name"],
        KernelNames::Mangled => ["mangled_name", "name"],
        KernelNames::Truncated => ["truncated_name", "name"],
    };
    let mut tallies = Tallies::new();
    for (Group { process, texts: [wanted, other] }, tally) in collector.collect("kernels", columns)? {
        // Only rocprofv3 stores a truncated name.
        let stand_in =
            || if spelling == KernelNames::Truncated { other.as_deref().map(short_name) } else { other };
        let name = wanted.filter(|name| !name.is_empty()).or_else(stand_in);
        tallies.entry((process, name)).or_default().add(&tally);
    }
    Ok(tallies)
}

/// A domain for each family of calls, then one for marker ranges. Samples and marks have no duration to sum up.
fn families(collector: &mut Collector<'_>, choice: &Choice) -> Result<Vec<Domain>> {
    let (mut families, mut chosen) = (BTreeMap::<String, Tallies>::new(), BTreeSet::new());
    for (Group { process, texts: [category, name, label] }, tally) in
        collector.collect("regions", ["category", "name", "label"])?
    {
        let category = category.unwrap_or_default().to_lowercase();
        let family = family_of(&category);
        if choice.keeps_category(&category) || choice.0.contains(&family) {
            chosen.insert(family.clone());
        }
        let lacks_message =
            family == MARKERS && label == name && name.is_some_and(|name| name.starts_with("roctx"));
        if !lacks_message {
            families.entry(family).or_default().entry((process, label)).or_default().add(&tally);
        }
    }
    let domain = |(name, tallies): (String, Tallies)| {
        let place = VIEWS.len() + if name == MARKERS { 2 } else { 1 };
        Domain { place, is_chosen: chosen.contains(&name), name, side: Side::Host, tallies }
    };
    Ok(families.into_iter().map(domain).collect())
}

/// The name of a lower-cased category's table. It becomes part of a file name.
fn family_of(category: &str) -> String {
    const LONGEST: usize = 64;
    let (prefix, rest) = category.strip_prefix("rocm_").map_or(("", category), |rest| ("rocm_", rest));
    let word = rest.chars().take_while(|&character| character != '_').take(LONGEST);
    let word: String = word.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    match (prefix, word.as_str()) {
        (_, "marker") => MARKERS.to_owned(),
        ("", "") => "uncategorized".to_owned(),
        ("", "kernels" | "domain") => format!("{word}_regions"),
        _ => format!("{prefix}{word}"),
    }
}

/// The words of `--region-categories`, in lower case.
struct Choice(Vec<String>);

impl Choice {
    fn is_none(&self) -> bool {
        self.0 == ["none"]
    }

    fn keeps_view(&self, view: &str) -> bool {
        let plural =
            |word: &str| word.strip_suffix('y').map_or(format!("{word}s"), |stem| format!("{stem}ies"));
        self.0.is_empty()
            || self.0.iter().any(|word| word == "none" || leads(word, view) || leads(&plural(word), view))
    }

    fn keeps_category(&self, category: &str) -> bool {
        let bare = category.trim_start_matches("rocm_");
        self.0.is_empty() || self.0.iter().any(|word| leads(word, category) || leads(word, bare))
    }
}

/// Whether `name` is `word`, or starts with it and an underscore.
fn leads(word: &str, name: &str) -> bool {
    name.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

//! Finds the files that belong together: those in one directory whose names share a prefix.

use std::path::{Path, PathBuf};

use super::table::{Header, Kind};
use crate::import::head_of;

/// What follows the prefix in the name of a file with records. One that ends another comes after it.
const RECORD_FILES: [&str; 20] = [
    "agent_info",
    "other_regions_trace",
    "regions_trace",
    "hip_api_trace",
    "hsa_api_trace",
    "marker_api_trace",
    "rccl_api_trace",
    "rccl_trace",
    "rocdecode_api_trace",
    "rocjpeg_api_trace",
    "kernel_trace",
    "memory_copy_trace",
    "memory_allocation_trace",
    "scratch_memory_trace",
    "graph_launch_trace",
    "hip_event_trace",
    "samples_trace",
    "spm_counter_collection_trace",
    "counter_collection_trace",
    "counter_collection",
];
/// The files with totals. They are not read, but lead to their set.
const TOTALS_FILES: [&str; 12] = [
    "domain_stats",
    "kernel_stats",
    "hip_api_stats",
    "hip_stats",
    "hsa_api_stats",
    "hsa_stats",
    "marker_api_stats",
    "marker_stats",
    "rccl_api_stats",
    "memory_copy_stats",
    "memory_allocation_stats",
    "scratch_memory_stats",
];
/// Of one file in several forms, the first is read.
const ENDINGS: [&str; 3] = [".csv", ".csv.gz", ".csv.zst"];

/// The files of one process.
#[derive(Clone, Debug)]
pub(crate) struct Set {
    /// There is at least one.
    pub(super) files: Vec<Member>,
    /// rocprofv3's default prefix is the process id.
    pub(super) pid: Option<i64>,
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    /// What errors call it.
    pub named: PathBuf,
    pub path: PathBuf,
    /// `None` if its header is unknown, which reading it will report.
    pub kind: Option<Kind>,
    /// Whether `rocpd convert` wrote it.
    pub has_guid: bool,
}

impl Member {
    fn new(named: &Path, path: &Path) -> Self {
        let header = head_of(path).ok().and_then(|head| Header::find(&head));
        let has_guid = header.as_ref().is_some_and(|header| header.column(&["guid"]).0.is_some());
        Self { named: named.to_owned(), path: path.to_owned(), kind: header.map(|it| it.kind), has_guid }
    }
}

impl Set {
    /// The set of the file `path`, if that has the name of a member and some member has a known header.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str().filter(|_| path.is_file())?;
        let stem = ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))?;
        let prefix_before =
            |kind: &&str| stem.strip_suffix(*kind).filter(|it| it.is_empty() || it.ends_with('_'));
        let prefix = RECORD_FILES.iter().chain(&TOTALS_FILES).find_map(prefix_before)?;
        let find = |kind: &str| {
            let mut forms =
                ENDINGS.iter().map(|ending| path.with_file_name(format!("{prefix}{kind}{ending}")));
            if stem[prefix.len()..] == *kind {
                Some(path.to_owned())
            } else {
                forms.find(|form| form.is_file())
            }
        };
        // `regions_trace` holds all that the files of single APIs do.
        let has_all_regions = find("regions_trace").is_some();
        let is_repeated =
            |kind: &str| has_all_regions && (kind.ends_with("api_trace") || kind.starts_with("other_"));
        let paths = RECORD_FILES.into_iter().filter(|kind| !is_repeated(kind)).filter_map(find);
        let files: Vec<Member> = paths.map(|path| Member::new(&path, &path)).collect();
        let pid = prefix.strip_suffix('_').and_then(|digits| digits.parse().ok());
        files.iter().any(|file| file.kind.is_some()).then_some(Self { files, pid })
    }

    /// A file by itself, whose content lies at `path`.
    pub fn alone(named: &Path, path: &Path) -> Self {
        Self { files: vec![Member::new(named, path)], pid: None }
    }

    /// Its files.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| &*file.named)
    }

    /// Whether it says more than which agents there were.
    pub fn has_records(&self) -> bool {
        self.files.iter().any(|file| file.kind != Some(Kind::Agents))
    }

    /// The file that stands for the set.
    pub fn name(&self) -> &Path {
        &self.files.iter().find(|file| file.kind != Some(Kind::Agents)).unwrap_or(&self.files[0]).named
    }
}

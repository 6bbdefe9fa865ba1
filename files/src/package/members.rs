//! The databases in a package's folder, and the names that new ones get.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rocpd_query::Input;

use super::index::location;

const DATABASE_ENDINGS: [&str; 4] = [".db", ".rpd", ".gz", ".zst"];

/// An input's name in the folder.
pub(super) enum Member {
    /// The file is there, or one with the same bytes that an earlier attempt left.
    Present(String),
    /// The name is free.
    New(String),
}

pub(super) struct Members {
    folder: PathBuf,
    /// Every name in the folder, in lower case for the file systems that ignore it.
    taken: HashSet<String>,
    /// The databases that it held, and that no input stands for.
    earlier: BTreeSet<String>,
    by_fingerprint: HashMap<u64, Vec<String>>,
    /// How many inputs have each base name.
    namesakes: HashMap<String, usize>,
}

impl Members {
    pub fn of(folder: &Path, inputs: &[PathBuf]) -> io::Result<Self> {
        let mut members = Self {
            folder: folder.canonicalize()?,
            taken: HashSet::new(),
            earlier: BTreeSet::new(),
            by_fingerprint: HashMap::new(),
            namesakes: HashMap::new(),
        };
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            members.taken.insert(name.to_lowercase());
            // A link may point at the very file that is about to be removed.
            if entry.file_type()?.is_file() && member_name(Some(name.as_ref())) == name {
                members.by_fingerprint.entry(fingerprint(&entry.path())?).or_default().push(name.clone());
                members.earlier.insert(name);
            }
        }
        for input in inputs {
            *members.namesakes.entry(member_name(input.file_name())).or_default() += 1;
            if let Some(name) = members.name_inside(input) {
                members.earlier.remove(&name);
            }
        }
        Ok(members)
    }

    pub fn earlier(&self) -> impl Iterator<Item = &String> {
        self.earlier.iter()
    }

    /// The name of `file`, if it lies in the folder.
    pub fn name_inside(&self, file: &Path) -> Option<String> {
        let place = location(file).ok().filter(|place| place.parent() == Some(&self.folder))?;
        place.file_name()?.to_str().map(str::to_owned)
    }

    pub fn admit(&mut self, file: &Path) -> io::Result<Member> {
        if let Some(name) = self.name_inside(file) {
            return Ok(Member::Present(name));
        }
        if !self.earlier.is_empty() && !Input::has_side_files(file) {
            for name in self.by_fingerprint.get(&fingerprint(file)?).into_iter().flatten() {
                if self.earlier.contains(name) && have_same_bytes(file, &self.folder.join(name))? {
                    self.earlier.remove(name);
                    return Ok(Member::Present(name.clone()));
                }
            }
        }
        // Namesakes are told apart by their directories, which usually name the rank or the host.
        let own = member_name(file.file_name());
        let directory = visible(location(file)?.parent().and_then(Path::file_name));
        let mut name =
            if self.namesakes.get(&own) == Some(&1) { own.clone() } else { format!("{directory}_{own}") };
        let mut attempts = 1;
        while !self.taken.insert(name.to_lowercase()) {
            attempts += 1;
            name = format!("{directory}_{attempts}_{own}");
        }
        Ok(Member::New(name))
    }
}

/// A name by which a listing of the folder knows it for a database.
fn member_name(name: Option<&OsStr>) -> String {
    let name = visible(name);
    if DATABASE_ENDINGS.iter().any(|ending| name.ends_with(ending)) { name } else { name + ".db" }
}

fn visible(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().trim_start_matches('.').to_owned()
}

/// Differs between nearly all databases, as their first pages name their recordings.
fn fingerprint(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher) = (File::open(path)?, DefaultHasher::new());
    (file.metadata()?.len(), next_block(&mut file)?).hash(&mut hasher);
    Ok(hasher.finish())
}

fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let (mut a, mut b) = (File::open(a)?, File::open(b)?);
    loop {
        let block = next_block(&mut a)?;
        if block != next_block(&mut b)? {
            return Ok(false);
        }
        if block.is_empty() {
            return Ok(true);
        }
    }
}

fn next_block(file: &mut File) -> io::Result<Vec<u8>> {
    const BLOCK_BYTES: usize = 64 << 10;
    let mut block = Vec::with_capacity(BLOCK_BYTES);
    file.take(BLOCK_BYTES as u64).read_to_end(&mut block)?;
    Ok(block)
}

//! Packages: an `index.yaml` that lists databases, alone or in a `.rpdb` folder that may also hold them.
//!
//! A move has three stages: the files are linked or copied into the folder, the index is written,
//! and only then are the originals removed. Wherever it is cut short, each file is whole in at least
//! one place, and running it again finishes it.

mod index;
mod members;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rocpd_convert::Staging;
use rocpd_query::{Input, Monitor, expand_inputs, in_order};

use self::members::{Member, Members};
use crate::{Error, Result, Written};

/// Why a database is not moved. A writer would go on with side files that no longer lie beside it.
const IN_USE: &str = "a process has it open, or it has a -wal, -shm or -journal file and so may be being written; \
                      use --copy, which takes what it holds now";

/// What becomes of the databases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// They stay where they are, and the index points at them.
    #[default]
    InPlace,
    /// They are moved into the folder.
    Move,
    /// They are copied into the folder.
    Copy,
}

/// How to make a package.
#[derive(Clone, Debug, Default)]
pub struct PackageOptions {
    /// The folder, to which `.rpdb` is added if it lacks it. Without one, the index goes in the current
    /// directory, or in a folder named after the time if files are moved or copied.
    pub folder: Option<PathBuf>,
    /// What becomes of the databases.
    pub placement: Placement,
    /// Watches and stops the work.
    pub monitor: Monitor,
}

/// Packages the databases that `inputs` stand for, and returns the index.
///
/// No database is ever replaced: those that the folder already holds stay in the package.
pub fn package(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    options: &PackageOptions,
) -> Result<Written> {
    let files = expand_inputs(inputs)?;
    let notices = check(&files, options)?;
    let Some(folder) = folder(options) else {
        return fill(Path::new("."), &files, None, options).map(|path| Written { path, notices });
    };
    let is_new = !folder.exists();
    let outcome = fill_folder(&folder, &files, options, notices);
    if outcome.is_err() && is_new {
        // This fails, as it should, once the folder holds something.
        let _ = fs::remove_dir(&folder);
    }
    outcome
}

fn folder(options: &PackageOptions) -> Option<PathBuf> {
    let by_time = || jiff::ZonedDateTime::now().strftime("rocpd-%Y%m%d-%H%M%S").to_string().into();
    let name: PathBuf = options.folder.clone().or((options.placement != Placement::InPlace).then(by_time))?;
    // Collecting drops a trailing slash.
    let mut folder: PathBuf = name.components().collect();
    if folder.extension().is_none_or(|extension| extension != "rpdb") {
        folder.as_mut_os_string().push(".rpdb");
    }
    Some(folder)
}

/// Refuses what is no database before anything moves, and tells of recordings that come twice.
fn check(files: &[PathBuf], options: &PackageOptions) -> Result<Vec<String>> {
    if options.placement == Placement::Move
        && let Some(path) = Input::in_use(files).next()
    {
        return Err(Error::NotPackable { path: path.clone(), reason: IN_USE });
    }
    let open = |path: &PathBuf| {
        options.monitor.check()?;
        if !path.is_file() {
            let reason = "it is not a regular file; save it first";
            return Err(Error::NotPackable { path: path.clone(), reason });
        }
        let input = Input::open(path)?;
        if input.files().len() > 1 {
            let reason = "it is one of a set of CSV files; `rocpd migrate` makes a database of them";
            return Err(Error::NotPackable { path: path.clone(), reason });
        }
        Ok(input)
    };
    let (mut holders, mut notices) = (HashMap::new(), Vec::new());
    options.monitor.begin("checking", files.len() as u64);
    in_order(files, open, |input| {
        let path = input.path().display().to_string();
        let twins =
            input.recordings().iter().filter_map(|one| holders.insert(one.guid.clone(), path.clone()));
        if let Some(twin) = twins.max() {
            notices.push(format!("{twin} and {path} hold a recording with the same uuid; both are kept, but cannot be read together"));
        }
        options.monitor.advance(1);
        Ok(())
    })?;
    Ok(notices)
}

fn fill_folder(
    folder: &Path,
    files: &[PathBuf],
    options: &PackageOptions,
    mut notices: Vec<String>,
) -> Result<Written> {
    let unwritable = |error| Error::writing(folder, error);
    let directory = fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(unwritable)?;
    // Ranks that package into one folder take turns, where the file system has locks.
    let _ = directory.lock();
    let mut members = Members::of(folder, files).map_err(unwritable)?;
    let path = fill(folder, files, Some(&mut members), options)?;
    if let count @ 1.. = members.earlier().count() {
        notices.push(format!("the package also lists what its folder already held: {count} more"));
    }
    if options.placement == Placement::Move {
        directory.sync_all().map_err(unwritable)?;
        let moved: Vec<PathBuf> =
            files.iter().filter(|file| members.name_inside(file).is_none()).cloned().collect();
        // Copying between file systems takes long enough for a writer to have started since.
        if let Some(file) = Input::in_use(&moved).next() {
            let cause = io::ErrorKind::ResourceBusy.into();
            return Err(Error::NotRemoved { package: folder.to_owned(), path: file.clone(), cause });
        }
        let failures: Vec<_> =
            moved.iter().filter_map(|file| Some((file, fs::remove_file(file).err()?))).collect();
        if let Some((file, cause)) = failures.into_iter().next() {
            return Err(Error::NotRemoved { package: folder.to_owned(), path: file.clone(), cause });
        }
    }
    Ok(Written { path, notices })
}

/// Puts the files and then the index in `folder`, and returns the index.
fn fill(
    folder: &Path,
    files: &[PathBuf],
    mut members: Option<&mut Members>,
    options: &PackageOptions,
) -> Result<PathBuf> {
    let folder = fs::canonicalize(folder).map_err(|error| Error::writing(folder, error))?;
    let staging = Staging::new(files);
    let live: HashSet<&PathBuf> = Input::in_use(files).collect();
    let mut listed = Vec::new();
    options.monitor.begin("packaging", files.len() as u64);
    for file in files {
        options.monitor.check()?;
        let admitted = members.as_deref_mut().map(|members| members.admit(file)).transpose();
        listed.push(match admitted.map_err(|error| Error::reading(file, error))? {
            Some(Member::Present(name)) => name,
            Some(Member::New(name)) if options.placement != Placement::InPlace => {
                let target = folder.join(&name);
                let is_live = live.contains(file);
                place(file, is_live, &staging.reserve(&target)?, options.placement, &target)?;
                name
            }
            _ => index::entry(&folder, file)?,
        });
        options.monitor.advance(1);
    }
    listed.extend(members.iter().flat_map(|members| members.earlier()).cloned());
    let path = folder.join("index.yaml");
    let write = |staged| {
        let mut file = File::create_new(staged)?;
        file.write_all(index::render(&listed).as_bytes())?;
        file.sync_all()
    };
    write(staging.reserve(&path)?).map_err(|error| Error::writing(&path, error))?;
    staging.commit()?;
    // A staged file that a signal handler or a cleaner took is passed over, and its original has to stay.
    for file in listed.iter().map(|name| folder.join(name)) {
        fs::metadata(&file).map_err(|error| Error::writing(&file, error))?;
    }

    Ok(path)
}

/// Gives `staged` the content of `file`, on the disk and not only in its cache.
fn place(file: &Path, is_live: bool, staged: &Path, placement: Placement, target: &Path) -> Result<()> {
    let link = || fs::canonicalize(file).and_then(|file| fs::hard_link(file, staged));
    // A live file that is copied byte by byte could be torn, and would lack what is in its log.
    let placed = if is_live {
        let input = Input::open(file)?;
        input.connect()?.backup("main", staged, None::<fn(_)>).map_err(io::Error::other)
    } else if placement == Placement::Move && link().is_ok() {
        Ok(())
    } else {
        fs::copy(file, staged).map(drop)
    };
    placed.and_then(|()| File::open(staged)?.sync_all()).map_err(|error| Error::writing(target, error))
}

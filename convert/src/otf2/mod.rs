//! OTF2, the format of Vampir and Scalasca, written through the real libotf2.

mod archive;
mod definitions;
mod events;
mod layers;
mod library;
mod locations;

use std::path::Path;

use rocpd_query::Trace;

use self::archive::Archive;
use self::events::EventWriter;
use self::layers::Layer;
use self::library::Otf2;
use crate::error::cannot_write;
use crate::timeline::Roster;
use crate::{Destination, Error, Naming, Result, Staging};

/// Stages the archive `<name>_results.otf2`, with `<name>_results.def` and the folder `<name>_results`.
///
/// Returns what the user should be told about the result. It needs libotf2 3, which it looks for under
/// its usual names, or at the path in `ROCPD_OTF2_LIBRARY`.
pub fn write_otf2(
    trace: &Trace,
    naming: Naming,
    destination: &Destination,
    staging: &Staging,
) -> Result<Vec<String>> {
    let otf2 = Otf2::get()?;
    let anchor = destination.with_suffix("results.otf2");
    // The anchor moves into place last, so that a reader who finds it finds the rest.
    let folder = staging.reserve(&destination.with_suffix("results"))?;
    staging.reserve(&destination.with_suffix("results.def"))?;
    staging.reserve(&anchor)?;
    write_archive(otf2, trace, naming, &folder).map_err(|error| match error {
        Error::Io(error) => cannot_write(&anchor, error).into(),
        other => other,
    })
}

fn write_archive(otf2: &'static Otf2, trace: &Trace, naming: Naming, folder: &Path) -> Result<Vec<String>> {
    let roster = Roster::read(trace, naming.agent_index)?;
    let archive =
        Archive::create(otf2, folder.parent().unwrap_or(folder), folder.file_name().unwrap_or_default())?;
    let mut writer = EventWriter::new(&roster, archive);
    for layer in Layer::all(naming) {
        let scan = roster.scan(trace, layer.view, &layer.columns());
        scan.run(Ok, |batch| writer.write(&layer, &batch))?;
        writer.close_locations()?;
    }
    Ok(writer.finish()?)
}

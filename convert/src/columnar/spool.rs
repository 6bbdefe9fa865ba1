//! Batches that wait on disk for a second pass.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;

use crate::{Error, Result};

/// The batches need not share a schema: each is a stream of its own.
#[derive(Default)]
pub struct Spool {
    /// Stays in memory, so that a small table needs no file.
    first: Option<RecordBatch>,
    file: Option<BufWriter<File>>,
    streams: usize,
}

impl Spool {
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.first.is_none() {
            self.first = Some(batch.clone());
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(BufWriter::new(tempfile::tempfile().map_err(scratch)?)),
        };
        let mut stream = StreamWriter::try_new(file, batch.schema_ref()).map_err(scratch)?;
        stream.write(batch).and_then(|()| stream.finish()).map_err(scratch)?;
        self.streams += 1;
        Ok(())
    }

    pub fn replay(self, mut each: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        self.first.into_iter().try_for_each(&mut each)?;
        let Some(file) = self.file else { return Ok(()) };
        let mut file = BufReader::new(file.into_inner().map_err(|error| scratch(error.into_error()))?);
        file.rewind().map_err(scratch)?;
        for _ in 0..self.streams {
            StreamReader::try_new(&mut file, None)?.try_for_each(|batch| each(batch?))?;
        }
        Ok(())
    }
}

/// Blames the temporary directory, not the output.
pub fn scratch(error: impl Into<Error>) -> Error {
    match error.into() {
        Error::Io(error) => rocpd_query::Error::Scratch(error).into(),
        other => other,
    }
}

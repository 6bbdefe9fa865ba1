//! The output files. One is open at a time, however many there are.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::block::Encoded;
use crate::error::cannot_write;
use crate::write_behind::{BytesWritten, WriteBehind};
use crate::{Destination, Result, Staging};

pub struct Parts {
    targets: Vec<PathBuf>,
    staged: Vec<PathBuf>,
    open: Option<(usize, WriteBehind)>,
    written: BytesWritten,
}

impl Parts {
    pub fn reserve(count: usize, destination: &Destination, staging: &Staging) -> Result<Self> {
        let digits = count.to_string().len().max(3);
        let target = |number| match count {
            1 => destination.with_suffix("results.pftrace"),
            _ => destination.with_suffix(&format!("results_{number:0digits$}.pftrace")),
        };
        let targets: Vec<PathBuf> = (1..=count).map(target).collect();
        let staged = targets.iter().map(|target| staging.reserve(target)).collect::<Result<_>>()?;
        Ok(Self { targets, staged, open: None, written: staging.written.clone() })
    }

    pub fn write(&mut self, Encoded { part, pieces, .. }: Encoded) -> Result<()> {
        let blame = |error| cannot_write(&self.targets[part], error);
        let (_, file) = match self.open.take().filter(|&(open, _)| open == part) {
            Some(open) => self.open.insert(open),
            None => {
                let file = File::options().create(true).append(true).open(&self.staged[part]);
                let file = file.and_then(|file| WriteBehind::new(file, &self.written));
                self.open.insert((part, file.map_err(blame)?))
            }
        };
        Ok(pieces.iter().try_for_each(|piece| file.write_all(piece.as_bytes())).map_err(blame)?)
    }
}

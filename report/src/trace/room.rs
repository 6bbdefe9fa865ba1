//! How much of each thing a page holds, so that it stays under 10 MB.

use crate::page;

pub const MOST_PAGE_BYTES: usize = 10_000_000;
/// What a row of a table takes as HTML, besides its name.
const BYTES_PER_ROW: usize = 900;
/// An escaped character takes up to this many bytes.
const ESCAPE_BYTES: usize = 6;

/// One of so many equal parts of a page.
#[derive(Clone, Copy)]
pub struct Room(usize);

impl Room {
    pub const PAGE: Self = Self(1);

    pub fn shared_by(self, parts: usize) -> Self {
        Self(self.0 * parts.max(1))
    }

    /// The items of a timeline, at about 17 bytes each.
    pub fn items(self) -> usize {
        self.of(200_000)
    }

    /// The parts of its bins, at about 9 bytes each.
    pub fn bin_parts(self) -> usize {
        self.of(80_000)
    }

    /// Its arrows, at about 27 bytes each.
    pub fn arrows(self) -> usize {
        self.of(30_000)
    }

    pub fn name_bytes(self) -> usize {
        self.of(1 << 20)
    }

    /// The points of one chart, at about 100 bytes each.
    pub fn points(self) -> usize {
        self.of(5000).min(2000)
    }

    /// The rows of a table without kernels' names.
    pub fn rows(self) -> usize {
        self.of(1024)
    }

    /// How many rows of one table fit, of those for these kernels.
    pub fn kernel_rows<'a>(self, names: impl Iterator<Item = &'a str>) -> usize {
        let mut bytes = 0;
        let fits = |name: &&str| {
            let name = page::whole_name(name);
            let escapes = name.matches(['<', '>', '&', '"', '\'', '/']).count();
            bytes += BYTES_PER_ROW + name.len() + ESCAPE_BYTES * escapes;
            bytes <= self.of(1 << 20)
        };
        names.take_while(fits).count()
    }

    fn of(self, whole: usize) -> usize {
        whole.div_ceil(self.0)
    }
}

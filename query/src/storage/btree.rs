//! Table b-trees: finding the leaves, and the cells in a leaf.
//!
//! | Page offset | Bytes | Meaning |
//! |---|---|---|
//! | 0 | 1 | 5 for an interior page, 13 for a leaf |
//! | 3 | 2 | number of cells |
//! | 8 | 4 | interior pages only: the last child |
//! | 12 or 8 | 2 each | offsets of the cells, in rowid order |
//!
//! An interior cell is a child's page number and the largest rowid below it. A leaf cell is the
//! payload's size, the rowid, the payload as far as it fits, and the page on which the rest begins.

use super::layout::varint;
use super::{Pages, damaged};
use crate::InputProblem;

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
/// The two kinds of page that a `WITHOUT ROWID` table consists of.
const INDEX_PAGES: [u8; 2] = [2, 10];
/// SQLite's own limit.
const MOST_LEVELS: usize = 20;

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub page: u32,
    /// No rowid in it is larger.
    pub last_id: i64,
}

/// The leaves below `root`, in rowid order. All leaves are equally deep, so only one is read.
pub fn leaves(pages: &Pages<'_>, root: u32) -> Result<Vec<Leaf>, InputProblem> {
    let mut page = vec![0; pages.geometry.page_size];
    let mut level = vec![Leaf { page: root, last_id: i64::MAX }];
    for _ in 0..MOST_LEVELS {
        let mut below = Vec::new();
        for node in &level {
            pages.read(node.page, &mut page)?;
            match page[0] {
                LEAF if below.is_empty() => return Ok(level),
                INTERIOR => push_children(&page, node.last_id, &mut below).ok_or_else(bad_page)?,
                kind if INDEX_PAGES.contains(&kind) && node.page == root => {
                    return Err(InputProblem::Unsupported("it has a WITHOUT ROWID table".to_owned()));
                }
                _ => return Err(bad_page()),
            }
            if below.len() as u64 > pages.geometry.page_count {
                return Err(damaged("a table has more pages than the file"));
            }
        }
        if !below.is_sorted_by(|a, b| a.last_id < b.last_id) {
            return Err(out_of_order());
        }
        level = below;
    }
    Err(damaged("a table's pages form a loop"))
}

fn push_children(page: &[u8], last_id: i64, children: &mut Vec<Leaf>) -> Option<()> {
    for pointer in cell_pointers(page, 12)? {
        let (child, key) = page.get(usize::from(u16::from_be_bytes(*pointer))..)?.split_first_chunk()?;
        children.push(Leaf { page: u32::from_be_bytes(*child), last_id: varint(key)?.0.cast_signed() });
    }
    children.push(Leaf { page: u32::from_be_bytes(*page.get(8..)?.first_chunk()?), last_id });
    Some(())
}

fn cell_pointers(page: &[u8], offset: usize) -> Option<&[[u8; 2]]> {
    let count = usize::from(u16::from_be_bytes(*page.get(3..)?.first_chunk()?));
    Some(page.get(offset..offset + 2 * count)?.as_chunks().0)
}

#[cold]
fn bad_page() -> InputProblem {
    damaged("a page of a table is malformed")
}

pub fn out_of_order() -> InputProblem {
    damaged("a table's rows are out of order")
}

pub struct LeafPage<'a> {
    page: &'a [u8],
    pointers: &'a [[u8; 2]],
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub rowid: i64,
    pub size: usize,
    /// From the payload's start to the page's end.
    pub bytes: &'a [u8],
}

impl<'a> LeafPage<'a> {
    pub fn parse(page: &'a [u8]) -> Result<Self, InputProblem> {
        let pointers = cell_pointers(page, 8).filter(|_| page[0] == LEAF).ok_or_else(bad_page)?;
        Ok(Self { page, pointers })
    }

    pub fn len(&self) -> usize {
        self.pointers.len()
    }

    #[inline(always)]
    pub fn cell(&self, index: usize) -> Result<Cell<'a>, InputProblem> {
        self.parse_cell(index).ok_or_else(bad_page)
    }

    #[inline(always)]
    fn parse_cell(&self, index: usize) -> Option<Cell<'a>> {
        let bytes = self.page.get(usize::from(u16::from_be_bytes(*self.pointers.get(index)?))..)?;
        let (size, bytes) = varint(bytes)?;
        let (rowid, bytes) = varint(bytes)?;
        Some(Cell { rowid: rowid.cast_signed(), size: usize::try_from(size).ok()?, bytes })
    }

    /// The cell with this rowid, given that of the first. Rowids mostly have no gaps, so a guess comes first.
    #[inline(always)]
    pub fn find(&self, rowid: i64, first_id: i64) -> Result<Option<Cell<'a>>, InputProblem> {
        let guess =
            usize::try_from(rowid.wrapping_sub(first_id)).ok().and_then(|index| self.parse_cell(index));
        match guess {
            Some(cell) if cell.rowid == rowid => Ok(Some(cell)),
            _ => self.search(rowid)?.map(|index| self.cell(index)).transpose(),
        }
    }

    #[inline(never)]
    fn search(&self, rowid: i64) -> Result<Option<usize>, InputProblem> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let probe = low.midpoint(high);
            let cell = self.cell(probe)?;
            match cell.rowid.cmp(&rowid) {
                std::cmp::Ordering::Equal => return Ok(Some(probe)),
                std::cmp::Ordering::Less => low = probe + 1,
                std::cmp::Ordering::Greater => high = probe,
            }
        }
        Ok(None)
    }
}

impl Cell<'_> {
    /// How much of the payload lies in the leaf itself, by the file format's formula.
    #[inline(always)]
    pub fn local_size(&self, usable_size: usize) -> usize {
        let most = usable_size - 35;
        if self.size <= most {
            return self.size;
        }
        let least = (usable_size - 12) * 32 / 255 - 23;
        Some(least + (self.size - least) % (usable_size - 4)).filter(|&local| local <= most).unwrap_or(least)
    }

    /// Gathers at least the first `wanted` bytes of the payload, following its overflow pages.
    pub fn gather(&self, pages: &Pages<'_>, wanted: usize) -> Result<Vec<u8>, InputProblem> {
        let geometry = pages.geometry;
        if wanted > self.size || self.size as u64 > geometry.page_count * geometry.page_size as u64 {
            return Err(bad_page());
        }
        let (local, rest) =
            self.bytes.split_at_checked(self.local_size(geometry.usable_size)).ok_or_else(bad_page)?;
        let mut payload = local.to_vec();
        let mut next = rest.first_chunk().copied();
        let mut page = Vec::new();
        while payload.len() < wanted {
            page.resize(geometry.usable_size, 0);
            pages.read(u32::from_be_bytes(next.ok_or_else(bad_page)?), &mut page)?;
            next = page.first_chunk().copied();
            payload.extend_from_slice(&page[4..]);
        }
        Ok(payload)
    }
}

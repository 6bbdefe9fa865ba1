//! Compact indexes, each of which fits one kind of vector.

use std::hash::Hash;
use std::num::NonZeroU32;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// An index that takes four bytes, also as an `Option`.
pub trait Id: Copy + Send {
    /// Loading refuses a recording so large that an index could fail to fit.
    fn at(index: usize) -> Self;
    fn index(self) -> usize;

    /// The ids of a vector of this length.
    fn all(len: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..len).map(Self::at)
    }
}

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        // Unaligned, so that an enum around one takes five bytes and not eight.
        #[repr(Rust, packed)]
        pub struct $name(NonZeroU32);

        impl Id for $name {
            #[inline]
            fn at(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                { self.0 }.get() as usize - 1
            }
        }

        impl<T> std::ops::Index<$name> for Vec<T> {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> std::ops::IndexMut<$name> for Vec<T> {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    )*};
}

ids!(ApiId, BarrierId, CallId, GpuId, HandleId, NameId, NodeId, PlaceId, QueueId, StreamId, ThreadId, WorkId);
ids!(FrameId, LifetimeId, ShapeId, SiteId, TextId);

/// As `vec![value; len]`, on all cores. Linking has one thread, and would wait for each fresh page of a long table.
/// In a virtual machine those can cost 3 ms a megabyte, and two cores take them in two thirds of the time.
pub fn table_of<T: Clone + Send>(value: T, len: usize) -> Vec<T> {
    const WORTH_A_CORE: usize = 1 << 19;
    rayon::iter::repeat_n(value, len).with_min_len(WORTH_A_CORE).collect()
}

/// As `Vec::with_capacity`, with the pages taken as by [`table_of`].
pub fn room_for<T: Clone + Send>(example: T, len: usize) -> Vec<T> {
    let mut list = table_of(example, len);
    list.clear();
    list
}

/// Distinct values, numbered in order of arrival.
pub struct Interner<I, T> {
    values: Vec<T>,
    ids: FxHashMap<T, I>,
    /// Rows come in long runs of one thread or one stream.
    latest: usize,
}

impl<I, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: FxHashMap::default(), latest: 0 }
    }
}

impl<I: Id, T: Clone + Eq + Hash> Interner<I, T> {
    #[inline]
    pub fn id(&mut self, value: T) -> I {
        if self.values.get(self.latest) != Some(&value) {
            self.latest = self.find_or_add(value).index();
        }
        I::at(self.latest)
    }

    fn find_or_add(&mut self, value: T) -> I {
        if let Some(&id) = self.ids.get(&value) {
            return id;
        }
        let id = I::at(self.values.len());
        self.ids.insert(value.clone(), id);
        self.values.push(value);
        id
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }
}

impl<I: Id, T> std::ops::Index<I> for Interner<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.values[id.index()]
    }
}

/// Finds an item by a number from the file. Of items that share a number, the last is found.
pub enum Finder<I> {
    /// Files mostly number their rows in sequence, and then a table is far quicker than hashing.
    Dense {
        lowest: i64,
        ids: Vec<Option<I>>,
    },
    Sparse(FxHashMap<i64, I>),
}

impl<I: Id> Finder<I> {
    pub fn new(items: impl Iterator<Item = (i64, I)> + Clone) -> Self {
        const MOST_SPREAD: u64 = 8;
        let (count, lowest, highest) = (items.clone())
            .fold((0, i64::MAX, i64::MIN), |(count, low, high), (key, _)| {
                (count + 1, low.min(key), high.max(key))
            });
        if highest.abs_diff(lowest) >= MOST_SPREAD * count {
            return Self::Sparse(items.collect());
        }
        let mut ids = table_of(None, highest.abs_diff(lowest) as usize + 1);
        items.for_each(|(key, id)| ids[key.abs_diff(lowest) as usize] = Some(id));
        Self::Dense { lowest, ids }
    }

    #[inline]
    pub fn get(&self, key: i64) -> Option<I> {
        match self {
            Self::Dense { lowest, ids } => *ids.get(usize::try_from(key.checked_sub(*lowest)?).ok()?)?,
            Self::Sparse(ids) => ids.get(&key).copied(),
        }
    }
}

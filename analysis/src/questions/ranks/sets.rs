//! Disjoint sets of numbers, which can only be joined.

pub struct Sets {
    parents: Vec<u32>,
    /// The numbers of each set form a ring.
    next: Vec<u32>,
}

impl Sets {
    /// Each number below `count` is a set of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect(), next: (0..count as u32).collect() }
    }

    /// The least number of the set, which stands for it.
    #[inline]
    pub fn find(&mut self, mut item: usize) -> usize {
        while self.parents[item] as usize != item {
            self.parents[item] = self.parents[self.parents[item] as usize];
            item = self.parents[item] as usize;
        }
        item
    }

    /// Another number of the set. Going on from that leads through them all, and back to `item`.
    #[inline]
    pub fn next(&self, item: u32) -> u32 {
        self.next[item as usize]
    }

    /// Returns whether they were apart.
    pub fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b) as u32;
        self.next.swap(a, b);
        a != b
    }
}

//! Asks HIP for the nodes and edges of a graph.

use std::ffi::CStr;

use rustc_hash::FxHashMap;

use crate::dispatch::Originals;
use crate::gpu::{Graphs, Shape, Task};
use crate::runtime::{KernelName, word};

/// Values of `hipGraphNodeType`.
const KERNEL: u32 = 0;
const COPIES: [u32; 3] = [1, 12, 13];
const FILL: u32 = 2;
const CHILD_GRAPH: u32 = 4;

/// `hipKernelNodeParams`.
#[derive(Default)]
#[repr(C)]
struct KernelParameters {
    block: [u32; 3],
    extra: u64,
    function: u64,
    grid: [u32; 3],
    arguments: u64,
    shared_bytes: u32,
}

/// The shape of `graph`, with its child graphs spliced in.
///
/// # Safety
/// `graph` is a graph of this HIP, which no other thread changes.
pub unsafe fn read(hip: &Originals, graphs: &Graphs, graph: u64) -> Option<Shape> {
    let mut reader = Reader { hip, graphs, shape: Shape::default() };
    reader.add_graph(graph)?;
    Some(reader.shape)
}

/// It is given only the graph that `read` was promised, and that graph's nodes and children. The
/// `unsafe` blocks here rely on that.
struct Reader<'a> {
    hip: &'a Originals,
    graphs: &'a Graphs,
    shape: Shape,
}

impl Reader<'_> {
    fn add_graph(&mut self, graph: u64) -> Option<()> {
        let [nodes] = self.lists(c"hipGraphGetNodes", graph)?;
        let mut ends = FxHashMap::default();
        for node in nodes {
            ends.insert(node, self.add_node(node)?);
        }
        let [from, to] = self.lists(c"hipGraphGetEdges", graph)?;
        for (from, to) in from.iter().zip(&to) {
            self.shape.edges.push((ends.get(from)?.1, ends.get(to)?.0));
        }
        Some(())
    }

    /// The lists that the function `name` fills, when it is first asked for their length.
    fn lists<const COUNT: usize>(&self, name: &CStr, graph: u64) -> Option<[Vec<u64>; COUNT]> {
        let fill = |lists: [u64; COUNT], length: &mut usize| {
            // SAFETY: see the type; each list is null, or has room for `length` handles.
            let status = unsafe { self.hip.call(name, &[&[graph], &lists[..], &[word(length)]].concat()) };
            status.filter(|&status| status as u32 == 0)
        };
        let mut length = 0;
        fill([0; COUNT], &mut length)?;
        let mut lists = std::array::from_fn(|_| vec![0; length]);
        if length > 0 {
            fill(lists.each_mut().map(|list| list.as_mut_ptr() as u64), &mut length)?;
        }
        Some(lists)
    }

    /// Gives the nodes of the shape at which `node` begins and ends.
    fn add_node(&mut self, node: u64) -> Option<(usize, usize)> {
        // SAFETY: see the type.
        let kind: u32 = unsafe { self.hip.ask(c"hipGraphNodeGetType", &[node]) }?;
        let first = self.shape.add(match kind {
            KERNEL => self.kernel(node)?,
            FILL => Task::Fill,
            _ if COPIES.contains(&kind) => Task::Copy,
            _ => Task::Nothing,
        });
        if kind != CHILD_GRAPH {
            return Some((first, first));
        }
        // SAFETY: see the type.
        self.add_graph(unsafe { self.hip.ask(c"hipGraphChildGraphNodeGetGraph", &[node]) }?)?;
        let last = self.shape.add(Task::Nothing);
        self.shape.edges.extend((first + 1..last).flat_map(|inner| [(first, inner), (inner, last)]));
        self.shape.edges.push((first, last));
        Some((first, last))
    }

    fn kernel(&self, node: u64) -> Option<Task> {
        // SAFETY: see the type. HIP gives null, or a name, for any address that may be a kernel's stub.
        unsafe {
            let KernelParameters { block, grid, function, .. } =
                self.hip.ask(c"hipGraphKernelNodeGetParams", &[node])?;
            let compiled = self.hip.call(c"hipKernelNameRefByPtr", &[function]).filter(|&name| name != 0);
            let compiled = compiled.map(|name| KernelName::of(CStr::from_ptr(name as *const _).to_bytes()));
            let name = compiled.or_else(|| self.graphs.function_name(function));
            Some(Task::Kernel { name, grid: [0, 1, 2].map(|axis| grid[axis].saturating_mul(block[axis])) })
        }
    }
}

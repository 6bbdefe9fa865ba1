//! What stands in for running a kernel. It goes by the kernel's name.
//!
//! | Name | Effect |
//! |---|---|
//! | starts with `spin` | takes as many microseconds as its first argument says |
//! | starts with `gate` | lasts until the `unsigned` that its first argument points at is not 0 |
//! | one of the runtimes' copy and fill kernels | copies or fills |
//! | one of RCCL's | lasts until as many have begun as there are GPUs, if `SIMULATED_MEETING_FILE` is set |
//! | any other | none |

use std::fs::File;
use std::io::{Seek, Write};
use std::sync::atomic::Ordering::Acquire;
use std::time::{Duration, Instant};

use crate::memory::{Address, PAGE};
use crate::queues::Queue;
use crate::topology;

/// Runs the kernel whose descriptor is `object`, and gives its name.
pub fn run(queue: &Queue, object: Address, args: Address, grid_x: u32) -> Option<&'static str> {
    let Some(name) = name(object) else {
        run_blit(args, grid_x);
        return Some("blit");
    };
    match name {
        "__amd_rocclr_copyBuffer.kd" => {
            let (destination, tail): (_, u32) = (args.pointer(8), args.get(24));
            destination.copy_from(args.pointer(0), args.pointer(32).0 - destination.0 + u64::from(tail));
        }
        "__amd_rocclr_fillBufferAligned.kd" => {
            let [count, size]: [u32; 2] = args.get(16);
            args.pointer(0).fill(args.pointer(24), args.pointer(8), (count * size).into());
        }
        _ if name.starts_with("spin") => {
            let end = Instant::now() + Duration::from_micros(args.get::<u32>(0).into());
            queue.wait_until(|| Instant::now() >= end)?;
        }
        _ if name.starts_with("gate") => {
            queue.wait_until(|| args.pointer(0).atomic32().load(Acquire) != 0)?
        }
        _ if name.contains("ncclDevKernel") => meet_the_other_ranks(queue)?,
        _ => {}
    }
    Some(name)
}

/// Each rank adds a byte to a file, so that those of other processes count too.
fn meet_the_other_ranks(queue: &Queue) -> Option<()> {
    let Some(path) = std::env::var_os("SIMULATED_MEETING_FILE") else { return Some(()) };
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(b".").unwrap();
    let with_all = file.stream_position().unwrap().next_multiple_of(topology::gpu_ids().count() as u64);
    queue.wait_until(|| file.metadata().unwrap().len() >= with_all)
}

/// ROCr's own kernels have no names. Each is known by where its arguments repeat the grid size.
fn run_blit(args: Address, grid_x: u32) {
    let (source, destination) = (args.pointer(0), args.pointer(8));
    for ends in [64, 32] {
        let bytes = args.pointer(ends).0.wrapping_sub(source.0);
        if args.get::<u32>(ends + 16) == grid_x
            && args.pointer(ends + 8).0.wrapping_sub(destination.0) == bytes
        {
            return destination.copy_from(source, bytes);
        }
    }
    assert_eq!(args.get::<u32>(28), grid_x, "a kernel without a name is neither a copy nor a fill");
    args.pointer(0).fill(args.pointer(16), args.at(24), 4);
}

/// Looks `object` up in the dynamic symbols of the loaded ELF image that holds it.
fn name(object: Address) -> Option<&'static str> {
    const DT_HASH: u64 = 4;
    const DT_STRTAB: u64 = 5;
    const DT_SYMTAB: u64 = 6;
    let first_page = object.allocation()?.0 / PAGE;
    let mut pages = (first_page..=object.0 / PAGE).rev().map(|page| Address(page * PAGE));
    let image = pages.find(|page| page.get::<[u8; 4]>(0) == *b"\x7fELF")?;
    let header: libc::Elf64_Ehdr = image.get(0);
    let dynamic = (0..header.e_phnum)
        .map(|index| image.get::<libc::Elf64_Phdr>(header.e_phoff + u64::from(index * header.e_phentsize)))
        .find(|segment| segment.p_type == libc::PT_DYNAMIC)?;
    let table = |wanted: u64| {
        let mut entries =
            (0..dynamic.p_memsz).step_by(16).map(|at| image.get::<[u64; 2]>(dynamic.p_vaddr + at));
        entries.find(|&[tag, _]| tag == wanted).map(|[_, offset]| image.at(offset))
    };
    let symbols = table(DT_SYMTAB)?;
    let symbol = (0..u64::from(table(DT_HASH)?.get::<u32>(4)))
        .map(|index| symbols.get::<libc::Elf64_Sym>(index * size_of::<libc::Elf64_Sym>() as u64))
        .find(|symbol| image.at(symbol.st_value) == object)?;
    Some(table(DT_STRTAB)?.at(symbol.st_name.into()).text())
}

//! Answers the runtime's ioctls. Offsets are those of the structs in `linux/kfd_ioctl.h`.

use std::ffi::{c_int, c_ulong};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{ALLOCATIONS, Address, PAGE, PINNED};
use crate::{events, gpu_tick, nanoseconds, queues, setting, topology};

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING_VA: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_PROCESS_APERTURES: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOCATE_MEMORY: u8 = 0x16;
const FREE_MEMORY: u8 = 0x17;
const MAP_MEMORY: u8 = 0x18;
const UNMAP_MEMORY: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;
const RUNTIME_ENABLE: u8 = 0x25;

/// Carries out `request`, or gives an `errno`. Its size bits are ignored, as the structs have grown.
pub fn answer(request: c_ulong, args: Address) -> Result<(), c_int> {
    let [number, b'K', ..] = request.to_le_bytes() else { return Err(libc::EINVAL) };
    match number {
        GET_VERSION => args.set(0, [1u32, 14]),
        CREATE_QUEUE => queues::create(args),
        DESTROY_QUEUE => queues::destroy(args.get(0)),
        GET_CLOCK_COUNTERS => {
            let (cpu, system) = (libc::CLOCK_MONOTONIC_RAW, libc::CLOCK_BOOTTIME);
            let skew = setting("SIMULATED_CLOCK_SKEW_NS").unwrap_or(0);
            args.set(
                0,
                [gpu_tick(), nanoseconds(cpu), nanoseconds(system).wrapping_add_signed(skew), 1_000_000_000],
            );
        }
        CREATE_EVENT => events::create(args)?,
        DESTROY_EVENT => events::destroy(args.get(0)),
        SET_EVENT => events::set(args.get(0)),
        WAIT_EVENTS => events::wait(args),
        GET_TILE_CONFIG => {
            args.set(16, [0u32; 2]);
            args.set(28, [0x2a11_4042u32, 0, 0]);
        }
        GET_PROCESS_APERTURES => describe_apertures(args),
        ALLOCATE_MEMORY => allocate(args),
        FREE_MEMORY => free(args.get::<u64>(0) & !(PAGE - 1)),
        MAP_MEMORY | UNMAP_MEMORY => args.set(20, args.get::<u32>(16)),
        SET_XNACK_MODE => args.set(0, 0u32),
        AVAILABLE_MEMORY => args.set(0, 4u64 << 30),
        SET_MEMORY_POLICY
        | UPDATE_QUEUE
        | SET_SCRATCH_BACKING_VA
        | SET_TRAP_HANDLER
        | ACQUIRE_VM
        | SET_CU_MASK
        | RUNTIME_ENABLE => {}
        _ => {
            eprintln!("simulated device: ioctl {number:#04x} is not simulated");
            return Err(libc::EINVAL);
        }
    }
    Ok(())
}

fn describe_apertures(args: Address) {
    const LDS: u64 = 1 << 48;
    const SCRATCH: u64 = 2 << 48;
    const LAST_BYTE: u64 = u32::MAX as u64;
    args.set(8, topology::gpu_ids().count() as u32);
    let Some(table) = Address::non_null(args.get(0)) else { return };
    for (index, id) in (0..).zip(topology::gpu_ids()) {
        let entry = [LDS, LDS + LAST_BYTE, SCRATCH, SCRATCH + LAST_BYTE, 0x10000, (1 << 47) - 1, id.into()];
        table.set(index * size_of_val(&entry) as u64, entry);
    }
}

fn allocate(args: Address) {
    const USER_POINTER: u32 = 4;
    static NEXT_OFFSET: AtomicU64 = AtomicU64::new(PAGE);
    let address: u64 = args.get(0);
    ALLOCATIONS.lock().unwrap().insert(address, args.get(8));
    // The handle is the address, which is page-aligned, made non-zero.
    args.set(16, address | 1);
    if args.get::<u32>(36) & USER_POINTER == 0 {
        args.set(24, NEXT_OFFSET.fetch_add(PAGE, Relaxed));
    } else {
        PINNED.lock().unwrap().insert(address, (args.get(8), args.get(24)));
    }
}

fn free(address: u64) {
    ALLOCATIONS.lock().unwrap().remove(&address);
    PINNED.lock().unwrap().remove(&address);
}

//! Runs tasks on all cores while their results stay in order.

use std::sync::mpsc::sync_channel;
use std::sync::{Mutex, Once, PoisonError};

/// How many results per thread may wait for the sink, which bounds the memory in flight.
const LOOK_AHEAD: usize = 2;

/// The address space to allow for a core: the 64 MiB that glibc reserves for an arena, the stacks of the threads
/// that nested scans start, and as much again for data.
const ADDRESS_SPACE_PER_CORE: u64 = 256 << 20;

/// Under `ulimit -v`, uses only as many cores as there is room for. Threads reserve far more than they use.
fn fit_address_space() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    if limit.rlim_cur == libc::RLIM_INFINITY {
        return;
    }
    let asked = std::env::var("RAYON_NUM_THREADS")
        .ok()
        .and_then(|count| count.parse().ok())
        .filter(|&count| count > 0);
    let cores = asked.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let room = (limit.rlim_cur / ADDRESS_SPACE_PER_CORE).clamp(1, 1 << 16) as usize;
    // SAFETY: the call only sets a parameter of the allocator, under its lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, room.min(cores) as libc::c_int)
    };
    // This fails if the program has set up the pool itself, which is then its choice.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(room.min(cores)).build_global();
}

/// Applies `work` to each task in parallel, and passes the results to `sink` on the calling thread,
/// in the order of the tasks. The first error, in that order, ends it.
///
/// It uses threads of its own rather than a pool, so that `tasks` and `work` may block or call it again.
pub fn in_order<T: Send, R: Send, E: Send>(
    tasks: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> Result<R, E> + Sync,
    mut sink: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    // Opening a trace comes here before anything starts rayon's pool.
    static FITTED: Once = Once::new();
    FITTED.call_once(fit_address_space);
    let mut tasks = tasks.into_iter().fuse();
    let (first, second) = (tasks.next(), tasks.next());
    if second.is_none() {
        return first.map_or(Ok(()), |only| sink(work(only)?));
    }
    let threads = rayon::current_num_threads();
    let (turns_in, turns) = sync_channel(LOOK_AHEAD * threads);
    let queue = Mutex::new(first.into_iter().chain(second).chain(tasks));
    std::thread::scope(|scope| {
        let mut has_workers = false;
        for turns_in in vec![turns_in; threads] {
            let (queue, work) = (&queue, &work);
            let worker = std::thread::Builder::new().spawn_scoped(scope, move || {
                // A task takes its turn under the lock that hands it out, so turns are in task order.
                let next = || {
                    let mut queue = queue.lock().ok()?;
                    let (task, (result_in, result)) = (queue.next()?, sync_channel(1));
                    turns_in.send(result).ok()?;
                    Some((task, result_in))
                };
                while let Some((task, result_in)) = next() {
                    if result_in.send(work(task)).is_err() {
                        return;
                    }
                }
            });
            has_workers |= worker.is_ok();
        }
        if !has_workers {
            return queue
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .try_for_each(|task| sink(work(task)?));
        }
        // A turn without a result means that a worker panicked, which the scope passes on.
        turns.into_iter().map_while(|turn| turn.recv().ok()).try_for_each(|result| sink(result?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_tasks() {
        for count in [0, 1, 2, 500] {
            let mut seen = Vec::new();
            let uneven = |task: u64| {
                (0..task % 7).for_each(|_| std::thread::yield_now());
                Ok::<_, ()>(task)
            };
            let keep = |result| {
                seen.push(result);
                Ok(())
            };
            in_order(0..count, uneven, keep).unwrap();
            assert_eq!(seen, (0..count).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_first_error_ends_endless_tasks() {
        assert_eq!(in_order(0.., |task| if task < 40 { Ok(()) } else { Err(task) }, |()| Ok(())), Err(40));
        assert_eq!(in_order(0.., Ok, |task| if task < 9 { Ok(()) } else { Err(task) }), Err(9));
    }
}

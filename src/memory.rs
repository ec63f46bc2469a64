//! The memory that this process can still allocate.
//!
//! A failed allocation aborts the process, and an overcommitted one gets it killed, so large buffers are checked first.

use indicatif::HumanBytes;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::error::{Result, require};

/// Smaller requirements are not worth the millisecond that a query of the operating system takes.
const MIN_CHECKED_BYTES: u64 = 16 << 20;
/// The address space that glibc reserves for the malloc arena of each new thread.
const ARENA_BYTES: u64 = 64 << 20;

/// Fails unless `required_bytes` more can be allocated. `subject` names what needs them.
pub fn check_available(required_bytes: u64, subject: impl std::fmt::Display) -> Result<()> {
    if required_bytes < MIN_CHECKED_BYTES {
        return Ok(());
    }
    let Some((available_bytes, source)) = find_tightest_limit(required_bytes) else {
        return Ok(());
    };
    require(
        required_bytes <= available_bytes,
        format_args!(
            "{subject} needs about {} of memory, but {source} leaves {}",
            HumanBytes(required_bytes),
            HumanBytes(available_bytes)
        ),
    )
}

/// The fewest bytes that any limit leaves, with that limit's name.
fn find_tightest_limit(required_bytes: u64) -> Option<(u64, &'static str)> {
    // Each thread reserves address space for its stack and its malloc arena when it starts.
    rayon::broadcast(|_| drop(std::hint::black_box(Box::new(0u8))));
    let refresh = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let mut system = System::new_with_specifics(refresh).ok()?;
    let process_id = sysinfo::get_current_pid().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[process_id]),
        false,
        ProcessRefreshKind::nothing().with_memory().without_tasks(),
    );
    let process = system.process(process_id)?;

    let mut limits = vec![(system.available_memory() + system.free_swap(), "this machine")];
    // A cgroup's own figure of free memory counts the page cache as used, although that is reclaimed on demand.
    limits.extend(
        process.cgroup_limits().filter(|it| it.total_memory < system.total_memory()).map(
            |cgroup| (cgroup.total_memory.saturating_sub(cgroup.rss), "the cgroup's memory limit"),
        ),
    );
    // Threads start later for signals, the progress bar and, one for each core, EXR compression. An arena is skipped
    // when address space is short, so they cannot crowd out a small requirement.
    let thread_count =
        2 + std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
    let arena_bytes = (thread_count * ARENA_BYTES).min(required_bytes.saturating_mul(4));
    #[cfg(unix)]
    for (resource, used_bytes, name) in [
        (rlimit::Resource::AS, process.virtual_memory() + arena_bytes, "`ulimit -v`"),
        (rlimit::Resource::DATA, process.memory(), "`ulimit -d`"),
    ] {
        limits.extend(resource.get_soft().map(|limit| (limit.saturating_sub(used_bytes), name)));
    }
    limits.into_iter().min()
}

//! The `chandler` program: the operator and the commands. `docs/architecture.md` has the map of the crates.

mod cli;

/// The image links musl, whose allocator takes one lock for all threads. glibc's slows down as a large fleet
/// fragments the heap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10;

fn main() -> std::process::ExitCode {
    // By default it keeps free pages for a second, which adds a twentieth to the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    cli::main()
}

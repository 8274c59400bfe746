/// The image links musl, whose allocator takes one lock for all threads. glibc's slows down as a large fleet
/// fragments the heap.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    chandler::cli::main()
}

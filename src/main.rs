/// The system's allocator and its page faults would take a sixth of a lint.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ptxlint::cli::main()
}

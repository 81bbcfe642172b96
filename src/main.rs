/// The system's allocator and its page faults would add a tenth to a lint.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ptxlint::cli::main()
}

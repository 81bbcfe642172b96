fn main() -> std::process::ExitCode {
    ptxlint::cli::main()
}

fn main() -> std::process::ExitCode {
    chandler::cli::main()
}

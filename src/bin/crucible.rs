fn main() -> std::process::ExitCode {
    crucible_harden::main()
}

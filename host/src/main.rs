//! The `madcap` command.

fn main() -> std::process::ExitCode {
    madcap::main()
}

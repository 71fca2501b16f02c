//! The static library, as a C compiler and a linker meet it.

use std::path::{Path, PathBuf};
use std::process::Command;

use madcap_tests::{Scratch, run};

const CRATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../core/c");
const HEADER: &str = include_str!("../../../core/c/include/madcap.h");

fn library(options: &str) -> PathBuf {
    run(Command::new(Path::new(CRATE).join("build")).args(options.split_whitespace()))
        .exits(0)
        .stdout
        .trim()
        .into()
}

/// Builds the example as `switch` in `scratch`.
pub fn build_example(scratch: &Scratch) {
    let sources = ["switch.c", "main.c"].map(|name| format!("{CRATE}/example/{name}"));
    let mut gcc = scratch.command("gcc");
    gcc.args(
        "-std=c11 -D_DEFAULT_SOURCE -Wall -Wextra -Wpedantic -Werror -O2 -o switch".split(' '),
    );
    run(gcc.arg(format!("-I{CRATE}/include")).args(sources).arg(library(""))).exits(0);
}

/// The flash that these functions take. The link fails if one of them can panic, or allocates.
fn linked_size(library: &Path, functions: &[&str]) -> u32 {
    let tools = run(Command::new("rustc").args(["--print", "target-libdir"])).stdout;
    let scratch = Scratch::default();
    let mut linker = scratch.command(Path::new(tools.trim()).with_file_name("bin/rust-lld"));
    linker.args(["-flavor", "gnu", "--gc-sections", "-o", "image", "-e", functions[0]]);
    run(linker.args(functions.iter().map(|name| format!("--undefined={name}"))).arg(library))
        .exits(0);
    let sizes = run(scratch.command("size").arg("image")).exits(0).stdout;
    let sizes: Vec<u32> = sizes.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert_eq!(sizes[1..3], [0, 0], "the library has state of its own");
    sizes[0]
}

outside_tests! {
    fn every_function_links_on_bare_metal_with_no_path_to_a_panic() {
        let calls = HEADER.split('(').filter_map(|it| it.rsplit([' ', '\n']).next().filter(|name| !name.contains(')')));
        let functions: Vec<&str> = calls.filter(|name| name.starts_with("madcap_")).collect();
        assert_eq!(functions.len(), 12, "{functions:?}");
        for target in ["thumbv7em-none-eabi", "riscv32imac-unknown-none-elf", "thumbv6m-none-eabi"] {
            println!("{target}: {} bytes", linked_size(&library(&format!("--target {target}")), &functions));
        }
        let agents = ["madcap_respond", "madcap_agents_init", "madcap_poll", "madcap_next_deadline", "madcap_report_link"];
        let [all, subnet] = ["", "--no-default-features"].map(|it| linked_size(&library(&format!("--target thumbv6m-none-eabi {it}")), &agents));
        println!("the agents on thumbv6m: {all} bytes, and {subnet} with only the subnet agent");
        assert!(subnet + 4000 < all);
    }

    fn the_header_is_c_plus_plus_too() {
        run(Command::new("g++").args(["-Wall", "-Werror", "-fsyntax-only", "-x", "c++", &format!("{CRATE}/include/madcap.h")])).exits(0);
    }
}

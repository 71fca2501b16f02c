//! Passes the linker scripts, so that building the image takes no flags.

fn main() {
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rerun-if-changed=small.x");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "none") {
        println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
        println!("cargo::rustc-link-arg-bins=-Tlink.x");
        println!("cargo::rustc-link-arg-bins=-Tdefmt.x");
        if std::env::var("TARGET").is_ok_and(|target| target.starts_with("thumbv6m")) {
            println!("cargo::rustc-link-arg-bin=madcap-board-small=-Tsmall.x");
        }
        println!("cargo::rustc-link-arg-bin=madcap-board-adapter=--defsym=MADCAP_BOARD_ADAPTER=1");
    }
}

//! Turns the environment into `cfg`s, so that a suite which cannot run shows as ignored, with
//! the reason, and never as passed.

fn main() {
    for (variable, cfg) in [("MADCAP_CORPUS", "corpus"), ("MADCAP_OUTSIDE", "outside")] {
        println!("cargo::rerun-if-env-changed={variable}");
        println!("cargo::rustc-check-cfg=cfg({cfg})");
        if std::env::var_os(variable).is_some_and(|value| !value.is_empty()) {
            println!("cargo::rustc-cfg={cfg}");
        }
    }
}

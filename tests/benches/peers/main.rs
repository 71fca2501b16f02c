//! madcap beside its peers, with default settings: `cargo bench --bench peers [NAME]`.
//! It needs the programs that `.ci/run` installs.

mod commands;
mod fields;
mod growth;

const RUNS: usize = 5;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let all: [(&str, fn()); _] = [
        ("discovery", commands::discovery),
        ("latency", commands::discovery_at_latency),
        ("tables", commands::tables),
        ("errors", commands::errors),
        ("dead-spine", commands::dead_spine),
        ("port-info", fields::port_info),
        ("load", commands::load),
        ("scaling", growth::scaling),
        ("commands", growth::commands),
        ("exporter", growth::exporter),
    ];
    for (name, bench) in
        all.iter().filter(|it| wanted.is_empty() || wanted.iter().any(|name| name == it.0))
    {
        println!("{name}");
        bench();
    }
}

//! `top` on a pseudo-terminal.

use madcap_tests::{Scratch, Terminal, binary, hostile_fabric};
use nix::sys::signal::Signal;

use crate::tree;

fn start(scratch: &Scratch, args: &str) -> Terminal {
    Terminal::start(scratch.command(binary()).args(args.split(' ')), 80, 24)
}

fn first_link(screen: &str) -> &str {
    screen.lines().skip_while(|line| !line.starts_with("From")).nth(1).unwrap_or_default()
}

#[test]
fn keys_sort_filter_pause_and_open_a_link() {
    let fabric = tree(
        "flows = [{ from = 'host-[1-3]', to = 'host-4' }]
         ports = [{ node = 'host-30', per_second = { SymbolErrorCounter = 100 }, cable = { serial = 'MT2401X001' } }]",
    );
    let mut top = start(&fabric, "--sim scenario.toml top host-[1-4,30] --interval 100ms");
    let screen = top.wait_for("a history", |it| first_link(it).contains("███"));
    assert!(
        first_link(&screen).starts_with("leaf-1:4 ") && first_link(&screen).ends_with("root"),
        "{screen}"
    );
    for part in
        ["Likely cause: leaf-1 port 4 > host-4", "other jobs' traffic", "host-leaf", "q quit"]
    {
        assert!(screen.contains(part), "{part}\n{screen}");
    }
    top.type_in("w");
    top.wait_for("the order of waiting", |it| first_link(it).starts_with("host-1:1"));
    top.type_in("/HOST-3\r");
    top.wait_for("the filter", |it| {
        first_link(it).starts_with("host-3:1") && !it.contains("host-1:1")
    });
    top.type_in("e\r");
    top.wait_for("the page", |it| it.contains("SymbolErrorCounter") && it.contains("MT2401X001"));
    top.type_in("\rp");
    let paused = top.wait_for("the pause", |it| it.contains("PAUSED") && it.contains("From"));
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_eq!(top.wait_for("the screen", |_| true), paused);

    top.resize(132, 40);
    top.wait_for("more columns", |it| {
        it.contains("4x EDR") && it.lines().nth(39).is_some_and(|it| it.contains("quit"))
    });
    top.resize(12, 3);
    top.wait_for("a tiny screen", |it| {
        it.lines().nth(2).is_some_and(|it| it.starts_with("c cause"))
    });
    top.type_in("q");
    assert_eq!(top.end().code(), Some(0));
}

#[test]
fn the_terminal_is_restored_on_every_exit() {
    let fabric = hostile_fabric();
    for signal in [None, Some(Signal::SIGTERM), Some(Signal::SIGHUP), Some(Signal::SIGINT)] {
        let mut top = start(&fabric, "--sim scenario.toml top");
        top.wait_for("the list", |it| it.contains("History"));
        assert!(!top.is_as_it_was());
        match signal {
            Some(signal) => top.signal(signal),
            None => top.type_in("\x03"),
        }
        assert_eq!(top.end().success(), signal.is_none());
        assert!(top.is_as_it_was(), "{signal:?}");
    }
}

#[test]
fn a_hostile_name_stays_text() {
    let fabric = hostile_fabric();
    let mut top = start(&fabric, "--sim scenario.toml top");
    top.resize(200, 30);
    top.wait_for("the escape, spelled out", |it| it.contains(r"<b>\x1b[31m"));
}

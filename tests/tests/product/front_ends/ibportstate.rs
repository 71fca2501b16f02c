//! `ibportstate`'s writes.

use madcap_tests::{Run, Scratch};

use super::small;

fn sets(run: &Run) -> usize {
    run.sent().iter().filter(|mad| mad.method == "Set").count()
}

fn traced(scratch: &Scratch, arguments: &str) -> Run {
    scratch.sim(&format!("ibportstate --trace {arguments}"))
}

#[test]
fn only_a_change_sends_a_set() {
    let scratch = small("");
    for (operation, count) in
        [("", 0), ("query", 0), ("on", 0), ("enable", 0), ("disable", 1), ("off", 1), ("reset", 1)]
    {
        assert_eq!(
            sets(&traced(&scratch, &format!("-D 0,1 3 {operation}")).exits(0)),
            count,
            "{operation}"
        );
    }
    let run = traced(&scratch, "5 3 disable").exits(0).shows("After PortInfo set");
    assert_eq!(run.fields("PhysLinkState"), ["LinkUp", "Disabled"]);
    traced(&scratch, "-D 0,1 3 reset lid 1").exits(2).says("lid is not supported");
    assert_eq!(sets(&traced(&scratch, "-D 0,1 0 reset").exits(255).says("has no link")), 0);
}

#[test]
fn the_way_in_is_disabled_only_by_force() {
    let scratch = small("");
    for port in ["-D 0,1 1", "3 1", "3 0"] {
        assert_eq!(
            sets(&traced(&scratch, &format!("{port} disable")).exits(255).says("--force")),
            0
        );
        assert!(sets(&traced(&scratch, &format!("{port} disable --force"))) > 0, "{port}");
    }
    // This host's own port can always be enabled again.
    let run = traced(&scratch, "1 1 disable").exits(0);
    assert_eq!(run.fields("PhysLinkState"), ["LinkUp", "Disabled"]);
}

#[test]
fn a_reset_keeps_the_m_key_and_shows_it_only_when_asked() {
    let scratch = small("nodes = [{ node = 'host-1', m_key = 0x77, m_key_protection = 1 }]");
    let keys = |flags| {
        traced(&scratch, &format!("{flags} -y 0x77 -D 0 1 reset")).exits(0).fields("Mkey").join(" ")
    };
    assert_eq!(keys("-K"), "0x0000000000000077 0x0000000000000077");
    assert_eq!(keys(""), "<not displayed> <not displayed>");
    traced(&scratch, "-D 0 1 reset").exits(255).shows("smp set portinfo failed");
}

#[test]
fn a_port_whose_lid_answers_no_smp_is_reached_by_a_route() {
    let scratch = small("nodes = [{ node = 'host-3', profile = 'connectx-8' }]");
    let run = traced(&scratch, "3 1 reset");
    let set = run.sent().into_iter().find(|mad| mad.method == "Set").unwrap();
    assert!(set.route.is_some());
}

#[test]
fn a_file_is_only_queried() {
    let scratch = small("");
    scratch.sim("scan -o saved.json").exits(0);
    let saved = scratch.madcap("ibportstate --from saved.json 3 1").exits(0);
    assert!(scratch.sim("ibportstate 3 1").stdout.starts_with(&saved.shows("ProtectBits").stdout));
    scratch.madcap("ibportstate --from saved.json 3 1 reset").exits(255).says("needs a fabric");
}

#[test]
fn a_link_trains_again_at_the_width_that_is_enabled() {
    let run = traced(&crate::tree(""), "-D 0,1 3 width 1 reset").exits(0).never("not done");
    assert_eq!(run.fields("LinkWidthActive"), ["4X", "1X"]);
}

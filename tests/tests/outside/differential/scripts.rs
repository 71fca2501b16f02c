//! The stock Perl and shell scripts, before and after `install-links`.

use std::fs;

use madcap_tests::{Ibsim, Run, Scratch, run};

use super::{Bed, director};

/// Runs a shell's command line with the stock tools, or with ours as the README sets them up.
fn shell(bed: &Bed, line: &str, is_switched: bool) -> Run {
    let links = bed.sim.scratch.path().join("links");
    let mut command = bed.sim.in_environment("timeout", "60");
    command.args(["ibsim-run", "sh", "-c", line]);
    if is_switched {
        let path = format!("{}:{}", links.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("IBPATH", links);
    }
    run(&mut command)
}

/// A Perl script, with its cache in the current folder and not in `/var/cache`.
fn perl(script: &str, arguments: &str) -> String {
    let code =
        format!("$IBswcountlimits::cache_dir = \".\"; do \"/usr/sbin/{script}\"; die $@ if $@");
    format!("perl -MIBswcountlimits -e '{code}' -- {arguments}")
}

#[track_caller]
fn agree(bed: &Bed, line: &str, telling: &str) {
    let [before, after] = [false, true].map(|is_switched| shell(bed, line, is_switched));
    assert_eq!((before.status, &before.stdout), (after.status, &after.stdout), "{line}");
    after.shows(telling);
}

outside_tests! {
    fn give_the_same_results_after_the_switch() {
        let (bed, _opensm) = director::bed();
        shell(&bed, "ibnetdiscover -V", true).says("madcap");
        agree(&bed, "/usr/sbin/ibnodes", "\"cisco-2\" base port 0");
        agree(&bed, "/usr/sbin/ibrouters", "gateway");
        let balance = "dump_lfts > lfts && ibnetdiscover --cache fabric.cache > fabric.txt && check_lft_balance -v -l lfts -i fabric.cache";
        agree(&bed, balance, "Switch Port Usage");
        agree(&bed, &perl("ibfindnodesusing", "-R 0x0000000000001100 4"), "far");
    }

    fn ibidsverify_still_finds_a_duplicate_lid() {
        let scenario = "topology = 'fat-tree:4'\nports = [{ node = 'host-3', lid = 2 }]";
        let bed = Bed::new(Ibsim::serve(Scratch::with_scenario(scenario), "scenario.toml"), false);
        agree(&bed, &perl("ibidsverify", "-R"), "LID 2 already defined");
    }

    fn ibstatus_shows_the_same_of_a_copy_of_sysfs() {
        let scratch = Scratch::default();
        let files = [
            ("gids/0", "fe80:0000:0000:0000:0002:c903:0000:0011"),
            ("lid", "0x2a"),
            ("sm_lid", "0x1"),
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("rate", "56 Gb/sec  (4X FDR)"),
            ("link_layer", "InfiniBand"),
        ];
        for (port, count) in [("mlx5_2/ports/1", 7), ("mlx5_10/ports/1", 4), ("mlx5_10/ports/2", 7)] {
            for (name, text) in &files[..count] {
                scratch.write(&format!("class/{port}/{name}"), format!("{text}\n"));
            }
        }
        // The script has the folder built in.
        let script = fs::read_to_string("/usr/sbin/ibstatus").unwrap();
        scratch.write("ibstatus", script.replace("/sys/class/infiniband", &scratch.path().join("class").to_string_lossy()));
        for arguments in ["", "mlx5_10", "mlx5_10:2 mlx5_2", "mlx5_2:3", "mlx5_2 absent"] {
            let theirs = run(scratch.command("sh").env("LC_ALL", "C").arg("ibstatus").args(arguments.split_whitespace()));
            let ours = scratch.madcap(&format!("ibstatus --from {}/class {arguments}", scratch.path().display())).shows("base lid:");
            assert_eq!((theirs.status, theirs.stdout), (ours.status, ours.stdout), "{arguments}");
        }
    }
}

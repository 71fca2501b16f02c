//! What a site's scripts use: `adapter --check`, `check`'s short forms, and the configuration file.

use madcap_tests::{Scratch, binary, corpus, madcap, run};

use crate::pci::{behind_a_switch, sysfs};
use crate::{case, codes};

/// A host with four like adapters, of which the last has `changes`.
fn host(changes: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::default();
    let usual = [
        ("hca_type", "MT4123"),
        ("fw_ver", "20.39.1002"),
        ("ports/1/state", "4: ACTIVE"),
        ("ports/1/rate", "200 Gb/sec (4X HDR)"),
        ("ports/1/link_layer", "InfiniBand"),
    ];
    for index in 0..4 {
        for (file, text) in usual.iter().chain(changes.iter().filter(|_| index == 3)) {
            scratch
                .write(&format!("sys/class/infiniband/mlx5_{index}/{file}"), format!("{text}\n"));
        }
    }
    scratch
}

#[test]
fn a_node_health_check_is_one_line_and_a_status() {
    let (down, slow) = ([("ports/1/state", "1: DOWN")], [("ports/1/rate", "100 Gb/sec (2X HDR)")]);
    let ethernet = [down[0], ("ports/1/link_layer", "Ethernet")];
    for (changes, options, expected) in [
        (&[][..], "--ports 4 --rate 4xHDR", &[][..]),
        (&[], "--ports 5", &["ports_missing"]),
        (&[], "--rate 400G", &["rate_differs"; 4]),
        (&down, "", &["port_not_active"]),
        (&down, "--ports 4", &["port_not_active"]),
        (&down, "--ports 3", &[]),
        (&ethernet, "", &[]),
        (&slow, "", &["rate_differs"]),
        (&[("fw_ver", "20.31.1014")], "", &["firmware_differs"]),
    ] {
        let (scratch, command) = (host(changes), format!("adapter --check --from sys {options}"));
        let line = scratch.madcap(&command).exits((!expected.is_empty()).into()).stdout;
        assert_eq!(
            (line.lines().count(), line.starts_with("OK")),
            (1, expected.is_empty()),
            "{line}"
        );
        assert_eq!(
            codes(&scratch.madcap(&format!("{command} --json")).json()),
            expected,
            "{command}"
        );
    }
    host(&[("ports/1/state", "what")])
        .madcap("adapter --check --from sys")
        .exits(3)
        .shows("UNKNOWN");
}

#[test]
fn a_pcie_link_that_trained_low_fails_the_host() {
    let scratch = host(&[]);
    let folder = sysfs(&scratch, &behind_a_switch((4, 4)));
    std::os::unix::fs::symlink(
        format!("../../../{folder}"),
        scratch.path().join("sys/class/infiniband/mlx5_2/device"),
    )
    .unwrap();
    scratch
        .madcap("adapter --check --from sys")
        .exits(1)
        .shows("mlx5_2 has the PCIe link of 0000:01:00.0 at 16 GT/s x4");
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn a_real_gpu_host_passes() {
    madcap(&format!(
        "adapter --check --ports 8 --rate NDR --from {}",
        corpus("sysfs/h100").display()
    ))
    .exits(0);
}

#[test]
fn each_severity_has_its_status_in_each_form() {
    let warning = format!("--from {}", case("ibdiagnet/ibdiagnet2.db_csv"));
    let notice = format!("--from {}", case("pod/as-built.net"));
    let silent = crate::tree("faults = [{ node = 'host-9', silent = true }]");
    for (source, statuses, state) in [
        ("--sim demo", [0, 1, 1, 1], (2, "CRITICAL")),
        (&warning, [0, 0, 1, 1], (1, "WARNING")),
        (&notice, [0, 0, 0, 1], (0, "OK")),
        ("--sim scenario.toml", [3; 4], (3, "UNKNOWN")),
    ] {
        silent.madcap(&format!("{source} check")).exits(statuses[2]);
        for (level, status) in ["never", "error", "warning", "notice"].into_iter().zip(statuses) {
            let quiet =
                silent.madcap(&format!("{source} check --quiet --fail-on {level}")).exits(status);
            assert_eq!(quiet.stdout.is_empty(), status == 0);
        }
        let line = silent
            .madcap(&format!("{source} check --nagios"))
            .exits(state.0)
            .shows(&format!("FABRIC {} - ", state.1))
            .stdout;
        assert_eq!((line.lines().count(), line.matches('|').count()), (1, 1));
    }
    for mistake in ["--from nothing", "--fail-on all"] {
        madcap(&format!("check --nagios {mistake}")).exits(3).shows("FABRIC UNKNOWN");
    }
}

#[test]
fn a_sites_defaults_give_way_to_the_command_line() {
    let scratch = host(&[]);
    scratch.write("etc/madcap/names", "0xa088c20300100100 \"renamed mlx5_0\"\n");
    let config = "ca = 'mlx5_9'\ntimeout = 500\nnode_name_map = 'names'\n[check]\nfail_on = 'notice'\n[adapter]\nports = 5\n";
    scratch.write("etc/madcap/config.toml", config);
    let with_site = |args: &str| {
        let mut command = scratch.command(binary());
        run(command
            .env("XDG_CONFIG_HOME", scratch.path().join("etc"))
            .args(args.split_whitespace()))
    };
    let pod = format!("--from {}", case("pod/as-built.net"));
    with_site(&format!("{pod} check")).exits(1);
    with_site(&format!("{pod} check --fail-on error")).exits(0);
    with_site(&format!("{pod} check --config /dev/null")).exits(0);
    with_site(&format!("{pod} links renamed")).exits(0);
    with_site("adapter --check --from sys").exits(1);
    with_site("adapter --check --from sys --ports 4").exits(0);
    scratch.write("etc/madcap/config.toml", "\nm_key = 0x5ec2e7\n");
    with_site("--sim demo scan")
        .exits(2)
        .says("config.toml:2: unknown field `m_key`")
        .never("5ec2e7");
}

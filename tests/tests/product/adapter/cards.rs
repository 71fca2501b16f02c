//! Cards that show more devices than they have ports.

use std::fs;
use std::os::unix::fs::symlink;

use madcap_tests::{Scratch, items, run};
use serde_json::{Value, json};

/// A copy of `/sys` among the suite's files.
fn host(name: &str) -> Scratch {
    let scratch = Scratch::default();
    let archive = format!("{}/data/cases/host/{name}.tar.gz", env!("CARGO_MANIFEST_DIR"));
    run(scratch.command("tar").args(["xzf", &archive])).exits(0);
    scratch
}

fn set(host: &Scratch, device: &str, file: &str, text: &str) {
    host.write(&format!("class/infiniband/{device}/{file}"), format!("{text}\n"));
}

/// For each device, its verdict and the Gb/s that its ports need.
fn verdicts(host: &Scratch, options: &str) -> Value {
    let listed = host.madcap(&format!("adapter --json --from . {options}")).exits(0).json();
    let fits = items(&listed["adapters"]).iter().map(|it| &it["carries_ports"]);
    fits.map(|fit| json!([fit["verdict"], fit["needed_gbps"]])).collect()
}

#[test]
fn the_halves_of_a_socket_direct_card_carry_its_port_together() {
    let host = host("socket-direct");
    assert_eq!(verdicts(&host, ""), json!([["yes", 200.0], ["yes", 200.0]]));
    host.madcap("adapter --from .").shows("together with mlx5_1").shows("252.1 Gb/s can carry");
    assert_eq!(verdicts(&host, "-C mlx5_0"), json!([["unknown", 200.0]]));

    // Before a manager has given the port a LID.
    ["mlx5_0", "mlx5_1"].iter().for_each(|device| set(&host, device, "ports/1/lid", "0xffff"));
    assert_eq!(verdicts(&host, ""), json!([["yes", 200.0], ["yes", 200.0]]));

    set(&host, "mlx5_1", "device/current_link_width", "4");
    assert_eq!(verdicts(&host, ""), json!([["no", 200.0], ["no", 200.0]]));
}

#[test]
fn two_cards_are_judged_alone() {
    for (file, text) in [("sys_image_guid", "0002:c903:0000:bbb0"), ("ports/1/lid", "0x6")] {
        let host = host("socket-direct");
        set(&host, "mlx5_1", file, text);
        assert_eq!(verdicts(&host, ""), json!([["no", 200.0], ["no", 200.0]]), "{file}");
    }
}

#[test]
fn a_subfunction_adds_no_port() {
    let host = host("subfunction");
    assert_eq!(verdicts(&host, ""), json!([["yes", 200.0], ["yes", 200.0]]));
    host.madcap("adapter --from .").shows("a subfunction").never("with mlx5");
}

#[test]
fn an_smi_device_adds_no_port() {
    for planes in [1, 4] {
        let host = host("subfunction");
        set(&host, "mlx5_0", "ports/1/link_layer", "InfiniBand");
        set(&host, "mlx5_0", "ports/1/cap_mask", "0xa651ec48");
        let class = host.path().join("class/infiniband");
        for plane in 1..=planes {
            for file in ["link_layer", "state", "rate", "gids/0"] {
                let text = host.read(&format!("class/infiniband/mlx5_0/ports/1/{file}"));
                set(&host, "smi0", &format!("ports/{plane}/{file}"), text.trim());
            }
            set(&host, "smi0", &format!("ports/{plane}/cap_mask"), "0xa651e848");
        }
        symlink(fs::canonicalize(class.join("mlx5_0/device")).unwrap(), class.join("smi0/device"))
            .unwrap();
        assert_eq!(verdicts(&host, ""), json!([["yes", 200.0], ["yes", 200.0], [null, null]]));
        host.madcap("adapter --from .").shows("an SMI device");
    }
}

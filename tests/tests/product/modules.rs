//! Real modules' memories, beside what `ethtool -m` printed of them.

use std::fs;

use madcap_tests::corpus;
use serde_json::Value;

use crate::tree;

struct Ethtool(String);

impl Ethtool {
    fn text(&self, name: &str) -> Option<&str> {
        let mut fields = self.0.lines().filter_map(|line| line.split_once(" : "));
        fields.find(|it| it.0.trim() == name).map(|it| it.1.trim())
    }

    fn number(&self, name: &str) -> Option<f64> {
        self.text(name)?.split(|c: char| c == ' ' || c.is_alphabetic()).next()?.parse().ok()
    }

    /// Compares one number, and says whether there was any.
    #[track_caller]
    fn agrees(&self, name: &str, ours: &Value, tolerance: f64) -> usize {
        match (self.number(name), ours.as_f64()) {
            (Some(theirs), Some(ours)) if (theirs - ours).abs() <= tolerance => 1,
            (None, None) => 0,
            both => panic!("{name}: {both:?}"),
        }
    }
}

/// Each gauge, with ethtool's names for its value and its limits.
const GAUGES: [(&str, &str, &str); 5] = [
    ("temperature_c", "Module temperature", "Module temperature"),
    ("voltage_v", "Module voltage", "Module voltage"),
    ("bias_ma", "Laser tx bias current", "Laser bias current"),
    ("tx_power_mw", "Transmit avg optical power", "Laser output power"),
    ("rx_power_mw", "Rcvr signal avg optical power", "Laser rx power"),
];

/// Returns how many numbers were compared. ethtool printed neither lanes nor limits of CMIS.
fn compare(theirs: &Ethtool, ours: &Value, is_cmis: bool) -> usize {
    for (name, key) in [
        ("Vendor name", "vendor"),
        ("Vendor PN", "part"),
        ("Vendor rev", "revision"),
        ("Vendor SN", "serial"),
    ] {
        // It prints an underscore for each byte that is no letter.
        let text = theirs.text(name).map(|it| it.trim_matches('_')).filter(|it| !it.is_empty());
        assert_eq!(
            text,
            ours[key]
                .as_str()
                .map(|it| it.trim_matches(char::REPLACEMENT_CHARACTER))
                .filter(|it| !it.is_empty()),
            "{name}"
        );
    }
    let form = ours["form"].as_str().unwrap().trim_end_matches(" with CMIS").trim_end_matches('+');
    assert!(theirs.text("Identifier").unwrap().contains(form), "{form}");
    let is_copper = theirs.text("Transmitter technology").unwrap().contains("Copper");
    let is_separable = !theirs.text("Connector").unwrap().starts_with("0x23");
    let kind = if is_copper {
        "passive_copper"
    } else if is_separable {
        "transceiver"
    } else {
        "optical_cable"
    };
    assert_eq!(ours["kind"], kind);
    let firmware = theirs
        .text("Active firmware version")
        .filter(|&it| it != "0.0")
        .map(|it| format!("{it}.0"));
    assert_eq!(firmware.as_deref(), ours["firmware"].as_str());

    let mut compared = theirs.agrees("Laser wavelength", &ours["wavelength_nm"], 0.5);
    if kind != "transceiver" {
        let name =
            if is_cmis { "Cable assembly length" } else { "Length (Copper or Active cable)" };
        compared += theirs.agrees(name, &ours["length_m"], 0.0);
    }
    for (key, value, limits) in GAUGES {
        let gauge = &ours[key];
        if is_copper {
            assert!(gauge.is_null(), "{key}");
            continue;
        }
        let tolerance = if key == "temperature_c" { 0.006 } else { 0.00061 };
        match key {
            "temperature_c" | "voltage_v" => {
                compared += theirs.agrees(value, &gauge["value"], tolerance)
            }
            _ if is_cmis => {}
            _ => {
                compared += (0..4)
                    .map(|lane| {
                        theirs.agrees(
                            &format!("{value} (Channel {})", lane + 1),
                            &gauge["value"][lane],
                            tolerance,
                        )
                    })
                    .sum::<usize>()
            }
        }
        for (side, index) in [("low", 0), ("high", 1)].into_iter().filter(|_| !is_cmis) {
            compared += theirs.agrees(
                &format!("{limits} {side} alarm threshold"),
                &gauge["limits"][index],
                tolerance,
            );
        }
    }
    compared
}

#[test]
#[cfg_attr(not(corpus), ignore = "did not run: MADCAP_CORPUS is not set")]
fn each_real_module_decodes_as_ethtool_printed_it() {
    let files = fs::read_dir(corpus("modules")).unwrap().map(|file| file.unwrap().path());
    let mut compared = Vec::new();
    for path in files.filter(|path| path.extension().is_some_and(|it| it == "hex")) {
        let hex = fs::read_to_string(&path).unwrap();
        let pages = hex
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(page, bytes)| format!("'{page}' = '{bytes}'"));
        // Some were dark when they were dumped, as no module of a link that is up can be.
        let rule = format!(
            "[[ports]]\nnode = 'leaf-1'\nport = 2\nstate = 'Down'\nmodule.memory = {{ {} }}\n",
            Vec::from_iter(pages).join(", ")
        );
        let theirs = Ethtool(fs::read_to_string(path.with_extension("ethtool.txt")).unwrap());
        // As the firmware decodes it, and as madcap does.
        for fault in [
            "",
            "[[faults]]\nnode = 'leaf-1'\nattribute = 'AccessRegister'\nmodifier = 0x5031\nstatus = 0x14",
        ] {
            println!("{} {fault}", path.display());
            let ours =
                tree(&format!("{rule}{fault}")).sim("cables leaf-1 2 --json").exits(0).json();
            let is_cmis = path.file_name().unwrap().to_string_lossy().starts_with("cmis");
            compared.push(compare(&theirs, &ours["unlinked_ports"][0]["module"]["read"], is_cmis));
        }
    }
    assert!(compared.len() == 14 && !compared.contains(&0), "{compared:?}");
}

//! mstlink, mstreg and vendstat read the simulator's devices, and must show what madcap shows.

use madcap_tests::{Ibsim, Run, Scratch, items, labelled, mstflint};
use serde_json::Value;

/// No two values are alike, so that a field in another's place shows.
const SCENARIO: &str = r#"
topology = "demo"

[[nodes]]
node = "spine-1"
board = { firmware = "31.2014.2084", psid = "MT_0000000579", product = "Some Unmng IB 400", part = "MQM9790-NS2F", serial = "MT2401T00ABC", temperature = 57, fans = [6130, 5340, 900, 5310] }

[[nodes]]
node = "leaf-hdr"
board = { firmware = "27.2010.6102", psid = "MT_0000000063" }

[[nodes]]
node = "gpu03"
board = { pcie_lanes = 8, pcie_generation = 3, slot_generation = 4 }

# CMIS, on the upper lanes of its module.
[[ports]]
node = "spine-1"
port = 2
module = { rating = "NDR", vendor = "ACME", part = "OSFP-SR8", serial = "SN-CMIS-1", length = 30, temperature = 61, voltage = 3.25, rx_dbm = [1.5, -2.5, -7, 3], tx_dbm = [0.5, 1, 2, -1], bias_ma = [6.5, 7.25, 8, 9.5] }
signal = { raw_ber = 4e-6, effective_ber = 2e-11, symbol_ber = 3e-13, measured_for = "10h", last_down = 25, advice = "Clean the connector.", advice_code = 15 }

# SFF-8636.
[[ports]]
node = "leaf-hdr"
port = 39
module = { vendor = "OTHER", part = "QSFP-AOC", serial = "SN-SFF-2", length = 15, temperature = -3, voltage = 3.41, rx_dbm = [2.5, -1.5, -4, 0], tx_dbm = [1.5, 3, -2, -3], bias_ma = [5.5, 6.25, 10, 11.5] }
signal = { raw_ber = 7e-8, effective_ber = 5e-14, symbol_ber = 6e-16, last_down = 33 }
"#;

struct Bench(Ibsim);

impl Bench {
    fn new() -> Self {
        Self(Ibsim::serve(Scratch::with_scenario(SCENARIO), "scenario.toml"))
    }

    fn run(&self, program: &str, lid: u16, args: &str) -> Run {
        self.0.stock(&format!("{} -d lid-{lid} {args}", mstflint(program).display())).exits(0)
    }

    fn inventory(&self, name: &str) -> Value {
        self.0.madcap(&format!("inventory {name} --json")).exits(0).json()["nodes"][0].take()
    }

    /// The end at that port.
    fn end(&self, name: &str, port: u8) -> Value {
        self.0.madcap(&format!("cables {name} {port} --json")).exits(0).json()["cables"][0]["a"]
            .take()
    }
}

/// All numbers in such as `1.5,-2 [-8..5]`.
fn numbers(text: &str) -> Vec<f64> {
    let words = text.replace("..", " ");
    words
        .split(|c: char| !c.is_ascii_digit() && !"-.E".contains(c))
        .filter_map(|it| it.parse().ok())
        .collect()
}

/// A gauge's values and then its limits, in mstlink's unit.
fn gauge(gauge: &Value, convert: fn(f64) -> f64) -> Vec<f64> {
    let values = gauge["value"].as_array().cloned().unwrap_or(vec![gauge["value"].clone()]);
    values.iter().chain(items(&gauge["limits"])).map(|it| convert(it.as_f64().unwrap())).collect()
}

fn dbm(milliwatts: f64) -> f64 {
    10.0 * milliwatts.log10()
}

#[track_caller]
fn assert_close(what: &str, theirs: &[f64], ours: &[f64], tolerance: f64) {
    let is_close = theirs.len() == ours.len()
        && theirs.iter().zip(ours).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_close, "{what}: mstlink has {theirs:?}, and madcap {ours:?}");
}

fn compare_identity(shown: &Run, module: &Value) {
    for (name, key) in [
        ("Vendor Name", "vendor"),
        ("Vendor Part Number", "part"),
        ("Vendor Serial Number", "serial"),
        ("Rev", "revision"),
        ("Identifier", "form"),
    ] {
        assert_eq!(labelled(shown, name), module[key], "{name}");
    }
    assert_eq!(
        numbers(&labelled(shown, "Transfer Distance [m]")),
        [module["length_m"].as_f64().unwrap()]
    );
    assert_eq!(labelled(shown, "FW Version"), module["firmware"].as_str().unwrap_or("N/A"));
}

fn compare_readings(shown: &Run, module: &Value) {
    assert_eq!(labelled(shown, "Wavelength [nm]"), module["wavelength_nm"].to_string());
    let same: fn(f64) -> f64 = |it| it;
    for (name, key, convert) in [
        ("Temperature [C]", "temperature_c", same),
        ("Voltage [mV]", "voltage_v", |volts| volts * 1000.0),
        ("Bias Current [mA]", "bias_ma", same),
        ("Rx Power Current [dBm]", "rx_power_mw", dbm),
        ("Tx Power Current [dBm]", "tx_power_mw", dbm),
    ] {
        assert_close(name, &numbers(&labelled(shown, name)), &gauge(&module[key], convert), 0.002);
    }
}

/// mstlink takes these from the module's own memory, and not from the firmware's page.
fn compare_limits(shown: &Run, module: &Value) {
    let same: fn(f64) -> f64 = |it| it;
    let columns = [
        ("temperature_c", same),
        ("voltage_v", same),
        ("rx_power_mw", dbm),
        ("tx_power_mw", dbm),
        ("bias_ma", same),
    ];
    for (row, side) in [("Low alarm threshold", 0), ("High alarm threshold", 1)] {
        let ours =
            columns.map(|(key, convert)| convert(module[key]["limits"][side].as_f64().unwrap()));
        assert_close(row, &numbers(&labelled(shown, row)), &ours, 0.02);
    }
}

fn compare_signal(shown: &Run, end: &Value) {
    let ber = &end["ber"]["read"];
    for (name, key) in [
        ("Raw Physical BER", "raw"),
        ("Effective Physical BER", "effective"),
        ("Symbol BER", "symbol"),
    ] {
        assert_eq!(numbers(&labelled(shown, name)), [ber[key].as_f64().unwrap()], "{name}");
    }
    // Time passes between the two programs.
    let minutes = ber["seconds"].as_f64().unwrap() / 60.0;
    assert_close(
        "time",
        &numbers(&labelled(shown, "Time Since Last Clear [Min]")),
        &[minutes],
        5.0,
    );
    let errors = ber["symbol_errors"].as_f64().unwrap();
    assert_close(
        "errors",
        &numbers(&labelled(shown, "Symbol Errors")),
        &[errors],
        1.0 + errors / 100.0,
    );
    assert_eq!(
        (labelled(shown, "FEC"), &end["fec"]["read"]),
        ("Standard_RS-FEC - (544,514)".into(), &"RS(544,514)".into())
    );
    assert_eq!(labelled(shown, "Recommendation"), end["advice"]["read"]["text"]);
    assert_eq!(labelled(shown, "Status Opcode"), end["advice"]["read"]["code"].to_string());
    for (index, bin) in items(&end["histogram"]["read"]).iter().enumerate() {
        let ours = [&bin["errors"][0], &bin["blocks"]].map(|it| it.as_f64().unwrap());
        let theirs = numbers(&labelled(shown, &format!("Bin {index}")));
        assert_eq!(theirs[0], ours[0]);
        assert_close("a bin", &theirs, &ours, 1.0 + ours[1] / 100.0);
    }
    assert_eq!(items(&end["histogram"]["read"]).len(), 16);
}

/// The text in a field of mstreg's that has these many words.
fn text(shown: &Run, name: &str, words: usize) -> String {
    let bytes = (0..words).flat_map(|index| word(shown, &format!("{name}[{index}]")).to_be_bytes());
    bytes.take_while(|&byte| byte != 0).map(char::from).collect()
}

fn word(shown: &Run, name: &str) -> u32 {
    u32::from_str_radix(&labelled(shown, name)[2..], 16).unwrap()
}

outside_tests! {
    fn mstlink_shows_the_modules_and_the_signal_that_madcap_shows() {
        let bench = Bench::new();
        for (name, port, label, reason, ours) in [
            ("spine-1", 2, "1/2", "Local_phy,Thermal_shutdown", "local: the module was too hot"),
            ("leaf-hdr", 39, "39", "Remote_phy,", "remote: the peer was disabled"),
        ] {
            let (lid, end) = (bench.0.lid(name), bench.end(name, port));
            let mstlink = |args| bench.run("mstlink", lid, &format!("-p {label} {args}"));
            let (shown, module) = (mstlink("-m -c --rx_fec_histogram --show_histogram"), &end["module"]["read"]);
            compare_identity(&shown, module);
            compare_readings(&shown, module);
            compare_signal(&shown, &end);
            compare_limits(&mstlink("--cable --ddm"), module);
            mstlink(&format!("--amber_collect {name}.csv"));
            let (amber, last) = (bench.0.scratch.read(&format!("{name}.csv")), &end["last_down"]["read"]);
            assert!(amber.contains(reason), "{amber}");
            assert_eq!(["blame", "reason"].map(|key| last[key].as_str().unwrap()).join(": "), ours);
        }
    }

    fn mstlink_shows_copper_without_light_at_an_adapter() {
        let bench = Bench::new();
        let (shown, end) = (bench.run("mstlink", bench.0.lid("gpu03 mlx5_0"), "-m"), bench.end("gpu03", 1));
        compare_identity(&shown, &end["module"]["read"]);
        assert_eq!((labelled(&shown, "Cable Type"), &end["module"]["read"]["kind"]), ("Passive copper cable".into(), &"passive_copper".into()));
        assert_eq!(labelled(&shown, "Temperature [C]"), "N/A");
    }

    fn mstreg_shows_the_inventory_that_madcap_shows() {
        let bench = Bench::new();
        let (lid, ours) = (bench.0.lid("spine-1"), bench.inventory("spine-1"));
        let register = |lid, args: &str| bench.run("mstreg", lid, &format!("--get --reg_name {args}"));
        let (label, board) = (register(lid, "MSGI"), &ours["board"]["read"]);
        for (name, words, key) in [("serial_number", 6, "serial"), ("part_number", 5, "part"), ("product_name", 16, "product")] {
            assert_eq!(text(&label, name, words), board[key]);
        }
        let general = register(lid, "MGIR");
        let version = ["extended_major", "extended_minor", "extended_sub_minor"].map(|name| word(&general, name).to_string());
        assert_eq!(version.join("."), ours["firmware"]["read"]);
        assert_eq!(String::from_iter((0..13).map(|index| word(&general, &format!("psid[{index}]")) as u8 as char)), ours["psid"]["read"]);
        assert_close("uptime", &[word(&general, "uptime").into()], &[ours["uptime_seconds"]["read"].as_f64().unwrap()], 300.0);
        let sensor = register(lid, "MTMP --indexes sensor_index=0,slot_index=0,asic_index=0,ig=0,i=0");
        assert_eq!((word(&sensor, "temperature") / 8, &ours["temperature"]["read"]), (57, &57.into()));
        assert_eq!(word(&sensor, "temperature_threshold_hi"), 105 * 8);

        let (present, slow) = (word(&register(lid, "MFCR"), "tacho_active"), word(&register(lid, "FORE"), "fan_under_limit"));
        assert_eq!((present, items(&ours["fans"]["read"]).len()), (0b11110, 4));
        for fan in items(&ours["fans"]["read"]) {
            assert_eq!(word(&register(lid, &format!("MFSM --indexes tacho={}", fan["number"])), "rpm"), fan["rpm"]);
            assert_eq!(slow >> fan["number"].as_u64().unwrap() & 1 == 1, fan["failed"]);
        }

        let (lid, pcie) = (bench.0.lid("gpu03 mlx5_0"), &bench.inventory("gpu03")["pcie"]["read"]);
        let shown = register(lid, "MPEIN --indexes depth=0,pcie_index=0,node=0");
        let fields = ["link_width_active", "link_speed_active", "link_width_enabled", "link_speed_enabled", "link_peer_max_speed"];
        assert_eq!(fields.map(|name| word(&shown, name)), [8, 1 << 2, 16, 1 << 5, 1 << 4]);
        let expected = r#"{"running":{"speed":"8 GT/s","lanes":8},"capable":{"speed":"32 GT/s","lanes":16},"slot_speed":"16 GT/s","verdict":"degraded"}"#;
        assert_eq!(*pcie, serde_json::from_str::<Value>(expected).unwrap());
    }

    fn mstreg_reads_each_plane_of_an_adapter_as_madcap_does() {
        let signal = |plane| format!("[[ports]]\nnode = 'n2*'\nport = {plane}\nlid = 11\nsignal = {{ raw_ber = {plane}e-7, last_down = {} }}\n", 24 + plane);
        let scratch = Scratch::with_scenario(&format!("topology = 'planes.txt'\nattach = 'n1*'\n{}{}", signal(1), signal(2)));
        scratch.write("planes.txt", include_str!("../../data/cases/devices/planes.txt"));
        let bench = Bench(Ibsim::serve(scratch, "scenario.toml"));
        for plane in [1, 2] {
            let register = |args: &str| bench.run("mstreg", 11, &format!("--get --reg_name {args},local_port=1,pnat=0,lp_msb=0,plane_ind={plane}"));
            let shown = register("PPCNT --indexes grp=0x16,swid=0,port_type=0,grp_profile=0,lp_gl=0,prio_tc=0");
            assert_eq!(word(&shown, "raw_ber_coef"), u32::from(plane));
            let down = register("PDDR --indexes page_select=6,port_type=0,module_ind_type=0");
            assert_eq!(word(&down, "local_reason_opcode"), 24 + u32::from(plane));
            let ours = bench.end("n2", plane);
            assert_eq!(ours["ber"]["read"]["raw"], f64::from(plane) / 1e7);
            assert_eq!(ours["last_down"]["read"]["code"], 24 + plane);
        }
    }

    fn vendstat_shows_the_firmware_that_madcap_shows() {
        let bench = Bench::new();
        let (shown, ours) = (bench.0.stock(&format!("vendstat -N {}", bench.0.lid("leaf-hdr"))).exits(0), bench.inventory("leaf-hdr"));
        assert_eq!(labelled(&shown, "fw_version"), ours["firmware"]["read"]);
        assert_eq!(labelled(&shown, "fw_psid"), format!("'{}'", ours["psid"]["read"].as_str().unwrap()));
        assert_eq!(labelled(&shown, "hw_dev_id"), format!("{:#06x}", ours["device_id"].as_u64().unwrap()));
        assert_close("uptime", &[f64::from(word(&shown, "hw_uptime"))], &[ours["uptime_seconds"]["read"].as_f64().unwrap()], 300.0);
    }
}

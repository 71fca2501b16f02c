//! PCI registers against `lspci -F`.

use std::path::Path;
use std::process::Command;

use madcap_core::pci::*;
use madcap_tests::{Run, Scratch, binary, config_space, corpus, dump, items, run};
use serde_json::Value;

fn lspci(file: &Path) -> Run {
    run(Command::new("lspci").args(["-D", "-vvv", "-F"]).arg(file)).exits(0)
}

/// The rest of the line that has `label`.
fn line<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.lines().next()
}

/// Checks each function of a dump, and returns how many had a link and how many atomic bits.
fn compare(file: &Path) -> (usize, usize) {
    let ours =
        run(Command::new(binary()).args(["pci", "--json", "--from"]).arg(file)).exits(0).json();
    let theirs = lspci(file).stdout;
    let theirs: Vec<_> = theirs.split("\n\n").filter(|text| !text.is_empty()).collect();
    assert_eq!(items(&ours["functions"]).len(), theirs.len());
    let (mut links, mut atomics) = (0, 0);
    for (function, text) in items(&ours["functions"]).iter().zip(theirs) {
        assert!(text.starts_with(function["address"].as_str().unwrap()));
        let link = &function["link"];
        assert_eq!(link.is_null(), !text.contains("LnkSta:"), "{text}");
        for (label, speed, width) in
            [("LnkCap:", "max_speed_gts", "max_width"), ("LnkSta:", "speed_gts", "width")]
        {
            let Some(line) = line(text, label) else { continue };
            let word = |before: &str| {
                line.split_once(before).unwrap().1.split([' ', ',']).next().unwrap().to_owned()
            };
            let ours = link[speed].as_f64().map_or("unknown".into(), |giga| format!("{giga}GT/s"));
            assert_eq!(
                [word("Speed "), word("Width x")],
                [ours, link[width].to_string()],
                "{text}"
            );
        }
        links += usize::from(!link.is_null());

        let bits = &function["express"]["read"]["atomics"];
        let completes = |size: u8| Value::from(items(&bits["completes"]).contains(&size.into()));
        for flag in ["AtomicOpsCap:", "AtomicOpsCtl:"]
            .iter()
            .filter_map(|label| line(text, label))
            .flat_map(str::split_whitespace)
        {
            let ours = match flag.trim_end_matches(['+', '-']) {
                "Routing" => bits["routes"].clone(),
                "32bit" => completes(32),
                "64bit" => completes(64),
                "128bitCAS" => completes(128),
                "ReqEn" => bits["requests_enabled"].clone(),
                "EgressBlck" => bits["egress_blocked"].clone(),
                other => panic!("{other} is new"),
            };
            assert_eq!(ours, flag.ends_with('+'), "{flag} in {text}");
            atomics += 1;
        }
        assert_eq!(function["bus"]["read"]["type"] == "pci-x", text.contains("] PCI-X "), "{text}");
        for (label, key) in [("UESta:", "uncorrectable"), ("CESta:", "correctable")] {
            let set = line(text, label)
                .into_iter()
                .flat_map(str::split_whitespace)
                .filter_map(|flag| flag.strip_suffix('+'));
            set.for_each(|name| {
                assert!(
                    items(&function["errors"]["read"][key]).contains(&name.into()),
                    "{name} in {text}"
                )
            });
        }
    }
    (links, atomics)
}

fn shown(space: &[u8]) -> Run {
    lspci(&Scratch::default().write("dump", dump("01:00.0", space)))
}

fn with_express(port_type: PortType, change: impl FnOnce(&mut Express, &mut Express2)) -> Vec<u8> {
    let (mut express, mut second) = (Express::default(), Express2::default());
    express.flags.set_version(2);
    express.flags.set_port_type(port_type);
    change(&mut express, &mut second);
    express.second = Some(second);
    let mut space = config_space(u8::from(port_type != PortType::ENDPOINT) * 2);
    express.encode(&mut space[0x40..]).unwrap();
    assert_eq!(Function::read(&space[..]).unwrap().express, Some(express));
    space
}

#[test]
#[cfg_attr(not(all(outside, corpus)), ignore = "did not run: needs lspci and the corpus")]
fn every_function_of_the_corpus_agrees_with_lspci() {
    let counts: Vec<_> = std::fs::read_dir(corpus("pci"))
        .unwrap()
        .map(|file| compare(&file.unwrap().path()))
        .collect();
    let totals = counts.iter().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    assert!(counts.len() == 9 && totals.0 > 20 && totals.1 > 40, "{counts:?}");
}

outside_tests! {
    fn every_speed_width_and_atomic_bit_that_is_encoded_reads_back() {
        let widths = [1, 2, 4, 8, 12, 16, 32];
        for (index, (speed, width)) in (0_u8..).zip((1..=6).flat_map(|speed| widths.map(|width| (speed, width)))) {
            let space = with_express(PortType::ROOT_PORT, |express, second| {
                express.link_capabilities.set_max_speed(LinkSpeed(speed));
                express.link_capabilities.set_max_width(width);
                express.link_status.set_speed(LinkSpeed(7 - speed));
                express.link_status.set_width(32 / width);
                second.device_capabilities.set_completes_atomics(AtomicSizes(index % 8));
                second.device_capabilities.set_routes_atomics(index & 8 != 0);
                second.device_control.set_requests_atomics(index & 16 != 0);
                second.device_control.set_blocks_atomics(index & 32 != 0);
            });
            let scratch = Scratch::default();
            assert_eq!(compare(&scratch.write("dump", dump("01:00.0", &space))), (1, 6));
        }
    }

    fn each_other_field_of_the_express_capability_reads_back() {
        type Change = fn(&mut Express, &mut Express2);
        let cases: [(Change, &str); 26] = [
            (|it, _| it.device_capabilities.set_max_payload(2), "DevCap: MaxPayload 512"),
            (|it, _| it.device_capabilities.set_extended_tags(true), "ExtTag+ AttnBtn"),
            (|it, _| it.device_capabilities.set_function_level_reset(true), "FLReset+"),
            (|it, _| it.device_control.set_reported_errors(DeviceErrors::FATAL), "DevCtl: CorrErr- NonFatalErr- FatalErr+"),
            (|it, _| it.device_control.set_relaxed_ordering(true), "RlxdOrd+"),
            (|it, _| it.device_control.set_extended_tags(true), "RlxdOrd- ExtTag+"),
            (|it, _| it.device_control.set_no_snoop(true), "NoSnoop+"),
            (|it, _| it.device_control.set_max_payload(1), "MaxPayload 256 bytes, MaxReadReq"),
            (|it, _| it.device_control.set_max_read_request(5), "MaxReadReq 4096"),
            (|it, _| it.device_status.set_errors(DeviceErrors::CORRECTABLE), "DevSta: CorrErr+"),
            (|it, _| it.device_status.set_transactions_pending(true), "TransPend+"),
            (|it, _| it.link_capabilities.set_aspm(2), "ASPM L1"),
            (|it, _| it.link_capabilities.set_reports_active(true), "LLActRep+"),
            (|it, _| it.link_capabilities.set_port_number(200), "Port #200"),
            (|it, _| it.link_control.set_aspm(1), "ASPM L0s Enabled"),
            (|it, _| it.link_control.set_is_disabled(true), "Disabled+ CommClk-"),
            (|it, _| it.link_control.set_common_clock(true), "CommClk+"),
            (|it, _| it.link_control.set_autonomous_width_disabled(true), "AutWidDis+"),
            (|it, _| it.link_status.set_is_training(true), "Train+"),
            (|it, _| it.link_status.set_is_active(true), "DLActive+"),
            (|it, _| it.link_status.set_changed_autonomously(true), "ABWMgmt+"),
            (|_, it| it.device_capabilities.set_requests_10_bit_tags(true), "10BitTagComp- 10BitTagReq+"),
            (|_, it| it.device_control.set_completion_timeout(5), "16ms to 55ms"),
            (|_, it| it.link_capabilities.set_speeds(0b1111), "Supported Link Speeds: 2.5-16GT/s"),
            (|_, it| { it.link_control.set_target_speed(LinkSpeed::GT_8); it.link_control.set_autonomous_speed_disabled(true) }, "8GT/s, EnterCompliance- SpeedDis+"),
            (|_, it| it.link_status.set_is_equalized(true), "EqualizationComplete+"),
        ];
        let plain = shown(&with_express(PortType::ENDPOINT, |_, _| ())).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        for (change, text) in cases {
            assert!(!plain.contains(text), "{text}");
            shown(&with_express(PortType::ENDPOINT, change)).shows(text);
        }
    }

    fn pci_x_and_error_registers_read_back() {
        let (mut command, mut secondary, mut status) = (PcixCommand(0), PcixSecondaryStatus(0), PcixStatus(0));
        command.set_relaxed_ordering(true);
        command.set_max_read(2);
        secondary.set_mode(BusMode::MHZ_100);
        secondary.set_can_133_mhz(true);
        status.set_is_64_bit(true);
        status.set_can_266_mhz(true);
        let encoded = |bus, pcix: Pcix| {
            let mut space = config_space(bus);
            pcix.encode(&mut space[0x40..]).unwrap();
            shown(&space)
        };
        encoded(0, Pcix::Device(command, status)).shows("ERO+ RBC=2048").shows("64bit+ 133MHz-").shows("266MHz+ 533MHz-");
        encoded(2, Pcix::Bridge(secondary, status)).shows("Secondary Status: 64bit- 133MHz+").shows("Freq=100MHz");

        let mut space = with_express(PortType::ENDPOINT, |_, _| ());
        for bit in 0..22 {
            let mut aer = Aer::default();
            (aer.uncorrectable, aer.correctable) = (UncorrectableErrors(1 << bit), CorrectableErrors(1 << (bit % 14)));
            aer.encode(&mut space[0x100..]).unwrap();
            let text = shown(&space).stdout;
            let set = |label| line(&text, label).unwrap().split_whitespace().find_map(|flag| flag.strip_suffix('+'));
            assert_eq!([set("UESta:"), set("CESta:")], [aer.uncorrectable.name(), aer.correctable.name()]);
        }
    }
}

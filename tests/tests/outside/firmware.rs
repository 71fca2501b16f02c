//! The firmware image under QEMU.

use std::fs;
use std::path::Path;
use std::time::Duration;

use madcap_core::wire::*;
use madcap_fabric::{Delivery, Fabric, Packet, Scenario};
use madcap_tests::{Ibsim, Scratch, binary, firmware, run, wait_for};
use zerocopy::IntoBytes;

use crate::opensm::{assert_is_up, cold};

/// Below this much stack, the 8 KiB that the link allows for RAM are enough.
const MOST_STACK: u32 = 8 * 1024 - 64;

fn in_place_of(node: &str) -> String {
    format!("--firmware {node}={}", firmware().display())
}

fn qemu_of(sim: &Ibsim) -> u32 {
    let server = sim.server.0.id();
    fs::read_to_string(format!("/proc/{server}/task/{server}/children"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

fn is_running(process: u32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
fn assert_stack_fits(status: &str) {
    let bytes =
        status.split_once(" bytes of stack").and_then(|it| it.0.rsplit(' ').next()?.parse().ok());
    assert!(bytes.is_some_and(|bytes: u32| bytes < MOST_STACK), "{status}");
}

/// A request for the switch next to the sender. Most are near enough to valid to get deep.
fn request(random: &mut fastrand::Rng, switch: Lid, keys: [Key; 2], last_reply: &Mad) -> Packet {
    const SUBNET: [u16; 14] =
        [0x02, 0x10, 0x11, 0x12, 0x14, 0x15, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1B, 0x33, 0xFF90];
    let (class, attribute) = match random.u8(..8) {
        0..3 => (Class::SUBNET_DIRECTED, random.choice(SUBNET).unwrap()),
        3 => (Class::SUBNET, random.choice(SUBNET).unwrap()),
        4 => (Class::PERFORMANCE, random.choice([0x01, 0x12, 0x1D]).unwrap()),
        _ => (
            Class::CONGESTION,
            random.choice([0x01, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18]).unwrap(),
        ),
    };
    let method = random.choice([Method::GET, Method::SET]).unwrap();
    let modifier = random
        .choice([0, 0, 0, 1, 5, 36, 37, 0x0102, 0x1_0001, 0x1_0000, 0x8000_0007, 0x1000_0000])
        .unwrap();
    let mut mad = match class {
        Class::SUBNET_DIRECTED => {
            Mad::directed(&"0,1".parse().unwrap(), method, AttributeId(attribute), modifier)
        }
        _ => Mad::request(class, method, AttributeId(attribute), modifier),
    };
    let data = if class.is_subnet() { 64..128 } else { 64..256 };
    random.fill(&mut mad.as_mut_bytes()[data.clone()]);
    if class == Class::PERFORMANCE {
        mad.as_mut_bytes()[65] = random.choice([0, 1, 5, 37, 255]).unwrap();
    } else if last_reply.header.class() == class
        && last_reply.header.method().is_response()
        && random.bool()
    {
        // As a manager does: send back what was read, with a change.
        mad.header.set_attribute_id(last_reply.header.attribute_id());
        mad.header.set_modifier(last_reply.header.modifier());
        mad.as_mut_bytes()[data.clone()].copy_from_slice(&last_reply.as_bytes()[data]);
        mad.as_mut_bytes()[random.usize(64..128)] ^= 1 << random.u8(..8);
    }
    match class {
        Class::CONGESTION => mad.set_cc_key(keys[1]),
        _ => mad.smp_mut().subnet.set_m_key(keys[0]),
    }
    if random.u8(..5) == 0 {
        mad.as_mut_bytes()[random.usize(..40)] = random.u8(..);
    }
    match class {
        Class::SUBNET_DIRECTED => Packet::new(Lid::PERMISSIVE, 0, mad),
        _ => Packet::new(switch, u32::from(!class.is_subnet()), mad),
    }
}

outside_tests! {
    fn opensm_brings_up_a_fabric_with_a_spine_under_qemu() {
        let sim = cold(&in_place_of("spine-1"));
        sim.scratch.write("cc.conf", "cc_sw_cong_setting_control_map 0x4\ncc_sw_cong_setting_threshold 0x9\n");
        sim.bring_up("--qos --congestion_control -F cc.conf");
        assert_is_up(&sim, "");
        let lid = sim.lid("spine-1");
        let log = sim.scratch.read("serve.log");
        assert!(log.contains("\"spine-1\": warn: the EEPROM is blank") && log.contains(&format!("LID is now {lid}")), "{log}");

        sim.tell("counter spine-1 7 PortRcvErrors 12");
        assert_eq!(sim.stock(&format!("smpquery nodeinfo {lid}")).exits(0).fields("NumPorts"), ["36"]);
        sim.stock(&format!("ibroute {lid}")).exits(0).shows("host-648");
        assert_eq!(sim.stock(&format!("perfquery -r {lid} 7")).exits(0).fields("PortRcvErrors"), ["12"]);
        assert_eq!(sim.stock(&format!("perfquery {lid} 7")).exits(0).fields("PortRcvErrors"), ["0"]);
        assert_eq!(sim.stock(&format!("ibccquery SS {lid}")).exits(0).fields("Threshold"), ["0x09"]);
        assert_eq!(sim.stock(&format!("ibccquery SP {lid}")).exits(0).fields("Valid").len(), 37);
        assert_stack_fits(&sim.ask("status spine-1"));
    }

    fn its_record_survives_a_reset_and_the_end_of_the_server() {
        let eeproms = Scratch::default();
        let args = format!("fat-tree:72 {} --eeprom-dir {}/a,b", in_place_of("spine-1"), eeproms.path().display());
        let assert_is_restored = |sim: &Ibsim| {
            let lid = sim.lid("renamed");
            let port = sim.stock(&format!("smpquery -K -y 0x77 portinfo {lid} 0")).exits(0);
            assert_eq!(port.fields("Mkey"), ["0x0000000000000077"]);
            assert_ne!(sim.stock(&format!("ibccquery CI {lid}")).status, Some(0));
            sim.stock(&format!("ibccquery -c 0x99 CI {lid}")).exits(0);
            wait_for("the log", || sim.scratch.read("serve.log").contains("restored from the EEPROM"));
        };
        let sim = Ibsim::serve(Scratch::default(), &args);
        let lid = sim.lid("spine-1");
        sim.stock(&format!("ibportstate {lid} 0 mkey 0x77")).exits(0);
        sim.stock(&format!("ibccconfig CK {lid} 0x99 1 0 0")).exits(0);
        sim.tell("describe spine-1 renamed");
        sim.tell("reset spine-1");
        assert_is_restored(&sim);
        drop(sim);
        assert_is_restored(&Ibsim::serve(Scratch::default(), &args));
    }

    fn the_image_and_the_simulated_switch_give_the_same_replies() {
        let scratch = Scratch::with_scenario("topology = 'fat-tree:648'\nattach = 'host-1'
            nodes = [{ node = 'leaf-1', enhanced_port0 = true, advertise = ['EnhancedPort0CC'] }]
            ports = [{ node = 'leaf-1', per_second = { PortXmitData = 1000, SymbolErrorCounter = 3 } }]");
        let load = || Fabric::new(Scenario::load(&scratch.path().join("scenario.toml")).unwrap()).unwrap();
        let mut fabrics = [load(), load()];
        fabrics[1].run_firmware("leaf-1", firmware(), None).unwrap();
        let from = fabrics[0].attachment();
        let (mut random, mut statuses) = (fastrand::Rng::with_seed(3), std::collections::BTreeMap::new());
        let mut last_reply = Mad::directed(&"0,1".parse().unwrap(), Method::GET, PortInfo::ID, 0);
        let first = fabrics[0].send(Duration::ZERO, from, Packet::new(Lid::PERMISSIVE, 0, last_reply.clone()));
        let (lid, mut keys) = (first.unwrap().packet.mad.data::<PortInfo>().lid(), [Key::NONE; 2]);
        for step in 0..6000 {
            let now = Duration::from_millis(100 * step);
            if step % 200 == 199 {
                // Random Sets end in a switch that cannot be reached. Its keys outlast this.
                for line in ["reset leaf-1", "reset host-1", "congest leaf-1 3 1 2"] {
                    fabrics.iter_mut().for_each(|fabric| drop(fabric.command(now, line).unwrap()));
                }
            }
            let packet = request(&mut random, lid, keys, &last_reply);
            let [simulated, emulated] = fabrics.each_mut().map(|fabric| {
                fabric.poll(now);
                fabric.send(now, from, packet.clone()).map(|Delivery { packet, .. }| packet.mad)
            });
            assert_eq!(simulated.as_ref().map(Mad::as_bytes), emulated.as_ref().map(Mad::as_bytes), "step {step}: {packet:?}");
            *statuses.entry(simulated.as_ref().map(|mad| (packet.mad.header.method() == Method::SET, mad.header.status().0 & 0x1F))).or_insert(0) += 1;
            last_reply = simulated.unwrap_or(last_reply);
            let header = last_reply.header;
            if packet.mad.header.method() == Method::SET && header.status().0 & 0x1F == 0 {
                match (header.class(), header.attribute_id()) {
                    (Class::CONGESTION, CongestionKeyInfo::ID) => keys[1] = last_reply.data::<CongestionKeyInfo>().cc_key(),
                    (class, PortInfo::ID) if class.is_subnet() && header.modifier() as u8 == 0 => keys[0] = last_reply.data::<PortInfo>().m_key(),
                    _ => {}
                }
            }
        }
        // The sequence must reach each kind of outcome, or agreeing would be easy.
        for outcome in [None, Some((false, 0)), Some((true, 0)), Some((true, 0x1C)), Some((true, 0x0C)), Some((false, 0x04))] {
            assert!(statuses.get(&outcome) > Some(&10), "{statuses:?}");
        }
        let [simulated, emulated] = fabrics.each_mut().map(|fabric| fabric.command(Duration::ZERO, "status leaf-1").unwrap());
        assert!(simulated.contains("dropped") && emulated.starts_with(simulated.trim_end()), "{simulated}{emulated}");
        assert_stack_fits(&emulated);
    }

    fn when_qemu_dies_the_switch_goes_silent_and_the_server_says_why() {
        let sim = Ibsim::serve(Scratch::default(), &format!("fat-tree:72 {}", in_place_of("spine-1")));
        let [spine, leaf] = ["spine-1", "leaf-2"].map(|name| format!("smpquery nodeinfo {}", sim.lid(name)));
        crate::signal("KILL", qemu_of(&sim));
        wait_for("the reason", || sim.scratch.read("serve.log").contains("QEMU has ended (signal: 9"));
        assert_ne!(sim.stock(&spine).status, Some(0));
        sim.stock(&leaf).exits(0);
    }

    fn qemu_ends_with_the_server_however_that_ends() {
        for signal in ["INT", "KILL"] {
            let sim = Ibsim::serve(Scratch::default(), &format!("fat-tree:72 {}", in_place_of("spine-1")));
            let qemu = qemu_of(&sim);
            assert!(is_running(qemu));
            crate::signal(signal, sim.server.0.id());
            wait_for("QEMU's end", || !is_running(qemu));
        }
    }

    fn a_wrong_image_or_a_missing_qemu_is_a_clear_error() {
        let scratch = Scratch::default();
        let serve = |node: &str, image: &Path| {
            let mut command = scratch.command(binary());
            command.args(["sim", "serve", "fat-tree:72", "--firmware", &format!("{node}={}", image.display())]);
            run(command.env("PATH", scratch.path())).exits(2).never("ready")
        };
        serve("spine-1", firmware()).says("qemu-system-arm is not on the PATH");
        serve("host-1", firmware()).says("is not a switch");
        serve("spine-1", "absent".as_ref()).says("absent: No such file");
        serve("spine-1", &scratch.write("text", "hello")).says("not a whole ELF image");
        serve("spine-1", "/bin/sh".as_ref()).says("not for a Cortex-M4");
        let mut other = fs::read(firmware()).unwrap();
        let symbol = other.windows(12).rposition(|bytes| bytes == b"MADCAP_BOARD").unwrap();
        other[symbol] = b'X';
        serve("spine-1", &scratch.write("other", other)).says("not the madcap-board of this release");
    }
}

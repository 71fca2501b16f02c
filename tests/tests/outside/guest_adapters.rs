//! madcap over a real kernel's umad on `demo`: each command, and adapters of each kind.

use madcap_tests::{Guest, Run, Scratch, items, madcap, metric};
use serde_json::{Value, json};

const LINES: [&str; 22] = [
    "scan",
    "scan --routes --cc",
    "check",
    "links",
    "links leaf-edr 35",
    "counters --errors",
    "counters leaf-hdr 3",
    "counters gateway",
    "counters leaf-hdr --clear --dry-run",
    "routes leaf-hdr --lids 1-64",
    "routes --multicast",
    "cc",
    "cc set spine-1 --threshold 9 --dry-run",
    "caps leaf-fdr",
    "query PortInfo leaf-hdr 3",
    "query pkeys node02",
    "query 0xff17 0,1 --modifier 2",
    "query NodeInfo 99",
    "export dot",
    "ibnetdiscover",
    "ibroute 23",
    "ibqueryerrors",
];
const SPINE_1: u16 = 20;
const LEAF_HDR: u16 = 23;

/// Who is cabled to whom and at what rate, in an order that does not depend on timing.
pub fn links(scan: &Value) -> Vec<String> {
    let link = |link: &Value| {
        let mut ends = ["a", "b"].map(|end| format!("{}:{}", link[end]["guid"], link[end]["port"]));
        ends.sort();
        format!("{ends:?} {}", link["rate"])
    };
    let mut links: Vec<String> = items(&scan["links"]).iter().map(link).collect();
    links.sort();
    links
}

#[track_caller]
fn finds_all_of_demo(scan: &Value) {
    assert_eq!(scan["complete"], true);
    assert_eq!(links(scan), links(&madcap("--sim demo scan --json").json()));
}

fn port_file(guest: &Guest, name: &str) -> String {
    guest.output(&format!("cat /sys/class/infiniband/sim0/ports/1/{name}"))
}

fn each_command_ends_as_it_does_in_process(guest: &Guest) {
    for line in LINES {
        let simulated = madcap(&format!("--sim demo {line}"));
        let real = guest.sh(&format!("madcap {line}")).exits(simulated.status.unwrap());
        assert_eq!(real.stdout.is_empty(), simulated.stdout.is_empty(), "{line}");
    }
}

fn four_scans_at_once_each_get_their_own_replies(guest: &Guest) {
    guest.output("for n in 1 2 3 4; do madcap scan --timeout 5s -o scan$n.json & done; wait");
    for number in 1..=4 {
        let saved = guest.scratch.read(&format!("scan{number}.json"));
        finds_all_of_demo(&serde_json::from_str(&saved).unwrap());
    }
}

/// `ibsim-run` garbles these.
fn the_last_32_bytes_of_a_mad_arrive_intact(guest: &Guest) {
    let last = [
        ("VL15Dropped", 0x11_2233_4455_u64),
        ("PortXmitWait", 0x66_7788_99AA),
        ("QP1Dropped", 0xBB_CCDD_EEFF),
    ];
    for (name, value) in last {
        guest.output(&format!("simctl counter gpu01 1 {name} {value}"));
    }
    let stock = guest.sh("perfquery -x 2 1").exits(0);
    let ours = guest.sh("madcap counters 2 --json").exits(0).json();
    for (name, value) in last {
        assert_eq!(ours["ports"][0]["counters"]["read"]["values"][name], value);
        assert_eq!(stock.fields(name), [value.to_string()]);
    }

    let wanted = |port: usize| [port - 39, port + 100, port + 1000];
    for port in 40..48 {
        let [threshold, size, rate] = wanted(port);
        guest.output(&format!(
            "madcap cc set {SPINE_1} {port} --cc-block 48 --threshold {threshold} --packet-size {size} --marking-rate {rate}"
        ));
    }
    let stock = guest.sh(&format!("ibccquery SP {SPINE_1}")).exits(0);
    let ours = guest.sh(&format!("madcap cc {SPINE_1} --json")).exits(0).json();
    for port in 40..48 {
        let shown = ["Threshold", "Packet_Size", "Cong_Parm_Marking_Rate"]
            .map(|name| stock.fields(name)[port]);
        let [threshold, size, rate] = wanted(port);
        assert_eq!(shown, [format!("{threshold:#04x}"), size.to_string(), rate.to_string()]);
        let read = &ours["agents"][0]["congestion"]["read"]["ports"][port]["setting"]["read"];
        assert_eq!(
            json!([read["threshold"], read["packet_size"], read["marking_rate"]]),
            json!(wanted(port))
        );
    }
}

fn sysfs_shows_the_port_and_its_counters(guest: &Guest) {
    guest.output("simctl counter admin 1 SymbolErrorCounter 321");
    let adapter = guest.sh("madcap adapter --json").exits(0).json();
    let port = &adapter["adapters"][0]["ports"][0];
    assert_eq!(
        json!([port["state"]["read"], port["rate"]["read"], port["lid"]]),
        json!(["Active", "4x HDR", 1])
    );
    assert_eq!(port["counters"]["read"]["values"]["SymbolErrorCounter"], 321);
    guest.sh("ibv_devinfo").exits(0).shows("PORT_ACTIVE");
}

fn a_second_adapter_sends_from_port_2_and_answers_a_vendor_class(guest: &Guest) {
    guest.output("simctl insert --name store store01");
    let scan = guest.sh("madcap -C store -P 2 scan --json").exits(0).json();
    finds_all_of_demo(&scan);
    for (port, leaf) in [(1, "leaf-edr"), (2, "leaf-hdr")] {
        guest
            .sh(&format!("madcap -C store -P {port} query NodeDescription 0,{port}"))
            .exits(0)
            .shows(leaf);
    }
    guest.output("ibping -S -C store -P 2 > /dev/null 2>&1 &");
    guest.wait_until("ibping -C sim0 -c 1 14 | grep 'Pong from'");
    guest.output("simctl remove store");
}

fn insert_only(guest: &Guest, kind: &str) {
    guest.output(&format!("simctl remove; simctl insert --kind {kind}"));
}

fn a_virtual_function_registers_and_then_refuses_its_first_smp(guest: &Guest) {
    insert_only(guest, "virtual-function");
    guest.sh("smpquery -D nodedesc 0").says("send failed; Invalid argument");
    guest.sh(&format!("perfquery {LEAF_HDR} 3")).exits(0);
    guest.sh("madcap scan").exits(2).says("is a virtual function").never("M_Key");
}

fn a_port_without_qp0_is_refused(guest: &Guest) {
    insert_only(guest, "no-qp0");
    guest.sh("madcap scan").exits(2).says("sim0 port 1 cannot send subnet management packets");
}

fn separate_smi_and_gsi_devices_are_one_adapter(guest: &Guest) {
    insert_only(guest, "split");
    assert_eq!(guest.output("ibstat -l"), "sim0\nsmi0");
    guest.sh("smpquery -C sim0 -D nodedesc 0").says("client_register for mgmt 1 failed");
    finds_all_of_demo(&guest.sh("madcap scan --json").exits(0).json());
}

/// A scan during which `simctl` is given `event`. Slow replies keep the scan from ending first.
fn scan_across(guest: &Guest, event: &str) -> Run {
    guest.sh(&format!(
        "simctl latency leaf-hdr 100ms
        : > /dev/shm/trace
        madcap scan --trace 2>> /dev/shm/trace &
        until grep -q route=0,1, /dev/shm/trace || ! kill -0 $!; do sleep 0.05; done
        simctl {event}
        wait $!; status=$?
        grep -v '^[<>] ' /dev/shm/trace >&2
        simctl heal leaf-hdr
        exit $status"
    ))
}

fn the_local_cable_is_pulled_in_mid_run(guest: &Guest) {
    insert_only(guest, "plain");
    scan_across(guest, "down admin").exits(3).shows("the local port");
    assert_eq!(
        [port_file(guest, "state"), port_file(guest, "phys_state")],
        ["1: DOWN", "2: Polling"]
    );
    guest.output("simctl up admin");
    assert_eq!(
        [port_file(guest, "state"), port_file(guest, "phys_state")],
        ["4: ACTIVE", "5: LinkUp"]
    );
}

fn the_adapter_is_removed_in_mid_run(guest: &Guest) {
    scan_across(guest, "remove").exits(2).says("sim0 port 1, went away");
    guest.sh("madcap scan").exits(2).says("no RDMA device");
    guest.output("simctl insert");
}

fn the_exporter_outlives_a_removal(guest: &Guest) {
    const SCRAPE: &str = "curl -s --noproxy '*' http://127.0.0.1:9683/metrics";
    let scrape_when = |line: &str| {
        guest
            .wait_until(&format!("{SCRAPE} > /dev/shm/metrics; grep -q '{line}' /dev/shm/metrics"));
        guest.output("cat /dev/shm/metrics")
    };
    guest.output("madcap exporter --interval 2 > /dev/null 2>&1 &");
    scrape_when("^madcap_up 1");
    guest.output("simctl remove");
    scrape_when("^madcap_up 0");
    guest.output("simctl counter gpu02 1 PortRcvErrors 4321; simctl insert");
    assert_eq!(metric(&scrape_when("gpu02.* 4321$"), "madcap_up", &[]), Some(1.0));
}

outside_tests! {
    fn commands_work_over_the_kernel_as_in_process() {
        let guest = Guest::boot(Scratch::default(), "demo");
        each_command_ends_as_it_does_in_process(&guest);
        four_scans_at_once_each_get_their_own_replies(&guest);
        the_last_32_bytes_of_a_mad_arrive_intact(&guest);
        sysfs_shows_the_port_and_its_counters(&guest);
    }

    fn adapters_of_each_kind_come_and_go() {
        let guest = Guest::boot(Scratch::default(), "demo");
        a_second_adapter_sends_from_port_2_and_answers_a_vendor_class(&guest);
        a_virtual_function_registers_and_then_refuses_its_first_smp(&guest);
        a_port_without_qp0_is_refused(&guest);
        separate_smi_and_gsi_devices_are_one_adapter(&guest);
        the_local_cable_is_pulled_in_mid_run(&guest);
        the_adapter_is_removed_in_mid_run(&guest);
        the_exporter_outlives_a_removal(&guest);
        guest.sh("simctl down nobody").exits(2).says("no node of the topology matches");
        guest.sh("simctl insert leaf-hdr").exits(2).says("is a switch");
        guest.sh("dmesg").exits(0).shows("madcap_adapter").never("Call Trace");
    }
}

//! The simulator's data traffic, and the console lines that change a fabric under it.

use std::time::Duration;

use madcap_core::wire::{
    Attribute, AttributeId, CapabilityMask, Class, Lid, Mad, Method, PortCounters,
    PortCountersExtended, PortInfo, PortNumber, SmInfo, SmState, Status,
};
use madcap_fabric::{Fabric, Packet, Scenario};
use madcap_tests::{Run, Scratch, items, madcap};
use madcap_topology::End;

use crate::{pod, tree};

const RATES: &str = "counters --interval 1 --json";
/// What a 4x NDR link and a 4x 25G one carry in a second, in the units of their data counters.
const NDR: f64 = 12.5e9;
const OMNI_PATH: f64 = 1.5625e9;

/// Each port that sends or waits, as `name port: use wait`, in percent.
fn activity(run: Run, data: f64, ticks: f64) -> Vec<String> {
    let line = |port: &serde_json::Value| {
        let rate = |name: &str| port["changes"]["read"][name]["grew"]["per_second"].as_f64();
        let (used, wait) = (rate("PortXmitData")? / data, rate("PortXmitWait")? / ticks);
        let name = port["description"].as_str()?.trim_start_matches("MF0;").split(':').next()?;
        let line = format!("{name} {}: {:.0} {:.0}", port["port"], used * 100.0, wait * 100.0);
        (used + wait > 0.0).then_some(line)
    };
    items(&run.json()["ports"]).iter().filter_map(line).collect()
}

#[track_caller]
fn shows(scenario: &str, expected: &[&str]) {
    let mut found = activity(pod(scenario).sim(RATES), NDR, 250e6);
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn the_root_of_an_incast_is_full_and_only_ports_before_it_wait() {
    shows(
        "flows = [{ from = 'gpu[001,034-035]', to = 'gpu033 mlx5_0', load = 0.5 },
                  { from = 'gpu036', to = 'gpu033 mlx5_0', load = 0.1 }]",
        &[
            "gpu001 mlx5_0 1: 30 20",
            "gpu034 mlx5_0 1: 30 20",
            "gpu035 mlx5_0 1: 30 20",
            "gpu036 mlx5_0 1: 10 0",
            "leaf-su1-r1 33: 30 20",
            "leaf-su2-r1 1: 100 0",
            "spine-1 33: 30 20",
        ],
    );
}

#[test]
fn the_port_that_faces_a_slow_host_waits_at_low_use() {
    shows(
        "flows = [{ from = 'gpu001 mlx5_0', to = 'gpu002' }]
         nodes = [{ node = 'gpu002 *', receive_limit = 0.2 }]",
        &["gpu001 mlx5_0 1: 20 80", "leaf-su1-r1 2: 20 80"],
    );
}

#[test]
fn patterns_pair_hosts_in_the_order_of_their_list() {
    let slow = "nodes = [{ node = 'gpu003 *', receive_limit = 0.1 }]";
    let waiting = |flows: &str| {
        let all = activity(pod(&format!("{slow}\nflows = [{flows}]")).sim(RATES), NDR, 250e6);
        Vec::from_iter(all.into_iter().filter(|it| it.starts_with("gpu") && !it.ends_with(" 0")))
    };
    let ring = "{ from = 'gpu[001,003,002] mlx5_1', pattern = 'ring' }";
    assert_eq!(waiting(ring), ["gpu001 mlx5_1 1: 10 90"]);
    let pairs = "{ from = 'gpu[001-002]', to = 'gpu[004,003] mlx5_1', pattern = 'pairs' }";
    assert_eq!(waiting(pairs), ["gpu002 mlx5_1 1: 10 90"]);
    let all = "{ from = 'gpu[001-003] mlx5_1' }";
    assert_eq!(waiting(all), ["gpu001 mlx5_1 1: 55 45", "gpu002 mlx5_1 1: 55 45"]);
    let across_rails = "{ from = 'gpu001 mlx5_[0-1]', to = 'gpu003 mlx5_5', load = 0.5 }";
    assert_eq!(waiting(across_rails), ["gpu001 mlx5_0 1: 5 45", "gpu001 mlx5_1 1: 5 45"]);
}

#[test]
fn omni_path_counts_in_flits_but_for_a_switchs_waiting() {
    let fabric = Scratch::with_scenario(
        "fabric = 'omni-path'\ntopology = 'opa-demo'
         flows = [{ from = 'cn01', to = 'cn02' }]
         nodes = [{ node = 'cn02', receive_limit = 0.25 }]",
    );
    let found = activity(fabric.sim(RATES), OMNI_PATH, OMNI_PATH);
    assert_eq!(found, ["cn01 hfi1_0 1: 25 75", "edge-1 3: 25 38"]);
}

#[test]
fn busy_is_held_up_at_its_narrow_uplink_and_at_its_incast() {
    let found = activity(madcap(&format!("--sim busy {RATES}")).exits(0), NDR, 250e6);
    for line in [
        "gpu032 mlx5_2 1: 50 35",
        "leaf-su1-r3 33: 50 0",
        "leaf-su2-r3 33: 50 35",
        "gpu057 mlx5_0 1: 25 30",
        "leaf-su2-r1 32: 100 0",
    ] {
        assert!(found.iter().any(|it| it == line), "{line}");
    }
    assert_eq!(found.iter().filter(|it| !it.ends_with(" 0")).count(), 7);
}

#[test]
fn a_wrong_entry_is_refused_with_its_line() {
    for (entry, cause) in [
        ("flows = [{ from = 'gpu*', load = 80 }]", "a load is a share"),
        ("flows = [{ from = 'gpu*', load = nan }]", "a load is a share"),
        ("flows = [{ from = 'gpu*', pattern = 'star' }]", "`all-to-all`, `ring`, `pairs`"),
        ("flows = [{ from = 'gpu001', to = 'gpu999' }]", "no node of the topology matches"),
        ("flows = [{ from = 'gpu001', to = 'spine-1' }]", "names only switches"),
        ("flows = [{ from = 'gpu001' }]", "does not send to itself"),
        ("flows = [{ from = 'gpu*', to = 'gpu001', pattern = 'pairs' }]", "`from` has 64"),
        ("nodes = [{ node = 'gpu001', receive_limit = 2 }]", "receive_limit is a share"),
    ] {
        pod(entry).sim("scan").says(cause).says(":2");
    }
    let all = Scratch::with_scenario("topology = 'pod:400'\nflows = [{ from = 'gpu*' }]");
    all.sim("scan").says("at most 1000000 flows");
}

/// A `tree` on a clock of the test's own. `host-1` is node 0, and commands run there.
struct Running {
    fabric: Fabric,
    now: Duration,
}

/// 1% of a 4x EDR link, in words a second.
const PERCENT: u64 = 31_250_000;
const ONE_FLOW: &str = "flows = [{ from = 'host-2', to = 'host-3', load = 0.01 }]";

impl Running {
    fn new(rest: &str) -> Self {
        let scratch = tree(&format!("{rest}\n[[ports]]\nnode = '*'\nsupported = '4xEDR'"));
        let scenario = Scenario::load(&scratch.path().join("scenario.toml")).unwrap();
        Self { fabric: Fabric::new(scenario).unwrap(), now: Duration::ZERO }
    }

    fn at(&mut self, seconds: u64) -> &mut Self {
        self.now = Duration::from_secs(seconds);
        self
    }

    fn tell(&mut self, line: &str) {
        self.fabric.command(self.now, line).unwrap();
    }

    fn host(&self, number: usize) -> PortInfo {
        self.fabric.port_info(End { node: number - 1, port: PortNumber(1) })
    }

    fn leaf(&self) -> Lid {
        self.fabric.port_info(End { node: 36, port: PortNumber(0) }).lid()
    }

    fn send(&mut self, lid: Lid, mad: Mad) -> Mad {
        let packet = Packet::new(lid, (!mad.header.class().is_subnet()).into(), mad);
        self.fabric.send(self.now, self.fabric.attachment(), packet).unwrap().packet.mad
    }

    fn counters(&mut self, lid: Lid, port: u8, id: AttributeId, method: Method) -> Mad {
        let mut mad = Mad::request(Class::PERFORMANCE, method, id, 0);
        // PortSelect, and a CounterSelect of all.
        mad.payload_mut()[..4].copy_from_slice(&[0, port, 0xFF, 0xFF]);
        self.send(lid, mad)
    }

    /// What a host has received, in seconds of `PERCENT`.
    fn received(&mut self, host: usize) -> f64 {
        let reply = self.counters(self.host(host).lid(), 1, PortCountersExtended::ID, Method::GET);
        reply.data::<PortCountersExtended>().rcv_data() as f64 / PERCENT as f64
    }

    fn errors(&mut self, lid: Lid, port: u8) -> PortCounters {
        self.counters(lid, port, PortCounters::ID, Method::GET).data()
    }

    fn manager(&mut self, host: usize) -> Option<SmState> {
        let info = self.host(host);
        let reply = self.send(info.lid(), Mad::request(Class::SUBNET, Method::GET, SmInfo::ID, 0));
        let answers = reply.header.status() == Status::OK;
        assert_eq!(info.capability_mask().contains(CapabilityMask::IS_SM), answers);
        answers.then(|| reply.data::<SmInfo>().state())
    }
}

#[test]
fn counters_carry_on_through_outages_clearing_and_reset() {
    let mut it = Running::new(&format!(
        "{ONE_FLOW}\n[[ports]]\nnode = 'host-2'\noutages = [['1s', '2s']]
         [[ports]]\nnode = 'host-3'\nper_second = {{ PortRcvData = {PERCENT} }}\ncleared_at = '30s'"
    ));
    assert_eq!(it.at(3).received(3), 3.0 + 2.0);
    it.tell("down host-2");
    it.at(5).tell("up host-2");
    assert_eq!(it.at(6).received(3), 6.0 + 3.0);
    it.counters(Lid(3), 1, PortCountersExtended::ID, Method::SET);
    assert_eq!(it.at(7).received(3), 2.0);
    it.at(8).tell("reset host-3");
    assert_eq!(it.at(10).received(3), 4.0);
    assert_eq!(it.at(31).received(3), 2.0);
}

#[test]
fn flows_follow_a_table_that_a_manager_writes() {
    let mut it = Running::new(ONE_FLOW);
    let request = |method| Mad::request(Class::SUBNET, method, AttributeId(0x19), 0);
    let table = it.send(it.leaf(), request(Method::GET)).smp().data;
    for (second, port) in [(2, 0xFF), (5, table[3])] {
        let mut set = request(Method::SET);
        set.smp_mut().data = table;
        set.smp_mut().data[3] = port;
        let leaf = it.leaf();
        it.at(second).send(leaf, set);
    }
    assert_eq!(it.at(6).received(3), 3.0);
}

#[test]
fn swapped_lids_last_and_flows_stay_with_their_hosts() {
    let mut it = Running::new(ONE_FLOW);
    it.at(1).tell("swap-lids host-3 host-30");
    for line in ["down host-9", "reset host-3", "reset host-[3,30]"] {
        assert_eq!([it.host(3).lid(), it.host(30).lid()], [Lid(30), Lid(3)]);
        it.tell(line);
    }
    assert_eq!([it.host(3).lid(), it.host(30).lid()], [Lid(30), Lid(3)]);
    assert_eq!([it.at(3).received(3), it.received(30)], [2.0, 0.0]);
    for line in ["swap-lids host-3 host-3", "swap-lids host-3 host-*", "manager host-3 chief"] {
        assert!(it.fabric.command(it.now, line).is_err(), "{line}");
    }
}

#[test]
fn a_master_hands_over_and_stays_through_sweeps() {
    let mut it = Running::new("");
    it.tell("manager host-5 standby");
    assert_eq!([it.manager(1), it.manager(5)], [Some(SmState::MASTER), Some(SmState::STANDBY)]);
    assert_eq!(it.host(9).master_sm_lid(), Lid(1));
    for line in ["manager host-1 off", "manager host-5 master", "reset host-9", "reset leaf-1"] {
        it.tell(line);
    }
    assert_eq!([it.manager(1), it.manager(5)], [None, Some(SmState::MASTER)]);
    assert_eq!(it.host(9).master_sm_lid(), Lid(5));

    it.fabric.set_manager(it.fabric.attachment(), true);
    assert_eq!(it.manager(5), None);
    assert!(it.fabric.command(it.now, "manager host-5 master").is_err());
}

#[test]
fn a_reset_clears_the_nodes_counters_and_its_peer_counts_it() {
    let mut it = Running::new("[[ports]]\nnode = 'host-3'\ncounters = { LinkDownedCounter = 7 }");
    let leaf = it.leaf();
    it.at(1).tell("reset host-3");
    assert_eq!([it.errors(Lid(3), 1).link_downed(), it.errors(leaf, 3).link_downed()], [0, 1]);
    it.tell("counter host-3 1 LinkDownedCounter 4");
    assert_eq!(it.at(2).errors(Lid(3), 1).link_downed(), 4);
    it.tell("reset host-3,leaf-1");
    assert_eq!([it.errors(Lid(3), 1).link_downed(), it.errors(leaf, 3).link_downed()], [0, 0]);
}

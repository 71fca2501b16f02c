//! The umad transport against a stand-in for the kernel that is built from the kernel's header.
//! It has what ibsim lacks: the long header, P_Key indices and more than one device.

use std::io::{Read, Write};
use std::mem::offset_of;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use madcap_core::requester::Address;
use madcap_core::wire::{Lid, Mad};
use madcap_fabric::{Fabric, Scenario};
use madcap_tests::{Exporter, Run, Scratch, binary, metric, run};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::compile;

const ETIMEDOUT: u32 = 110;
const NO_SMI: &str = "0xa751ec48";

/// `struct record` of `kernel.c`.
#[derive(Clone, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Record {
    agent: u32,
    status: u32,
    timeout_ms: u32,
    retries: u32,
    queue_pair: u32,
    lid: u32,
    p_key_index: u32,
    length: u32,
    mad: Mad,
    /// Where an Omni-Path MAD goes on.
    rest: [u8; 2048 - Mad::SIZE],
}

impl Record {
    fn reply(&self, fabric: &mut Fabric) -> Option<Vec<u8>> {
        let mut to = Address::new(self.mad.header.class(), Lid(self.lid as u16));
        to.queue_pair = self.queue_pair;
        let bytes = [self.mad.as_bytes(), &self.rest].concat();
        Some(
            fabric
                .exchange(Duration::ZERO, fabric.attachment(), to, &bytes[..self.length as usize])
                .pop()?
                .1,
        )
    }
}

pub struct Host {
    root: Scratch,
    library: PathBuf,
    devices: usize,
    /// Each MAD that was written, with the device that it was written to.
    written: Arc<Mutex<Vec<(String, Record)>>>,
}

impl Host {
    pub fn new() -> Self {
        let root = Scratch::default();
        let library =
            compile(&root, include_str!("../../c/kernel.c"), "-shared -fPIC -Wall -Werror");
        Self { root, library, devices: 0, written: Arc::default() }
    }

    /// Adds a device with one Active port. `files` are added to that port's folder.
    pub fn add_port(&self, device: &str, files: &[(&str, &str)]) {
        let usual = [
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("link_layer", "InfiniBand"),
            ("pkeys/0", "0xffff"),
        ];
        for (name, text) in usual.iter().chain(files) {
            self.root.write(
                &format!("sys/class/infiniband/{device}/ports/1/{name}"),
                format!("{text}\n"),
            );
        }
    }

    /// Gives the device a umad node, and returns that node's path.
    fn add_umad(&mut self, device: &str) -> PathBuf {
        let name = format!("umad{}", self.devices);
        self.devices += 1;
        self.root.write("sys/class/infiniband_mad/abi_version", "5\n");
        self.root.write(&format!("sys/class/infiniband_mad/{name}/ibdev"), format!("{device}\n"));
        self.root.write(&format!("sys/class/infiniband_mad/{name}/port"), "1\n");
        self.root.write(&format!("dev/infiniband/{name}"), "")
    }

    /// Adds a device on the scenario's fabric. It vanishes after `lifetime` MADs.
    fn add(
        &mut self,
        device: &'static str,
        files: &[(&str, &str)],
        scenario: &str,
        lifetime: usize,
    ) {
        self.add_port(device, files);
        let node = self.add_umad(device);
        fs::remove_file(&node).unwrap();
        let listener = UnixListener::bind(node).unwrap();
        let mut fabric =
            Fabric::new(Scenario::load(&self.root.write("fabric.toml", scenario)).unwrap())
                .unwrap();
        let written = Arc::clone(&self.written);
        thread::spawn(move || {
            for mut file in listener.incoming().flatten() {
                let mut record = Record::new_zeroed();
                while written.lock().unwrap().len() < lifetime
                    && file.read_exact(record.as_mut_bytes()).is_ok()
                {
                    written.lock().unwrap().push((device.to_owned(), record.clone()));
                    match record.reply(&mut fabric) {
                        Some(reply) => {
                            record.length = reply.len() as u32;
                            record.as_mut_bytes()[offset_of!(Record, mad)..][..reply.len()]
                                .copy_from_slice(&reply);
                        }
                        None => record.status = ETIMEDOUT,
                    }
                    let _ = file.write_all(record.as_bytes());
                }
            }
        });
    }

    fn add_healthy(&mut self, device: &'static str, files: &[(&str, &str)], hosts: usize) {
        self.add(device, files, &format!("topology = 'fat-tree:{hosts}'"), usize::MAX);
    }

    pub fn command(&self) -> Command {
        let mut command = self.root.command(binary());
        command.env("LD_PRELOAD", &self.library).env("FAKE_ROOT", self.root.path());
        command
    }

    fn madcap_with(&self, variable: &str, args: &str) -> Run {
        let mut command = self.command();
        command.env(variable, "1");
        // A busy test machine must not turn into timeouts.
        run(command.args(args.split_whitespace()).args(["--timeout", "20s"]))
    }

    fn madcap(&self, args: &str) -> Run {
        self.madcap_with("FAKE_NEW_KERNEL", args)
    }

    /// The different values of `pick` among the MADs written so far.
    fn seen<T: Ord>(&self, pick: impl Fn(&str, &Record) -> T) -> Vec<T> {
        let written = self.written.lock().unwrap();
        let values: std::collections::BTreeSet<T> =
            written.iter().map(|(device, record)| pick(device, record)).collect();
        values.into_iter().collect()
    }
}

outside_tests! {
    fn both_registration_forms_work_and_the_kernel_never_retries() {
        let mut host = Host::new();
        host.add("mlx5_0", &[], "topology = 'fat-tree:20'\n[[faults]]\nnode = 'host-5'\nsilent = true", usize::MAX);
        for kernel in ["FAKE_NEW_KERNEL", "FAKE_OLD_KERNEL"] {
            host.madcap_with(kernel, "scan --routes").exits(3).shows("on mlx5_0 port 1").shows("19 adapters").shows("4 unanswered");
        }
        assert_eq!(host.seen(|_, mad| (mad.timeout_ms, mad.retries)), [(80_000, 0)]);
    }

    fn the_management_p_key_is_used_wherever_it_is() {
        let mut host = Host::new();
        host.add_healthy("mlx5_0", &[("pkeys/0", "0x8001"), ("pkeys/1", "0x7fff"), ("pkeys/2", "0xffff")], 4);
        host.madcap("scan").exits(0);
        assert_eq!(host.seen(|_, mad| (mad.queue_pair, mad.p_key_index)), [(0, 0), (1, 2)]);
    }

    fn an_omni_path_port_is_detected_and_its_smps_carry_the_management_p_key() {
        let p_keys = [("pkeys/0", "0x8001"), ("pkeys/1", "0x7fff"), ("pkeys/2", "0xffff")];
        let scenario = "topology = 'fat-tree:20'\nfabric = 'omni-path'";
        let kinds = |host: &Host| host.seen(|_, it| (it.mad.header.base_version(), it.queue_pair, it.p_key_index));
        let mut host = Host::new();
        host.add("hfi1_0", &p_keys, scenario, usize::MAX);
        host.madcap("scan --routes").exits(0).shows("on hfi1_0 port 1, Omni-Path").shows("20 adapters");
        assert_eq!(kinds(&host), [(0x80, 0, 2), (0x80, 1, 2)]);

        // Sysfs does not give this one away, so its own NodeInfo does.
        let mut host = Host::new();
        host.add("fabric0", &p_keys, scenario, usize::MAX);
        host.madcap("scan").exits(0).shows("20 adapters");
        assert_eq!(kinds(&host), [(1, 0, 0), (0x80, 0, 2), (0x80, 1, 2)]);

        let mut host = Host::new();
        host.add("hfi1_0", &[("pkeys/0", "0x7fff")], scenario, usize::MAX);
        host.madcap("query NodeInfo 0").exits(0).says("lacks the management P_Key");
    }

    fn smps_go_through_the_smi_device_and_the_rest_through_the_other() {
        let mut host = Host::new();
        let gid = ("gids/0", "fe80:0000:0000:0000:0200:0001:0000:0011");
        host.add_healthy("mlx5_0", &[gid, ("cap_mask", NO_SMI)], 4);
        host.add_healthy("smi0", &[gid, ("cap_mask", "0xa751e848")], 4);
        host.madcap("counters --clear --all-nodes").exits(0).never("using");
        assert_eq!(host.seen(|device, mad| (device.to_owned(), mad.queue_pair)), [("mlx5_0".into(), 1), ("smi0".into(), 0)]);
    }

    fn a_read_names_the_port_it_chose_and_a_write_needs_one_named() {
        let mut host = Host::new();
        host.add_healthy("mlx5_0", &[("link_layer", "Ethernet")], 2);
        host.add_healthy("mlx5_1", &[], 4);
        host.add_healthy("mlx5_2", &[], 6);
        host.madcap("counters --clear --all-nodes").exits(2).says("Choose one with -C");
        assert_eq!(host.seen(|_, _| ()), []);
        host.madcap("scan").exits(0).says("using mlx5_1 port 1").shows("4 adapters");
        host.madcap("-C mlx5_2 counters --clear --all-nodes").exits(0).shows("host-6");
        assert_eq!(host.seen(|device, _| device.to_owned()), ["mlx5_1", "mlx5_2"]);
    }

    fn each_reason_for_having_no_port_has_its_own_remedy() {
        let mut host = Host::new();
        host.madcap("scan").exits(2).says("no RDMA device").says("--sim demo");
        host.add_port("rxe0", &[("link_layer", "Ethernet")]);
        host.madcap("scan").exits(2).says("only Ethernet ports").says("link type");
        host.add_port("mlx5_0", &[]);
        host.madcap("scan").exits(2).says("modprobe ib_umad");
        let node = host.add_umad("mlx5_0");
        host.madcap("scan").exits(2).says("no permission to use /dev/infiniband/umad0").says("udev rule");
        fs::remove_file(node).unwrap();
        host.madcap("scan").exits(2).says("In a container");
    }

    fn a_node_gets_its_own_key_or_the_subnet_s_and_no_other() {
        let mut host = Host::new();
        let protect = |node, key| format!("[[nodes]]\nnode = '{node}'\nm_key = {key}\nm_key_protection = 2\n");
        host.add("mlx5_0", &[], &format!("topology = 'fat-tree:20'\n{}{}", protect("leaf-1", 11), protect("spine-1", 22)), usize::MAX);
        host.root.write("guid2mkey", "0x0200000200010002 0x21\n0x0200000200010003 0x2c\n");
        host.madcap("scan --m-key 11 --m-key-file guid2mkey").exits(3).shows("perhaps key-protected");
        assert_eq!(host.seen(|_, it| (it.queue_pair, it.mad.smp().subnet.m_key().0)), [(0, 11), (1, 0)]);
    }

    fn the_exporter_outlives_an_adapter_that_vanishes_and_comes_back() {
        let mut host = Host::new();
        host.add("mlx5_0", &[], "topology = 'fat-tree:2'", 1000);
        let exporter = Exporter::start(&host.root, &mut host.command(), "--interval 20ms --timeout 20s");
        let metrics = exporter.scrape_when("madcap_sweep_failures_total", 2.0);
        assert!(metric(&metrics, "madcap_sweeps_total", &[]) >= Some(1.0) && metric(&metrics, "madcap_up", &[]) == Some(0.0));
        assert!(host.root.read("exporter.log").contains("/dev/infiniband/umad0: No such device"));
        // The adapter lives for as long as this list is short.
        host.written.lock().unwrap().clear();
        exporter.scrape_when("madcap_sweeps_total", metric(&metrics, "madcap_sweeps_total", &[]).unwrap() + 1.0);
    }

    fn a_driver_that_refuses_an_smp_for_its_own_port_points_to_the_key() {
        let mut host = Host::new();
        host.add_healthy("hfi1_0", &[], 2);
        host.madcap_with("FAKE_PROTECTED", "scan").exits(2).says("refused an SMP").says("MADCAP_M_KEY");
    }

    fn a_port_that_needs_a_global_route_reaches_the_administrator_by_its_gid() {
        let mut host = Host::new();
        host.root.write("small.net", "Ca 1 \"host-1\"\n[1] \"s\"[1]\nCa 1 \"host-4\"\n[1] \"s\"[2]\nSwitch 2 \"s\"\n");
        let files = [("lid", "0x1"), ("sm_lid", "0x1"), ("gids/0", "fe80:0000:0000:0000:0002:c903:0000:0001")];
        host.add("mlx5_0", &files, "topology = 'small.net'", usize::MAX);
        host.madcap_with("FAKE_NEEDS_GRH", "links --via sa").exits(0).shows("host-4");
        host.madcap_with("FAKE_NEEDS_GRH", "scan --via sa").exits(2).says("global route header");
    }

    fn an_adapter_that_vanishes_is_a_clear_error() {
        let mut host = Host::new();
        host.add("mlx5_0", &[], "topology = 'fat-tree:20'", 30);
        host.madcap("scan").exits(2).says("/dev/infiniband/umad0: No such device");
    }
}

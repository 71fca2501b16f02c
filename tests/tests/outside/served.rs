//! `madcap sim serve` with stock tools as its clients.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::thread;

use madcap_tests::{Ibsim, Scratch, binary, run, wait_for};

fn small() -> Ibsim {
    Ibsim::serve(Scratch::default(), "fat-tree:72")
}

/// Connects as the preload library would, and returns the socket for MADs.
fn raw_client(sim: &Ibsim, id: u32) -> UnixDatagram {
    let address =
        |name: String| SocketAddr::from_abstract_name(format!("{}:{name}\0", sim.socket)).unwrap();
    let [control, data] =
        ["ctl", "in"].map(|name| UnixDatagram::bind_addr(&address(format!("{name}{id}"))).unwrap());
    let mut message = [0xDEAD_BEEF, 0, 1, 44, id].map(u32::to_ne_bytes).concat();
    message.resize(80, 0);
    control.send_to_addr(b"not a request", &address("ctl".into())).unwrap();
    control.send_to_addr(&message, &address("ctl".into())).unwrap();
    control.recv(&mut message).unwrap();
    data.connect_addr(&address(format!(
        "out{}",
        u32::from_ne_bytes(message[16..20].try_into().unwrap())
    )))
    .unwrap();
    data
}

outside_tests! {
    fn stock_tools_see_the_topology_from_its_first_node_or_from_sim_host() {
        let scratch = Scratch::default();
        scratch.write("lab.net", "Hca 1 \"alpha\"\n[1] \"sw\"[2]\n\nSwitch 8 \"sw\"\n[3] \"beta\"[1]\n\nHca 1 \"beta\"\n");
        let sim = Ibsim::serve(scratch, "lab.net");
        sim.stock("smpquery -D nodedesc 0").exits(0).shows("alpha");
        sim.stock("ibstat").exits(0).shows("State: Active");
        sim.stock("smpquery -D portinfo 0,1 0").exits(0).shows("IsMulticastFDBTopSupported");
        for host in ["beta", "sw"] {
            run(sim.command("smpquery").args(["-D", "nodedesc", "0"]).env("SIM_HOST", host)).exits(0).shows(host);
            run(sim.command("ibnetdiscover").env("SIM_HOST", host)).exits(0).shows("\"alpha\"");
        }
        assert_ne!(run(sim.command("ibstat").env("SIM_HOST", "gamma")).status, Some(0));
        wait_for("the reason", || sim.scratch.read("serve.log").contains("no node of the topology matches \"gamma\""));
    }

    fn the_console_sets_counters_and_perfquery_clears_them_by_mask() {
        let sim = small();
        let leaf = sim.lid("leaf-2");
        sim.tell("counter leaf-2 3 SymbolErrorCounter 70000");
        sim.tell("counter leaf-2 3 PortRcvErrors 5");
        sim.tell("counter leaf-2 4 PortRcvErrors 6");
        sim.tell("counter leaf-2 3 PortXmitData 0x123456789");
        let read = |port: &str, name| sim.stock(&format!("perfquery {leaf} {port}")).exits(0).fields(name).concat();
        assert_eq!(read("3", "SymbolErrorCounter"), "65535");
        assert_eq!(read("3", "PortXmitData"), "4294967295");
        assert_eq!(read("3 -x", "PortXmitData"), "4886718345");
        assert_eq!(read("255", "PortRcvErrors"), "11");
        sim.stock(&format!("perfquery -R {leaf} 3 0x1")).exits(0);
        assert_eq!([read("3", "SymbolErrorCounter"), read("3", "PortRcvErrors")], ["0", "5"]);
    }

    fn the_console_injects_faults_and_heals_them() {
        let sim = small();
        let probe = format!("smpquery -t 300 nodedesc {}", sim.lid("host-70"));
        for fault in ["silence host-70", "loss host-70 100%", "latency host-70 1h", "down host-70"] {
            sim.tell(fault);
            assert_ne!(sim.stock(&probe).status, Some(0), "{fault}");
            sim.tell("heal host-70");
            sim.tell("up host-70 1");
            sim.stock(&probe).exits(0);
        }
        sim.tell("latency host-70 5ms");
        sim.stock(&probe).exits(0).shows("host-70");
        assert!(sim.ask("down nobody 1").starts_with("error: no node"));
        assert!(sim.ask("down leaf-1 99").contains("has no port 99"));
        assert!(sim.ask("loss leaf-1 5").contains("not a share"));
    }

    fn ibportstate_disables_a_port_and_changes_its_width() {
        let sim = small();
        let port = format!("{} 5", sim.lid("leaf-2"));
        let read = |name| sim.stock(&format!("smpquery portinfo {port}")).exits(0).fields(name).concat();
        sim.stock(&format!("ibportstate {port} disable")).exits(0);
        assert_eq!([read("LinkState"), read("PhysLinkState")], ["Down", "Disabled"]);
        sim.stock(&format!("ibportstate {port} width 1")).exits(0);
        sim.stock(&format!("ibportstate {port} enable")).exits(0);
        assert_eq!([read("LinkState"), read("LinkWidthActive")], ["Active", "1X"]);
    }

    fn many_clients_are_served_beside_ones_that_crash_or_stop_reading() {
        let sim = small();
        let deaf = raw_client(&sim, u32::MAX);
        let mut request = [0; 288];
        // A directed Get of NodeInfo, to the client's own port.
        request[..2].fill(0xFF);
        request[32..36].copy_from_slice(&[1, 0x81, 1, 1]);
        request[49] = 0x11;
        request[64..68].fill(0xFF);
        (0..30_000).for_each(|_| assert_eq!(deaf.send(&request).unwrap(), 288));
        deaf.send(b"short").unwrap();
        for id in 1..20 {
            raw_client(&sim, u32::MAX - id).send(&request).unwrap();
        }
        let expected = sim.stock("ibnetdiscover --ports").exits(0).stdout;
        thread::scope(|scope| {
            for _ in 0..14 {
                scope.spawn(|| assert_eq!(sim.stock("ibnetdiscover --ports").exits(0).stdout, expected));
            }
        });
        deaf.recv(&mut request).unwrap();
        assert_eq!(request[35], 0x81, "its replies have waited for it");
    }

    fn a_manager_that_is_killed_makes_way_for_the_next() {
        let sim = Ibsim::serve(Scratch::default(), "fat-tree:8 --cold");
        drop(sim.start_opensm(""));
        sim.scratch.write("osm.log", "");
        sim.bring_up("");
    }

    fn the_server_outlives_its_input_and_keeps_its_name() {
        let mut sim = small();
        drop(sim.server.0.stdin.take());
        sim.stock("ibnetdiscover").exits(0).shows("host-72");
        run(sim.scratch.command(binary()).args(["sim", "serve", "demo"]).env("IBSIM_SOCKNAME", &sim.socket))
            .exits(2)
            .says("another simulator has that name");
        crate::signal("TERM", sim.server.0.id());
        assert_eq!(sim.server.0.wait().unwrap().code(), Some(0));
    }
}

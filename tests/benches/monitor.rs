//! The monitor on `sim serve`. Run it with `cargo bench --bench monitor`, once `.ci/run` has installed the programs.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use madcap_tests::{
    Background, Exporter, Ibsim, Runs, Scratch, binary, get, metric, run, wait_for,
};

const RUNS: usize = 5;

fn main() {
    refresh();
    report();
    let sizes = std::env::args().skip(1).filter_map(|it| it.parse().ok());
    Some(Vec::from_iter(sizes))
        .filter(|it| !it.is_empty())
        .unwrap_or(vec![1944, 11_664])
        .into_iter()
        .for_each(exporter);
}

/// The difference between a run of many sweeps and a run of one leaves out finding the hosts.
fn refresh() {
    const MORE: u32 = 50;
    let sim = Ibsim::serve(Scratch::default(), "pod:1024");
    let scattered = Vec::from_iter((0..32).map(|unit| format!("{:04}", 32 * unit + 7))).join(",");
    for (what, hosts) in [("of one unit", "0513-0544"), ("one in each unit", &scattered)] {
        let [one, many] = [1, 1 + MORE].map(|sweeps| {
            let (mut command, mut runs) = (sim.command(binary()), Runs::default());
            command.args(format!("watch gpu[{hosts}] --interval 1ms --count {sweeps}").split(' '));
            (0..3).for_each(|_| runs.add(&sim.scratch, &command, "events"));
            runs.median()
        });
        let links =
            sim.madcap(&format!("watch gpu[{hosts}] --count 1")).exits(0).never("no node").stderr;
        println!(
            "32 hosts of 1,024, {what}: {one:.2?} to start, {:.1?} a refresh; {}",
            (many - one) / MORE,
            links.lines().last().unwrap_or_default()
        );
    }
}

fn report() {
    let sim = Ibsim::serve(Scratch::default(), "fat-tree:648 --cold");
    let _opensm = sim.start_opensm("");
    let mut command = sim.command(binary());
    command.args("watch --subscribe --interval 60".split(' ')).env("SIM_HOST", "host-2");
    let log = File::create(sim.scratch.path().join("watch.log")).unwrap();
    let mut watch = Background::start(command.stdout(Stdio::piped()).stderr(log));
    wait_for("the first sweep", || sim.scratch.read("watch.log").contains("watching"));
    let (mut lines, mut runs) =
        (BufReader::new(watch.0.stdout.take().unwrap()).lines(), Runs::default());
    for leaf in 2..2 + RUNS {
        std::thread::sleep(Duration::from_secs(3));
        let pulled = Instant::now();
        sim.tell(&format!("down leaf-{leaf} 20"));
        assert!(
            lines.next().unwrap().unwrap().contains(&format!("link down: leaf-{leaf} port 20"))
        );
        runs.record(pulled.elapsed(), watch.kilobytes("VmHWM"));
    }
    println!("from a pulled cable to its line, 648 hosts under OpenSM: {runs}");
}

fn exporter(hosts: usize) {
    let (sim, mut scans) =
        (Ibsim::serve(Scratch::default(), &format!("fat-tree:{hosts}")), Runs::default());
    (0..RUNS).for_each(|_| scans.add(&sim.scratch, sim.command(binary()).arg("scan"), "overview"));
    println!("{hosts} hosts\n  scan: {scans}");
    let [one, more] = [1, 1 + RUNS].map(|sweeps| {
        let (mut command, mut runs) = (sim.command(binary()), Runs::default());
        command.args(format!("watch --interval 1ms --count {sweeps}").split(' '));
        runs.add(&sim.scratch, &command, "events");
        runs.median()
    });
    println!("  a later sweep of watch: {:.2?}", (more - one) / RUNS as u32);
    for mode in ["", "--compact"] {
        // The scrapes fall between the sweeps, so that neither slows the other.
        let interval = 2 * scans.median() + Duration::from_secs(1);
        let options = format!("--interval {}ms {mode}", interval.as_millis());
        let exporter = Exporter::start(&sim.scratch, &mut sim.command(binary()), &options);
        let (began, mut sweeps) = (Instant::now(), Runs::default());
        for sweep in 2..2 + RUNS as u32 {
            std::thread::sleep((sweep * interval - interval / 4).saturating_sub(began.elapsed()));
            let head = head_of(&exporter);
            assert_eq!(
                [
                    metric(&head, "madcap_sweeps_total", &[]),
                    metric(&head, "madcap_discoveries_total", &[])
                ],
                [Some(sweep.into()), Some(1.0)]
            );
            let seconds = metric(&head, "madcap_sweep_duration_seconds", &[]).unwrap();
            sweeps.record(Duration::from_secs_f64(seconds), exporter.process.kilobytes("VmHWM"));
        }
        let _stalled = [(); 16].map(|()| ask(&exporter));
        let curl = |options: &str| {
            let line = format!(
                "--silent --noproxy * --output /dev/null --write-out %{{size_download}}_bytes_in_%{{time_total}}_s {options} {}",
                exporter.url
            );
            run(sim.scratch.command("curl").args(line.split_whitespace()))
                .exits(0)
                .stdout
                .replace('_', " ")
        };
        let (plain, packed) = (curl(""), curl("--compressed"));
        let series = get(&exporter.url).unwrap().lines().filter(|it| !it.starts_with('#')).count();
        println!("  exporter {mode}\n    a later sweep: {sweeps}");
        println!(
            "    beside 16 stalled readers: {series} series, {plain}; with gzip {packed}; {} kB at most",
            exporter.process.kilobytes("VmHWM")
        );
    }
}

fn ask(exporter: &Exporter) -> TcpStream {
    let mut client = TcpStream::connect(exporter.address()).unwrap();
    client.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    client
}

/// The exporter's own metrics, which come first.
fn head_of(exporter: &Exporter) -> String {
    BufReader::new(ask(exporter)).lines().take(30).map(|line| line.unwrap() + "\n").collect()
}

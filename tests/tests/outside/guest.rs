//! madcap on a real Linux kernel with software adapters, under QEMU. One boot runs all of `data/guest-init`.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use madcap_tests::{Run, Scratch, binary, items, run};
use serde_json::{Value, json};

const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Gathers the programs with their libraries, and the modules, into `initramfs`.
const PACK: &str = r#"
set -e
mkdir -p root/bin root/tools root/modules root/proc root/sys root/dev root/etc
cp /bin/busybox root/bin
cp "$GUEST"/*.ko root/modules
install init root/init
strip -o root/tools/madcap "$MADCAP"
cp compiled root/tools/responder
for tool in ip rdma lspci ibv_devinfo; do cp "$(PATH=$PATH:/usr/sbin:/sbin command -v $tool)" root/tools; done
loaded="/lib/x86_64-linux-gnu/librdmacm.so.1 $(ls /usr/lib/x86_64-linux-gnu/libibverbs/librxe-* /usr/lib/x86_64-linux-gnu/libibverbs/libsiw-*)"
cp -L --parents $loaded /etc/libibverbs.d/rxe.driver /etc/libibverbs.d/siw.driver root
ldd root/tools/* $loaded | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs -I{} cp -L --parents {} root
chmod -R a+rX root
cd root && find . | cpio --quiet -o -H newc > ../initramfs
"#;

fn boot() -> HashMap<String, Run> {
    let scratch = Scratch::default();
    let built = run(&mut scratch.command(Path::new(WORKSPACE).join(".ci/guest-kernel"))).exits(0);
    let guest = Path::new(built.stdout.trim_end());
    scratch.write("init", include_str!("../../data/guest-init"));
    crate::compile(&scratch, include_str!("../../c/responder.c"), "-libumad");
    run(scratch.command("sh").args(["-c", PACK]).env("GUEST", guest).env("MADCAP", binary()))
        .exits(0);
    let machine = "600 qemu-system-x86_64 -M q35 -accel tcg -m 768 -nic none -display none -no-reboot -initrd initramfs
        -serial file:console -serial file:steps
        -device pcie-root-port,id=port1,chassis=1,x-speed=16,x-width=16 -device virtio-rng-pci,bus=port1";
    let mut qemu = scratch.command("timeout");
    qemu.args(machine.split_whitespace())
        .arg("-kernel")
        .arg(guest.join("vmlinuz"))
        .args(["-append", "console=ttyS0 panic=-1 quiet"]);
    let Run { status, stderr, .. } = run(&mut qemu);
    let steps =
        fs::read_to_string(scratch.path().join("steps")).unwrap_or_default().replace('\r', "");
    assert!(
        status == Some(0) && steps.contains("@@step no-library"),
        "{stderr}{}\n{steps}",
        scratch.read("console")
    );
    let step = |text: &str| {
        let (head, output) = text.split_once('\n').unwrap();
        let ((name, status), (stdout, stderr)) =
            (head.split_once(' ').unwrap(), output.split_once("@@errors\n").unwrap());
        (
            name.to_owned(),
            Run {
                command: name.into(),
                status: status.parse().ok(),
                stdout: stdout.into(),
                stderr: stderr.into(),
            },
        )
    };
    steps.split("@@step ").skip(1).map(step).collect()
}

fn step(name: &str) -> Run {
    static STEPS: OnceLock<Option<HashMap<String, Run>>> = OnceLock::new();
    STEPS.get_or_init(|| std::panic::catch_unwind(boot).ok()).as_ref().expect("the guest ran")[name]
        .clone()
}

fn results(run: &Run) -> Vec<Value> {
    items(&run.json()["tests"]).iter().map(|test| json!([test["result"], test["reason"]])).collect()
}

outside_tests! {
    fn on_rxe_the_atomic_tests_run_and_pass() {
        assert_eq!(step("devinfo").shows("ATOMIC_HCA").stdout.matches("ATOMIC_NONE").count(), 1);
        let rxe = step("rxe").exits(0).says("> CompareAndSwap").says("> FetchAndAdd");
        assert_eq!(results(&rxe), vec![json!(["passed", null]); 5]);
    }

    fn on_siw_they_are_skipped_and_none_is_posted() {
        let siw = step("siw").exits(0);
        assert_eq!(results(&siw), [vec![json!(["passed", null]); 2], vec![json!(["skipped", "unsupported"]); 3]].concat());
        assert_eq!(siw.stderr, "> Write\n> Read\n");
        step("siw-required").exits(1).shows("2 passed, 3 skipped");
    }

    fn without_libibverbs_only_the_selftest_is_refused() {
        step("no-library").exits(2).says("libibverbs.so.1 cannot be loaded");
    }

    fn the_umad_transport_gets_a_reply_a_status_and_a_timeout_from_the_kernel() {
        assert!(step("reply").exits(0).stdout.starts_with("cafe0000"));
        step("status").exits(3).says("0x000c").says("MADs sent: 1)");
        step("timeout").exits(3).says("no answer").says("MADs sent: 2)");
    }

    fn an_ordinary_user_can_list_the_adapters() {
        let listed = step("adapters").exits(0).json();
        let summary = |it: &Value| json!([it["name"], it["ports"][0]["state"]["read"], it["pci"]["skipped"]]);
        let expected = ["rxe0", "siw0"].map(|name| json!([name, "Active", "no_pci_device"]));
        assert_eq!(items(&listed["adapters"]).iter().map(summary).collect::<Vec<_>>(), expected);
    }

    fn a_live_root_port_and_endpoint_read_the_same_as_root_and_as_a_user() {
        step("lspci").shows("LnkSta: Speed 2.5GT/s, Width x1");
        for (name, hidden) in [("pci-root", Value::Null), ("pci-user", "needs_root".into())] {
            let listed = step(name).exits(0).json();
            let linked: Vec<_> = items(&listed["functions"]).iter().filter(|it| !it["link"].is_null()).collect();
            let link = |it: &&Value| ["speed_gts", "width", "max_speed_gts", "max_width", "verdict"].map(|key| it["link"][key].clone());
            assert_eq!(json!(linked.iter().map(link).collect::<Vec<_>>()), json!([[2.5, 1, 16.0, 16, "limited"], [2.5, 1, 2.5, 1, "full"]]), "{name}");
            assert_eq!([&linked[1]["express"]["skipped"], &linked[1]["reaches_root"]], [&hidden, &true.into()]);
        }
        step("pci-one").exits(0).shows("Hop 0000:01:00.0 to 0000:00:").shows("only root can read");
    }
}

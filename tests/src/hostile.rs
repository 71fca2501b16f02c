//! A fabric whose descriptions try to be more than text.

use crate::Scratch;

pub const HOSTILE: [&[u8]; 5] = [
    b"q\"u#o\\te<b>\x1b[31m\xff&amp;\\N",
    b"=cmd|' /C calc'!A0",
    b"</script><img src=x onerror=console.error(1)><!--",
    b"two\nSwitchName=evil Nodes=all\\",
    b"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcde\"",
];

/// Each hostile description on a host, and the first two also on its switch and on a spine. There
/// is one plain host, and an aggregation node. Every hostile host's link is degraded.
pub fn hostile_fabric() -> Scratch {
    let described = |index: usize| {
        format!(
            "# description bytes: {}\n",
            HOSTILE[index].iter().map(|byte| format!("{byte:02x}")).collect::<String>()
        )
    };
    let mut net: String = (0..HOSTILE.len())
        .map(|n| format!("{}Ca 1 \"h{n}\"\n[1] \"leaf\"[{}]\n", described(n), n + 1))
        .collect();
    net += &format!(
        "Ca 1 \"plain01\"\n[1] \"leaf\"[6]\n{}Switch 9 \"leaf\"\n[8] \"spine\"[1]\n",
        described(0)
    );
    net += &format!(
        "{}Switch 9 \"spine\"\ndevid=0xcf09\nCa 1 \"sharp01\"\n[1] \"leaf\"[9]\n",
        described(1)
    );
    let rules = (0..HOSTILE.len()).map(|n| format!("[[ports]]\nnode = 'h{n}'\nrate = '1xSDR'\n"));
    let scratch =
        Scratch::with_scenario(&format!("topology = 'fabric.net'\n{}", rules.collect::<String>()));
    scratch.write("fabric.net", net);
    scratch
}

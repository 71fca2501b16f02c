//! What goes wrong during one scan.

use std::fmt::Write;

use fastrand::Rng;

use crate::world::{Port, World};

#[derive(Default)]
pub struct Faults {
    pub scenario: String,
    /// The cable that goes down and comes back.
    pub flapping: Option<Port>,
    /// Whether some node answers that it lacks an attribute, which is then rightly a skip.
    pub refuses: bool,
    /// Whether nothing is ever lost or wrong, so that the scan must be complete.
    pub are_harmless: bool,
}

pub fn choose(world: &World, random: &mut Rng) -> Faults {
    let mut faults = Faults { are_harmless: true, ..Faults::default() };
    for _ in 0..random.usize(..5) {
        let chance = [0.02, 0.1, 0.3, 0.6, 1.0][random.usize(..5)];
        let narrowed = [
            "",
            "",
            "class = 'subnet'",
            "class = 'performance'",
            "attribute = 'PortInfo'",
            "attribute = 'LinearForwardingTable'",
        ][random.usize(..6)];
        let sometimes = |effect: &str| format!("{effect}\nchance = {chance}\n{narrowed}");
        let (effect, is_harmless) = match random.u8(..13) {
            0 | 1 => (sometimes("silent = true"), false),
            2 => ("silent = true".into(), false),
            3 => (sometimes(&format!("delay = '{}ms'", random.u32(1..500))), false),
            4 => (sometimes("jitter = '400ms'"), false),
            5 => (sometimes("jitter = '1ms'"), true),
            6 => (sometimes("duplicate = true"), true),
            7 => (sometimes("status = 1"), false),
            8 => {
                let status = [0x0C, 0x1C, 0x08, 0x0100][random.usize(..4)];
                faults.refuses |= status <= 0x0C;
                (sometimes(&format!("status = {status}")), false)
            }
            9 => (sometimes(&format!("truncate = {}", random.usize(..300))), false),
            10 => (sometimes("mismatch = true"), false),
            11 => ("redirect_qp = 5".into(), true),
            _ => ("redirect_qp = 1".into(), false),
        };
        let node = if random.u8(..4) == 0 {
            "*".into()
        } else {
            format!("n{}", random.usize(1..world.nodes.len()))
        };
        writeln!(faults.scenario, "[[faults]]\nnode = '{node}'\n{effect}").unwrap();
        faults.are_harmless &= is_harmless;
    }
    faults.flapping = random.choice(world.cables.keys().copied()).filter(|_| random.u8(..4) == 0);
    if let Some((node, port)) = faults.flapping {
        let (from, length) = (random.u32(1..600), [50, 500, 300_000, 5_000_000][random.usize(..4)]);
        writeln!(
            faults.scenario,
            "[[ports]]\nnode = 'n{node}'\nport = {port}\noutages = [['{from}us', '{}us']]",
            from + length
        )
        .unwrap();
        faults.are_harmless = false;
    }
    faults
}

//! `ibportstate`'s writes against the stock tool's. Each side has a fabric of its own.

use madcap_tests::Ibsim;

use super::{Bed, director};

outside_tests! {
    fn both_switch_a_port_off_and_on_alike() {
        let beds = [false, true].map(|is_ours| {
            let sim = Ibsim::start(director::TOPOLOGY.as_bytes());
            sim.bring_up("");
            (Bed::new(sim, true), is_ours)
        });
        for (line, state) in [
            ("-D 0,1 3 disable", "Disabled"),
            ("-D 0,1 3 on", "Polling"),
            ("{lid cisco-2} 2 off", "Disabled"),
            ("{lid cisco-2} 2 enable", "Polling"),
            ("{lid cisco-1} 3 reset", "Polling"),
            ("-D 0,1 3 speed 1 width 1", "1X"),
            ("-D 0,1 3 width 255 espeed 30 reset", "Polling"),
            ("-D 0 1 reset", "Polling"),
        ] {
            let [theirs, ours] = beds.each_ref().map(|(bed, is_ours)| {
                let (status, lines) = bed.outcome(&bed.filled(&format!("ibportstate {line}")), *is_ours);
                // The stock tool writes the LID 0x1234 where there is none.
                (status, lines.join("\n").replace(".4660", ".0"))
            });
            assert_eq!(theirs, ours, "{line}");
            assert!(ours.1.split_once("After PortInfo set").unwrap().1.contains(state), "{line}");
        }
    }
}

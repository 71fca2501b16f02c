//! The HTML report of a large fabric in Chromium. Run it with `cargo bench --bench report`, once
//! `.ci/run` has installed the programs.

use std::time::Instant;

use madcap_tests::{Browser, Runs, Scratch, binary, items};

const RUNS: usize = 5;

/// The milliseconds from each of some actions until the frame that shows it has been drawn.
const TIMES: &str = "await (async () => {
    const drawn = () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    const time = async action => { const start = performance.now(); await action(); await drawn(); return performance.now() - start };
    const go = address => new Promise(done => { addEventListener('hashchange', done, { once: true }); location.hash = address });
    const type = (box, text) => { box.value = text; box.dispatchEvent(new Event('input')) };
    const links = $$('#cables tbody a').map(it => it.hash);
    return [
        await time(() => go(links[0])),
        await time(() => go(links[3])),
        await time(() => type($('#search'), 'host-9')),
        await time(() => $('#zoom-in').click()),
        await time(() => type($('#cables input'), 'host-9')),
    ];
})()";

fn main() {
    let scratch = Scratch::with_scenario(
        "topology = 'fat-tree:11664'\nports = [{ node = 'host-*77', rate = '1xEDR' }]",
    );
    let browser = Browser::start(&scratch);
    for options in ["", "--cables"] {
        let (mut command, mut writing) = (scratch.command(binary()), Runs::default());
        command.args(format!("--sim scenario.toml export html {options}").split_whitespace());
        writing.add(&scratch, &command, "report.html");
        let megabytes = scratch.read("report.html").len() as f64 / 1e6;
        println!("11,664 hosts {options}\n  {megabytes:.1} MB, scanned and written in {writing}");
        let mut times = [const { Vec::new() }; 6];
        for _ in 0..RUNS {
            let started = Instant::now();
            browser.open(&scratch);
            assert_eq!(browser.value("$$('.mark.error').length > 0"), true);
            times[0].push(started.elapsed().as_secs_f64() * 1e3);
            for (time, all) in items(&browser.value(TIMES)).iter().zip(&mut times[1..]) {
                all.push(time.as_f64().unwrap());
            }
        }
        browser.assert_quiet();
        let actions = [
            "opening",
            "a first selection",
            "a later one",
            "a search",
            "zooming",
            "filtering the cables",
        ];
        for (action, mut all) in actions.into_iter().zip(times) {
            all.sort_by(f64::total_cmp);
            println!("  {action}: {:.0} ms ({:.0} to {:.0})", all[RUNS / 2], all[0], all[RUNS - 1]);
        }
    }
}

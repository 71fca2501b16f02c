use std::io::{self, stdin, stdout};
use std::os::fd::AsFd;

use madcap_fabric::{Fabric, Scenario, Server};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut fabric = Fabric::new(Scenario::load("fat-tree:4".as_ref())?.cold())?;
    fabric.attach("host-3", my_card::Card::power_on())?;

    let server = Server::bind(fabric, &std::env::var("IBSIM_SOCKNAME").unwrap_or("sim".into()))?;
    let (stop, _never_written) = io::pipe()?;
    println!("ready");
    Ok(server.run(stdin().as_fd(), stop.as_fd(), stdout(), |line| eprintln!("{line}"))?)
}

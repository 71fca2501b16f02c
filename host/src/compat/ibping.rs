//! `ibping`, and the server that answers it.

use std::io::Write;
use std::time::Duration;
use std::{fs, process};

use madcap_collect::transport::Service;
use madcap_collect::{Effort, Session, interrupt};
use madcap_core::requester::Address;
use madcap_core::wire::{AttributeId, Class, Mad, Method, Status};
use madcap_model::text::safe;
use zerocopy::FromBytes;

use super::flag::Flag;
use super::options::Call;
use super::remote::{Backend, Destination};
use super::{OrFail, Outcome, Stop, Tool};

pub const TOOL: Tool = Tool {
    name: "ibping",
    arguments: "DESTINATION",
    flags: &[
        Flag::Count.switch('c', "stop after this many").taking("N"),
        Flag::Flood.switch('f', "do not wait between them, and print only the sum"),
        Flag::Oui.switch('o', "use this vendor's OUI").taking("N"),
        Flag::Server.switch('S', "answer the pings of others"),
    ],
    lacks: "DKy",
    run,
};

const PING: Class = Class(0x32);
const OPENIB: u32 = 0x00_1405;
const INTERVAL: Duration = Duration::from_secs(1);

fn run(call: &Call, out: &mut dyn Write) -> Outcome<u8> {
    let (oui, text) = (call.number(Flag::Oui)?.unwrap_or(OPENIB), call.arguments.first());
    if text.is_none() && !call.has(Flag::Server) {
        return Err(Stop::Usage(String::new()));
    }
    let opened = call.open(false)?;
    let backend = Backend::new(&opened, call);
    let session = backend.survey().or_fail("can't register ping class 50 on this port")?.session();
    let Some(text) = text.filter(|_| !call.has(Flag::Server)) else { return serve(session, oui) };
    let to = backend.destination(call, text, "destination port")?;
    // A signal is the usual way to end it, and must still bring the statistics.
    let _ = interrupt::watch(|_| ());
    interrupt::defer();
    ping(call, out, session, (to, oui))?;
    if interrupt::is_deferred() {
        out.flush()?;
        process::exit(0);
    }
    Ok(0)
}

fn serve(session: &Session, oui: u32) -> Outcome<u8> {
    let service = Service { class: PING, oui, method: Method::GET };
    session.listen(service).or_fail("can't serve class 50 on this port")?;
    let names =
        ["hostname", "domainname"].map(|it| fs::read_to_string(format!("/proc/sys/kernel/{it}")));
    let names =
        Vec::from_iter(names.iter().flatten().map(|it| it.trim()).filter(|it| !it.is_empty()));
    // Only a simulation or a capture gets to the end of such a wait.
    while let Some((from, request)) = session.next_request(Duration::MAX)? {
        let Ok((mut mad, _)) = Mad::read_from_prefix(&request) else { continue };
        let Some(ping) = mad.with_oui_mut() else { continue };
        ping.data.fill(0);
        ping.data.iter_mut().zip(names.join(".").bytes()).for_each(|(place, byte)| *place = byte);
        mad.header.answer(Status::OK);
        session.reply(from, mad.as_ref())?;
    }
    Ok(0)
}

fn milliseconds(time: Duration) -> String {
    format!("{}.{:03}", time.as_millis(), time.as_micros() % 1000)
}

fn ping(
    call: &Call,
    out: &mut dyn Write,
    session: &Session,
    (to, oui): (Destination, u32),
) -> Outcome<()> {
    let mut request = Mad::request(PING, Method::GET, AttributeId(0), 0);
    request.with_oui_mut().into_iter().for_each(|it| it.set_oui(oui));
    let mut address = Address::new(PING, to.lid());
    address.service_level = to.service_level;
    let (count, started) = (call.number(Flag::Count)?.unwrap_or(u32::MAX), session.now());
    let (mut sent, mut answered, mut host) = (0, 0, String::new());
    let (mut least, mut most, mut total) = (None::<Duration>, Duration::ZERO, Duration::ZERO);
    while sent < count && !interrupt::is_deferred() {
        let before = session.now();
        let reply =
            session.run(session.exchange(address, request.as_ref().to_vec(), Effort::Once))?.reply;
        let time = session.now().saturating_sub(before);
        let mad = reply.ok().and_then(|it| Some(Mad::read_from_prefix(&it).ok()?.0));
        sent += 1;
        if let Some(pong) = mad.as_ref().and_then(Mad::with_oui) {
            host = safe(pong.data.split(|&byte| byte == 0).next().unwrap_or_default());
            (least, most) = (Some(least.map_or(time, |it| it.min(time))), most.max(time));
            (answered, total) = (answered + 1, total + time);
            if !call.has(Flag::Flood) {
                writeln!(out, "Pong from {host} ({to}): time {} ms", milliseconds(time))?;
            }
        }
        if !call.has(Flag::Flood) {
            out.flush()?;
            session.wait_until(session.now() + INTERVAL)?;
        }
    }
    let loss = (u64::from(sent - answered) * 100).checked_div(sent.into()).unwrap_or(0);
    let times = [least, total.checked_div(answered), Some(most)]
        .map(|it| milliseconds(it.unwrap_or_default()));
    Ok(writeln!(
        out,
        "\n--- {host} ({to}) ibping statistics ---\n\
         {sent} packets transmitted, {answered} received, {loss}% packet loss, time {} ms\n\
         rtt min/avg/max = {} ms",
        session.now().saturating_sub(started).as_millis(),
        times.join("/")
    )?)
}

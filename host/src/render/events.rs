//! `watch`: a line for each change.

use std::io::{self, Write};
use std::time::SystemTime;

use madcap_analysis::history::Event;
use madcap_model::SCHEMA;
use madcap_model::text::inert_json;
use serde::Serialize;

#[derive(Serialize)]
struct Line<'a> {
    schema: u32,
    time: &'a str,
    #[serde(flatten)]
    event: &'a Event,
    text: String,
}

pub fn write(events: &[Event], as_json: bool) -> io::Result<()> {
    let time = &humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let local_time = jiff::Zoned::now().strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();
    let mut out = io::stdout().lock();
    events.iter().try_for_each(|event| {
        if !as_json {
            return writeln!(out, "{local_time} {event}");
        }
        let line = Line { schema: SCHEMA, time, event, text: event.to_string() };
        writeln!(out, "{}", inert_json(&serde_json::to_string(&line)?))
    })
}

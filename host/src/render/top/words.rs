//! The cells and sentences that `top` has on the screen and in its table alike.

use madcap_analysis::traffic::Load;
use madcap_model::text::{count, grouped, safe};
use madcap_names::host_list;

use super::board::{Board, Row, TierTotals, Totals};

const NOT_MEASURED: &str = "-";

pub const TIER_TITLES: [&str; 9] =
    ["Tier", "Links", "Use up", "max", "waiting", "Use down", "max", "waiting", "Errors"];

pub fn percent(share: Option<f64>) -> String {
    share.map_or(NOT_MEASURED.into(), |it| format!("{:.0}%", 100.0 * it))
}

/// In at most four characters, such as `200M`.
pub fn brief(number: Option<f64>) -> String {
    let Some(number) = number else { return NOT_MEASURED.into() };
    let scaled = ["", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(0..)
        .map(|it| (number / 1000_f64.powi(it.1), it.0));
    match scaled.clone().find(|it| it.0 < 999.5).or(scaled.last()).unwrap_or_default() {
        (number, unit) if number < 9.95 && !unit.is_empty() => format!("{number:.1}{unit}"),
        (number, unit) => format!("{number:.0}{unit}"),
    }
}

pub fn waiting(load: Load, as_share: bool) -> String {
    match as_share {
        _ if load.wait_saturated => "max".into(),
        true => percent(load.wait_share),
        false => brief(load.wait_ticks_per_second),
    }
}

pub fn wait_title(as_share: bool) -> &'static str {
    if as_share { "Wait" } else { "Wait/s" }
}

impl TierTotals {
    pub fn cells(&self) -> Vec<String> {
        let of = |it: Totals| {
            [
                percent(it.mean_use()),
                percent(it.highest_use),
                it.waiting_ports.map_or(NOT_MEASURED.into(), grouped),
            ]
        };
        let (first, errors) =
            ([self.name.clone(), grouped(self.links)], brief(self.new_errors.map(|it| it as f64)));
        first.into_iter().chain(of(self.up)).chain(of(self.down)).chain([errors]).collect()
    }
}

impl Row {
    pub fn name(&self) -> String {
        format!("{} > {}", self.ends[0], self.ends[1])
    }
}

impl Board {
    pub fn heading(&self) -> String {
        let over = self.seconds.map(|it| format!(", over {it:.1} s"));
        format!("{}: {}{}", self.source, count(self.rows.len(), "link"), over.unwrap_or_default())
    }

    /// Any host that is missing, and then the likeliest cause, or that there is none.
    pub fn verdict(&self) -> String {
        Vec::from_iter(self.missing_hosts().into_iter().chain([self.cause()])).join(" ")
    }

    pub fn missing_hosts(&self) -> Option<String> {
        let names = safe(host_list::abbreviate(&self.missing).as_bytes());
        (!names.is_empty())
            .then(|| format!("Not on the fabric: {names}; down, silent or misspelt."))
    }

    fn cause(&self) -> String {
        let is_measured = |row: &Row| row.waiting().wait_ticks_per_second.is_some();
        match self.causes()[..] {
            [first, ref others @ ..] => {
                let more = (!others.is_empty()).then(|| format!(" {} suspect too.", match others.len() {
                    1 => "1 other link is".into(),
                    links => format!("{} other links are", grouped(links)),
                }));
                let why = first.explanation().unwrap_or_default();
                let title = if first.is_slow_and_idle() { "Idle, but worth a look" } else { "Likely cause" };
                format!("{title}: {} {why}.{}", first.name(), more.unwrap_or_default())
            }
            [] if self.rows.iter().any(is_measured) => "No link that was read is slow, faulty or congested, by its counters. `madcap check --cables` reads bit errors and light.".into(),
            [] => "No link that was read is slow or faulty. No port gave its PortXmitWait, so congestion cannot be seen.".into(),
        }
    }

    /// What to keep in mind.
    pub fn cautions(&self) -> Vec<String> {
        let rows = |test: fn(&Row) -> bool| self.rows.iter().filter(|row| test(row)).count();
        let unread =
            rows(|row| row.highest_use().is_none() && row.status != super::board::Status::Down);
        let stuck = rows(|row| row.waiting().wait_saturated);
        let hiding = rows(Row::hides_errors);
        let is_full_uplink =
            |row: &&Row| !row.leads_to_host && row.marks() == ["root"] && row.loads[0].is_full();
        let full_host = (self.causes().first().copied().filter(is_full_uplink))
            .and_then(|_| self.rows.iter().find(|row| row.leads_to_host && row.loads[0].is_full()));
        let clear = "`madcap counters --clear` starts it again";
        let cautions = [
            full_host.map(|row| {
                format!("The link to {} is full too; if the traffic goes there, other routes would not help.", row.ends[1].name())
            }),
            (hiding > 0).then(|| {
                format!("An error counter is at its maximum on {}, and hides new errors; {clear}.", count(hiding, "link"))
            }),
            self.has_target.then(|| "Counters include other jobs' traffic.".into()),
            (self.broken_routes > 0).then(|| "Some routes could not be followed.".into()),
            (unread > 0).then(|| format!("The use of {} is not known.", count(unread, "link"))),
            (stuck > 0).then(|| {
                format!("PortXmitWait is at its maximum on {}; {clear}.", count(stuck, "link"))
            }),
        ];
        cautions.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_number_has_at_most_four_characters() {
        let numbers = [0.0, 999.4, 999.6, 9_949.0, 9_951.0, 2e8].map(|it| brief(Some(it)));
        assert_eq!(numbers, ["0", "999", "1.0k", "9.9k", "10k", "200M"]);
    }
}

//! Which columns of a plan hold the two ends of a cable.

use std::str::FromStr;

/// Columns by their index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub names: [usize; 2],
    pub ports: [usize; 2],
    pub guids: [Option<usize>; 2],
    pub id: Option<usize>,
    pub rate: Option<usize>,
    /// NDT files list management cables too.
    pub link_type: Option<usize>,
}

/// The columns as a user names them, each by its heading or its letter.
#[derive(Clone)]
pub struct Columns(Vec<String>);

impl FromStr for Columns {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let columns = Vec::from_iter(text.split(',').map(|it| it.trim().to_owned()));
        match (4..=6).contains(&columns.len()) && !columns[..4].contains(&String::new()) {
            true => Ok(Self(columns)),
            false => Err(
                "expected DEVICE,PORT,DEVICE,PORT and perhaps ID,RATE, each a heading or a column's letter, as in B,C,F,G",
            ),
        }
    }
}

impl Columns {
    /// The layout, and whether `row` is its heading. `None` if `row` lacks a heading that was named.
    pub fn find(&self, row: &[String]) -> Option<(Layout, bool)> {
        let by_heading = |name: &str| row.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        let by_letter = |name: &str| match name.to_ascii_uppercase().as_bytes() {
            [only @ b'A'..=b'Z'] => Some(usize::from(only - b'A')),
            [first @ b'A'..=b'C', second @ b'A'..=b'Z'] => {
                Some(usize::from(first - b'A' + 1) * 26 + usize::from(second - b'A'))
            }
            _ => None,
        };
        let mut found = [None; 6];
        for (place, name) in found.iter_mut().zip(&self.0).filter(|it| !it.1.is_empty()) {
            *place = Some(by_letter(name).or_else(|| by_heading(name))?);
        }
        let is_heading = self.0.iter().any(|name| !name.is_empty() && by_letter(name).is_none());
        let (names, ports) = ([found[0]?, found[2]?], [found[1]?, found[3]?]);
        Some((
            Layout {
                names,
                ports,
                guids: [None; 2],
                id: found[4],
                rate: found[5],
                link_type: None,
            },
            is_heading,
        ))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Name,
    Port,
    Guid,
    Id,
    Rate,
    LinkType,
}

/// A heading's words in small letters. `StartDevice` has two, and so has `port2`.
fn words(heading: &str) -> Vec<String> {
    let characters = Vec::from_iter(heading.trim_start_matches("#Fields:").chars());
    let words = characters.chunk_by(|a, b| {
        (a.is_alphabetic() && b.is_lowercase())
            || (a.is_uppercase() && b.is_uppercase())
            || (a.is_numeric() && b.is_numeric())
    });
    words
        .filter(|it| it[0].is_alphanumeric())
        .map(|it| String::from_iter(it).to_lowercase())
        .collect()
}

/// What a heading stands for, and which end if it says.
fn role(heading: &str) -> Option<(Role, Option<usize>)> {
    const SIDES: [&str; 2] = [
        "source src start from a local near 1",
        "destination dest dst end to z b remote far peer target neighbor neighbour 2",
    ];
    const NAMES: &str = "device name node host hostname switch server system leaf spine equipment";
    let mut words = words(heading);
    // As in `SOURCEPORT`, or `startdevice`.
    if let [only] = &words[..] {
        let mut sides = SIDES.iter().flat_map(|it| it.split(' ')).filter(|it| it.len() > 2);
        words = sides
            .find_map(|side| {
                Some(vec![side.into(), only.strip_prefix(side).filter(|it| it.len() > 3)?.into()])
            })
            .unwrap_or(words);
    }
    let is_among = |list: &str, word: &String| list.split(' ').any(|it| it == word);
    let side = SIDES.iter().position(|list| words.iter().any(|word| is_among(list, word)));
    words.retain(|word| !SIDES.iter().any(|list| is_among(list, word)) && word != "side");
    let (has, is_all) = (
        |list| words.iter().any(|word| is_among(list, word)),
        |list| words.iter().all(|word| is_among(list, word)),
    );
    let role = match () {
        () if words.is_empty() => side.filter(|_| heading.len() > 1).map(|_| Role::Name)?,
        () if is_all(NAMES) => Role::Name,
        () if has("port interface hca nic adapter")
            && words.iter().all(|it| {
                is_among("port interface hca nic adapter ib number num no label id", it)
                    || is_among(NAMES, it)
            }) =>
        {
            Role::Port
        }
        () if has("guid") && is_all("node guid") => Role::Guid,
        () if side.is_some() => return None,
        () if words == ["link", "type"] => Role::LinkType,
        () if has("rate speed") && is_all("rate speed link port planned expected gb gbps s") => {
            Role::Rate
        }
        () if is_all("cable link id label number no nr tag")
            && words != ["link"]
            && words != ["no"] =>
        {
            Role::Id
        }
        () => return None,
    };
    Some((role, side))
}

/// The layout, if `row` is a heading. The error has the columns that could each be meant.
pub fn detect(row: &[String]) -> Option<Result<Layout, Vec<usize>>> {
    let roles = row
        .iter()
        .enumerate()
        .filter(|it| it.1.len() <= 40)
        .filter_map(|(index, cell)| Some((index, role(cell)?)));
    let roles = Vec::from_iter(roles);
    let with = |wanted| {
        Vec::from_iter(roles.iter().filter(|it| it.1.0 == wanted).map(|it| (it.0, it.1.1)))
    };
    let (names, ports) = (with(Role::Name), with(Role::Port));
    if names.len() < 2 || ports.len() < 2 {
        return None;
    }
    let of_side = |columns: &[(usize, Option<usize>)], side| match Vec::from_iter(
        columns.iter().filter(|it| it.1 == Some(side)),
    )[..]
    {
        [only] => Some(only.0),
        _ => None,
    };
    let by_side = |columns: &[_]| Some([of_side(columns, 0)?, of_side(columns, 1)?]);
    // Headings that say no side repeat, so the first port goes with the first device.
    let pair = |columns: &[(usize, _)]| {
        by_side(columns).or(if let [a, b] = columns { Some([a.0, b.0]) } else { None })
    };
    let (Some(mut found_names), Some(mut found_ports)) = (pair(&names), pair(&ports)) else {
        let mut all = Vec::from_iter(names.iter().chain(&ports).map(|it| it.0));
        all.sort_unstable();
        return Some(Err(all));
    };
    if by_side(&names).is_none() || by_side(&ports).is_none() {
        found_names.sort_unstable();
        found_ports.sort_unstable();
    }
    let first = |role| with(role).first().map(|it| it.0);
    let id = with(Role::Id)
        .iter()
        .map(|it| it.0)
        .max_by_key(|&index| (words(&row[index]).len(), usize::MAX - index));
    let guids = [0, 1].map(|side| of_side(&with(Role::Guid), side));
    Some(Ok(Layout {
        names: found_names,
        ports: found_ports,
        guids,
        id,
        rate: first(Role::Rate),
        link_type: first(Role::LinkType),
    }))
}

/// As a spreadsheet calls a column.
pub fn letter(index: usize) -> String {
    let letter = |index: usize| char::from(b'A' + (index % 26) as u8);
    (index / 26).checked_sub(1).map(letter).into_iter().chain([letter(index)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(headings: &str) -> Option<Result<Layout, Vec<usize>>> {
        detect(&Vec::from_iter(headings.split(',').map(String::from)))
    }

    #[test]
    fn the_ends_are_found_under_the_headings_that_people_use() {
        for (headings, names, ports) in [
            ("#StartDevice,StartPort,EndDevice,EndPort,LinkType", [0, 2], [1, 3]),
            (
                ",rack #,#Fields:StartDevice,StartPort,StartDeviceLocation,EndDevice,EndPort",
                [2, 5],
                [3, 6],
            ),
            ("Rack,U,Name,HCA/Port,Rack,U,Name,Port", [2, 6], [3, 7]),
            ("A-Node Name,A-Type,A-Port,Z-Node Name,Z-Type,Z-Port", [0, 3], [2, 5]),
            ("To Port,To,From,From Port", [2, 1], [3, 0]),
            ("Host,NIC,Switch,Switch port", [0, 2], [1, 3]),
            ("SOURCEDEVICE,SOURCEPORT,DESTDEVICE,DESTPORT", [0, 2], [1, 3]),
            ("a_name,a_guid,a_kind,a_port,a_lid,b_name,b_guid,b_port", [0, 5], [3, 7]),
        ] {
            let layout = found(headings).unwrap().unwrap();
            assert_eq!((layout.names, layout.ports), (names, ports), "{headings}");
        }
    }

    #[test]
    fn it_does_not_guess_among_three() {
        assert_eq!(found("Host,Port,Leaf,Port,Spine,Port"), Some(Err(vec![0, 1, 2, 3, 4, 5])));
        assert_eq!(found("node1,port 1,leaf-2,7"), None);
    }
}

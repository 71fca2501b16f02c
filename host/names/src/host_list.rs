//! Host lists as Slurm writes them: `gpu[001-032,040],login1`.

use std::collections::{BTreeMap, BTreeSet};

/// No subnet has so many nodes.
const LIMIT: usize = 100_000;
const LONGEST_NAME: usize = 1024;

/// Each name of `list`, or what is wrong with it.
pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let mut is_inside = false;
    let items = list.split(|c| {
        is_inside = c == '[' || (is_inside && c != ']');
        c == ',' && !is_inside
    });
    let mut all = Vec::new();
    for item in items.map(str::trim).filter(|item| !item.is_empty()) {
        all.extend(expand_item(item, LIMIT - all.len())?);
    }
    Ok(all)
}

fn expand_item(item: &str, room: usize) -> Result<Vec<String>, String> {
    let (mut names, mut rest) = (vec![String::new()], item);
    loop {
        let (text, bracket) = rest.split_once('[').map_or((rest, None), |it| (it.0, Some(it.1)));
        if names[0].len() + text.len() > LONGEST_NAME {
            return Err(format!("a name is longer than the limit of {LONGEST_NAME} bytes"));
        }
        names.iter_mut().for_each(|name| name.push_str(text));
        let Some(bracket) = bracket else {
            return if names.len() <= room { Ok(names) } else { Err(too_many()) };
        };
        let (ranges, after) =
            bracket.split_once(']').ok_or_else(|| format!("{item:?} has a [ without its ]"))?;
        let mut numbers = Vec::new();
        for range in ranges.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (width, bounds) =
                (first.trim().len(), [first, last].map(|it| it.trim().parse::<u32>()));
            let [Ok(first), Ok(last)] = bounds else {
                return Err(format!(
                    "in {item:?}, {range:?} is not a number or a range such as 001-032"
                ));
            };
            let count = last
                .checked_sub(first)
                .ok_or_else(|| format!("in {item:?}, {range:?} runs backwards"))?;
            if (numbers.len() + count as usize + 1) * names.len() > room {
                return Err(too_many());
            }
            numbers.extend(
                (first..=last).map(|number| format!("{number:0width$}", width = width.min(64))),
            );
        }
        names = names
            .iter()
            .flat_map(|name| numbers.iter().map(move |it| format!("{name}{it}")))
            .collect();
        rest = after;
    }
}

fn too_many() -> String {
    format!("the list has more than the limit of {LIMIT} names")
}

/// Names as Slurm abbreviates them: `node[01-04,09]`.
pub fn abbreviate(names: &BTreeSet<String>) -> String {
    let mut by_stem: BTreeMap<&str, Vec<(usize, u32, &str)>> = BTreeMap::new();
    let mut parts = Vec::new();
    for name in names {
        let (stem, digits) =
            name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        match digits.parse() {
            Ok(number) => by_stem.entry(stem).or_default().push((digits.len(), number, digits)),
            Err(_) => parts.push(name.clone()),
        }
    }
    for (stem, mut numbers) in by_stem {
        numbers.sort_unstable();
        // A range pads to the width of its first number, so 9 may go on to 10, but not to 010.
        let runs = numbers.chunk_by(|a, b| {
            b.1.checked_sub(a.1) == Some(1)
                && (a.0 == b.0 || !(a.2.starts_with('0') || b.2.starts_with('0')))
        });
        let runs: Vec<String> = runs
            .map(|run| match run {
                [first, .., last] => format!("{}-{}", first.2, last.2),
                _ => run[0].2.into(),
            })
            .collect();
        parts.push(if numbers.len() == 1 {
            format!("{stem}{}", runs[0])
        } else {
            format!("{stem}[{}]", runs.join(","))
        });
    }
    parts.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_expands_and_comes_back() {
        let names = expand("gpu[008-010,040], login1").unwrap();
        assert_eq!(names, ["gpu008", "gpu009", "gpu010", "gpu040", "login1"]);
        assert_eq!(abbreviate(&names.into_iter().collect()), "gpu[008-010,040],login1");
        assert_eq!(expand("r[1-2]n[9-10]").unwrap(), ["r1n9", "r1n10", "r2n9", "r2n10"]);
    }

    #[test]
    fn a_mistake_is_named() {
        for (list, cause) in [
            ("a[1-2", "without its ]"),
            ("a[3-1]", "backwards"),
            ("a[x]", "not a number"),
            (&format!("a[1-9]{}", "b".repeat(1024)), "limit of 1024 bytes"),
            ("a[1-999]b[1-999]", "limit"),
        ] {
            assert!(expand(list).unwrap_err().contains(cause), "{list}");
        }
    }
}

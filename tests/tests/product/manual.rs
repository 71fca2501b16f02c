//! The docs: their example commands run, and their links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use madcap_tests::{Scratch, binary, run};

use crate::case;

/// An example with one of these never ends, or needs what the demo lacks. Only its options are checked.
const NOT_RUN: [&str; 9] = [
    "madcap watch",
    "madcap exporter",
    "sim serve",
    "install-links",
    "gpu[001-032]",
    "/var/log",
    "ib-subnet-",
    "--from node7-sys",
    "--from dump",
];

/// Gives the demo to each command that has no source of its own.
const WITH_DEMO: &str = r#"madcap() {
    case " $* " in
        *" --sim "* | *" --from "* | " decode "* | " diff "*" "*" " | *" --help "*) "$MADCAP" "$@" ;;
        *) "$MADCAP" --sim demo "$@" ;;
    esac
}"#;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|it| it.unwrap().path());
    let paths = docs
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
        .chain([root.join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The files that the examples take a site to have.
fn site() -> Scratch {
    let scratch = Scratch::default();
    for name in ["monday", "sunday", "after", "last-night"] {
        scratch.madcap(&format!("--sim demo scan --routes -o {name}.json")).exits(0);
    }
    scratch.write("site.toml", "");
    scratch.write("cables.csv", "Host,NIC,Leaf,Leaf port\nnode02,mlx5_0,leaf-hdr,3\n");
    for name in ["cables.xlsx", "plan.xlsx"] {
        scratch.write(name, fs::read(case("pod/plan.xlsx")).unwrap());
    }
    let pack =
        format!("cp -r '{}' ibdiagnet2 && tar czf ibdiagnet2.tgz ibdiagnet2", case("ibdiagnet"));
    run(scratch.command("sh").args(["-c", &pack])).exits(0);
    scratch
}

#[test]
fn each_example_command_runs() {
    let mut examples = 0;
    for (path, text) in pages() {
        let blocks = text
            .split("```sh\n")
            .skip(1)
            .map(|it| it.split("```").next().unwrap().replace("\\\n", ""));
        let (blocks, mut scratch) = (String::from_iter(blocks), None);
        for line in blocks.lines().filter(|it| it.starts_with("madcap ")) {
            let line = line.split(" #").next().unwrap().trim_end_matches([' ', '&']);
            let help = if NOT_RUN.iter().any(|it| line.contains(it)) { "--help" } else { "" };
            let mut shell = scratch.get_or_insert_with(site).command("sh");
            shell.env("SLURM_JOB_NODELIST", "gpu[01-04]");
            let ran = run(shell
                .args(["-c", &format!("{WITH_DEMO}\n{line} {help}")])
                .env("MADCAP", binary()));
            // The demo has findings, and the vendor's files have gaps.
            assert!(
                matches!(ran.status, Some(0 | 1 | 3)) || line.contains("--nagios"),
                "{}: {line}\n{}",
                path.display(),
                ran.stderr
            );
            examples += 1;
        }
    }
    assert!(examples > 100);
}

#[test]
fn each_link_leads_to_a_file_and_its_heading() {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    for (path, text) in pages() {
        let prose = String::from_iter(text.split("```").step_by(2));
        for link in prose.split("](").skip(1).map(|it| it.split(')').next().unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = String::from_utf8_lossy(&fs::read(&target).unwrap_or_default()).into_owned();
            let has_heading = text.lines().any(|it| it.starts_with('#') && anchor(it) == heading);
            assert!(
                link.starts_with("http")
                    || (target.exists() && (heading.is_empty() || has_heading)),
                "{}: {link}",
                path.display()
            );
        }
    }
}

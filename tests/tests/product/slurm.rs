//! `export slurm` on irregular trees, and with its options.

use madcap_tests::madcap;

use crate::case;

fn lines(source: &str, options: &str) -> Vec<String> {
    let text = madcap(&format!("{source} export slurm {options}")).exits(0).stdout;
    text.lines().filter(|line| !line.starts_with('#')).map(Into::into).collect()
}

fn of_case(name: &str, options: &str) -> String {
    lines(&format!("--from {}", case(&format!("slurm/{name}.txt"))), options).join("\n")
}

#[test]
fn tiers_follow_the_bulk_of_the_hosts_and_empty_branches_are_left_out() {
    let plain = of_case("hostless-pod", "");
    assert!(
        plain.ends_with("SwitchName=core2 Switches=spine[1-4]")
            && !plain.contains("spine5")
            && !plain.contains("leaf5"),
        "{plain}"
    );
    assert!(
        of_case("host-on-spine", "").contains("SwitchName=spine1 Switches=spine1-hosts,leaf[1-2]")
    );
    assert_eq!(of_case("host-on-spine", "--hosts n*"), plain);
}

#[test]
fn adapters_can_be_filtered_and_rails_merged() {
    assert!(of_case("storage-leaf", "").contains("stor1 Nodes=n[1-4]"));
    assert_eq!(
        of_case("storage-leaf", "--adapters mlx5_0"),
        of_case("storage-leaf", "--merge-rails")
    );
    let merged = lines(&format!("--from {}", case("pod/as-built.net")), "--merge-rails");
    assert_eq!(
        merged[..2],
        ["SwitchName=leaf-su1-r1 Nodes=gpu[001-032]", "SwitchName=leaf-su2-r1 Nodes=gpu[033-064]"]
    );
    assert!(merged[2..].iter().all(|line| line.ends_with("Switches=leaf-su1-r1,leaf-su2-r1")));
    madcap("--sim pod:4 export slurm --hosts cpu*").exits(2).says("no adapter fits");
    madcap("--sim pod:4 export csv --blocks").exits(2);
}

#[test]
fn blocks_are_the_merged_leaves() {
    let expected = [
        "BlockName=leaf-su1-r1 Nodes=gpu[001-032]",
        "BlockName=leaf-su2-r1 Nodes=gpu[033-064]",
        "BlockSizes=32",
    ];
    assert_eq!(lines("--sim pod:70", "--blocks --hosts gpu[001-064]"), expected);
}

//! Published `ibnetdiscover` output of real clusters, which is not part of this repository.

use std::path::PathBuf;

use serde_json::Value;

use crate::items;

pub struct CorpusTopology {
    file: &'static str,
    switches: usize,
    /// With the aggregation nodes.
    adapters: usize,
    aggregation_nodes: usize,
    links: usize,
}

pub const CORPUS_TOPOLOGIES: [CorpusTopology; 4] = [
    CorpusTopology {
        file: "ndr-2025.txt",
        switches: 40,
        adapters: 582,
        aggregation_nodes: 40,
        links: 1114,
    },
    CorpusTopology {
        file: "hdr-edr-2021.txt",
        switches: 160,
        adapters: 1247,
        aggregation_nodes: 0,
        links: 3286,
    },
    CorpusTopology {
        file: "mixed-2021.txt",
        switches: 2,
        adapters: 13,
        aggregation_nodes: 1,
        links: 16,
    },
    CorpusTopology {
        file: "qdr-2014.txt",
        switches: 8,
        adapters: 144,
        aggregation_nodes: 0,
        links: 192,
    },
];

/// A file or folder of the corpus.
pub fn corpus(name: &str) -> PathBuf {
    let corpus = std::env::var_os("MADCAP_CORPUS").expect("MADCAP_CORPUS names the corpus folder");
    // Tests run in their package's folder, and the user named it from the workspace's.
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..").join(corpus).join(name)
}

impl CorpusTopology {
    pub fn path(&self) -> PathBuf {
        corpus("topology").join(self.file)
    }

    /// Checks the JSON of a scan against the published counts.
    #[track_caller]
    pub fn check(&self, scan: &Value) {
        let of_kind =
            |kind: &str| items(&scan["nodes"]).iter().filter(|node| node["kind"] == kind).count();
        let found = [
            of_kind("switch"),
            of_kind("adapter") + of_kind("aggregation"),
            of_kind("aggregation"),
            items(&scan["links"]).len(),
        ];
        assert_eq!(
            found,
            [self.switches, self.adapters, self.aggregation_nodes, self.links],
            "{}",
            self.file
        );
        assert_eq!(scan["complete"], true, "{}", self.file);
    }
}

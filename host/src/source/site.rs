//! A site's defaults, from its configuration file. An option on the command line wins.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use madcap_formats::Columns;
use madcap_model::ExpectedRate;
use madcap_topology::{FileError, read_text};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const FOR_ALL_USERS: &str = "/etc/madcap/config.toml";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    pub ca: Option<String>,
    #[serde(alias = "ca-port")]
    pub ca_port: Option<u8>,
    #[serde(alias = "node-name-map")]
    pub node_name_map: Option<PathBuf>,
    #[serde(alias = "m-key-file")]
    pub m_key_file: Option<PathBuf>,
    #[serde(alias = "vs-key-file")]
    pub vs_key_file: Option<PathBuf>,
    #[serde(deserialize_with = "timeout")]
    pub timeout: Option<Duration>,
    pub retries: Option<u8>,
    pub check: CheckDefaults,
    pub adapter: AdapterDefaults,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckDefaults {
    pub policy: Option<PathBuf>,
    pub expect: Option<PathBuf>,
    #[serde(deserialize_with = "parsed")]
    pub columns: Option<Columns>,
    #[serde(alias = "fail-on")]
    pub fail_on: Option<FailOn>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdapterDefaults {
    pub ports: Option<usize>,
    #[serde(deserialize_with = "parsed")]
    pub rate: Option<ExpectedRate>,
}

/// The mildest thing that makes `check` fail.
#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    Never,
    Error,
    Warning,
    Notice,
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = &'static str>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    String::deserialize(from)?.parse().map(Some).map_err(D::Error::custom)
}

fn timeout<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::Integer(number) => number.to_string(),
        other => other.as_str().unwrap_or_default().into(),
    };
    super::time(&text, "ms").map(Some).map_err(D::Error::custom)
}

impl Site {
    /// Reads the file that is named, or else the user's own, or else the one for all users.
    pub fn load(named: Option<&Path>) -> Result<Self, FileError> {
        let folder =
            std::env::var_os("XDG_CONFIG_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
        let own = folder
            .or_else(|| Some(std::env::home_dir()?.join(".config")))
            .map(|it| it.join("madcap/config.toml"));
        let found = || own.into_iter().chain([FOR_ALL_USERS.into()]).find(|path| path.is_file());
        let Some(path) = named.map(PathBuf::from).or_else(found) else {
            return Ok(Self::default());
        };
        let text = read_text(&path)?;
        // Only the message is kept: the full error quotes the line, where someone may have put a key.
        let mut site: Self = toml::from_str(&text).map_err(|error: toml::de::Error| {
            FileError::at_offset(
                &path,
                text.as_bytes(),
                error.span().unwrap_or_default().start,
                error.message(),
            )
        })?;
        let files = [
            &mut site.node_name_map,
            &mut site.m_key_file,
            &mut site.vs_key_file,
            &mut site.check.policy,
            &mut site.check.expect,
        ];
        files.into_iter().flatten().for_each(|file| *file = path.with_file_name("").join(&file));
        Ok(site)
    }
}

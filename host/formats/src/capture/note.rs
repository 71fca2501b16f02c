//! What a replay must know that is not a MAD. Each note is a comment in the capture, as JSON.

use madcap_model::{Source, Technology};
use serde::{Deserialize, Serialize};

use super::Revision;

#[derive(Serialize, Deserialize)]
#[serde(tag = "madcap", rename_all = "snake_case")]
pub enum Note {
    Opened(Opening),
    /// A deadline passed, with nothing to read.
    Waited,
    /// The kernel gave up on the request with this transaction id.
    Unanswered {
        id: u32,
    },
    /// The next MAD is a request from another port, or this port's reply to one.
    Serving,
    /// The port failed, which ended the run.
    Failed {
        message: String,
    },
    Closed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub source: Source,
    pub port: Port,
    pub timeout_nanoseconds: u64,
    pub retries: u8,
    /// Whether an M_Key was given, which makes silence "perhaps key-protected".
    pub has_keys: bool,
    /// Whether a device was given the time that it advertises, if that is longer than the timeout.
    #[serde(default)]
    pub is_patient: bool,
    #[serde(default)]
    pub revision: Revision,
}

/// The port that sent the MADs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Port {
    pub number: u8,
    #[serde(default)]
    pub fabric: Technology,
    pub guid: Option<u64>,
    pub is_active: bool,
    pub lid: u16,
    pub manager_lid: u16,
    pub prefix: u64,
    pub intact_bytes: u16,
    #[serde(default)]
    pub lacks_smps: bool,
}

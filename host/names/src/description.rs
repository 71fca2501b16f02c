//! The parts of a node's description.

use std::borrow::Cow;

use bstr::ByteSlice;

/// Adapters call themselves `host mlx5_0`, and managed switches `MF0;host:MODEL/U1`.
pub fn host_name(description: &[u8]) -> &[u8] {
    let host = match description.strip_prefix(b"MF0;") {
        Some(managed) => managed.split_str(":").next(),
        None => description.split_str(" ").next(),
    };
    host.unwrap_or(description)
}

/// A managed switch's name without its model. A chip of a director keeps its slot, as in `core/L05`.
pub fn short_name(description: &[u8]) -> Cow<'_, [u8]> {
    let parts = description.strip_prefix(b"MF0;").and_then(|rest| rest.split_once_str(":"));
    let Some((host, model)) = parts.filter(|parts| !parts.0.is_empty()) else {
        return description.into();
    };
    let place = model.find("/").map_or(&[][..], |at| &model[at..]).trim_ascii_end();
    [host, place.strip_suffix(b"/U1").unwrap_or(place)].concat().into()
}

/// Whether this is what an adapter calls itself until its host has named it.
pub fn is_factory_name(description: &[u8]) -> bool {
    const MAKERS: [&str; 3] = ["Mellanox Technologies", "QLogic Infiniband", "Intel Infiniband"];
    let first = host_name(description.trim_ascii());
    MAKERS.iter().any(|maker| description.contains_str(maker))
        || first.to_str().ok().and_then(device_index).is_some()
}

/// An adapter's description, as its host has written it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AdapterName<'a> {
    /// Without its domain.
    pub host: &'a str,
    /// Such as `mlx5_0` or `HCA-1`. It may be empty.
    pub device: &'a str,
}

impl<'a> AdapterName<'a> {
    pub fn of(description: &'a [u8]) -> Option<Self> {
        let text = description.to_str().ok().filter(|_| !is_factory_name(description))?.trim();
        let (host, device) = text.split_once(' ').unwrap_or((text, ""));
        let host = host.split('.').next().filter(|host| !host.is_empty())?;
        Some(Self { host, device: device.trim() })
    }
}

/// The same for each name of one device: OFED calls `mlx5_0` `HCA-1`.
pub fn device_key(device: &str) -> String {
    device_index(device).map_or_else(|| device.to_lowercase(), |index| format!("#{index}"))
}

fn device_index(device: &str) -> Option<u32> {
    let firsts = [("hca-", 1), ("mlx4_", 0), ("mlx5_", 0), ("hfi1_", 0)];
    let device = device.to_ascii_lowercase();
    firsts.iter().find_map(|&(stem, first)| {
        device.strip_prefix(stem)?.parse::<u32>().ok()?.checked_sub(first)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_keeps_what_tells_chips_apart() {
        for (description, short) in [
            ("MF0;leaf-2:MQM9700/U1", "leaf-2"),
            ("MF0;core:MCS8500/L05/U1", "core/L05"),
            ("MF0;core:MCS8500/L05/U2", "core/L05/U2"),
            ("gpu1 mlx5_0", "gpu1 mlx5_0"),
        ] {
            assert_eq!(short_name(description.as_bytes()), short.as_bytes());
        }
    }

    #[test]
    fn only_a_named_adapter_has_a_host() {
        let named = AdapterName { host: "gpu1", device: "HCA-2" };
        assert_eq!(AdapterName::of(b"gpu1.example.org HCA-2 "), Some(named));
        assert_eq!(AdapterName::of(b"MT4129 ConnectX7   Mellanox Technologies"), None);
        assert_eq!(AdapterName::of(b" HCA-1"), None);
        assert_eq!(device_key("HCA-2"), device_key("mlx5_1"));
    }
}

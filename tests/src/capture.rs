//! The requests in a capture, read without madcap's own reader.

use std::path::Path;
use std::time::Duration;

pub struct Request {
    /// Since the capture began.
    pub time: Duration,
    pub lid: u16,
    pub queue_pair: u32,
    pub mad: Vec<u8>,
    /// The replies that bear its transaction id.
    pub replies: Vec<Vec<u8>>,
}

pub fn requests(path: &Path) -> Vec<Request> {
    const INFINIBAND: u8 = 21;
    const OMNI_PATH: u8 = 29;
    let bytes = std::fs::read(path).expect("a capture");
    let (mut rest, mut start, mut requests) = (&bytes[24..], None, Vec::<Request>::new());
    while let Some((header, tail)) = rest.split_first_chunk::<16>() {
        let [seconds, nanoseconds, length] =
            [0, 4, 8].map(|at| u32::from_ne_bytes(header[at..at + 4].try_into().expect("a word")));
        let (record, time) = (&tail[..length as usize], Duration::new(seconds.into(), nanoseconds));
        rest = &tail[record.len()..];
        let time = time - *start.get_or_insert(time);
        let checksums = match record[8] {
            INFINIBAND => 6,
            OMNI_PATH => 4,
            _ => continue,
        };
        let packet = &record[16..record.len() - checksums];
        let mad = packet[28..].to_vec();
        if mad[3] & 0x80 == 0 {
            let lid = u16::from_be_bytes([packet[2], packet[3]]);
            let queue_pair = u32::from_be_bytes([0, packet[13], packet[14], packet[15]]);
            requests.push(Request { time, lid, queue_pair, mad, replies: Vec::new() });
        } else if let Some(request) = requests.iter_mut().rfind(|it| it.mad[8..16] == mad[8..16]) {
            request.replies.push(mad);
        }
    }
    requests
}

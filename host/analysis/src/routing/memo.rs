//! What has been worked out for the switches of a destination, which its neighbours share.

use rustc_hash::FxHashMap;

/// It starts afresh once it holds this many values.
const ROOM: usize = 1 << 25;

/// For each set of switches that has been asked about, a value for every switch.
#[derive(Default)]
pub struct Memo<T>(FxHashMap<Vec<u32>, Vec<T>>);

impl<T> Memo<T> {
    pub fn get(&mut self, targets: &[u32], work_out: impl FnOnce() -> Vec<T>) -> &[T] {
        if !self.0.contains_key(targets) {
            let values = work_out();
            if self.0.len() * values.len() > ROOM {
                self.0.clear();
            }
            self.0.insert(targets.to_vec(), values);
        }
        &self.0[targets]
    }
}

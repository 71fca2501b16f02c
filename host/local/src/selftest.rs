//! RDMA operations between two queue pairs of one adapter, each checked by its effect.

use std::time::Duration;

use madcap_core::policy::Skip;
use madcap_core::policy::atomics::{Operation, Support};

// No two are alike, and none reads the same with its bytes reversed. The sum carries past 32 bits.
const OLD: u64 = 0x0123_4567_F9AB_CDEF;
const NEW: u64 = 0x1122_3344_5566_7788;
const ADDEND: u64 = 0x0000_0001_1000_0001;
const UNTOUCHED: u64 = 0x5A5A_0000_C3C3_0001;

#[derive(Clone, Copy, Debug)]
pub enum Request {
    Write,
    Read,
    CompareAndSwap { compare: u64, swap: u64 },
    FetchAndAdd { add: u64 },
}

/// The requester's word and the responder's.
#[derive(Clone, Copy, PartialEq)]
pub struct Memory {
    pub local: u64,
    pub remote: u64,
}

/// Two connected queue pairs.
pub trait Loopback {
    fn support(&self) -> Support;

    /// Fills the memory, posts one request, and returns the memory once that has completed.
    fn perform(
        &mut self,
        request: Request,
        memory: Memory,
        patience: Duration,
    ) -> Result<Memory, String>;
}

/// Why there are no queue pairs to test with.
pub enum Obstacle {
    /// A code and its text.
    Unsupported(&'static str, String),
    Failed(String),
}

impl Obstacle {
    pub fn port_not_active() -> Self {
        Self::Unsupported(Skip::PortNotActive.code(), Skip::PortNotActive.to_string())
    }
}

#[derive(Clone)]
pub enum Outcome {
    Passed,
    Failed(String),
    Skipped(&'static str, String),
}

struct Test {
    name: &'static str,
    needs: Option<Operation>,
    request: Request,
    before: Memory,
    after: Memory,
}

const fn memory(local: u64, remote: u64) -> Memory {
    Memory { local, remote }
}

const TESTS: [Test; 5] = [
    Test {
        name: "write",
        needs: None,
        request: Request::Write,
        before: memory(NEW, OLD),
        after: memory(NEW, NEW),
    },
    Test {
        name: "read",
        needs: None,
        request: Request::Read,
        before: memory(UNTOUCHED, OLD),
        after: memory(OLD, OLD),
    },
    Test {
        name: "compare_and_swap",
        needs: Some(Operation::CompareAndSwap),
        request: Request::CompareAndSwap { compare: OLD, swap: NEW },
        before: memory(UNTOUCHED, OLD),
        after: memory(OLD, NEW),
    },
    Test {
        name: "compare_and_swap_mismatch",
        needs: Some(Operation::CompareAndSwap),
        request: Request::CompareAndSwap { compare: OLD ^ 1 << 40, swap: NEW },
        before: memory(UNTOUCHED, OLD),
        after: memory(OLD, OLD),
    },
    Test {
        name: "fetch_and_add",
        needs: Some(Operation::FetchAndAdd),
        request: Request::FetchAndAdd { add: ADDEND },
        before: memory(UNTOUCHED, OLD),
        after: memory(OLD, OLD + ADDEND),
    },
];

/// Runs the tests in order. `on_post` hears of each request before it is posted.
pub fn run(
    connection: Result<Box<dyn Loopback>, Obstacle>,
    patience: Duration,
    on_post: impl Fn(Request),
) -> Vec<(&'static str, Outcome)> {
    let after_failure = || {
        Some(Outcome::Skipped(
            "earlier_failure",
            "an earlier failure left no working connection".into(),
        ))
    };
    let mut loopback = match connection {
        Ok(loopback) => loopback,
        Err(Obstacle::Unsupported(code, text)) => {
            return TESTS.map(|test| (test.name, Outcome::Skipped(code, text.clone()))).into();
        }
        Err(Obstacle::Failed(cause)) => {
            let outcomes =
                [Outcome::Failed(cause)].into_iter().chain(std::iter::from_fn(after_failure));
            return TESTS.iter().map(|test| test.name).zip(outcomes).collect();
        }
    };
    let mut broken = None;
    let mut run = |test: &Test| {
        if let Some(Err(reason)) =
            test.needs.map(|operation| loopback.support().decide(operation).into_result())
        {
            return Outcome::Skipped(reason.code(), reason.to_string());
        }
        broken.clone().unwrap_or_else(|| {
            on_post(test.request);
            match loopback.perform(test.request, test.before, patience) {
                Ok(found) if found == test.after => Outcome::Passed,
                Ok(found) => Outcome::Failed(difference(found, test.after)),
                Err(cause) => {
                    // A queue pair stays in its error state.
                    broken = after_failure();
                    Outcome::Failed(cause)
                }
            }
        })
    };
    TESTS.iter().map(|test| (test.name, run(test))).collect()
}

fn difference(found: Memory, expected: Memory) -> String {
    let words = [
        ("it returned", found.local, expected.local),
        ("the memory holds", found.remote, expected.remote),
    ];
    let wrong = words.into_iter().filter(|word| word.1 != word.2).map(|(what, found, expected)| {
        let hint = if found == expected.swap_bytes() { " (the bytes are reversed)" } else { "" };
        format!("{what} {found:#018x}, not {expected:#018x}{hint}")
    });
    wrong.collect::<Vec<_>>().join("; ")
}

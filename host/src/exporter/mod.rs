//! The server of `/metrics`. It has no way to the fabric, so a scrape never causes a MAD.

mod cache;
mod http;

pub use cache::MetricsCache;
pub use http::serve;

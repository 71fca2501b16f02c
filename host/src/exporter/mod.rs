//! The server of `/metrics`. It has no way to the fabric, so a scrape never causes a MAD.

mod board;
mod http;

pub use board::Board;
pub use http::serve;

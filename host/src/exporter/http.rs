//! HTTP, with a bound on all that a client can make it hold: threads, bytes and time.

use std::collections::VecDeque;
use std::io::{self, BufWriter, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::MetricsCache;

/// One more ends the oldest, so clients that stall never keep another waiting.
const CLIENTS_AT_ONCE: usize = 128;
const LARGEST_REQUEST: usize = 16 << 10;
const TIME_TO_ASK: Duration = Duration::from_secs(5);
const TIME_TO_RECEIVE: Duration = Duration::from_secs(60);
const CHUNK: usize = 1 << 16;

/// Answers clients from now on, in the background.
pub fn serve(listener: TcpListener, cache: &MetricsCache) {
    let cache = cache.clone();
    thread::spawn(move || {
        let mut clients: VecDeque<Weak<TcpStream>> = VecDeque::new();
        for client in listener.incoming().flatten().map(Arc::new) {
            clients.retain(|it| it.strong_count() > 0);
            if clients.len() == CLIENTS_AT_ONCE {
                let _ = clients
                    .pop_front()
                    .and_then(|it| it.upgrade())
                    .map(|it| it.shutdown(Shutdown::Both));
            }
            clients.push_back(Arc::downgrade(&client));
            let cache = cache.clone();
            // A client that goes away or dawdles has only itself to blame.
            let _ = thread::Builder::new().spawn(move || drop(answer(&client, &cache)));
        }
    });
}

/// A socket's own timeouts start again with each byte.
struct Timed<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl Timed<'_> {
    fn left(&self) -> io::Result<Option<Duration>> {
        self.deadline
            .checked_duration_since(Instant::now())
            .map(Some)
            .ok_or(io::ErrorKind::TimedOut.into())
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(self.left()?)?;
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A body's length is not known before it is written. Chunks let a client tell one that is cut short.
struct Body<'a> {
    client: Timed<'a>,
    is_chunked: bool,
}

impl Write for Body<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.is_chunked && !bytes.is_empty() {
            true => self
                .client
                .write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()),
            false => self.client.write_all(bytes),
        }
        .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Scrape {
    has_body: bool,
    takes_chunks: bool,
    takes_gzip: bool,
}

fn takes_gzip(header: &httparse::Header<'_>) -> bool {
    let is_gzip = |coding: &str| {
        let (name, weight) = coding.split_once(";q=").unwrap_or((coding, "1"));
        name == "gzip" && weight.parse() != Ok(0.0)
    };
    header.name.eq_ignore_ascii_case("accept-encoding")
        && String::from_utf8_lossy(header.value)
            .replace(' ', "")
            .to_lowercase()
            .split(',')
            .any(is_gzip)
}

/// What a request asks for, or the status that refuses it.
fn request(mut client: Timed<'_>) -> io::Result<Result<Scrape, &'static str>> {
    let (mut bytes, mut length) = (vec![0; LARGEST_REQUEST], 0);
    loop {
        client.socket.set_read_timeout(client.left()?)?;
        match client.socket.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => length += more,
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        let status = request.parse(&bytes[..length]);
        let path = request.path.and_then(|it| it.split('?').next());
        return Ok(match (status, request.method, path) {
            (Ok(httparse::Status::Partial), ..) if length < LARGEST_REQUEST => continue,
            (Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders), ..) => {
                Err("431 Request Header Fields Too Large")
            }
            (Err(_), ..) => Err("400 Bad Request"),
            (_, Some(method @ ("GET" | "HEAD")), Some("/metrics")) => Ok(Scrape {
                has_body: method == "GET",
                takes_chunks: request.version == Some(1),
                takes_gzip: request.headers.iter().any(takes_gzip),
            }),
            (_, Some("GET" | "HEAD"), _) => Err("404 Not Found"),
            _ => Err("405 Method Not Allowed"),
        });
    }
}

fn answer(socket: &TcpStream, cache: &MetricsCache) -> io::Result<()> {
    let request = request(Timed { socket, deadline: Instant::now() + TIME_TO_ASK })?;
    let mut client = Timed { socket, deadline: Instant::now() + TIME_TO_RECEIVE };
    let head = |status: &str, more: &str| {
        let kind = "text/plain; version=0.0.4; charset=utf-8";
        format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\n{more}Allow: GET, HEAD\r\nConnection: close\r\n\r\n"
        )
    };
    let scrape = match request {
        Ok(scrape) => scrape,
        Err(status) => {
            let text = format!("{status}. The metrics are at /metrics.\n");
            let head = head(status, &format!("Content-Length: {}\r\n", text.len()));
            return client.write_all((head + &text).as_bytes());
        }
    };
    let more = [
        (true, "Vary: Accept-Encoding\r\n"),
        (scrape.takes_gzip, "Content-Encoding: gzip\r\n"),
        (scrape.takes_chunks, "Transfer-Encoding: chunked\r\n"),
    ];
    client.write_all(
        head("200 OK", &String::from_iter(more.iter().filter(|it| it.0).map(|it| it.1))).as_bytes(),
    )?;
    if !scrape.has_body {
        return Ok(());
    }
    let mut body = Body { client, is_chunked: scrape.takes_chunks };
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(CHUNK, out);
        cache.write(&mut out).and_then(|()| out.flush())
    };
    if scrape.takes_gzip {
        let mut packed = GzEncoder::new(&mut body, Compression::fast());
        write(&mut packed).and_then(|()| packed.try_finish())?;
    } else {
        write(&mut body)?;
    }
    body.client.write_all(if body.is_chunked { b"0\r\n\r\n" } else { b"" })
}

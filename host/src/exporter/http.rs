//! HTTP, with a bound on all that a client can make it hold: threads, bytes and time.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::MetricsCache;

const CLIENTS_AT_ONCE: usize = 16;
const LARGEST_REQUEST: usize = 16 << 10;
const TIME_TO_ASK: Duration = Duration::from_secs(5);
const TIME_TO_RECEIVE: Duration = Duration::from_secs(60);

/// Answers clients from now on, in the background.
pub fn serve(listener: TcpListener, cache: &MetricsCache) {
    let listener = Arc::new(listener);
    for _ in 0..CLIENTS_AT_ONCE {
        let (listener, cache) = (Arc::clone(&listener), cache.clone());
        // A client that goes away or dawdles has only itself to blame.
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(answer(client, &cache)))
        });
    }
}

/// A socket's own timeouts start again with each byte.
struct Timed(TcpStream, Instant);

impl Timed {
    fn left(&self) -> io::Result<Option<Duration>> {
        self.1
            .checked_duration_since(Instant::now())
            .map(Some)
            .ok_or(io::ErrorKind::TimedOut.into())
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.set_write_timeout(self.left()?)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The method and path of a request, or the status that refuses it.
fn request(client: &mut Timed) -> io::Result<Result<(String, String), &'static str>> {
    let (mut bytes, mut length) = (vec![0; LARGEST_REQUEST], 0);
    loop {
        client.0.set_read_timeout(client.left()?)?;
        match client.0.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => length += more,
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        return Ok(match request.parse(&bytes[..length]) {
            Ok(httparse::Status::Complete(_)) => Ok((
                request.method.unwrap_or_default().into(),
                request.path.unwrap_or_default().into(),
            )),
            Ok(httparse::Status::Partial) if length < LARGEST_REQUEST => continue,
            Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                Err("431 Request Header Fields Too Large")
            }
            Err(_) => Err("400 Bad Request"),
        });
    }
}

fn answer(client: TcpStream, cache: &MetricsCache) -> io::Result<()> {
    let mut client = Timed(client, Instant::now() + TIME_TO_ASK);
    let request = request(&mut client)?;
    let asked = request
        .as_ref()
        .map(|(method, path)| (&**method, path.split('?').next().unwrap_or_default()));
    let refusal = |status: &'static str| {
        (status, (format!("{status}. The metrics are at /metrics.\n").into_bytes(), Arc::default()))
    };
    let (status, (head, rest)) = match asked {
        Ok(("GET" | "HEAD", "/metrics")) => ("200 OK", cache.read()?),
        Ok(("GET" | "HEAD", _)) => refusal("404 Not Found"),
        Ok(_) => refusal("405 Method Not Allowed"),
        Err(status) => refusal(status),
    };
    client.1 = Instant::now() + TIME_TO_RECEIVE;
    let length = head.len() + rest.len();
    let kind = "text/plain; version=0.0.4; charset=utf-8";
    client.write_all(format!("HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n").as_bytes())?;
    if !matches!(asked, Ok(("HEAD", _))) {
        client.write_all(&head)?;
        client.write_all(&rest)?;
    }
    Ok(())
}

//! The store against real folders and a real HTTP server on loopback, with injected faults.

mod download;
mod entry;
mod hub;
mod unsummed;
mod wheels;

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

/// What goes wrong with one request.
#[derive(Debug, Clone)]
enum Fault {
    Status(u16),
    /// Answers 429 with this header.
    Limit(&'static str),
    /// Closes after this many bytes of the body.
    Cut(usize),
    /// Goes silent after this many, until the client hangs up.
    Stall(usize),
    IgnoreRange,
    Redirect(String),
    /// Serves this from now on.
    Replace(Vec<u8>),
    None,
}

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    /// One for each coming request.
    faults: VecDeque<Fault>,
    /// The head of each request so far.
    requests: Vec<String>,
}

struct Server {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(stream, &state)));
        server
    }

    /// Serves `content` at `path`, and gives its address.
    fn serve(&self, path: &str, content: &[u8]) -> String {
        self.state.lock().unwrap().files.insert(path.to_owned(), content.to_vec());
        format!("{}{path}", self.url)
    }

    fn inject(&self, faults: impl IntoIterator<Item = Fault>) {
        self.state.lock().unwrap().faults = faults.into_iter().collect();
    }

    /// The requests since the last call.
    fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let request = lines.collect::<Vec<_>>().join("\n");
    let path = request.split(' ').nth(1).unwrap_or_default().to_owned();
    let (fault, content) = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        let fault = state.faults.pop_front().unwrap_or(Fault::None);
        if let Fault::Replace(content) = &fault {
            state.files.insert(path.clone(), content.clone());
        }
        (fault, state.files.get(&path).cloned())
    };
    let etag = format!("\"{}\"", sha256(content.as_deref().unwrap_or_default()));
    let from = range_start(&request).filter(|_| {
        !matches!(fault, Fault::IgnoreRange) && header(&request, "if-range").is_none_or(|tag| tag == etag)
    });
    let (status, extra, body) = match (&fault, content.as_deref(), from) {
        (Fault::Status(status), ..) => (*status, String::new(), &[][..]),
        (Fault::Limit(header), ..) => (429, format!("{header}\r\n"), &[][..]),
        (Fault::Redirect(url), ..) => (302, format!("location: {url}\r\n"), &[][..]),
        (_, None, _) => (404, String::new(), &[][..]),
        (_, Some(all), None) => (200, format!("etag: {etag}\r\n"), all),
        (_, Some(all), Some(from)) if from >= all.len() => {
            (416, format!("content-range: bytes */{}\r\n", all.len()), &[][..])
        }
        (_, Some(all), Some(from)) => {
            (206, format!("content-range: bytes {from}-{}/{}\r\n", all.len() - 1, all.len()), &all[from..])
        }
    };
    let head =
        format!("HTTP/1.1 {status} -\r\n{extra}content-length: {}\r\nconnection: close\r\n\r\n", body.len());
    let sent =
        if let Fault::Cut(count) | Fault::Stall(count) = fault { count.min(body.len()) } else { body.len() };
    // The client may hang up at any point.
    let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
    if let Fault::Stall(_) = fault {
        let _ = stream.read(&mut [0]);
    }
}

fn header<'a>(request: &'a str, name: &str) -> Option<&'a str> {
    request
        .lines()
        .filter_map(|line| line.split_once(": "))
        .find(|(found, _)| *found == name)
        .map(|pair| pair.1)
}

fn range_start(request: &str) -> Option<usize> {
    header(request, "range")?.strip_prefix("bytes=")?.strip_suffix('-')?.parse().ok()
}

fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

/// 10,000 bytes in which a misplaced piece shows.
fn content() -> Vec<u8> {
    (0..5000_u16).flat_map(u16::to_le_bytes).collect()
}

/// The names in a folder that are not hidden, sorted.
fn visible(folder: &std::path::Path) -> Vec<String> {
    let names =
        std::fs::read_dir(folder).unwrap().map(|child| child.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names
}

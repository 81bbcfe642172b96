//! Just enough HTTP to answer well, and badly in ways that a real server library refuses to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::{Value, json};

/// Stands for the storage host's address in a redirect.
pub const STORAGE: &str = "{storage}";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub body: Value,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Delivery {
    Whole,
    Half,
    Closed,
    Silent,
}

pub struct Server {
    pub url: String,
    stopped: Arc<AtomicBool>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        value_of(&self.headers, name)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        value_of(&self.query, name)
    }

    /// Whether a filter is absent, or has this value.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.parameter(name).is_none_or(|wanted| wanted == value)
    }

    pub fn is_to_storage(&self) -> bool {
        self.path.starts_with("/storage/")
    }

    pub fn route(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let mut lines = lines.take_while(|line| !line.is_empty());
        let start = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let headers = lines.map(|line| {
            let (name, value) = line.split_once(':').unwrap();
            (name.to_lowercase(), value.trim().to_owned())
        });
        let headers: Vec<_> = headers.collect();
        let mut body =
            vec![0; value_of(&headers, "content-length").map_or(0, |n| n.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let words: Vec<_> = start.split(' ').collect();
        // A proxy is sent the whole address.
        let url = reqwest::Url::parse("http://127.0.0.1")
            .unwrap()
            .join(words[1])
            .unwrap();
        Ok(Self {
            method: words[0].into(),
            path: url.path().into(),
            query: url.query_pairs().into_owned().collect(),
            headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        })
    }
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.into(),
        }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, body.to_string()).with("content-type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "message": message }))
    }

    pub fn redirect(to: &str) -> Self {
        Self::new(302, "").with("location", to)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn without(mut self, keys: &[&str]) -> Self {
        if let Ok(mut body) = serde_json::from_slice(&self.body) {
            remove(&mut body, keys);
            self.body = body.to_string().into();
        }
        self
    }

    pub fn relocated(mut self, storage: &str) -> Self {
        for (_, value) in &mut self.headers {
            *value = value.replace(STORAGE, storage);
        }
        self
    }

    fn write(&self, mut stream: &TcpStream, delivery: Delivery) -> io::Result<()> {
        let body = match delivery {
            Delivery::Whole => &self.body[..],
            Delivery::Half => &self.body[..self.body.len() / 2],
            Delivery::Closed => return Ok(()),
            Delivery::Silent => return stream.read(&mut [0]).map(drop),
        };
        let mut head = format!("HTTP/1.1 {} Reply\r\nconnection: close\r\n", self.status);
        if value_of(&self.headers, "content-length").is_none() {
            head += &format!("content-length: {}\r\n", self.body.len());
        }
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        stream.write_all(&[head.as_bytes(), b"\r\n", body].concat())
    }
}

impl Server {
    pub fn start(answer: impl Fn(Request) -> (Reply, Delivery) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let stopped = Arc::new(AtomicBool::new(false));
        let (answer, is_stopped) = (Arc::new(answer), Arc::clone(&stopped));
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !is_stopped.load(Ordering::SeqCst)) {
                let answer = Arc::clone(&answer);
                thread::spawn(move || {
                    let (reply, delivery) = answer(Request::read(&stream)?);
                    reply.write(&stream, delivery)
                });
            }
        });
        Self { url, stopped }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _wakes_the_listener = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn remove(value: &mut Value, keys: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, keys)),
        Value::Object(fields) => fields.retain(|key, field| {
            remove(field, keys);
            !keys.contains(&key.as_str())
        }),
        _ => {}
    }
}

fn value_of<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs
        .iter()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.as_str())
}

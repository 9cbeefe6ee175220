//! A loopback proxy that spoils some requests to a local node.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use serde_json::{Value, json};

/// What the proxy does with a request.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    None,
    /// HTTP 429, with the request's path and its key in the body.
    RateLimit,
    /// Says nothing for this long, and then hangs up.
    Stall(Duration),
    /// Sends half the reply.
    Cut,
    Null,
    Error(i64, &'static str),
}

/// Stands in a URL's path and query.
pub(crate) const KEY: &str = "s3cr3tK3y";

/// Starts a proxy, and returns its URL. `choose` gets each request's number and first method.
pub(crate) fn start(
    node: &str,
    choose: impl Fn(usize, &str) -> Fault + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:{KEY}@{}/v2/{KEY}?key={KEY}", listener.local_addr().unwrap());
    let shared = Arc::new((node.to_owned(), choose, AtomicUsize::new(0)));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let shared = shared.clone();
            thread::spawn(move || {
                serve(stream, &shared.0, |method| {
                    shared.1(shared.2.fetch_add(1, Ordering::Relaxed), method)
                })
            });
        }
    });
    url
}

fn serve(mut stream: TcpStream, node: &str, choose: impl Fn(&str) -> Fault) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let request: Value = serde_json::from_reader(reader.take(length.unwrap_or(0)))?;
    let first = request.get(0).unwrap_or(&request);

    let forward = || {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent
            .post(node)
            .send_json(&request)
            .and_then(|mut reply| reply.body_mut().read_to_string())
            .map_err(io::Error::other)
    };
    let each = |key: &str, value: Value| {
        let reply = |call: &Value| json!({"jsonrpc": "2.0", "id": call["id"], key: value});
        request
            .as_array()
            .map_or_else(|| reply(&request), |calls| calls.iter().map(reply).collect())
            .to_string()
    };
    let fault = choose(first["method"].as_str().unwrap_or_default());
    let (status, body) = match fault {
        Fault::None | Fault::Cut => (200, forward()?),
        Fault::RateLimit => (429, format!("slow down: {}", head[0])),
        Fault::Stall(time) => {
            thread::sleep(time);
            return Ok(());
        }
        Fault::Null => (200, each("result", Value::Null)),
        Fault::Error(code, message) => {
            (200, each("error", json!({"code": code, "message": message})))
        }
    };
    let sent = if matches!(fault, Fault::Cut) { body.len() / 2 } else { body.len() };
    write!(
        stream,
        "HTTP/1.1 {status} -\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{}",
        body.len(),
        &body[..sent]
    )
}

use std::{hint::black_box, time::Instant};
#[derive(serde::Deserialize)]
struct R {
    trace: alloy_rpc_types_trace::geth::CallFrame,
}
fn main() {
    let text = std::fs::read(std::env::args().nth(1).unwrap()).unwrap();
    let lines: Vec<_> = std::str::from_utf8(&text).unwrap().lines().collect();
    let (mut a, mut b) = (1e9f64, 1e9f64);
    for _ in 0..15 {
        let t = Instant::now();
        for l in &lines {
            black_box(serde_json::from_str::<R>(l).map(|r| r.trace).ok());
        }
        a = a.min(t.elapsed().as_secs_f64());
        let t = Instant::now();
        for t in txguard_trace::read(&text) {
            black_box(t.unwrap());
        }
        b = b.min(t.elapsed().as_secs_f64());
    }
    println!("alloy {a:.4} ours {b:.4} ratio {:.2}", a / b);
}

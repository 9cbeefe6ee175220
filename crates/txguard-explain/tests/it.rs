//! What is folded, and what stays text.
#![allow(clippy::unwrap_used)]

use txguard_detect::{Finding, Scanner};
use txguard_explain::{Explanation, table_row};
use txguard_trace::{Address, CallKind, Failure, Names, Trace, TraceBuilder, U256};

/// The text, the page, the graph and the table's row.
fn outputs(trace: &Trace, findings: Vec<Finding>) -> [String; 4] {
    let (scanner, names) = (Scanner::empty(), Names::default());
    let mut report = scanner.scan(trace);
    report.findings = findings;
    let explanation = Explanation::new(trace, &report, &names, scanner.prices());
    [explanation.to_string(), explanation.html(), explanation.dot(), table_row(&report).to_string()]
}

#[test]
fn a_loop_is_folded_around_a_cited_frame() {
    let mut builder = TraceBuilder::default();
    builder
        .enter(CallKind::Call)
        .unwrap()
        .from(Address::repeat_byte(1))
        .to(Address::repeat_byte(2));
    for selector in [[0xd0, 0xe3, 0x0d, 0xb0], [0xff, 0xf6, 0xca, 0xe9]].repeat(50) {
        builder.enter(CallKind::Call).unwrap().to(Address::repeat_byte(3)).input(&selector);
        builder.exit().unwrap();
    }
    let trace = builder.finish().unwrap();
    let [text, html, ..] = outputs(
        &trace,
        vec![Finding::new("k", "m").frames([trace.frames().nth(41).unwrap().id()])],
    );
    let calls: Vec<_> = text.split_once("Calls\n").unwrap().1.lines().map(str::trim).collect();
    let expected = [
        "#0 0x0202…0202",
        "#1   0x0303…0303.deposit()",
        "#2   0x0303…0303.sync()",
        "… those 2 calls 19 more times",
        "#41   0x0303…0303.deposit() [1]",
        "#42   0x0303…0303.sync()",
        "#43   0x0303…0303.deposit()",
        "… those 2 calls 28 more times",
        "#100   0x0303…0303.sync()",
    ];
    assert_eq!(calls, expected);
    assert!(html.contains(r##"href="#f41""##) && html.contains(r#"id="f41""#));
}

#[test]
fn hostile_text_stays_text() {
    let hostile = "\u{1b}[2J\u{202e}\n<script>\"];x[";
    let word = |number: usize| U256::from(number).to_be_bytes_vec();
    let reason =
        [vec![0x08, 0xc3, 0x79, 0xa0], word(32), word(hostile.len()), hostile.into()].concat();
    let mut builder = TraceBuilder::default();
    builder.tx().id = Some(hostile.into());
    builder.enter(CallKind::Call).unwrap().output(&reason).fail(Failure::Reverted);
    let [text, html, dot, row] =
        outputs(&builder.finish().unwrap(), vec![Finding::new(hostile, hostile)]);
    assert_eq!(text.matches(r"\u{1b}[2J\u{202e}\n<script>").count(), 4);
    assert!(
        [&text, &html, &dot, &row].iter().all(|output| !output.contains(['\u{1b}', '\u{202e}']))
    );
    assert!(!html.contains("<script") && html.contains("&lt;script&gt;"));
    assert!(dot.contains(r#"<script>\"];x[""#));
}

#[test]
fn the_deepest_trace_is_explained_on_a_small_stack() {
    let mut builder = TraceBuilder::default();
    (0..=1024).for_each(|_| _ = builder.enter(CallKind::Call).unwrap());
    let trace = builder.finish().unwrap();
    let [text, ..] = std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(move || outputs(&trace, vec![]))
        .unwrap()
        .join()
        .unwrap();
    assert!(text.ends_with("(1024) nobody\n"));
}

//! The contracts in `tests/contracts`, which carry their expected findings as comments.

use serde_json::json;

use crate::{BANK, audit};

const FIXTURES: [&str; 6] = [
    include_str!("../contracts/calls.sol"),
    include_str!("../contracts/elsewhere.sol"),
    include_str!("../contracts/guards.sol"),
    include_str!("../contracts/old.sol"),
    include_str!("../contracts/paths.sol"),
    include_str!("../contracts/tokens.sol"),
];

#[test]
fn findings_are_those_marked() {
    let (mut found, mut expected) = (Vec::new(), Vec::new());
    for (file, source) in FIXTURES.into_iter().enumerate() {
        let marked = (1..).zip(source.lines()).filter(|(_, text)| !text.starts_with("//"));
        expected.extend(marked.filter_map(|(line, text)| {
            Some(format!("{file}:{line} {}", text.split_once("//~ ")?.1))
        }));
        let report = audit(source);
        assert_eq!(report.problems, []);
        found.extend(report.findings.iter().map(|finding| {
            format!(
                "{file}:{} {} {}",
                finding.location.line,
                json!(finding.kind).as_str().unwrap(),
                finding.reentered
            )
        }));
    }
    assert_eq!(found, expected);
}

#[test]
fn names_and_comments_change_no_score() {
    let scores = |source: &str| -> Vec<_> {
        audit(source)
            .findings
            .iter()
            .map(|finding| (finding.location.line, finding.score, finding.model))
            .collect()
    };
    for source in FIXTURES {
        let renames = [
            ("owed", "zebra"),
            ("withdraw", "safe"),
            ("nonReentrant", "x"),
            ("banana", "noGuard"),
            ("//~", "// audited"),
            ("; ", "; /* safe */ "),
        ];
        let renamed =
            renames.iter().fold(source.to_owned(), |text, (from, to)| text.replace(from, to));
        assert_eq!(scores(&renamed), scores(source));
    }
}

#[test]
fn columns_count_characters() {
    let report = audit(&BANK.replace("msg.sender.call", "/* é€ */ msg.sender.call"));
    assert_eq!((report.findings[0].location.line, report.findings[0].location.column), (4, 18));
}

#[test]
fn attention_falls_on_lines_of_the_function() {
    let finding = &audit(BANK).findings[0];
    let mut lines: Vec<_> = finding.attention.iter().map(|share| share.location.line).collect();
    lines.sort_unstable();
    assert_eq!(lines, [3, 4, 5]);
    assert!((finding.attention.iter().map(|share| share.weight).sum::<f64>() - 1.0).abs() < 0.01);
}

#[test]
fn a_comment_silences_one_call() {
    for (from, to) in [
        ("(\"\");", "(\"\"); // txguard-ignore: known"),
        ("external {", "external {\n/* txguard-ignore */\n"),
    ] {
        let report = audit(&BANK.replace(from, to));
        assert_eq!(
            (report.reentrant(), report.silenced.len(), report.score),
            (Some(false), 1, 0.0)
        );
        let result = &txguard_solidity::sarif(&[report])["runs"][0]["results"][0];
        assert_eq!(result["suppressions"][0]["kind"], "inSource");
    }
    let second_call = BANK.replace(
        "(\"\");",
        "(\"\"); // txguard-ignore\nmsg.sender.call{value: owed[msg.sender]}(\"\");",
    );
    assert_eq!(audit(&second_call).findings[0].location.line, 5);
    for elsewhere in
        [BANK.replace("\"\"", "\"// txguard-ignore\""), format!("// txguard-ignore\n{BANK}")]
    {
        assert_eq!(audit(&elsewhere).findings.len(), 1);
    }
}

#[test]
fn source_and_file_names_stay_text() {
    let source = BANK.replace("\"\"", "\"\u{1b}[2J\u{202e}\"");
    let report = crate::AUDITOR.audit_source("a b#\u{7}.sol", &source);
    let text = report.to_string();
    assert!(
        text.contains(r"\u{1b}[2J\u{202e}") && !text.contains(['\u{1b}', '\u{7}', '\u{202e}']),
        "{text}"
    );
    let log = txguard_solidity::sarif(&[report]);
    assert_eq!(
        log["runs"][0]["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%20b%23%07.sol"}, "region": {"startLine": 4, "startColumn": 9}})
    );
}

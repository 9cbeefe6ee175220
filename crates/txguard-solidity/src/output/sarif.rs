//! SARIF 2.1.0.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Finding, Location, Problem, Report};

const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'@');

/// One SARIF log of all the reports, for code scanning. Silenced findings are marked as
/// suppressed, and problems are notifications of a run that did not succeed.
///
/// ```
/// let report = txguard_solidity::Auditor::shipped()?.audit_source("A.sol", "contract A {}");
/// assert_eq!(txguard_solidity::sarif(&[report])["version"], "2.1.0");
/// # Ok::<(), txguard_solidity::Error>(())
/// ```
pub fn sarif(reports: &[Report]) -> Value {
    let (mut rules, mut results) = (BTreeMap::new(), Vec::new());
    for report in reports {
        for (findings, suppressions) in
            [(&report.findings, json!([])), (&report.silenced, json!([{"kind": "inSource"}]))]
        {
            rules.extend(findings.iter().map(|finding| finding.kind.rule()));
            results.extend(findings.iter().map(|finding| result(finding, &suppressions)));
        }
    }
    let rule = |(name, advice)| {
        json!({
            "id": format!("reentrancy/{name}"),
            "shortDescription": {"text": format!("Reentrancy ({name})")},
            "help": {"text": advice},
            "properties": {"tags": ["security"]},
        })
    };
    let notification = |Problem { location, cause }: &Problem| json!({"level": "error", "message": message(&cause.to_string()), "locations": [place(location)]});
    let problems: Vec<_> =
        reports.iter().flat_map(|report| &report.problems).map(notification).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "txguard",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": problems.is_empty(), "toolExecutionNotifications": problems}],
            "results": results,
        }],
    })
}

fn result(finding: &Finding, suppressions: &Value) -> Value {
    let related = finding.related().into_iter().enumerate().map(|(id, (location, part))| {
        let mut related = place(location);
        (related["id"], related["message"]) = (id.into(), message(part));
        related
    });
    json!({
        "ruleId": format!("reentrancy/{}", finding.kind.rule().0),
        "level": "warning",
        "message": message(&finding.message),
        "locations": [place(&finding.location)],
        "relatedLocations": related.collect::<Vec<_>>(),
        "suppressions": suppressions,
        "properties": {"score": finding.score},
    })
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", "\\\\"), ("[", "\\["), ("]", "\\]"), ("{", "{{"), ("}", "}}")];
    json!({"text": escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))})
}

fn place(location: &Location) -> Value {
    let path = location.file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri =
        format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches("./"), ESCAPED_IN_URI));
    let mut place = json!({"artifactLocation": {"uri": uri}});
    if location.line > 0 {
        place["region"] = json!({"startLine": location.line, "startColumn": location.column});
    }
    json!({"physicalLocation": place})
}

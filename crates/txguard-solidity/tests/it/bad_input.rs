//! Broken and hostile source is reported, and never called safe.

use txguard_solidity::{Cause, Error, Limits, Model};

use crate::{AUDITOR, BANK, audit, causes};

fn in_function(body: &str) -> String {
    format!("contract C {{ uint x; function f() external {{ {body} }} }}")
}

#[test]
fn a_syntax_error_is_placed_and_loses_nothing_else() {
    let report = audit(&format!("{BANK}\ncontract Broken {{ uint = ; }}"));
    assert_eq!((report.findings.len(), report.problems[0].location.line), (1, 8));
    assert_eq!(causes(&report), [Cause::Syntax]);
    for source in [
        "{\"abi\": []}",
        "contract A {",
        "",
        &"/* ".repeat(100_000),
        "def f(): pass",
        &"} ( [ ".repeat(100_000),
    ] {
        assert_eq!(audit(source).reentrant(), None);
    }
}

#[test]
fn missing_and_circular_bases_are_problems() {
    assert_eq!(causes(&audit("contract A is Gone {}")), [Cause::MissingBase("Gone".into())]);
    assert_eq!(
        causes(&audit("contract A is B {} contract B is A {}")),
        [Cause::Inheritance("A".into())]
    );
    let chain: String = (0..3000).map(|n| format!("contract C{n} is C{} {{}}", n + 1)).collect();
    assert!(matches!(causes(&audit(&(chain + "contract C3000 {}")))[0], Cause::Inheritance(_)));
}

#[test]
fn deep_nesting_is_refused_and_less_is_audited() {
    let nestings = [
        ("{", "x = 1;", "}"),
        ("if (x > 0) ", "x = 1;", ""),
        ("x = (", "1", ")"),
        ("x = ", "1", ""),
        ("!", "x", ""),
        ("", "x", " + x"),
        ("", "x", ".y"),
        ("f(", "", ")"),
        ("", "x", "[0]"),
    ];
    for (open, middle, close) in nestings {
        let end = if middle.ends_with(';') { "" } else { ";" };
        let nested = |depth| {
            audit(&in_function(&format!(
                "{}{middle}{}{end}",
                open.repeat(depth),
                close.repeat(depth)
            )))
        };
        assert_eq!(causes(&nested(5000)), [Cause::Nesting], "{open}{close}");
        assert_eq!(nested(300).reentrant(), Some(false), "{open}{close}");
    }
}

#[test]
fn calls_that_branch_or_descend_without_end_stop_at_the_limit() {
    for (count, body) in [(60, "g(); g();"), (5000, "g();")] {
        let function = |n| {
            format!("function f{n}() internal {{ {} }}", body.replace('g', &format!("f{}", n + 1)))
        };
        let source = format!(
            "contract C {{ function f() external {{ f0(); }} {} }}",
            (0..count).map(function).collect::<String>()
        );
        assert!(matches!(causes(&audit(&source))[..], [Cause::TooComplex(_)]));
    }
    let constants = "uint constant A = B; uint constant B = A;";
    assert_eq!(audit(&format!("{constants} {}", in_function("x = A;"))).reentrant(), Some(false));
}

#[test]
fn the_size_limit_can_be_set() {
    let mut auditor = AUDITOR.clone();
    auditor.limits = Limits { file_bytes: 100, ..Limits::default() };
    assert_eq!(causes(&auditor.audit_source("Bank.sol", BANK)), [Cause::TooLarge(100)]);
}

#[test]
fn the_tokens_and_findings_of_a_file_are_limited() {
    let mut auditor = AUDITOR.clone();
    auditor.limits.tokens = 20;
    assert_eq!(causes(&auditor.audit_source("Bank.sol", BANK)), [Cause::TooManyTokens(20)]);

    auditor.limits = Limits { findings: 2, ..Limits::default() };
    let bank = |name| BANK.replace("Bank", name);
    let weak = bank("Weak").replace("msg.sender.call", "address(7).call");
    let report = auditor.audit_source("Banks.sol", &[weak, bank("A"), bank("B")].concat());
    let kept: Vec<_> = report.findings.iter().map(|finding| &finding.contract).collect();
    assert_eq!(kept, ["A", "B"]);
    assert_eq!(causes(&report), [Cause::TooManyFindings(2)]);
}

/// Steps stand in for time: work that grew faster than the source would run out of them.
#[test]
fn many_contracts_and_one_long_contract_take_few_steps() {
    let members = |n| {
        format!(
            "uint x{n}; function f{n}() public {{ require(x{n} > 0); msg.sender.call(''); x{n} = 0; }}\n"
        )
    };
    let many: String = (0..10_000).map(|n| format!("contract C{n} {{ {} }}", members(n))).collect();
    let one = format!("contract C {{ {} }}", (0..10_000).map(members).collect::<String>());
    let mut auditor = AUDITOR.clone();
    auditor.limits = Limits { steps_per_byte: 2, findings: 10, ..Limits::default() };
    for source in [many, one] {
        let report = auditor.audit_source("Many.sol", &source);
        assert_eq!(causes(&report), [Cause::TooManyFindings(10)]);
    }
}

#[test]
fn a_file_means_the_same_wherever_it_is_cut_for_parsing() {
    let (head, tail) = BANK.split_at(BANK.find("function").unwrap());
    for count in 2035..2050 {
        let filler = format!("function pad() internal {{ {} }}", "1;".repeat(count));
        let source = format!("{filler} using {{pad}} for uint; {head} {filler} {filler} {tail}");
        let report = audit(&source);
        assert_eq!((causes(&report), report.findings[0].location.line), (vec![], 4));
        assert_eq!(causes(&audit(&source[..source.len() - 1])), [Cause::Syntax]);
    }
}

#[test]
fn a_giant_function_is_refused_and_loses_nothing_else() {
    let report = audit(&format!("{} {BANK}", in_function(&"x;".repeat(300_000))));
    assert_eq!((causes(&report), report.findings.len()), (vec![Cause::LongDeclaration], 1));
}

#[test]
fn every_prefix_of_a_contract_is_unchecked() {
    for end in 1..BANK.len() {
        assert_ne!(audit(&BANK[..end]).reentrant(), Some(false), "{}", &BANK[..end]);
    }
}

#[test]
fn damaged_models_are_refused() {
    let shipped = String::from_utf8(Model::SHIPPED.into()).unwrap();
    let load = |from, to| Model::from_bytes(shipped.replacen(from, to, 1).as_bytes()).unwrap_err();
    assert!(matches!(load("\"version\":1", "\"version\":9"), Error::Version(9)));
    assert!(matches!(load("blstm-att", "other"), Error::NotAModel));
    assert!(matches!(load("\"output\":[", "\"output\":[1,"), Error::Damaged));
    assert!(matches!(load("\"hidden\":", "\"hidden\":999"), Error::Settings));
    assert!(matches!(load("{", ""), Error::Model(_)));
}

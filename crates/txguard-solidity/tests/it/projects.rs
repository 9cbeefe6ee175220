//! Files on disk, and their imports.

use std::{fs, path::Path};

use tempfile::TempDir;
use txguard_solidity::{Cause, Report};

use crate::{AUDITOR, BANK, causes};

fn project(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    root
}

fn audit(path: impl AsRef<Path>) -> Vec<Report> {
    AUDITOR.audit_paths([path]).collect()
}

#[test]
fn a_base_is_found_through_each_kind_of_import() {
    let layouts = [
        (
            ("foundry.toml", "[profile.default]\nremappings = ['@b/=lib/x/deep/']"),
            "@b/Bank.sol",
            "lib/x/deep/Bank.sol",
        ),
        (
            ("remappings.txt", "\u{feff}@=wrong/\r\n\r\nsrc:@b/=lib/x\r\n"),
            "@b/Bank.sol",
            "lib/x/Bank.sol",
        ),
        (("foundry.toml", ""), "banks/Bank.sol", "lib/banks/src/Bank.sol"),
        (("foundry.toml", ""), "../lib/Bank.sol", "lib/Bank.sol"),
        (("hardhat.config.ts", ""), "@b/c/Bank.sol", "node_modules/@b/c/Bank.sol"),
    ];
    for (settings, import, base) in layouts {
        let heir = format!("import {{Bank as Base}} from '{import}';\ncontract Mine is Base {{}}");
        let root =
            project(&[settings, ("src/Mine.sol", &heir), (base, BANK), ("test/Mine.t.sol", BANK)]);
        let [report] = &audit(&root)[..] else {
            unreachable!("only the project's own file is audited")
        };
        assert_eq!(report.problems, []);
        let finding = &report.findings[0];
        assert_eq!(
            (&*finding.contract, &*finding.function, finding.location.line),
            ("Mine", "withdraw", 2)
        );
        assert_eq!((&finding.call.file, finding.call.line), (&root.path().join(base), 4));
    }
}

#[test]
fn imports_may_be_circular_but_not_missing_or_broken() {
    let root = project(&[
        ("A.sol", "import './B.sol'; contract A is B {}"),
        ("B.sol", "import './A.sol'; contract B {}"),
        ("C.sol", "import './secret.txt'; contract C is Gone {}"),
        ("D.sol", "import './E.sol'; contract D {}"),
        ("E.sol", "contract {"),
        ("secret.txt", "no Solidity"),
    ]);
    let reports = audit(&root);
    assert_eq!(
        reports.iter().map(Report::reentrant).collect::<Vec<_>>(),
        [Some(false), Some(false), None, None, None]
    );
    assert_eq!(
        causes(&reports[2]),
        [Cause::MissingImport("./secret.txt".into()), Cause::MissingBase("Gone".into())]
    );
    assert_eq!(reports[3].problems[0].location.file, root.path().join("E.sol"));
}

#[test]
fn a_file_is_read_however_it_was_saved() {
    let (root, text) = (project(&[]), format!("\u{feff}{}", BANK.replace('\n', "\r\n")));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [BANK.replace('\n', "\r").as_bytes(), b" // caf\xe9"].concat();
    for bytes in [text.into_bytes(), utf16, latin1] {
        fs::write(root.path().join("BANK.SOL"), bytes).unwrap();
        let report = &audit(&root)[0];
        assert_eq!((report.findings[0].location.line, report.problems.len()), (4, 0));
    }
    assert_eq!(audit(project(&[]))[0].reentrant(), None);
}

#[test]
#[ignore = "needs `npm ci --prefix examples`"]
fn openzeppelin_is_clean_and_its_guards_are_understood() {
    let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/node_modules");
    let reports = audit(modules.join("@openzeppelin/contracts"));
    assert!(reports.len() > 200);
    for report in reports {
        assert_eq!(report.reentrant(), Some(false), "{report}{:?}", report.problems);
    }

    let mut auditor = AUDITOR.clone();
    auditor
        .remappings
        .push(format!("oz/={}/@openzeppelin/contracts", modules.display()).parse().unwrap());
    let found = |source: &str| {
        let root = project(&[("A.sol", source)]);
        auditor.audit_paths([&root]).next().unwrap().reentrant()
    };
    let guards = [
        ("utils", "ReentrancyGuard", "nonReentrant"),
        ("utils", "ReentrancyGuardTransient", "nonReentrant"),
        ("access", "Ownable", "onlyOwner"),
        ("access", "AccessControl", "onlyRole(0x01)"),
    ];
    for (folder, base, modifier) in guards {
        for (modifier, reentrant) in [(modifier, false), ("", true)] {
            let source = format!(
                "import 'oz/{folder}/{base}.sol'; import 'oz/token/ERC20/utils/SafeERC20.sol';
                contract A is {base} {{
                    using SafeERC20 for IERC20; IERC20 token; uint pot;
                    function take() external {modifier} {{ token.safeTransfer(msg.sender, pot); pot = 0; }}
                }}"
            );
            assert_eq!(found(&source), Some(reentrant), "{source}");
        }
    }
    let mint = "import 'oz/token/ERC721/ERC721.sol';
        contract A is ERC721 {
            mapping(address => bool) had;
            function mint(uint id) external { require(!had[msg.sender]); _safeMint(msg.sender, id); had[msg.sender] = true; }
        }";
    assert_eq!(found(mint), Some(true));
    assert_eq!(found(&mint.replace("_safeMint", "_mint")), Some(false));
}

#[test]
fn imports_count_towards_the_limits() {
    let many = "import './Bank.sol';".repeat(10_001);
    let root =
        project(&[("Bank.sol", BANK), ("One.sol", "import './Bank.sol';"), ("Many.sol", &many)]);
    assert_eq!(causes(&audit(root.path().join("Many.sol"))[0]), [Cause::TooManyImports]);
    let mut auditor = AUDITOR.clone();
    auditor.limits.tokens = 20;
    let report = auditor.audit_paths([root.path().join("One.sol")]).next().unwrap();
    assert_eq!(causes(&report), [Cause::TooManyTokens(20)]);
}

//! The least that a program needs: `cargo run -p txguard-examples --example scan`.

fn main() -> anyhow::Result<()> {
    let trace = txguard::Trace::from_json(include_str!("../traces/attacks/reentrancy.json"))?;
    let report = txguard::Scanner::default().scan(&trace);
    println!("{}", report.verdict);
    report.findings.iter().for_each(|finding| println!("  {}: {}", finding.kind, finding.message));
    Ok(())
}

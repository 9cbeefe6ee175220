//! The table by category as bars.

use txguard_trace::text::escape_markup;

use super::{Activity, By, Row, tables::ether};

const LABELS: usize = 230;
const PANEL: usize = 190;
/// The longest bar, which leaves room for its number.
const BAR: f64 = 110.0;
const LINE: usize = 22;
const FONT: &str = r#"font-family="sans-serif" font-size="13""#;

/// A panel's title, and a row's size in it with its label.
type Panel = (&'static str, fn(&Row) -> (f64, String));

const PANELS: [Panel; 5] = [
    ("DApps", |row| (row.dapps as f64, row.dapps.to_string())),
    ("Transactions", |row| (row.transactions as f64, row.transactions.to_string())),
    ("Active users", |row| (row.users as f64, row.users.to_string())),
    ("Ether", |row| (row.wei.into(), ether(row.wei, 2))),
    ("Flagged", |row| {
        row.flagged_share()
            .map_or((0.0, "-".into()), |share| (share, format!("{:.2}%", 100.0 * share)))
    }),
];

impl Activity<'_> {
    /// An SVG chart with a line for each category of each chain.
    pub fn svg(&self) -> String {
        let rows = self.rows(By::Category);
        let (width, height) = (LABELS + PANELS.len() * PANEL, (rows.len() + 2) * LINE);
        let mut parts = vec![
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {FONT}>"#
            ),
            format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#),
        ];
        let lines = || (2..).map(|line| line * LINE).zip(&rows);
        for (y, row) in lines() {
            let [category, chain] = [(&row.category, 20), (&row.chain, 12)]
                .map(|(text, most)| text.chars().take(most).collect::<String>());
            let label = escape_markup(&format!("{category}, {chain}"));
            parts.push(format!(
                r#"<text x="{}" y="{y}" text-anchor="end">{label}</text>"#,
                LABELS - 10
            ));
        }
        for (x, (title, measure)) in (LABELS..).step_by(PANEL).zip(PANELS) {
            parts.push(format!(r#"<text x="{x}" y="{LINE}" font-weight="bold">{title}</text>"#));
            let most = rows.iter().map(|row| measure(row).0).fold(f64::MIN_POSITIVE, f64::max);
            for (y, (size, label)) in lines().map(|(y, row)| (y, measure(row))) {
                let length = size / most * BAR;
                parts.push(format!(
                    r##"<rect x="{x}" y="{}" width="{length:.1}" height="15" fill="#0b62c4"/>"##,
                    y - 12
                ));
                parts.push(format!(
                    r#"<text x="{:.1}" y="{y}">{label}</text>"#,
                    x as f64 + length + 4.0
                ));
            }
        }
        parts.join("\n") + "\n</svg>\n"
    }
}

use super::{
    Scored,
    summary::{by_frame_count, rank_incidents},
};

const LEFT: f64 = 60.0;
const TOP: f64 = 30.0;
const WIDTH: f64 = 540.0;
const HEIGHT: f64 = 320.0;
/// The axis of false alarms runs from 10 to this power up to 1.
const LOWEST: i32 = -5;

/// An SVG of incidents found against false alarms, beside the curve of counting frames.
pub fn curves_svg(rows: &[Scored<'_>]) -> String {
    let x = |rate: f64| LEFT + WIDTH * (1.0 - rate.log10().max(LOWEST.into()) / f64::from(LOWEST));
    let y = |share: f64| TOP + HEIGHT * (1.0 - share);
    let text = |x: f64, y: f64, anchor: &str, words: &str| {
        format!(r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{words}</text>"#)
    };
    let line = |path: &str, colour: &str, width: u8| {
        format!(r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#)
    };

    let mut parts = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 630 400" font-family="sans-serif" font-size="13">"#.to_owned(),
        r#"<rect width="630" height="400" fill="white"/>"#.into(),
        text(LEFT, 18.0, "start", "Incidents found"),
        text(LEFT + WIDTH / 2.0, 392.0, "middle", "False alarms"),
    ];
    for power in LOWEST..=0 {
        let at = x(10_f64.powi(power));
        let percent = format!("{:.*}%", (-power - 2).max(0) as usize, 10_f64.powi(power + 2));
        parts.extend([
            line(&format!("M{at:.0} {TOP}v{HEIGHT}"), "#ddd", 1),
            text(at, y(0.0) + 18.0, "middle", &percent),
        ]);
    }
    for percent in (0..=100).step_by(20) {
        let at = y(f64::from(percent) / 100.0);
        parts.extend([
            line(&format!("M{LEFT} {at:.0}h{WIDTH}"), "#ddd", 1),
            text(LEFT - 8.0, at + 4.0, "end", &format!("{percent}%")),
        ]);
    }
    for (name, colour, rows, legend) in [
        ("detector", "#0b62c4", rows, y(0.17)),
        ("frame count", "#888", &by_frame_count(rows), y(0.09)),
    ] {
        let ranking = rank_incidents(rows);
        let mut steps: Vec<_> = ranking
            .curve()
            .map(|point| (x(point.false_alarms().value()), y(point.recall().value())))
            .collect();
        steps.dedup_by(|later, earlier| {
            (later.0 == earlier.0).then(|| earlier.1 = later.1).is_some()
        });
        let path: String = steps.iter().map(|(x, y)| format!("H{x:.1}V{y:.1}")).collect();
        parts.push(line(&format!("M{LEFT} {}{path}H{}", y(0.0), x(1.0)), colour, 2));
        parts.extend([
            line(&format!("M470 {legend:.0}h24"), colour, 2),
            text(502.0, legend + 4.0, "start", name),
        ]);
    }
    parts.join("\n") + "\n</svg>\n"
}

//! The money flow as a sequence chart: a column for each account, an arrow for each route.

use txguard_trace::{Address, text::escape_markup as escape};

use crate::{Explanation, routes::Route};

const MOST_ACCOUNTS: usize = 8;
const MOST_ROUTES: usize = 24;
const COLUMN: usize = 150;
const ROW: usize = 34;

impl Explanation<'_> {
    /// The SVG and how many routes it leaves out, unless nothing moved. An arrow links to its frame
    /// if `is_shown` says that the page has it.
    pub(crate) fn picture(
        &self,
        is_shown: impl Fn(txguard_trace::FrameId) -> bool,
    ) -> Option<(String, usize)> {
        let all = self.routes();
        let is_cited = |account: &Address| {
            self.report.findings.iter().any(|finding| finding.accounts.contains(account))
        };
        // What the findings speak of comes first, then what is worth most.
        let mut order: Vec<_> = (0..all.len()).collect();
        let importance = |route: &Route| {
            (route.ends.iter().filter(|end| is_cited(end)).count(), self.worth(route) as u64)
        };
        order.sort_by_cached_key(|&index| std::cmp::Reverse(importance(&all[index])));
        let (mut accounts, mut chosen) = (Vec::new(), Vec::new());
        for index in order {
            let new: Vec<_> =
                all[index].ends.into_iter().filter(|end| !accounts.contains(end)).collect();
            if accounts.len() + new.len() <= MOST_ACCOUNTS && chosen.len() < MOST_ROUTES {
                accounts.extend(new);
                accounts.dedup();
                chosen.push(index);
            }
        }
        chosen.sort_unstable();
        let routes: Vec<_> = chosen.iter().map(|&index| &all[index]).collect();
        accounts.sort_by_key(|account| {
            routes.iter().flat_map(|route| route.ends).position(|end| end == *account)
        });

        let x = |account: Address| {
            COLUMN * (1 + accounts.iter().position(|known| *known == account).unwrap_or(0))
                - COLUMN / 4
        };
        let (width, height) = (COLUMN * accounts.len() + COLUMN / 2, ROW * (routes.len() + 1) + 20);
        let columns = accounts.iter().map(|&account| {
            let (x, name) = (x(account), escape(&self.account(account)));
            let class = if is_cited(&account) { "account cited" } else { "account" };
            let label = format!(r#"<text x="{x}" y="16">{name}</text>"#);
            let line = format!(r#"<path d="M{x} 24V{height}"/>"#);
            format!(r#"<g class="{class}"><title>{account:#x}</title>{label}{line}</g>"#)
        });
        let arrows = (1..).zip(&routes).map(|(row, route)| {
            let ([from, to], y) = (route.ends.map(x), 24 + ROW * row);
            let (head, link) =
                (if to > from { -8 } else { 8 }, route.frame.filter(|&frame| is_shown(frame)));
            let link =
                link.map_or(String::new(), |frame| format!(r##" href="#f{}""##, frame.index()));
            let path = format!(r#"<path d="M{from} {y}H{to}m{head} -4L{to} {y}l{head} 4"/>"#);
            let (middle, above, caption) = ((from + to) / 2, y - 7, escape(&self.caption(route)));
            let label = format!(r#"<text x="{middle}" y="{above}">{caption}</text>"#);
            format!(r#"<a class="route"{link}>{path}{label}</a>"#)
        });
        let parts: String = columns.chain(arrows).collect();
        let svg = format!(
            r#"<svg role="img" aria-label="money flow" width="{width}" viewBox="0 0 {width} {height}">{parts}</svg>"#
        );
        (!routes.is_empty()).then_some((svg, all.len() - routes.len()))
    }
}

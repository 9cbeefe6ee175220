use std::collections::BTreeSet;

use crate::Explanation;

impl Explanation<'_> {
    /// The money flow in Graphviz's language. The accounts that findings cite are red.
    pub fn dot(&self) -> String {
        let quoted = |text: String| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
        };
        let (routes, cited) = (
            self.routes(),
            self.report
                .findings
                .iter()
                .flat_map(|finding| &finding.accounts)
                .collect::<BTreeSet<_>>(),
        );
        let nodes =
            routes.iter().flat_map(|route| route.ends).collect::<BTreeSet<_>>().into_iter().map(
                |account| {
                    let colour = if cited.contains(&account) { "red" } else { "black" };
                    format!(
                        "  \"{account:#x}\" [label={}, color={colour}]\n",
                        quoted(self.account(account))
                    )
                },
            );
        let edges = routes.iter().map(|route| {
            format!(
                "  \"{:#x}\" -> \"{:#x}\" [label={}]\n",
                route.ends[0],
                route.ends[1],
                quoted(self.caption(route))
            )
        });
        format!(
            "digraph {{\n  label={}\n  node [shape=box]\n{}}}\n",
            quoted(self.title()),
            nodes.chain(edges).collect::<String>()
        )
    }
}

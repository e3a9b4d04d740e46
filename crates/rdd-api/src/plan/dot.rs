use super::graph::{Edge, Graph};
use crate::AnyRdd;

impl AnyRdd {
    /// The plan in Graphviz's language, for `dot -Tsvg`. Stages are boxes. A wide edge is thick
    /// and orange, and gives the reason for its shuffle.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let graph = ctx.range(0..9).repartition(3).to_dot();
    /// assert!(graph.starts_with("digraph") && graph.contains("shuffle: repartition always does"));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn to_dot(&self) -> String {
        let graph = Graph::of(self);
        let mut text = String::from(concat!(
            "digraph plan {\n",
            "  graph [fontname=Helvetica, fontsize=11, style=rounded, color=gray60, labeljust=l];\n",
            "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", fillcolor=gray95];\n",
            "  edge [fontname=Helvetica, fontsize=10];\n",
        ));
        for stage in &graph.stages {
            let heading = label(std::slice::from_ref(&stage.heading));
            text += &format!("  subgraph cluster_{} {{\n    label={heading};\n", stage.number);
            for node in &stage.nodes {
                text += &format!("    {} [label={}];\n", node.id, label(&node.lines));
            }
            text += "  }\n";
        }
        for Edge { from, to, shuffle } in &graph.edges {
            let style = shuffle.as_ref().map_or(String::new(), |lines| {
                format!(" [label={}, penwidth=3, color=darkorange2]", label(lines))
            });
            text += &format!("  {from} -> {to}{style};\n");
        }
        text + "}"
    }
}

/// Graphviz reads backslash codes and HTML entities even inside quotes.
fn label(lines: &[String]) -> String {
    let escape = |line: &String| {
        let line = line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        line.replace(char::is_control, " ")
    };
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
}

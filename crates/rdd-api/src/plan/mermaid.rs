use super::graph::{Edge, Graph};
use crate::AnyRdd;

impl AnyRdd {
    /// The plan as a Mermaid flowchart, which GitHub draws in Markdown. Stages are boxes. A wide
    /// edge is thick, and gives the reason for its shuffle.
    ///
    /// ```
    /// # let ctx = rdd_executor_local::LocalEngine::new().start()?;
    /// let chart = ctx.range(0..9).repartition(3).to_mermaid();
    /// assert!(chart.contains(r#"==>|"shuffle: repartition always does"|"#));
    /// # Ok::<(), rdd_api::Error>(())
    /// ```
    pub fn to_mermaid(&self) -> String {
        let (graph, mut text) = (Graph::of(self), String::from("flowchart TD"));
        for stage in &graph.stages {
            let heading = label(std::slice::from_ref(&stage.heading));
            text += &format!("\n  subgraph stage{}[{heading}]", stage.number);
            for node in &stage.nodes {
                text += &format!("\n    {}[{}]", node.id, label(&node.lines));
            }
            text += "\n  end";
        }
        for Edge { from, to, shuffle } in &graph.edges {
            let arrow = shuffle.as_ref().map_or("-->".into(), |it| format!("==>|{}|", label(it)));
            text += &format!("\n  {from} {arrow} {to}");
        }
        text
    }
}

fn label(lines: &[String]) -> String {
    format!("\"{}\"", lines.iter().map(|line| escape(line)).collect::<Vec<_>>().join("<br>"))
}

/// Mermaid reads HTML, Markdown, maths, icons and directives even inside quotes. So punctuation
/// becomes an entity code, except where our own labels have it and it can mean none of those.
fn escape(line: &str) -> String {
    let mut escaped = String::new();
    for (at, letter) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + letter.len_utf8()..]);
        let is_plain = match letter {
            ',' | '/' | '(' | ')' => true,
            '_' => {
                before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
            }
            '.' => after.starts_with("rs:"),
            ':' => after.chars().take_while(|next| *next != ' ').all(|next| next.is_ascii_digit()),
            // These two are how Mermaid marks an entity code while it parses.
            'ﬂ' | '¶' => false,
            _ => !letter.is_ascii_punctuation(),
        };
        match letter {
            _ if letter.is_control() => escaped.push(' '),
            _ if is_plain => escaped.push(letter),
            _ => escaped += &format!("#{};", u32::from(letter)),
        }
    }
    escaped
}

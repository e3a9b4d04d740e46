//! A plan as boxes and arrows, before it is written in any graph language.

use std::collections::BTreeMap;

use super::outline::{Outline, remarks};
use crate::{AnyRdd, Dependency};

#[derive(Default)]
pub struct Graph {
    pub stages: Vec<StageBox>,
    pub edges: Vec<Edge>,
}

pub struct StageBox {
    pub number: usize,
    pub heading: String,
    pub nodes: Vec<Node>,
}

/// An operator. One that two stages compute has a node in each.
pub struct Node {
    pub id: String,
    pub lines: [String; 2],
}

pub struct Edge {
    pub from: String,
    pub to: String,
    /// The lines of the label, if the edge is wide.
    pub shuffle: Option<Vec<String>>,
}

impl Graph {
    pub fn of(last: &AnyRdd) -> Self {
        let (outline, mut graph) = (Outline::of(last), Self::default());
        let mut node_of = BTreeMap::<(usize, u64), String>::new();
        for stage in outline.stages() {
            let (number, mut nodes) = (stage.number, Vec::new());
            for rdd in stage.rdds() {
                let (dependencies, label) = (rdd.dependencies(), lines(&rdd));
                // One operator may be several RDDs.
                if let [Dependency::Narrow(only)] = &dependencies[..]
                    && lines(only.parent()) == label
                    && let Some(shared) = node_of.get(&(number, only.parent().id()))
                {
                    node_of.insert((number, rdd.id()), shared.clone());
                    continue;
                }
                let id = format!("s{number}r{}", rdd.id());
                graph.edges.extend(dependencies.iter().filter_map(|dependency| {
                    let (source, shuffle) = match dependency {
                        Dependency::Narrow(_) => (number, None),
                        Dependency::Shuffle(shuffle) => {
                            let label = format!("shuffle: {}", shuffle.reason());
                            let label = label.split("; ").map(Into::into).collect();
                            (outline.writer_of(shuffle), Some(label))
                        }
                    };
                    let from = node_of.get(&(source, dependency.parent().id()))?.clone();
                    Some(Edge { from, to: id.clone(), shuffle })
                }));
                node_of.insert((number, rdd.id()), id.clone());
                nodes.push(Node { id, lines: label });
            }
            graph.stages.push(StageBox { number, heading: stage.to_string(), nodes });
        }
        graph
    }
}

fn lines(rdd: &AnyRdd) -> [String; 2] {
    let origin = rdd.origin();
    [origin.operator().to_owned() + &remarks(rdd), format!("{}:{}", origin.file(), origin.line())]
}

//! Two graphs that are built as one and share a weights file, so that falling back to the plain one converts nothing.

use std::collections::HashSet;
use std::path::Path;

use super::{Graph, Value, proto};
use crate::error::Result;

/// Not one of ONNX's operators: no saved graph has it.
const EITHER: &str = "Either";

impl Graph {
    /// One value that is computed in two ways. Such a graph ends with [`Graph::finish_both`].
    pub fn either(&self, plain: Value, fused: Value) -> Value {
        self.op(EITHER, &[plain, self.cast(fused, plain.element)], &[])
    }

    /// Saves the plain graph as [`Graph::finish`] would, and the fused one under `fused_name` in the same folder.
    pub fn finish_both(self, fused_name: impl AsRef<Path>) -> Result<()> {
        let (plain_path, fused_path) = (self.path.clone(), self.path.with_file_name(fused_name.as_ref()));
        let graph = self.close()?;
        super::save(variant(graph.clone(), 0), &plain_path)?;
        super::save(variant(graph, 1), &fused_path)
    }
}

/// Takes input `side` of each choice, and drops the nodes and constants that only the other needs.
fn variant(mut graph: proto::Graph, side: usize) -> proto::Graph {
    let mut needed: HashSet<_> = graph.outputs.iter().map(|port| port.name.clone()).collect();
    for mut node in std::mem::take(&mut graph.nodes).into_iter().rev() {
        if node.op == EITHER {
            (node.op, node.inputs) = ("Identity".into(), vec![node.inputs.swap_remove(side)]);
        }
        if node.outputs.iter().any(|output| needed.contains(output)) {
            needed.extend(node.inputs.iter().cloned());
            graph.nodes.push(node);
        }
    }
    graph.nodes.reverse();
    graph.constants.retain(|constant| needed.contains(&constant.name));
    graph
}

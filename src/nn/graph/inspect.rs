//! Checks of a saved graph that stand in for a GPU.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use prost::Message;

use super::{Attribute, Element, proto};
use crate::ort::cuda_kernels::{RELEASES, has_kernel_in};

const HALF: i32 = Element::F16 as i32;

/// The operators of the graphs in `folder`, with their types, that some pinned CUDA build has no kernel for.
pub(crate) fn without_cuda_kernels(folder: &Path) -> BTreeSet<String> {
    without_kernels_in(&RELEASES, folder)
}

/// The same for some of those builds.
pub(crate) fn without_kernels_in(releases: &[&str], folder: &Path) -> BTreeSet<String> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let graphs: Vec<_> = files.filter(|path| path.extension().is_some_and(|end| end == "onnx")).collect();
    assert!(!graphs.is_empty());
    let mut missing = BTreeSet::new();
    for model in graphs.iter().map(|path| read(path)) {
        let (graph, opset) = (model.graph.unwrap(), model.opsets[0].version);
        let types = types(&graph);
        for node in &graph.nodes {
            let (input, output) = (type_name(types[&node.inputs[0]]), type_name(types[&node.outputs[0]]));
            let constraints = match node.op.as_str() {
                "Cast" => vec![("T1", input), ("T2", output)],
                "Attention" if node.domain.is_empty() => vec![("T1", input), ("T2", input), ("U", input)],
                "Identity" => vec![("V", input)],
                _ => vec![("T", input)],
            };
            if !has_kernel_in(
                releases,
                &node.op,
                &node.domain,
                if node.domain.is_empty() { opset } else { 1 },
                &constraints,
            ) {
                missing.insert(format!("{} of {input}", node.op));
            }
        }
    }
    missing
}

/// Rewrites a graph to compute in f32 all that it computed in f16, with a new output, `peak`, that is the size of
/// the largest such value. Running the f16 graph on a CPU would hide overflow, which mostly computes it in f32.
pub(crate) fn watch_halves(path: &Path) {
    let mut model = read(path);
    let graph = model.graph.as_mut().unwrap();
    let mut types = types(graph);
    let node = |op: &str, inputs: Vec<String>, output: &str, attributes: Vec<Attribute>| proto::Node {
        op: op.into(),
        inputs,
        outputs: vec![output.into()],
        attributes,
        ..Default::default()
    };
    let to_float = || vec![Attribute::of_int("to", Element::F32 as i64)];
    for cast in graph.nodes.iter_mut().filter(|node| node.op == "Cast" && types[&node.outputs[0]] == HALF) {
        cast.attributes = to_float();
    }
    for constant in graph.constants.iter_mut().filter(|constant| constant.element == HALF) {
        let name = constant.name.clone();
        constant.name = format!("{name}.half");
        graph.nodes.insert(0, node("Cast", vec![constant.name.clone()], &name, to_float()));
    }
    for port in graph.inputs.iter().filter(|port| port.kind.tensor.element == HALF) {
        let entry = graph.nodes.iter_mut().find(|node| node.inputs[0] == port.name).unwrap();
        (entry.op, entry.attributes) = ("Cast".into(), to_float());
        types.remove(&port.name);
    }
    for port in &mut graph.outputs {
        port.kind.tensor.element = Element::F32 as i32;
    }
    let mut peaks = Vec::new();
    for name in types.iter().filter(|&(_, &element)| element == HALF).map(|(name, _)| name) {
        let (size, peak) = (format!("{name}.size"), format!("{name}.peak"));
        graph.nodes.push(node("Abs", vec![name.clone()], &size, vec![]));
        graph.nodes.push(node("ReduceMax", vec![size], &peak, vec![Attribute::of_int("keepdims", 0)]));
        peaks.push(peak);
    }
    assert!(!peaks.is_empty(), "nothing in the graph is f16");
    graph.nodes.push(node("Max", peaks, "peak", vec![]));
    graph.outputs.push(proto::Port::new("peak", Element::F32 as i32));
    fs::write(path, model.encode_to_vec()).unwrap();
}

/// Rewrites a graph's operators that have no CPU kernel for bf16 to run in f32, on the same rounded operands and with
/// a rounded result. That is what a GPU's products compute. Its fused attention also rounds the softmax's weights.
pub(crate) fn emulate_bfloat(path: &Path) {
    let mut model = read(path);
    let graph = model.graph.as_mut().unwrap();
    let types = types(graph);
    let cast = |from: &str, to: &str, element: Element| proto::Node {
        op: "Cast".into(),
        inputs: vec![from.into()],
        outputs: vec![to.into()],
        attributes: vec![Attribute::of_int("to", element as i64)],
        ..Default::default()
    };
    for mut node in std::mem::take(&mut graph.nodes) {
        let is_narrow = types[&node.outputs[0]] == Element::Bf16 as i32;
        if is_narrow && ["MatMul", "Attention", "MultiHeadAttention"].contains(&&*node.op) {
            for input in node.inputs.iter_mut().filter(|input| !input.is_empty()) {
                let wide = format!("{input}.wide.{}", node.outputs[0]);
                graph.nodes.push(cast(input, &wide, Element::F32));
                *input = wide;
            }
            let wide = format!("{}.exact", node.outputs[0]);
            graph.nodes.push(cast(&wide, &node.outputs[0], Element::Bf16));
            node.outputs[0] = wide;
        }
        graph.nodes.push(node);
    }
    fs::write(path, model.encode_to_vec()).unwrap();
}

/// The operators in a graph.
pub(crate) fn operators(path: &Path) -> BTreeSet<String> {
    read(path).graph.unwrap().nodes.into_iter().map(|node| node.op).collect()
}

/// A way for a card's kernel to be wrong.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    /// There is no kernel, so the graph does not load.
    Missing,
    /// It leaves out this optional input.
    Ignores(usize),
    /// It takes these two inputs for each other.
    Swaps(usize, usize),
}

/// Rewrites a graph so that each `op` in it has the fault.
pub(crate) fn inject(path: &Path, op: &str, fault: Fault) {
    assert!(operators(path).contains(op));
    let mut model = read(path);
    for node in model.graph.as_mut().unwrap().nodes.iter_mut().filter(|node| node.op == op) {
        match fault {
            Fault::Missing => node.op = "Missing".into(),
            Fault::Ignores(input) => node.inputs[input].clear(),
            Fault::Swaps(a, b) => node.inputs.swap(a, b),
        }
    }
    fs::write(path, model.encode_to_vec()).unwrap();
}

fn read(path: &Path) -> proto::Model {
    proto::Model::decode(&*fs::read(path).unwrap()).unwrap()
}

/// The element type of every value. Of the standard operators that we use, only two change it.
fn types(graph: &proto::Graph) -> HashMap<String, i32> {
    let inputs = graph.inputs.iter().map(|port| (port.name.clone(), port.kind.tensor.element));
    let mut types: HashMap<_, _> =
        inputs.chain(graph.constants.iter().map(|c| (c.name.clone(), c.element))).collect();
    for node in &graph.nodes {
        let element = match node.op.as_str() {
            "Cast" => node.attributes[0].int.unwrap() as i32,
            "Shape" => Element::I64 as i32,
            _ => types[&node.inputs[0]],
        };
        types.extend(node.outputs.iter().map(|name| (name.clone(), element)));
        if node.op == "GatedDeltaNet" {
            types.insert(node.outputs[1].clone(), Element::F32 as i32);
        }
    }
    types
}

fn type_name(element: i32) -> &'static str {
    let names = [
        (Element::F32, "float"),
        (Element::F16, "float16"),
        (Element::Bf16, "bfloat16"),
        (Element::I32, "int32"),
        (Element::I64, "int64"),
        (Element::U8, "uint8"),
    ];
    names.into_iter().find(|&(known, _)| known as i32 == element).map_or("another type", |(_, name)| name)
}

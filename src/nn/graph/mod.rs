//! A small builder of ONNX graphs. Weights stream to a file as they are added, so converting a model
//! never holds more than one layer of it.

mod attention;
mod biased;
mod continuation;
mod decoder;
mod foreign;
#[cfg(test)]
pub(crate) mod inspect;
mod layers;
mod linear;
mod norm;
mod operators;
mod packing;
mod planes;
mod proto;
mod samples;
mod subsampling;
#[cfg(test)]
mod tests;
mod variants;

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use half::vec::HalfFloatVecExt;
use half::{bf16, f16};
use prost::Message;

pub(crate) use self::attention::Positions;
pub(crate) use self::biased::BiasLayout;
pub(crate) use self::continuation::{ALIGNED_TOKENS, FusedAttention, KeyMap};
pub(crate) use self::decoder::Heads;
pub(crate) use self::foreign::{Foreign, Operator};
pub(crate) use self::linear::Linear;
pub(crate) use self::norm::Norm;
pub(crate) use self::planes::Conv2d;
pub(crate) use self::proto::Attribute;
use super::custom_ops;
use super::recipe::{Recipe, Scheme};
use crate::error::{Result, cannot_write};

/// The operator set of every graph that has no need of a later one.
const OPSET: i64 = 17;
/// ONNX Runtime's own operators.
const MICROSOFT: &str = "com.microsoft";
/// Constants of at least this many bytes go to the weights file, which the runtime maps.
const EXTERNAL_BYTES: usize = 1024;
/// Mapped constants start on a page.
const PAGE: u64 = 4096;

/// An element type, with ONNX's number for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    F32 = 1,
    U8 = 2,
    I8 = 3,
    I32 = 6,
    I64 = 7,
    F16 = 10,
    U32 = 12,
    Bf16 = 16,
}

impl Element {
    /// What a scheme's products take and give.
    pub fn of(scheme: Scheme) -> Self {
        match scheme {
            Scheme::Half => Self::F16,
            Scheme::BFloat => Self::Bf16,
            _ => Self::F32,
        }
    }
}

/// A tensor in a graph.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Value {
    id: usize,
    element: Element,
}

impl Value {
    /// Stands for an optional input that is left out.
    const ABSENT: Self = Self { id: 0, element: Element::F32 };

    fn name(self) -> String {
        if self.id == Self::ABSENT.id { String::new() } else { format!("v{}", self.id) }
    }
}

/// A graph being written to `NAME.onnx` and `NAME.weights`.
pub(crate) struct Graph {
    recipe: Recipe,
    path: PathBuf,
    /// In a cell, so that methods take `&self` and calls can nest, as in `g.add(x, g.mul(a, b))`.
    state: RefCell<State>,
}

struct State {
    graph: proto::Graph,
    values: usize,
    /// The first failure to write is kept for [`Graph::finish`].
    weights: io::Result<File>,
    written: u64,
    packs: Option<packing::Packs>,
    samples: samples::Samples,
}

impl Graph {
    /// Starts the graph that [`Graph::finish`] saves at `path`.
    pub fn new(path: PathBuf, recipe: Recipe) -> Self {
        let graph = proto::Graph { name: "transcribe".into(), ..Default::default() };
        let weights = File::create(weights_path(&path));
        Self {
            recipe,
            path,
            state: RefCell::new(State {
                graph,
                values: 0,
                weights,
                written: 0,
                packs: None,
                samples: Default::default(),
            }),
        }
    }

    pub fn recipe(&self) -> Recipe {
        self.recipe
    }

    pub fn input(&self, name: &str, element: Element) -> Value {
        let value = self.fresh(element);
        self.state.borrow_mut().graph.inputs.push(proto::Port::new(name, element as i32));
        self.rename(name.into(), value.name());
        value
    }

    /// An output for the host, which reads only f32.
    pub fn output(&self, name: &str, value: Value) {
        self.output_as_it_is(name, self.cast(value, Element::F32));
    }

    pub fn output_as_it_is(&self, name: &str, value: Value) {
        self.rename(value.name(), name.into());
        self.state.borrow_mut().graph.outputs.push(proto::Port::new(name, value.element as i32));
    }

    /// A constant of f32, f16 or bf16.
    pub fn floats(&self, element: Element, shape: &[usize], data: &[f32]) -> Value {
        match element {
            Element::F16 => {
                let bits = Vec::<f16>::from_f32_slice(data).reinterpret_into();
                self.constant(element, shape, bytemuck::cast_slice(&bits))
            }
            Element::Bf16 => {
                let bits = Vec::<bf16>::from_f32_slice(data).reinterpret_into();
                self.constant(element, shape, bytemuck::cast_slice(&bits))
            }
            _ => self.constant(Element::F32, shape, bytemuck::cast_slice(data)),
        }
    }

    /// A constant list of sizes or indices.
    pub fn ints(&self, data: &[i64]) -> Value {
        self.constant(Element::I64, &[data.len()], bytemuck::cast_slice(data))
    }

    /// What one of our own kernels has packed.
    fn words(&self, words: &[u32]) -> Value {
        self.constant(Element::U32, &[words.len()], bytemuck::cast_slice(words))
    }

    /// A standard operator whose one output has the type of its first input.
    pub fn op(&self, op: &str, inputs: &[Value], attributes: &[Attribute]) -> Value {
        let [output] = self.node("", op, inputs, attributes, [inputs[0].element]);
        output
    }

    /// Saves the graph.
    pub fn finish(self) -> Result<()> {
        let path = self.path.clone();
        save(self.close()?, &path)
    }

    /// Ends the weights file.
    fn close(self) -> Result<proto::Graph> {
        self.write_packs();
        let State { graph, weights, .. } = self.state.into_inner();
        weights.and_then(|file| file.sync_all()).map_err(cannot_write(&weights_path(&self.path)))?;
        Ok(graph)
    }

    fn fresh(&self, element: Element) -> Value {
        let mut state = self.state.borrow_mut();
        state.values += 1;
        Value { id: state.values, element }
    }

    fn rename(&self, from: String, to: String) {
        let node = proto::Node {
            op: "Identity".into(),
            inputs: vec![from],
            outputs: vec![to],
            ..Default::default()
        };
        self.state.borrow_mut().graph.nodes.push(node);
    }

    fn node<const N: usize>(
        &self,
        domain: &str,
        op: &str,
        inputs: &[Value],
        attributes: &[Attribute],
        outputs: [Element; N],
    ) -> [Value; N] {
        let outputs = outputs.map(|element| self.fresh(element));
        self.state.borrow_mut().graph.nodes.push(proto::Node {
            inputs: inputs.iter().map(|input| input.name()).collect(),
            outputs: outputs.iter().map(|output| output.name()).collect(),
            op: op.into(),
            attributes: attributes.to_vec(),
            domain: domain.into(),
        });
        outputs
    }

    fn constant(&self, element: Element, shape: &[usize], bytes: &[u8]) -> Value {
        if let Some(part) = self.packed(element, shape, bytes) {
            return part;
        }
        let value = self.fresh(element);
        let mut constant = proto::Constant {
            shape: shape.iter().map(|&size| size as i64).collect(),
            element: element as i32,
            name: value.name(),
            ..Default::default()
        };
        let mut state = self.state.borrow_mut();
        if bytes.len() < EXTERNAL_BYTES {
            constant.bytes = bytes.to_vec();
        } else {
            let file =
                weights_path(&self.path).file_name().unwrap_or_default().to_string_lossy().into_owned();
            let entries = [
                ("location", file),
                ("offset", state.append(bytes).to_string()),
                ("length", bytes.len().to_string()),
            ];
            constant.external = entries.map(|(key, value)| proto::Entry { key: key.into(), value }).into();
            constant.is_external = true;
        }
        state.graph.constants.push(constant);
        value
    }
}

impl State {
    /// Adds `bytes` to the weights file and says where they start.
    fn append(&mut self, bytes: &[u8]) -> u64 {
        let start = self.written.next_multiple_of(PAGE);
        let padding = &[0; PAGE as usize][..(start - self.written) as usize];
        if let Ok(file) = &mut self.weights
            && let Err(cause) = file.write_all(padding).and_then(|()| file.write_all(bytes))
        {
            self.weights = Err(cause);
        }
        self.written = start + bytes.len() as u64;
        start
    }
}

fn save(mut graph: proto::Graph, path: &Path) -> Result<()> {
    let mut opsets = vec![proto::Opset { domain: String::new(), version: biased::settle_opset(&mut graph) }];
    for domain in [MICROSOFT, custom_ops::DOMAIN] {
        if graph.nodes.iter().any(|node| node.domain == domain) {
            opsets.push(proto::Opset { domain: domain.into(), version: 1 });
        }
    }
    let model = proto::Model { ir_version: 8, graph: Some(graph), opsets };
    fs::write(path, model.encode_to_vec()).map_err(cannot_write(path))
}

fn weights_path(graph: &Path) -> PathBuf {
    graph.with_extension("weights")
}

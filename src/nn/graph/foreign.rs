//! Reading the operators and weights of a graph that someone else made.

use std::collections::HashMap;

use prost::Message;

use super::{Element, proto};
use crate::weights::Tensor;

/// An ONNX file that holds its own weights.
pub(crate) struct Foreign {
    /// In an order in which they can run.
    pub operators: Vec<Operator>,
    constants: HashMap<String, proto::Constant>,
}

pub(crate) struct Operator {
    pub kind: String,
    pub inputs: Vec<String>,
    /// The first, if there are several.
    pub output: String,
    attributes: Vec<proto::Attribute>,
}

impl Foreign {
    /// None unless the bytes are such a file.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let graph = proto::Model::decode(bytes).ok()?.graph?;
        let operator = |proto::Node { inputs, outputs, op, attributes, .. }| {
            Some(Operator { kind: op, inputs, output: outputs.into_iter().next()?, attributes })
        };
        Some(Self {
            operators: graph.nodes.into_iter().map(operator).collect::<Option<_>>()?,
            constants: graph
                .constants
                .into_iter()
                .map(|constant| (constant.name.clone(), constant))
                .collect(),
        })
    }

    /// The constant that is an operator's input, if it is one of f32 that is stored as raw bytes.
    pub fn weight(&self, operator: &Operator, input: usize) -> Option<Tensor> {
        let constant = self.constants.get(operator.inputs.get(input)?)?;
        let shape: Vec<usize> =
            constant.shape.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
        let data: Vec<_> =
            constant.bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        let count = shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size))?;
        (constant.element == Element::F32 as i32 && count == data.len() && count > 0)
            .then_some(Tensor { shape, data })
    }
}

impl Operator {
    /// An attribute that is a list of integers. It is empty if it is absent.
    pub fn ints(&self, name: &str) -> &[i64] {
        self.attributes
            .iter()
            .find(|attribute| attribute.name == name)
            .map_or(&[], |attribute| &attribute.ints)
    }
}

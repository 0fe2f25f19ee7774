//! Small constants, sent to a GPU together.
//!
//! The runtime allocates and uploads each constant by itself, and then waits for the card. On a busy card each wait
//! can last a neighbour's time slice, and most of an encoder's constants are vectors of a few kilobytes.

use super::{Attribute, Element, Graph, Value, proto};

/// Floats of fewer bytes are packed.
const SMALL: usize = 64 << 10;

/// The constants that wait to be packed.
#[derive(Default)]
pub(super) struct Packs(Vec<Pack>);

/// Those of one type, end to end.
struct Pack {
    element: Element,
    bytes: Vec<u8>,
    parts: Vec<Value>,
    lengths: Vec<i64>,
}

impl Graph {
    /// From now on its small float constants are stored as one for each type, which every run splits up again.
    pub fn packing(self) -> Self {
        self.state.borrow_mut().packs = Some(Packs::default());
        self
    }

    /// The constant as a part of its pack, if it is one to be packed.
    pub(super) fn packed(&self, element: Element, shape: &[usize], bytes: &[u8]) -> Option<Value> {
        let is_small = matches!(element, Element::F32 | Element::F16) && bytes.len() < SMALL;
        let mut packs = self.state.borrow_mut().packs.take_if(|_| is_small)?;
        if !packs.0.iter().any(|pack| pack.element == element) {
            packs.0.push(Pack { element, bytes: Vec::new(), parts: Vec::new(), lengths: Vec::new() });
        }
        let (pack, part) = (packs.0.iter_mut().find(|pack| pack.element == element)?, self.fresh(element));
        pack.bytes.extend_from_slice(bytes);
        pack.parts.push(part);
        pack.lengths.push(shape.iter().product::<usize>() as i64);
        self.state.borrow_mut().packs = Some(packs);
        let shape: Vec<_> = shape.iter().map(|&size| size as i64).collect();
        Some(if shape.len() == 1 { part } else { self.reshape(part, &shape) })
    }

    /// Writes the packs, and the nodes that split them ahead of all others.
    pub(super) fn write_packs(&self) {
        let packs = self.state.borrow_mut().packs.take().unwrap_or_default();
        for Pack { element, bytes, parts, lengths } in packs.0 {
            let whole = self.constant(element, &[lengths.iter().sum::<i64>() as usize], &bytes);
            let split = proto::Node {
                op: "Split".into(),
                inputs: vec![whole.name(), self.ints(&lengths).name()],
                outputs: parts.iter().map(|part| part.name()).collect(),
                attributes: vec![Attribute::of_int("axis", 0)],
                ..Default::default()
            };
            let graph = &mut self.state.borrow_mut().graph;
            graph.nodes.insert(0, split);
            // A constant that a caller may replace is not folded, which would make its parts constants again.
            graph.inputs.push(proto::Port::new(&whole.name(), element as i32));
        }
    }
}

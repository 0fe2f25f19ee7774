//! A transducer's predictor and joint network, as two graphs. Apart, the LSTM runs only after a real token.

use std::path::Path;
use std::rc::Rc;

use super::config::{Config, Head};
use super::search::Transducer;
use crate::error::Result;
use crate::nn::graph::{Element, Graph, Linear};
use crate::nn::recipe::Recipe;
use crate::ort::session::{Input, Session, SessionOptions};
use crate::weights::Weights;

pub(super) const PREDICTOR: &str = "predictor.onnx";
pub(super) const JOINT: &str = "joint.onnx";

/// Writes nothing for a CTC head.
pub(super) fn convert(config: &Config, weights: &Weights, recipe: Recipe, folder: &Path) -> Result<()> {
    let &Head::Transducer { hidden, joint, layers, ref durations, .. } = &config.head else { return Ok(()) };

    // token [n], state [n, layers × 2 × hidden] -> next state, prediction [n, joint]
    let g = Graph::new(folder.join(PREDICTOR), recipe);
    let shape = [config.vocab, hidden];
    let embedding = g.floats(Element::F32, &shape, &weights.tensor("decoder.embedding.weight", &shape)?.data);
    let mut x = g.op("Gather", &[embedding, g.input("token", Element::I64)], &[]);
    let state = g.input("state", Element::F32);
    let mut next = Vec::new();
    for layer in 0..layers {
        let (output, cell) = (g.columns(state, 2 * layer, hidden), g.columns(state, 2 * layer + 1, hidden));
        let gates = g.linear(g.concat(&[x, output], -1), lstm(weights, layer, hidden)?);
        let [input, forget, candidate, open] = g.split(gates);
        let cell = g.add(g.mul(g.sigmoid(forget), cell), g.mul(g.sigmoid(input), g.tanh(candidate)));
        x = g.mul(g.sigmoid(open), g.tanh(cell));
        next.extend([x, cell]);
    }
    g.output("next", g.concat(&next, -1));
    g.output(
        "prediction",
        g.linear(x, Linear::read(weights, "decoder.decoder_projector", &[joint, hidden])?),
    );
    g.finish()?;

    // sum [n, joint] of a frame and a prediction -> logits [n, vocab + durations]
    let g = Graph::new(folder.join(JOINT), recipe);
    let head = Linear::read(weights, "joint.head", &[config.vocab + durations.len(), joint])?;
    g.output("logits", g.linear(g.relu(g.input("sum", Element::F32)), head));
    g.finish()
}

/// One LSTM layer's gates, in PyTorch's order, from its input and its last output side by side.
pub(super) fn lstm(weights: &Weights, layer: usize, hidden: usize) -> Result<Linear> {
    let read = |name: &str, shape: &[usize]| {
        weights.tensor(&format!("decoder.lstm.{name}_l{layer}"), shape).map(|tensor| tensor.data)
    };
    let (input, recurrent) =
        (read("weight_ih", &[4 * hidden, hidden])?, read("weight_hh", &[4 * hidden, hidden])?);
    let rows = input.chunks(hidden).zip(recurrent.chunks(hidden)).flat_map(|(a, b)| a.iter().chain(b));
    let biases = read("bias_ih", &[4 * hidden])?.into_iter().zip(read("bias_hh", &[4 * hidden])?);
    Ok(Linear::new(rows.copied().collect(), biases.map(|(a, b)| a + b).collect()))
}

pub(super) struct Decoder {
    predictor: Session,
    joint: Session,
    blank: usize,
    state_width: usize,
    joint_width: usize,
}

impl Decoder {
    /// `None` for a CTC head.
    pub fn load(config: &Config, folder: &Path, options: &SessionOptions) -> Result<Option<Self>> {
        let Head::Transducer { hidden, joint, layers, .. } = config.head else {
            return Ok(None);
        };
        Ok(Some(Self {
            predictor: Session::load(&folder.join(PREDICTOR), options)?,
            joint: Session::load(&folder.join(JOINT), options)?,
            blank: config.blank,
            state_width: layers * 2 * hidden,
            joint_width: joint,
        }))
    }
}

/// The predictor after some tokens.
pub(super) struct Prediction {
    /// Each LSTM layer's output and cell.
    pub memory: Vec<f32>,
    /// What the joint network adds to a frame.
    pub output: Vec<f32>,
}

/// Each frame plus its prediction: what the joint network reads.
pub(super) fn sums(at: &[(&Rc<Prediction>, &[f32])]) -> Vec<f32> {
    let mut sums = Vec::with_capacity(at.len() * at[0].1.len());
    for (state, frame) in at {
        sums.extend(frame.iter().zip(&state.output).map(|(a, b)| a + b));
    }
    sums
}

impl Transducer for Decoder {
    type State = Rc<Prediction>;

    fn start(&self) -> Result<Self::State> {
        let zero = Rc::new(Prediction { memory: vec![0.0; self.state_width], output: Vec::new() });
        Ok(self.advance(&[(&zero, self.blank)])?.swap_remove(0))
    }

    fn advance(&self, steps: &[(&Self::State, usize)]) -> Result<Vec<Self::State>> {
        let tokens: Vec<_> = steps.iter().map(|&(_, token)| token as i64).collect();
        let memories = steps.iter().map(|(state, _)| &state.memory[..]).collect::<Vec<_>>().concat();
        let token = ("token", Input::I64(&[steps.len()], &tokens));
        let state = ("state", Input::F32(&[steps.len(), self.state_width], &memories));
        let [memories, outputs] = self.predictor.run(&[token, state], ["next", "prediction"])?;
        let rows = memories.data.chunks(self.state_width).zip(outputs.data.chunks(self.joint_width));
        Ok(rows
            .map(|(memory, output)| Rc::new(Prediction { memory: memory.into(), output: output.into() }))
            .collect())
    }

    fn joint(&self, at: &[(&Self::State, &[f32])]) -> Result<Vec<f32>> {
        let sums = sums(at);
        let [logits] =
            self.joint.run(&[("sum", Input::F32(&[at.len(), self.joint_width], &sums))], ["logits"])?;
        Ok(logits.data)
    }
}

//! The predictor and the joint network in 8 bits, in our own kernel.
//!
//! A session takes one run at a time and keeps its own copy of the weights, where here all threads share one, which
//! stays in the cache. Beside a GPU the decoder is most of the host's work.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Mutex;

use kernels::linear::Chain;
use kernels::{Bits, Buffer, Cpu, Form};
use ndarray::ArrayView2;

use super::config::{Config, Head};
use super::decoder::{Prediction, lstm, sums};
use super::search::Transducer;
use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::interrupt;
use crate::lock::locked;
use crate::nn;
use crate::nn::graph::Linear;
use crate::weights::Weights;

/// `[vocab, 4 × hidden]` in f32: what each token adds to the first layer's gates. That spares a seventh of a step.
const TOKENS: &str = "decoder.tokens";

/// Writes nothing for a CTC head.
pub(super) fn convert(config: &Config, weights: &Weights, folder: &Path) -> Result<()> {
    let &Head::Transducer { hidden, joint, layers, ref durations, .. } = &config.head else { return Ok(()) };
    let mut all = (0..layers).map(|layer| lstm(weights, layer, hidden)).collect::<Result<Vec<_>>>()?;
    all.push(Linear::read(weights, "decoder.decoder_projector", &[joint, hidden])?);
    all.push(Linear::read(weights, "joint.head", &[config.vocab + durations.len(), joint])?);

    let halves =
        |half: usize| all[0].weight.chunks(hidden).skip(half).step_by(2).collect::<Vec<_>>().concat();
    let (from_token, recurrent) = (halves(0), halves(1));
    all[0].weight = recurrent;
    let embedding = weights.tensor("decoder.embedding.weight", &[config.vocab, hidden])?.data;
    let matrix = |values| {
        ArrayView2::from_shape((<[f32]>::len(values) / hidden, hidden), values).map_err(io::Error::other)
    };
    write(&folder.join(TOKENS), |file| {
        embedding.chunks(256 * hidden).try_for_each(|tokens| {
            let gates = matrix(tokens)?.dot(&matrix(&from_token)?.t());
            gates.iter().try_for_each(|gate| file.write_all(&gate.to_ne_bytes()))
        })
    })?;
    all.iter().enumerate().try_for_each(|(index, layer)| {
        let words = layer.dense(None).pack(nn::form(), Bits::Eight, &[]);
        write(&layer_file(folder, index), |file| file.write_all(bytemuck::cast_slice(&words)))
    })
}

/// They are numbered through the LSTM's layers, the projection and the joint network.
fn layer_file(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("decoder.{index}"))
}

fn read_layer(folder: &Path, index: usize, [inputs, outputs]: [usize; 2]) -> io::Result<Buffer<u32>> {
    let mut file = File::open(layer_file(folder, index))?;
    let mut words = Buffer::zeros(file.metadata()?.len() as usize / size_of::<u32>());
    file.read_exact(bytemuck::cast_slice_mut(&mut words))?;
    match Chain::read(&words) {
        Some(chain) if chain.inputs() == inputs && chain.outputs() == outputs => Ok(words),
        _ => Err(io::Error::other("a layer is damaged")),
    }
}

fn write(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut file| {
        fill(&mut file)?;
        file.into_inner()?.sync_all()
    });
    written.map_err(cannot_write(path))
}

pub(super) struct ByteDecoder {
    form: Form,
    lstm: Vec<Buffer<u32>>,
    projection: Buffer<u32>,
    joint: Buffer<u32>,
    /// Read a row at a time, since a recording uses few of them.
    tokens: Mutex<File>,
    folder: PathBuf,
    hidden: usize,
    blank: usize,
}

impl ByteDecoder {
    /// `None` for a CTC head.
    pub fn load(config: &Config, folder: &Path) -> Result<Option<Self>> {
        let &Head::Transducer { hidden, joint, layers, ref durations, .. } = &config.head else {
            return Ok(None);
        };
        let read = || {
            let layer =
                |index| read_layer(folder, index, [if index == 0 { hidden } else { 2 * hidden }, 4 * hidden]);
            io::Result::Ok(Self {
                form: nn::form(),
                lstm: (0..layers).map(layer).collect::<io::Result<_>>()?,
                projection: read_layer(folder, layers, [hidden, joint])?,
                joint: read_layer(folder, layers + 1, [joint, config.vocab + durations.len()])?,
                tokens: Mutex::new(File::open(folder.join(TOKENS))?),
                folder: folder.to_owned(),
                hidden,
                blank: config.blank,
            })
        };
        read()
            .map(Some)
            .context(ErrorKind::Model, format_args!("cannot read the decoder in {}", folder.display()))
    }

    fn run(&self, layer: &[u32], x: &[f32]) -> Vec<f32> {
        Chain::read(layer).expect("it was checked when it was read").apply(Cpu::alone(self.form), x, None)
    }

    /// Adds each token's share to its row of the first layer's gates.
    fn add_tokens(&self, tokens: impl Iterator<Item = usize>, gates: &mut [f32]) -> io::Result<()> {
        let (mut file, mut share) = (locked(&self.tokens), vec![0.0_f32; 4 * self.hidden]);
        for (token, gates) in tokens.zip(gates.chunks_mut(4 * self.hidden)) {
            file.seek(SeekFrom::Start((token * size_of_val(gates)) as u64))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut share))?;
            gates.iter_mut().zip(&share).for_each(|(gate, share)| *gate += share);
        }
        Ok(())
    }
}

impl Transducer for ByteDecoder {
    type State = Rc<Prediction>;

    fn start(&self) -> Result<Self::State> {
        let zero =
            Rc::new(Prediction { memory: vec![0.0; self.lstm.len() * 2 * self.hidden], output: Vec::new() });
        Ok(self.advance(&[(&zero, self.blank)])?.swap_remove(0))
    }

    fn advance(&self, steps: &[(&Self::State, usize)]) -> Result<Vec<Self::State>> {
        let hidden = self.hidden;
        let mut memories: Vec<_> = steps.iter().map(|(state, _)| state.memory.clone()).collect();
        // Each step's outputs of these layers, side by side.
        let outputs = |memories: &[Vec<f32>], layers: std::ops::RangeInclusive<usize>| {
            let parts = memories
                .iter()
                .flat_map(|all| layers.clone().map(|layer| &all[2 * layer * hidden..][..hidden]));
            parts.collect::<Vec<_>>().concat()
        };
        for (index, layer) in self.lstm.iter().enumerate() {
            let mut gates = self.run(layer, &outputs(&memories, index.saturating_sub(1)..=index));
            if index == 0 {
                self.add_tokens(steps.iter().map(|&(_, token)| token), &mut gates).context(
                    ErrorKind::Model,
                    format_args!("cannot read {TOKENS} in {}", self.folder.display()),
                )?;
            }
            for (gates, memory) in gates.chunks(4 * hidden).zip(&mut memories) {
                let (output, cell) = memory[2 * index * hidden..][..2 * hidden].split_at_mut(hidden);
                kernels::lstm::step(self.form, gates, cell, output);
            }
        }
        let last = self.lstm.len() - 1;
        let projected = self.run(&self.projection, &outputs(&memories, last..=last));
        let rows = memories.into_iter().zip(projected.chunks(projected.len() / steps.len()));
        Ok(rows.map(|(memory, output)| Rc::new(Prediction { memory, output: output.into() })).collect())
    }

    fn joint(&self, at: &[(&Self::State, &[f32])]) -> Result<Vec<f32>> {
        // No run of a session notices an interrupt here.
        interrupt::check()?;
        let mut sums = sums(at);
        sums.iter_mut().for_each(|sum| *sum = sum.max(0.0));
        Ok(self.run(&self.joint, &sums))
    }
}

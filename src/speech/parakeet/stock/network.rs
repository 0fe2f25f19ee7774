//! The stock graphs, loaded. Windows run one at a time: int8 scales would otherwise depend on their company.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Stock;
use crate::audio::SAMPLE_RATE;
use crate::error::{Error, ErrorKind, Result};
use crate::ort::session::{Input, Session, SessionOptions};
use crate::speech::ctc;
use crate::speech::model::{Decode, Encoded, Network, Wanted};
use crate::speech::parakeet::config::{COUNT, MELS, WIDTH};
use crate::speech::parakeet::mel::{FrontEnd, Mel};
use crate::speech::parakeet::search::{self, Pieces, Rules, Transducer};
use crate::speech::token::Token;
use crate::speech::window::Hints;
use crate::transcript::Word;
use crate::weights::Tensor;

pub(super) struct StockNetwork {
    stock: Stock,
    mel: Mel,
    encoder: Session,
    /// `None` for CTC.
    pub decoder: Option<(DecoderJoint, Rules)>,
    pieces: Pieces,
}

impl StockNetwork {
    pub fn new(stock: &Stock, options: SessionOptions) -> Result<StockNetwork> {
        let decoder = match &stock.decoder_joint {
            Some(graph) => {
                let decoder =
                    DecoderJoint::new(graph.load(&options)?, graph.path.clone(), stock.vocabulary.blank())?;
                let rules = decoder.rules(stock)?;
                Some((decoder, rules))
            }
            None => None,
        };
        let encoder = stock.encoder.load(&options)?.shrinking(&options);
        // The graph knows better than a configuration that may be missing.
        let mels = match encoder.input_shape("audio_signal").as_deref() {
            Some(&[_, Some(mels), _]) if MELS.contains(&mels) => mels,
            Some([_, None, _]) => stock.mels,
            _ => return Err(foreign(&stock.encoder.path)),
        };
        let mel = Mel::new(&FrontEnd::standard(mels));
        Ok(StockNetwork {
            stock: Stock { mels, ..stock.clone() },
            mel,
            encoder,
            decoder,
            pieces: Pieces::new(&stock.vocabulary),
        })
    }

    /// The export shows only what the decoder reads, so `hidden` stays empty.
    fn encode_window(&self, samples: &[f32]) -> Result<Encoded> {
        let (features, mels) = (self.mel.features(samples, 1)?, self.stock.mels);
        let length = features.len() / mels;
        if length == 0 {
            return Ok(Encoded::default());
        }
        let inputs = [
            ("audio_signal", Input::F32(&[1, mels, length], &transpose(&features, mels))),
            ("length", Input::I64(&[1], &[length as i64])),
        ];
        let [output] =
            self.encoder.run(&inputs, [if self.decoder.is_some() { "outputs" } else { "logprobs" }])?;
        let (frames, head) = match (&self.decoder, output.shape.as_slice()) {
            (Some((decoder, _)), &[1, width, frames]) if width == decoder.width => {
                (frames, transpose(&output.data, frames))
            }
            (None, &[1, frames, vocab]) if vocab == self.vocab() => (frames, output.data),
            (None, &[1, _, vocab]) => {
                return Err(wrong_vocabulary(&self.stock.encoder.path, vocab, self.vocab()));
            }
            _ => return Err(foreign(&self.stock.encoder.path)),
        };
        // A wrong factor would stretch every time in the transcript.
        if frames != length.div_ceil(self.stock.subsampling) {
            return Err(ErrorKind::Model.error(format_args!(
                "{} does not subsample by {}; set `subsampling_factor` in config.json",
                self.stock.encoder.path.display(),
                self.stock.subsampling
            )));
        }
        Ok(Encoded { frames, hidden: Vec::new(), head })
    }

    fn vocab(&self) -> usize {
        vocab(&self.stock)
    }

    pub fn tokens(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Token>>> {
        let blank = self.stock.vocabulary.blank();
        match &self.decoder {
            Some((graph, rules)) => search::decode(graph, rules, &self.pieces, windows, hints),
            None => Ok(windows.iter().map(|window| ctc::decode(&window.head, self.vocab(), blank)).collect()),
        }
    }
}

impl Network for StockNetwork {
    fn encode(&self, windows: &[&[f32]], _: Wanted) -> Result<Vec<Encoded>> {
        windows.iter().map(|samples| self.encode_window(samples)).collect()
    }
}

impl Decode for StockNetwork {
    fn decode(&self, windows: &[Encoded], hints: &[&Hints]) -> Result<Vec<Vec<Word>>> {
        let seconds = self.stock.frame() as f64 / SAMPLE_RATE as f64;
        Ok(self
            .tokens(windows, hints)?
            .iter()
            .map(|tokens| self.stock.vocabulary.words(tokens, seconds))
            .collect())
    }
}

/// An LSTM's outputs and cells, `[layers, 1, hidden]` each.
type State = [Tensor; 2];

/// The predictor and the joint network as one graph, which runs both at every step.
pub(super) struct DecoderJoint {
    session: Session,
    path: PathBuf,
    /// Of an encoder frame.
    width: usize,
    state_shape: [usize; 3],
    blank: usize,
}

impl DecoderJoint {
    fn new(session: Session, path: PathBuf, blank: usize) -> Result<DecoderJoint> {
        let shapes = ["encoder_outputs", "input_states_1"].map(|name| session.input_shape(name));
        match shapes.each_ref().map(Option::as_deref) {
            [Some(&[_, Some(width), _]), Some(&[Some(layers), _, Some(hidden)])]
                if WIDTH.contains(&width) && WIDTH.contains(&hidden) && COUNT.contains(&layers) =>
            {
                Ok(DecoderJoint { session, path, width, state_shape: [layers, 1, hidden], blank })
            }
            _ => Err(foreign(&path)),
        }
    }

    /// The layout does not record durations. Any logits after the vocabulary's stand for 0, 1, 2 and so on.
    fn rules(&self, stock: &Stock) -> Result<Rules> {
        // Published models have 5. Many more would be the pieces of a larger vocabulary.
        const MAX_DURATIONS: usize = 16;
        let (vocab, logits) = (vocab(stock), self.step(&vec![0.0; self.width], 0, &self.zero())?.0.len());
        if !(vocab..=vocab + MAX_DURATIONS).contains(&logits) {
            return Err(wrong_vocabulary(&self.path, logits, vocab));
        }
        let durations = (0..logits - vocab).collect();
        Ok(Rules { vocab, blank: stock.vocabulary.blank(), durations, max_symbols: stock.max_symbols })
    }

    fn zero(&self) -> State {
        let zero =
            Tensor { shape: self.state_shape.to_vec(), data: vec![0.0; self.state_shape.iter().product()] };
        [zero.clone(), zero]
    }

    /// The logits at `frame`, and the state after `token`.
    fn step(&self, frame: &[f32], token: usize, [outputs, cells]: &State) -> Result<(Vec<f32>, State)> {
        let inputs = [
            ("encoder_outputs", Input::F32(&[1, self.width, 1], frame)),
            ("targets", Input::I32(&[1, 1], &[token as i32])),
            ("target_length", Input::I32(&[1], &[1])),
            ("input_states_1", Input::F32(&outputs.shape, &outputs.data)),
            ("input_states_2", Input::F32(&cells.shape, &cells.data)),
        ];
        let [logits, state @ ..] =
            self.session.run(&inputs, ["outputs", "output_states_1", "output_states_2"])?;
        Ok((logits.data, state))
    }
}

/// The last token, which is fed again at every step, and the LSTM on either side of it.
pub(super) struct LastToken {
    token: usize,
    before: State,
    /// Known once a step has been run.
    after: OnceCell<State>,
}

impl Transducer for DecoderJoint {
    type State = Rc<LastToken>;

    fn start(&self) -> Result<Self::State> {
        Ok(Rc::new(LastToken { token: self.blank, before: self.zero(), after: OnceCell::new() }))
    }

    fn advance(&self, steps: &[(&Self::State, usize)]) -> Result<Vec<Self::State>> {
        let advance = |&(last, token): &(&Self::State, usize)| {
            let before = match last.after.get() {
                Some(after) => after.clone(),
                None => self.step(&vec![0.0; self.width], last.token, &last.before)?.1,
            };
            Ok(Rc::new(LastToken { token, before, after: OnceCell::new() }))
        };
        steps.iter().map(advance).collect()
    }

    fn joint(&self, at: &[(&Self::State, &[f32])]) -> Result<Vec<f32>> {
        let mut rows = Vec::new();
        for (last, frame) in at {
            let (logits, after) = self.step(frame, last.token, &last.before)?;
            last.after.get_or_init(|| after);
            rows.extend(logits);
        }
        Ok(rows)
    }
}

/// Blank included, whether or not `vocab.txt` lists it.
fn vocab(stock: &Stock) -> usize {
    stock.vocabulary.len().max(stock.vocabulary.blank() + 1)
}

/// `[rows, columns]` -> `[columns, rows]`.
fn transpose(values: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| values[column..].iter().step_by(columns).copied()).collect()
}

fn foreign(path: &Path) -> Error {
    ErrorKind::Model.error(format_args!(
        "{} does not have the inputs and outputs of NeMo's export of this model; fetch the folder again",
        path.display()
    ))
}

fn wrong_vocabulary(path: &Path, logits: usize, vocab: usize) -> Error {
    ErrorKind::Model.error(format_args!(
        "{} gives {logits} logits, but vocab.txt has {vocab} entries; use the model's own vocab.txt",
        path.display()
    ))
}

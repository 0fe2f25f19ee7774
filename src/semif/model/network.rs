//! A converted model, loaded.

use std::path::Path;
use std::sync::Arc;

use ort::memory::Allocator;
use ort::session::SessionInputValue;
use ort::value::{DynTensor, Tensor, TensorElementType, TensorRef};

use super::config::Mixer;
use super::{Form, LanguageModel, Past};
use crate::error::Result;
use crate::nn::graph::{ALIGNED_TOKENS, Element};
use crate::ort::device_tensors::{DeviceTensors, Layout};
use crate::ort::session::{Session, SessionOptions};

pub(in crate::semif) struct LanguageNetwork {
    model: Arc<LanguageModel>,
    session: Session,
    form: Form,
    /// CUDA's number for the device. Tests run a GPU's graphs without one.
    ordinal: Option<usize>,
}

type Inputs<'a> = Vec<(String, SessionInputValue<'a>)>;

impl LanguageNetwork {
    pub fn load(
        model: Arc<LanguageModel>,
        form: Form,
        folder: &Path,
        options: &SessionOptions,
    ) -> Result<Self> {
        let session = Session::load_unpooled(&folder.join(form.file()), options)?;
        Ok(Self { model, session, form, ordinal: options.gpu.map(|gpu| gpu.ordinal) })
    }

    /// A past of no tokens.
    pub fn start(&self) -> Past {
        if self.form.is_for_gpu() { Past::default() } else { Past::on_host(&self.model.config) }
    }

    /// One pass over `rows` that leaves the past as it is, and its f32 output `wanted`.
    pub fn run(&self, past: &Past, rows: &[&[u32]], wanted: &str) -> Result<Vec<f32>> {
        let embeddings = self.embed(rows)?;
        self.session.running(|session, options| {
            let outputs = session.run_with_options(self.inputs(past, rows, embeddings, false)?, options)?;
            Ok(floats(&outputs, wanted)?.to_vec())
        })
    }

    /// `[rows, tokens, hidden]`, padded to the longest row.
    fn embed(&self, rows: &[&[u32]]) -> Result<Vec<f32>> {
        let row_size = longest(rows) * self.model.config.hidden;
        let mut embeddings = Vec::with_capacity(rows.len() * row_size);
        for (count, row) in (1..).zip(rows) {
            embeddings.extend(self.model.embeddings(row)?);
            embeddings.resize(count * row_size, 0.0);
        }
        Ok(embeddings)
    }

    fn inputs<'a>(
        &self,
        past: &'a Past,
        rows: &[&[u32]],
        embeddings: Vec<f32>,
        keep: bool,
    ) -> ort::Result<Inputs<'a>> {
        let (config, width, known) = (&self.model.config, longest(rows), past.tokens().len());
        let angles = |of: fn(f32) -> f32| {
            let pairs =
                |position: usize| config.frequencies.iter().map(move |step| of(position as f32 * step));
            let angles: Vec<_> = (known..known + width).flat_map(pairs).collect();
            Tensor::from_array(([width, config.frequencies.len()], angles))
        };
        let last: Vec<_> =
            (0..).zip(rows).map(|(index, row)| (index * width + row.len()) as i64 - 1).collect();
        let mut inputs: Inputs = vec![
            (
                "embeddings".into(),
                Tensor::from_array(([rows.len(), width, config.hidden], embeddings))?.into(),
            ),
            ("cosines".into(), angles(f32::cos)?.into()),
            ("sines".into(), angles(f32::sin)?.into()),
            ("last".into(), Tensor::from_array(([rows.len()], last))?.into()),
            ("keep".into(), Tensor::from_array(([1], vec![i64::from(keep)]))?.into()),
        ];
        if self.form.is_for_gpu() {
            inputs.extend(key_map(rows.len(), width, known)?);
        }
        inputs.extend((0..).map(|index| format!("past.{index}")).zip(self.past_values(past)?));
        Ok(inputs)
    }

    fn past_values<'a>(&self, past: &'a Past) -> ort::Result<Vec<SessionInputValue<'a>>> {
        if !self.form.is_for_gpu() {
            return past.parts().map(|part| Ok(TensorRef::from_array_view(part)?.into())).collect();
        }
        if let Some(tensors) = past.on_device() {
            return Ok(tensors.values().iter().map(Into::into).collect());
        }
        // There are no keys yet, and the graph broadcasts one zero to each state.
        let nothing = |Layout { element, shape }| {
            let shape = if shape.contains(&0) { shape } else { vec![1; shape.len()] };
            Ok(DynTensor::new(&Allocator::default(), element, shape)?.into())
        };
        self.layouts(0).map(nothing).collect()
    }

    /// The parts of a GPU's past of `tokens`.
    fn layouts(&self, tokens: usize) -> impl Iterator<Item = Layout> {
        let config = &self.model.config;
        config.layers.iter().flat_map(move |&mixer| {
            let element = match self.form.element_of_past(mixer) {
                Element::F16 => TensorElementType::Float16,
                Element::Bf16 => TensorElementType::Bfloat16,
                _ => TensorElementType::Float32,
            };
            let shapes = match mixer {
                Mixer::Attention => [(); 2].map(|()| vec![1, tokens, config.keys()]),
                Mixer::Delta(delta) => {
                    let [recent, mut state] = delta.states();
                    if self.form.is_recent {
                        state.swap(2, 3);
                    }
                    [recent, state]
                }
            };
            shapes.map(|shape| Layout { element, shape })
        })
    }
}

fn longest(rows: &[&[u32]]) -> usize {
    rows.iter().map(|row| row.len()).max().unwrap_or(0)
}

fn floats<'a>(outputs: &'a ort::session::SessionOutputs, name: &str) -> ort::Result<&'a [f32]> {
    let value = outputs.get(name).ok_or_else(|| ort::Error::new(format!("it has no output `{name}`")))?;
    Ok(value.try_extract_tensor::<f32>()?.1)
}

/// What `rows` of `width` tokens attend to, after `known` tokens. Padding repeats the last query and the last key.
fn key_map(rows: usize, width: usize, known: usize) -> ort::Result<Inputs<'static>> {
    let [queries, keys] = [width, known + width].map(|count| count.next_multiple_of(ALIGNED_TOKENS));
    let query_places: Vec<_> = (0..queries).map(|query| query.min(width - 1) as i32).collect();
    let place =
        |row: usize, key: usize| if key < known { key } else { row * width + key.min(known + width - 1) };
    let key_places: Vec<_> =
        (0..rows).flat_map(|row| (0..keys).map(move |key| place(row, key) as i32)).collect();
    let key_ranks: Vec<_> = (0..keys).map(|key| key as f32 - known as f32).collect();
    Ok(vec![
        ("query_places".into(), Tensor::from_array(([queries], query_places))?.into()),
        ("key_places".into(), Tensor::from_array(([rows, keys], key_places))?.into()),
        ("key_ranks".into(), Tensor::from_array(([keys], key_ranks))?.into()),
    ])
}

/// One pass of a model. A failure leaves the past as it was.
pub(in crate::semif) trait Forward {
    /// Adds `tokens` to the past.
    fn extend(&self, past: &mut Past, tokens: &[u32]) -> Result<()>;

    /// The letters' logits after each row, which continues the past. The past is left as it is.
    fn read(&self, past: &mut Past, rows: &[&[u32]]) -> Result<Vec<Vec<f32>>>;
}

impl Forward for LanguageNetwork {
    fn extend(&self, past: &mut Past, tokens: &[u32]) -> Result<()> {
        let embeddings = self.embed(&[tokens])?;
        let names = (0..2 * self.model.config.layers.len()).map(|index| format!("new.{index}"));
        self.session.running(|session, options| {
            let inputs = self.inputs(past, &[tokens], embeddings, true)?;
            if self.form.is_for_gpu() {
                let outputs: Vec<_> = names.zip(self.layouts(past.tokens().len() + tokens.len())).collect();
                let new = DeviceTensors::from_run(session, options, self.ordinal, &inputs, &outputs)?;
                drop(inputs);
                past.replace(tokens, new);
            } else {
                let outputs = session.run_with_options(inputs, options)?;
                let new = names.map(|name| floats(&outputs, &name)).collect::<ort::Result<Vec<_>>>()?;
                past.extend(tokens, &new);
            }
            Ok(())
        })
    }

    fn read(&self, past: &mut Past, rows: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let logits = self.run(past, rows, "logits")?;
        Ok(logits.chunks(logits.len() / rows.len()).map(<[f32]>::to_vec).collect())
    }
}

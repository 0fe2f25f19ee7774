//! A converted model, loaded.

use std::path::Path;
use std::sync::Arc;

use ort::session::SessionInputValue;
use ort::value::{Tensor, TensorRef};

use super::graph::FILE;
use super::{LanguageModel, Past};
use crate::error::Result;
use crate::nn::recipe::Recipe;
use crate::ort::session::{Session, SessionOptions};

pub(in crate::semif) struct LanguageNetwork {
    model: Arc<LanguageModel>,
    session: Session,
    is_masked: bool,
}

/// An input's name, shape and values.
type Floats = (&'static str, Vec<usize>, Vec<f32>);

impl LanguageNetwork {
    pub fn load(
        model: Arc<LanguageModel>,
        recipe: Recipe,
        folder: &Path,
        options: &SessionOptions,
    ) -> Result<Self> {
        Ok(Self {
            model,
            session: Session::load_unpooled(&folder.join(FILE), options)?,
            is_masked: !recipe.fused,
        })
    }

    /// The inputs that describe `rows`, padded to `width` tokens, after `past` tokens.
    fn describe(&self, rows: &[&[u32]], width: usize, past: usize) -> Result<Vec<Floats>> {
        let config = &self.model.config;
        let mut embeddings = Vec::with_capacity(rows.len() * width * config.hidden);
        for (count, row) in (1..).zip(rows) {
            embeddings.extend(self.model.embeddings(row)?);
            embeddings.resize(count * width * config.hidden, 0.0);
        }
        let angles = |of: fn(f32) -> f32| {
            let pairs =
                |position: usize| config.frequencies.iter().map(move |step| of(position as f32 * step));
            (past..past + width).flat_map(pairs).collect()
        };
        let mut inputs = vec![
            ("embeddings", vec![rows.len(), width, config.hidden], embeddings),
            ("cosines", vec![width, config.frequencies.len()], angles(f32::cos)),
            ("sines", vec![width, config.frequencies.len()], angles(f32::sin)),
        ];
        if self.is_masked {
            // The first rank hides later tokens. The second hides earlier sequences, but not the past.
            let end = past + rows.len() * width;
            let sequence = |token: usize| token.checked_sub(past).map_or(rows.len(), |token| token / width);
            let ranks = |first: usize| {
                let places = (first..end).map(|token| token as f32);
                places.chain((first..end).map(|token| -(sequence(token) as f32))).collect()
            };
            inputs.push(("query_ranks", vec![2, end - past, 1], ranks(past)));
            inputs.push(("key_ranks", vec![2, 1, end], ranks(0)));
        }
        Ok(inputs)
    }

    /// One pass, and its f32 output `wanted`. If `keep`, the only row joins the past.
    pub fn run(&self, past: &mut Past, rows: &[&[u32]], keep: bool, wanted: &str) -> Result<Vec<f32>> {
        let width = rows.iter().map(|row| row.len()).max().unwrap_or(0);
        let described = self.describe(rows, width, past.tokens().len())?;
        let last: Vec<_> =
            (0..).zip(rows).map(|(index, row)| (index * width + row.len()) as i64 - 1).collect();
        self.session.running(|session, options| {
            let mut inputs: Vec<(String, SessionInputValue)> = vec![
                ("last".into(), Tensor::from_array(([rows.len()], last))?.into()),
                ("keep".into(), Tensor::from_array(([1], vec![i64::from(keep)]))?.into()),
            ];
            for (name, shape, data) in described {
                inputs.push((name.into(), Tensor::from_array((shape, data))?.into()));
            }
            for (index, part) in past.parts().enumerate() {
                inputs.push((format!("past.{index}"), TensorRef::from_array_view(part)?.into()));
            }
            let outputs = session.run_with_options(inputs, options)?;
            let output = |name: &str| match outputs.get(name) {
                Some(value) => Ok(value.try_extract_tensor::<f32>()?.1),
                None => Err(ort::Error::new(format!("it has no output `{name}`"))),
            };
            if keep {
                let new = (0..past.parts().count()).map(|index| output(&format!("new.{index}")));
                past.extend(rows[0], &new.collect::<ort::Result<Vec<_>>>()?);
            }
            Ok(output(wanted)?.to_vec())
        })
    }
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
        self.run(past, &[tokens], true, "logits").map(drop)
    }

    fn read(&self, past: &mut Past, rows: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let logits = self.run(past, rows, false, "logits")?;
        Ok(logits.chunks(logits.len() / rows.len()).map(<[f32]>::to_vec).collect())
    }
}

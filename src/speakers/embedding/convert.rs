//! Turning WeSpeaker's file into our graph, and checking that the two agree.

use std::fs;
use std::path::Path;

use super::fbank::{self, BANDS, Fbank, Frame};
use super::graph::{FEATURES, RANGES, STRIDE};
use super::resnet::ResNet;
use super::{Embedder, Embedding, GRAPH, Guarded};
use crate::error::{Context, ErrorKind, Result, cannot_write};
use crate::nn::recipe::Scheme;
use crate::ort::session::{Input, Session, SessionOptions};
use crate::speech::clip::clip;

/// Frames of the built-in clip that give each layer's range, and of those that the check embeds.
const CALIBRATED: usize = 1000;
const CHECKED: usize = 40 * STRIDE;

/// The least cosine between the file's embedding and ours. Rounding to 8 bits leaves 0.97 or more.
const AGREEMENT: f32 = 0.9;

/// Writes the graph for `scheme` into `folder`.
pub(in crate::speakers) fn convert(
    source: &Path,
    scheme: Scheme,
    threads: usize,
    folder: &Path,
) -> Result<()> {
    let unusable = |why: &str| ErrorKind::Model.error(format_args!("{} {why}", source.display()));
    let bytes =
        fs::read(source).context(ErrorKind::Model, format_args!("cannot read {}", source.display()))?;
    let resnet = ResNet::read(&bytes).ok_or_else(|| unusable("is not a WeSpeaker ResNet in ONNX"))?;
    drop(bytes);
    let (options, path) = (SessionOptions::cpu(threads), folder.join(GRAPH));
    let mut frames = Fbank::new().frames(&clip()?);
    frames.truncate(CALIBRATED);
    let frames: Vec<_> = fbank::less(&frames, fbank::mean(frames.iter())).collect();
    if scheme == Scheme::Float {
        resnet.write_float(&path)?;
    } else {
        resnet.write_int8(&path, &ranges(&resnet, &frames, &options, folder)?)?;
    }
    drop(resnet);

    let frames = &frames[..CHECKED];
    let inputs = [("feats", Input::F32(&[1, CHECKED, BANDS], frames.as_flattened()))];
    let [theirs] = Session::load_unpooled(source, &options)?.run(&inputs, ["embs"])?;
    let ours = Embedder::open(folder, &options)?.run(&[&Guarded { frames: frames.to_vec(), guard: 0 }])?;
    let agrees =
        ours.concat().first().is_some_and(|ours| ours.cosine(&Embedding::unit(&theirs.data)) >= AGREEMENT);
    if agrees { Ok(()) } else { Err(unusable("gives other embeddings once it is converted")) }
}

fn ranges(
    resnet: &ResNet,
    frames: &[Frame],
    options: &SessionOptions,
    folder: &Path,
) -> Result<Vec<[f32; 2]>> {
    let scratch = tempfile::tempdir_in(folder).map_err(cannot_write(folder))?;
    let path = scratch.path().join(GRAPH);
    resnet.write_gauge(&path)?;
    let inputs = [(FEATURES, Input::F32(&[frames.len(), BANDS], frames.as_flattened()))];
    let [ranges] = Session::load_unpooled(&path, options)?.run(&inputs, [RANGES])?;
    Ok(ranges.data.as_chunks().0.to_vec())
}

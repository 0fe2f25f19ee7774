//! The two models on one device, as a tenant of its budget.

use super::embedding::{self, Embedder};
use super::frame;
use super::models::SpeakerModels;
use super::piece::Piece;
use super::segmentation::Segmenter;
use super::sparing::embed_sparingly;
use super::stretch::Stretch;
use crate::budget::{MIB, Need, Tenant};
use crate::error::Result;
use crate::nn::recipe::{Recipe, Scheme};
use crate::ort::session::SessionOptions;
use crate::resident::{Conversion, Loader, Resident};

/// On a CPU the sessions keep their working memory, which is faster than asking for it at each run.
const CPU_BYTES: u64 = 192 * MIB;
/// The embedding model's weights and one run of it. Segmentation stays on the host, since its LSTMs would need cuDNN.
const GPU_WEIGHTS: u64 = 48 * MIB;
const GPU_WORKING: u64 = 192 * MIB;

/// Turns audio into [`Piece`]s.
pub(crate) struct Observer {
    models: SpeakerModels,
    loader: Loader,
    resident: Resident<(Segmenter, Embedder)>,
}

impl Observer {
    /// The models are converted and loaded at their first use.
    pub fn new(models: SpeakerModels, loader: Loader) -> Self {
        Self { models, resident: Resident::new(&loader.tenant), loader }
    }

    pub fn tenant(&self) -> &Tenant {
        &self.loader.tenant
    }

    /// The bytes that it takes at the most.
    pub fn memory(&self) -> u64 {
        self.need().model + self.need().most
    }

    /// The speech in a stretch, with frames that count from the start of the recording.
    pub fn observe(&self, stretch: &Stretch) -> Result<Vec<Piece>> {
        let mut permit = self.tenant().admit("labelling speakers", self.need())?;
        self.resident.with(
            &mut permit,
            || self.load(),
            |held, _| {
                let (segmenter, embedder) = &held.model;
                let mut pieces = segmenter.pieces(stretch)?;
                let samples =
                    |piece: &Piece| frame::sample(piece.frames.start)..frame::sample(piece.frames.end);
                let features =
                    embedder.features(stretch.samples, &pieces.iter().map(samples).collect::<Vec<_>>());
                embed_sparingly(&mut pieces, |wanted| embedder.embed(&features, wanted))?;
                for Piece { frames, .. } in &mut pieces {
                    *frames = stretch.first + frames.start..stretch.first + frames.end;
                }
                Ok(pieces)
            },
        )
    }

    fn need(&self) -> Need {
        if self.loader.is_on_gpu() {
            Need::exactly(GPU_WEIGHTS, GPU_WORKING)
        } else {
            Need::exactly(CPU_BYTES, 0)
        }
    }

    fn load(&self) -> Result<(Segmenter, Embedder)> {
        let Self { models, loader, .. } = self;
        let recipe =
            if loader.is_on_gpu() { Recipe::cuda(Scheme::Float) } else { Recipe::cpu(Scheme::Rotated) };
        let conversion =
            Conversion { fingerprint: models.key.clone(), recipe, bytes: recipe.scheme.bytes(7 << 20) };
        let options = SessionOptions { shares_budget: false, ..loader.session_options() };
        let embedder = loader.load(
            &conversion,
            |folder| embedding::convert(&models.embedding, recipe.scheme, loader.threads, folder),
            |folder| Embedder::open(folder, &options),
        )?;
        Ok((Segmenter::open(&models.segmentation, loader.threads)?, embedder))
    }
}

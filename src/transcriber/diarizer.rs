//! The speakers' models on whichever device the placement has open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::options::Options;
use super::placement::{DeviceSlot, POLL, Placement};
use crate::device::Device;
use crate::digest::bulk_digest;
use crate::error::{ErrorKind, Result};
use crate::fifo_lock::FifoLock;
use crate::interrupt;
use crate::lock::locked;
use crate::resident::Loader;
use crate::speakers::{Cluster, Cutter, Observer, Piece, SpeakerModels, Stretch, Voice, voice_print};

/// Nothing is fetched, and no ledger knows of it, until speakers are first asked for.
pub(super) struct Diarizer {
    placement: Arc<Placement>,
    folder: Option<PathBuf>,
    threads: usize,
    models: OnceLock<SpeakerModels>,
    finding: FifoLock,
    /// One for each of the placement's devices, with whether the speech model there was loaded alone on a CPU, and so keeps
    /// its working memory between turns.
    observers: Vec<OnceLock<(Observer, AtomicBool)>>,
    /// The prints of the voices that were last asked for, by the digests of their samples, for the next recording of a folder.
    prints: Mutex<HashMap<[u8; 32], Option<Cluster>>>,
}

impl Diarizer {
    pub fn new(placement: Arc<Placement>, options: &Options) -> Self {
        Self {
            folder: options.speaker_models.clone(),
            threads: options.thread_count(),
            models: OnceLock::new(),
            finding: FifoLock::default(),
            observers: placement.all().map(|_| OnceLock::new()).collect(),
            prints: Mutex::default(),
            placement,
        }
    }

    /// After a failure, the next call tries again.
    pub fn models(&self) -> Result<&SpeakerModels> {
        let _finding = self.finding.lock()?;
        if let Some(models) = self.models.get() {
            return Ok(models);
        }
        let found = SpeakerModels::find(&self.placement.store, self.folder.as_deref())?;
        Ok(self.models.get_or_init(|| found))
    }

    /// What a GPU fails at goes to the CPU, if that may be used. Otherwise a server waits out a neighbour.
    pub fn observe(&self, stretch: &Stretch) -> Result<Vec<Piece>> {
        let placement = &*self.placement;
        loop {
            interrupt::check()?;
            if let Some(slot) = placement.slot() {
                let observer = self.observer(slot)?;
                let entered = slot.enter(observer.tenant(), "labelling speakers", observer.memory());
                let error = match entered.and_then(|()| observer.observe(stretch)) {
                    Err(error) if matches!(error.kind(), ErrorKind::Memory | ErrorKind::Runtime) => error,
                    outcome => return outcome,
                };
                let is_cpu = |slot: &&DeviceSlot| slot.runtime.device == Device::Cpu && !slot.is_given_up();
                if let Some(cpu) = placement.all().find(is_cpu).filter(|_| !is_cpu(&slot)) {
                    return self.observer(cpu)?.observe(stretch);
                }
                let is_crowded = error.kind() == ErrorKind::Memory && slot.is_crowded_for(observer.tenant());
                if !(is_crowded && placement.waits_for_room() && observer.memory() <= observer.tenant().cap())
                {
                    return Err(error);
                }
            }
            thread::sleep(POLL);
        }
    }

    /// The print of each voice, unless its sample has no speech.
    pub fn prints(&self, voices: &[Voice]) -> Result<Vec<Option<Cluster>>> {
        let print = |voice: &Voice| {
            let digest = bulk_digest(bytemuck::cast_slice(&voice.samples));
            if let Some(known) = locked(&self.prints).get(&digest) {
                return Ok((digest, known.clone()));
            }
            Ok((digest, voice_print(&self.observe(&Cutter::whole(&voice.samples))?)))
        };
        let prints = voices.iter().map(print).collect::<Result<Vec<_>>>()?;
        *locked(&self.prints) = prints.iter().cloned().collect();
        Ok(prints.into_iter().map(|(_, print)| print).collect())
    }

    fn observer(&self, slot: &DeviceSlot) -> Result<&Observer> {
        let models = self.models()?;
        let index = self.placement.all().take_while(|&other| !std::ptr::eq(other, slot)).count();
        let (observer, speech_hoards) = self.observers[index].get_or_init(|| {
            let speech_hoards = slot.runtime.device == Device::Cpu && !slot.tenant().has_company();
            let loader = Loader {
                name: models.name.clone(),
                runtime: slot.runtime.clone(),
                store: self.placement.store.clone(),
                tenant: slot.ledger.tenant("speakers", u64::MAX),
                threads: self.threads,
            };
            (Observer::new(models.clone(), loader), speech_hoards.into())
        });
        // Where that memory is needed, the speech model is loaded again, as one that gives it back.
        if speech_hoards.load(Ordering::Relaxed) {
            let both = slot.engine().map_or(0, |engine| engine.planned_memory()) + observer.memory();
            if slot.tenant().room() < both {
                slot.tenant().evict();
            }
            speech_hoards.fetch_and(slot.is_loaded(), Ordering::Relaxed);
        }
        Ok(observer)
    }
}

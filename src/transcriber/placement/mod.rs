//! The speech model as an on-demand tenant: loaded at need, on the best device that has room, and gone when idle.

mod backoff;
mod slot;
#[cfg(test)]
pub(crate) mod tests;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use self::slot::DeviceSlot;
use super::identity::{settings_key, weights_key};
use crate::budget::Ledger;
use crate::device::{Allowance, Device, DeviceChoice, default_threads, gpu};
use crate::error::{ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::ort::library::{self, Runtime};
use crate::pipeline::Plan;
use crate::recognizer::Halving;
use crate::recognizer::Origin;
use crate::recognizer::fifo::FifoLock;
use crate::recognizer::{Limits, Recognizer};
use crate::report::Report;
use crate::speech::detector::Silero;
use crate::speech::engine::{Engine, Host};
use crate::speech::model;
use crate::store::{PARAKEET, Store};
use crate::transcriber::{Options, choose_model};
use crate::transcript::Word;

/// How often free memory and idleness are looked at.
const TICK: Duration = Duration::from_millis(200);
/// Failures to allocate, in room that the ledger granted, after which a slice fails.
const TRIES: usize = 3;

/// How the devices are shared with other processes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tenancy {
    pub allowance: Allowance,
    /// Bytes to leave free. If `None`, [`Tenancy::GPU_KEEP_FREE`] on a GPU and nothing on a CPU.
    pub keep_free: Option<u64>,
    /// The time after which an unused model is unloaded. If `None`, never.
    pub idle: Option<Duration>,
    /// How long there must be room before the model comes back.
    pub return_after: Duration,
    /// Whether the CPU may stand in for a GPU.
    pub cpu_fallback: bool,
}

impl Tenancy {
    const GPU_KEEP_FREE: u64 = 512 * crate::budget::MIB;

    fn ledger(&self, device: &Device) -> Ledger {
        let default = if *device == Device::Cpu { 0 } else { Self::GPU_KEEP_FREE };
        Allowance { keep_free: self.keep_free.unwrap_or(default), ..self.allowance }.ledger(device)
    }
}

pub(crate) struct Placement {
    /// In order of preference. There is at least one.
    pub slots: Vec<DeviceSlot>,
    pub store: Store,
    options: Options,
    idle: Option<Duration>,
    model: OnceLock<Prepared>,
    /// Jobs take turns, a slice each, so a short one never waits for the whole of a long one.
    fifo: FifoLock,
}

/// What a job needs beside the weights.
pub(crate) struct Prepared {
    pub name: String,
    pub detector: Silero,
    pub plan: Plan,
    pub frame: usize,
    /// The names of the weights, for workers, and of all settings, for checkpoints.
    pub weights_key: String,
    pub settings_key: String,
    path: PathBuf,
}

impl Placement {
    /// Loads the runtime library and no model.
    pub fn new(options: Options, tenancy: Tenancy, report: Arc<dyn Report>) -> Result<Arc<Self>> {
        let store = Store::open(report.clone())?;
        let first = library::load(&store, options.device)?;
        report.notice(&format!("using {} ({}): {}", first.device, first.device.name(), first.why));
        options.precision.validate(&first.device)?;
        let mut devices = vec![first.device.clone()];
        if first.device != Device::Cpu {
            let gpus = gpu::list().unwrap_or_default().into_iter().map(Device::Cuda);
            devices.extend(gpus.filter(|gpu| *gpu != first.device && options.device == DeviceChoice::Auto));
            if tenancy.cpu_fallback {
                options.precision.validate(&Device::Cpu)?;
                devices.push(Device::Cpu);
            }
        }
        let slot = |device: Device| (tenancy.ledger(&device), Runtime { device, ..first.clone() });
        Ok(Self::on(devices.into_iter().map(slot).collect(), options, tenancy, store))
    }

    pub(super) fn on(
        slots: Vec<(Ledger, Runtime)>,
        options: Options,
        tenancy: Tenancy,
        store: Store,
    ) -> Arc<Self> {
        let slot = |(ledger, runtime)| DeviceSlot::new(runtime, ledger, tenancy.return_after);
        let slots = slots.into_iter().map(slot).collect();
        let (model, fifo) = Default::default();
        let placement = Arc::new(Self { slots, store, options, idle: tenancy.idle, model, fifo });
        let watched = Arc::downgrade(&placement);
        thread::spawn(move || {
            while let Some(placement) = Weak::upgrade(&watched) {
                for slot in &placement.slots {
                    slot.poll_memory();
                    slot.evict_idle(placement.idle);
                }
                drop(placement);
                thread::sleep(TICK);
            }
        });
        placement
    }

    /// The model that was asked for.
    pub fn name(&self) -> String {
        self.options.model.as_ref().map_or(PARAKEET.into(), |name| name.to_string_lossy().into_owned())
    }

    pub fn threads(&self) -> usize {
        self.options.threads.unwrap_or_else(default_threads)
    }

    /// The place that the next slice would run in.
    pub fn slot(&self) -> Option<&DeviceSlot> {
        self.slots.iter().find(|slot| slot.is_open())
    }

    /// The windows to run at once. A CPU gains little from a batch, and would keep other jobs waiting for it.
    pub fn batch(&self) -> usize {
        let gpu = self.slot().filter(|slot| slot.runtime.device != Device::Cpu);
        gpu.and_then(|gpu| Some(locked(&gpu.engine).as_ref()?.limits().batch)).unwrap_or(1)
    }

    /// Whether the model has left every device and may not come back yet.
    pub fn is_stranded(&self) -> bool {
        self.slots.iter().all(|slot| !slot.is_open() && !slot.is_loaded())
    }

    /// Fetches the model if that has not been done. If it is to `run_here`, this also converts it, checks it and fits
    /// the slices to the budget.
    pub fn prepare(&self, run_here: bool) -> Result<&Prepared> {
        if let Some(prepared) = self.model.get() {
            return Ok(prepared);
        }
        let _guard = self.fifo.lock()?;
        if let Some(prepared) = self.model.get() {
            return Ok(prepared);
        }
        let (name, path, _) = choose_model(&self.store, &self.options)?;
        let profile = model::open(&path)?.profile();
        let plan = self.options.plan(profile.slice);
        plan.validate()?;
        let mut prepared = Prepared {
            name,
            detector: Silero::load(&self.store.speech_detector()?)?,
            plan,
            frame: profile.frame,
            weights_key: weights_key(&path)?,
            settings_key: settings_key(&path, self.options.precision, &plan)?,
            path,
        };
        if let Some(slot) = self.slot().filter(|_| run_here) {
            match self.engine(slot, &prepared) {
                // A neighbour may leave, so slices are halved while it is there and not shortened for good.
                Ok(engine) if engine.is_squeezed() => {}
                Ok(engine) => prepared.plan = plan.within(engine.slice_for(plan.slice)),
                Err(error) if error.kind() == ErrorKind::Memory && slot.tenant.is_crowded() => {
                    tracing::warn!("jobs will wait for room: {error}");
                }
                Err(error) => return Err(error),
            }
        }
        Ok(self.model.get_or_init(|| prepared))
    }

    /// Unloads the model until its first use, unless it is never to be unloaded.
    pub fn unload(&self) {
        self.slots.iter().filter(|_| self.idle.is_some()).for_each(|slot| slot.tenant.evict());
    }

    /// A recognizer for one job, which notes in `origin` where it last ran.
    pub fn recognizer<'a>(
        &'a self,
        model: &'a Prepared,
        report: &'a dyn Report,
        origin: &'a Mutex<Origin>,
    ) -> Placed<'a> {
        Placed { placement: self, model, report, origin }
    }

    fn engine(&self, slot: &DeviceSlot, model: &Prepared) -> Result<Arc<Engine>> {
        if let Some(engine) = locked(&slot.engine).clone() {
            return Ok(engine);
        }
        let host = Host {
            model: model::open(&model.path)?,
            name: model.name.clone(),
            runtime: slot.runtime.clone(),
            store: self.store.clone(),
            tenant: slot.tenant.clone(),
            threads: self.threads(),
        };
        slot.needs(Engine::likely_least_memory(&host, self.options.precision));
        let engine = Arc::new(Engine::load(host, self.options.precision, model.plan.slice)?);
        Ok(locked(&slot.engine).insert(engine).clone())
    }
}

pub(crate) struct Placed<'a> {
    placement: &'a Placement,
    model: &'a Prepared,
    report: &'a dyn Report,
    origin: &'a Mutex<Origin>,
}

impl Recognizer for Placed<'_> {
    fn limits(&self) -> Limits {
        Limits { frame: self.model.frame, batch: self.placement.batch() }
    }

    /// Waits for as long as no device has room.
    fn recognize(&self, windows: &[&[f32]]) -> Result<Vec<Vec<Word>>> {
        let _guard = self.placement.fifo.lock()?;
        let mut failures = 0;
        loop {
            interrupt::check()?;
            let Some(slot) = self.placement.slot() else {
                thread::sleep(TICK);
                continue;
            };
            let heard = self.placement.engine(slot, self.model).and_then(|engine| {
                let words = Halving::new(&*engine, self.report).recognize(windows)?;
                *locked(self.origin) =
                    Origin { device: slot.name(), precision: engine.precision().to_owned() };
                Ok(words)
            });
            let error = match heard {
                Err(error) if error.kind() == ErrorKind::Memory => error,
                heard => return heard,
            };
            slot.poll_memory();
            let never_started = locked(&slot.engine).is_none() && slot.tenant.is_crowded();
            failures += usize::from(slot.is_open() && !never_started);
            if failures == TRIES {
                return Err(error);
            }
            slot.observe(false);
        }
    }
}

//! The speech model as a recognizer that runs on whichever device its placement has open.

use std::sync::Arc;
use std::thread;

use super::options::Options;
use super::placement::{DeviceSlot, POLL, Placement};
use super::source::SpeechSource;
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::fifo_lock::FifoLock;
use crate::interrupt;
use crate::pipeline::join_at_shared_word;
use crate::recognizer::{Halving, Limits, Origin, Recognition, Recognizer, Window};
use crate::resident::Loader;
use crate::speech::engine::{Engine, EngineSetup, Precision};

/// Failures to allocate, in room that the ledger granted, after which a window fails.
const TRIES: usize = 3;

pub(super) struct Placed {
    pub source: SpeechSource,
    placement: Arc<Placement>,
    precision: Precision,
    threads: usize,
    /// The longest window, in seconds.
    slice: f64,
    /// Held to find or start an engine, or two callers could both start one on a device.
    starting: FifoLock,
}

impl Placed {
    pub fn new(placement: Arc<Placement>, source: SpeechSource, options: &Options, slice: f64) -> Self {
        let (precision, threads) = (options.precision, options.thread_count());
        Self { source, placement, precision, threads, slice, starting: FifoLock::default() }
    }

    /// Converts, checks and loads the model, and shortens its slices if the budget demands.
    pub fn start(&mut self) -> Result<()> {
        let (placement, report) = (&self.placement, self.placement.store.report());
        while let Some(slot) = placement.slot() {
            match self.engine_on(slot) {
                // A neighbour may leave, so slices are halved while it is there and not shortened for good.
                Ok(engine) if placement.waits_for_room() && engine.is_squeezed() => {}
                Ok(engine) => self.slice = self.slice.min(engine.slice_for(self.slice)),
                Err(error) if placement.waits_for_room() && slot.is_crowded_out(&error) => {
                    slot.back_off();
                    if placement.slot().is_some() {
                        continue;
                    }
                    report.warning(&format!("jobs will wait for room: {error}"));
                }
                Err(error) if placement.leaves_after(slot, &error) => continue,
                Err(error) if placement.falls_back_after(slot, &error) => {
                    report.warning(&format!(
                        "using the CPU, since the model does not start on {}: {error}",
                        slot.name()
                    ));
                    slot.abandon();
                    continue;
                }
                Err(error) => return Err(error),
            }
            break;
        }
        Ok(())
    }

    pub fn slice(&self) -> f64 {
        self.slice
    }

    /// The model on the preferred device, which is started if it has not been.
    pub fn engine(&self) -> Result<Arc<Engine>> {
        self.engine_on(self.placement.preferred())
    }

    /// Where a window would be recognized now. This starts nothing.
    pub fn expected_origin(&self) -> Origin {
        let (slot, model) = (self.placement.preferred(), &*self.source.model);
        let unstarted = || {
            let scheme = self.precision.expected_scheme(model, &slot.runtime.device);
            Origin { device: slot.name(), precision: model.precision(scheme).to_owned() }
        };
        slot.engine().map_or_else(unstarted, |engine| Origin::of(&engine))
    }

    fn engine_on(&self, slot: &DeviceSlot) -> Result<Arc<Engine>> {
        let _starting = self.starting.lock()?;
        if let Some(engine) = slot.engine() {
            return Ok(engine);
        }
        let loader = Loader {
            name: self.source.name.clone(),
            runtime: slot.runtime.clone(),
            store: self.placement.store.clone(),
            tenant: slot.tenant(),
            threads: self.threads,
        };
        let setup = EngineSetup { model: self.source.model.clone(), loader };
        let need = Engine::likely_least_memory(&setup, self.precision);
        slot.expect_need(need);
        slot.enter(&slot.tenant(), &self.source.name, need)?;
        Ok(slot.install(Engine::load(setup, self.precision, self.slice)?))
    }

    fn recognize_on(&self, slot: &DeviceSlot, windows: &[Window]) -> Result<Vec<Recognition>> {
        Halving { inner: &*self.engine_on(slot)?, join: join_at_shared_word }.recognize(windows)
    }

    fn is_worth_waiting_out(&self, error: &Error) -> bool {
        self.placement.waits_for_room() && error.kind() == ErrorKind::Memory
    }
}

impl Recognizer for Placed {
    /// A CPU gains little from a batch, so a server runs none there, nor two calls at once: either would keep other jobs waiting.
    fn limits(&self) -> Limits {
        let runs_batches =
            |slot: &&DeviceSlot| !self.placement.waits_for_room() || slot.runtime.device != Device::Cpu;
        let engine = self.placement.slot().filter(runs_batches).and_then(DeviceSlot::engine);
        let frame = self.source.model.profile().frame;
        engine.map_or(Limits { frame, batch: 1, calls: 1 }, |engine| engine.limits())
    }

    /// When even halved windows do not fit, a command fails. A server or a worker steps aside, and goes on wherever
    /// there is room, waiting for as long as there is none.
    ///
    /// A shortage that a neighbour explains may be waited out for ever. One that the ledger cannot account for
    /// would come again after every wait, so those are counted.
    fn recognize(&self, windows: &[Window]) -> Result<Vec<Recognition>> {
        let mut unexplained = 0;
        loop {
            interrupt::check()?;
            let Some(slot) = self.placement.slot() else {
                thread::sleep(POLL);
                continue;
            };
            let shortage = match self.recognize_on(slot, windows) {
                Err(error) if self.is_worth_waiting_out(&error) => error,
                Err(error) if self.placement.leaves_after(slot, &error) => continue,
                other => return other.inspect(|_| self.placement.settle_in(slot)),
            };
            slot.poll_memory();
            unexplained += usize::from(slot.is_open() && !slot.is_crowded_out(&shortage));
            if unexplained == TRIES {
                return Err(shortage);
            }
            slot.back_off();
        }
    }

    fn lookahead(&self) -> usize {
        0
    }

    fn announce(&self, _: Window) -> Result<()> {
        Ok(())
    }
}

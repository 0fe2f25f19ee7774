//! The devices that the speech model may run on: choosing them, leaving one to a neighbour, and coming back.

mod backoff;
pub(crate) mod device_choice;
mod idle;
mod slot;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::slot::DeviceSlot;
use super::options::Options;
use crate::budget::Ledger;
use crate::device::{Allowance, Device, DeviceChoice, gpu};
use crate::error::{Error, ErrorKind, Result};
use crate::ort::library::Runtime;
use crate::store::Store;

/// How often free memory and idleness are looked at.
pub(super) const POLL: Duration = Duration::from_millis(200);

/// How a server or a worker shares its devices with other processes.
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
    /// `None` for a command.
    tenancy: Option<Tenancy>,
}

impl Placement {
    /// For a command or a library's caller: it settles on one device at the start, and stays there.
    pub(super) fn for_command(options: &Options, store: Store) -> Result<Arc<Self>> {
        let chosen = device_choice::choose(&store, options.device)?;
        let is_auto = options.device == DeviceChoice::Auto;
        if is_auto {
            store.report().notice(&format!("using {chosen}"));
        }
        let mut devices = vec![chosen.runtime.device.clone()];
        options.precision.validate(&devices[0])?;
        if is_auto && devices[0] != Device::Cpu && options.precision.validate(&Device::Cpu).is_ok() {
            devices.push(Device::Cpu);
        }
        let slot = |device| {
            let ledger = Allowance::new(options.memory_budget).ledger(&device);
            DeviceSlot::new(Runtime { device, ..chosen.runtime.clone() }, ledger, Duration::ZERO)
        };
        Ok(Arc::new(Self { slots: devices.into_iter().map(slot).collect(), store, tenancy: None }))
    }

    /// For a server or a worker: the model is loaded at need, on the best device that has room, and gone when idle.
    pub(super) fn on_demand(options: &Options, tenancy: Tenancy, store: Store) -> Result<Arc<Self>> {
        let chosen = device_choice::choose(&store, options.device)?;
        store.report().notice(&format!("using {chosen}"));
        let first = chosen.runtime;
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
        let with_ledger = |device: Device| (tenancy.ledger(&device), Runtime { device, ..first.clone() });
        Ok(Self::watching(devices.into_iter().map(with_ledger).collect(), tenancy, store))
    }

    /// Starts the thread that watches the devices for as long as the placement lives.
    pub(super) fn watching(devices: Vec<(Ledger, Runtime)>, tenancy: Tenancy, store: Store) -> Arc<Self> {
        let slot = |(ledger, runtime)| DeviceSlot::new(runtime, ledger, tenancy.return_after);
        let placement =
            Arc::new(Self { slots: devices.into_iter().map(slot).collect(), store, tenancy: Some(tenancy) });
        idle::watch(Arc::downgrade(&placement), tenancy.idle);
        placement
    }

    /// The slot that the next slice would run in.
    pub fn slot(&self) -> Option<&DeviceSlot> {
        self.slots.iter().find(|slot| slot.is_open())
    }

    /// Whether the model has left every device and may not come back yet.
    pub fn is_stranded(&self) -> bool {
        self.slots.iter().all(|slot| !slot.is_open() && !slot.is_loaded())
    }

    /// The open slot, or with none the one that it most wants back.
    pub(super) fn preferred(&self) -> &DeviceSlot {
        self.slot().unwrap_or(&self.slots[0])
    }

    /// Whether a lack of memory is waited out. A command fails instead, and resumes when it is run again.
    pub(super) fn waits_for_room(&self) -> bool {
        self.tenancy.is_some()
    }

    /// Whether a command whose model failed to start in `slot` has the CPU to go on with.
    pub(super) fn falls_back_after(&self, slot: &DeviceSlot, error: &Error) -> bool {
        let has_cpu_behind = self.slots.len() > 1 && slot.runtime.device != Device::Cpu;
        self.tenancy.is_none()
            && has_cpu_behind
            && matches!(error.kind(), ErrorKind::Memory | ErrorKind::Runtime)
    }
}

//! The devices that models may run on: choosing them, leaving one to a neighbour, and coming back.

mod backoff;
pub(crate) mod device_choice;
mod idle;
mod slot;
mod standing;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use self::slot::DeviceSlot;
pub(super) use self::standing::Standing;
use super::options::Options;
use crate::budget::Ledger;
use crate::device::{Allowance, Device, DeviceChoice};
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
    /// The CPU, for a server's model that fails on every one of them. It is no refuge from a neighbour.
    reserve: Option<DeviceSlot>,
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
        let slots = devices.into_iter().map(slot).collect();
        Ok(Arc::new(Self { slots, reserve: None, store, tenancy: None }))
    }

    /// For a server or a worker: the model is loaded at need, on the best device that has room, and gone when idle.
    pub(super) fn on_demand(options: &Options, tenancy: Tenancy, store: Store) -> Result<Arc<Self>> {
        let (chosen, other_gpus) = device_choice::choose_all(&store, options.device)?;
        store.report().notice(&format!("using {chosen}"));
        let first = chosen.runtime;
        options.precision.validate(&first.device)?;
        let mut devices = vec![first.device.clone()];
        devices.extend(other_gpus.into_iter().map(Device::Cuda));
        if tenancy.cpu_fallback && first.device != Device::Cpu {
            options.precision.validate(&Device::Cpu)?;
            devices.push(Device::Cpu);
        }
        let may_use_cpu =
            options.device == DeviceChoice::Auto && options.precision.validate(&Device::Cpu).is_ok();
        let reserve = (may_use_cpu && !devices.contains(&Device::Cpu)).then_some(Device::Cpu);
        let with_ledger = |device: Device| (tenancy.ledger(&device), Runtime { device, ..first.clone() });
        let devices = devices.into_iter().map(with_ledger).collect();
        Ok(Self::watching(devices, reserve.map(with_ledger), tenancy, store))
    }

    /// Starts the thread that watches the devices for as long as the placement lives.
    pub(super) fn watching(
        devices: Vec<(Ledger, Runtime)>,
        reserve: Option<(Ledger, Runtime)>,
        tenancy: Tenancy,
        store: Store,
    ) -> Arc<Self> {
        let slot = |(ledger, runtime)| DeviceSlot::new(runtime, ledger, tenancy.return_after);
        let (slots, reserve) = (devices.into_iter().map(slot).collect(), reserve.map(slot));
        let placement = Arc::new(Self { slots, reserve, store, tenancy: Some(tenancy) });
        idle::watch(Arc::downgrade(&placement), tenancy.idle);
        placement
    }

    /// The slots, and then the reserve.
    pub fn all(&self) -> impl Iterator<Item = &DeviceSlot> {
        self.slots.iter().chain(&self.reserve)
    }

    /// The devices to tell an operator of. The reserve is one only while it is wanted or holds a model.
    pub fn in_use(&self) -> impl Iterator<Item = &DeviceSlot> {
        self.slots.iter().chain(self.reserve.iter().filter(|slot| self.needs_reserve() || !slot.is_empty()))
    }

    /// The slot that the next slice would run in.
    pub fn slot(&self) -> Option<&DeviceSlot> {
        let reserve = self.reserve.iter().filter(|_| self.needs_reserve());
        self.slots.iter().chain(reserve).find(|slot| slot.is_open())
    }

    /// Whether the model has left every device and may not come back yet.
    pub fn is_stranded(&self) -> bool {
        self.slot().is_none() && !self.all().any(DeviceSlot::is_loaded)
    }

    /// How long a model keeps off a device at first.
    pub(super) fn return_after(&self) -> Duration {
        self.tenancy.map_or(Duration::ZERO, |tenancy| tenancy.return_after)
    }

    /// Has a server's speech model leave `slot` for a while, if `error` is the device's failure and there is another
    /// to try. Returns whether it does. With no other, jobs must fail with the cause and not wait in silence.
    pub(super) fn leaves_after(&self, slot: &DeviceSlot, error: &Error) -> bool {
        let is_another = |other: &DeviceSlot| !std::ptr::eq(other, slot) && !other.standing.is_failing();
        let leaves =
            self.waits_for_room() && error.kind() == ErrorKind::Runtime && self.all().any(is_another);
        if leaves {
            self.store.report().warning(&format!("the speech model leaves {} for now: {error}", slot.name()));
            slot.standing.note_fault();
        }
        leaves
    }

    fn needs_reserve(&self) -> bool {
        self.slots.iter().all(|slot| slot.standing.is_failing())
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

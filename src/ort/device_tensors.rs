//! Outputs that stay on a session's device, to be the inputs of later runs.

use std::ffi::{CString, c_void};
use std::ptr::{self, NonNull};

use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{RunOptions, Session, SessionInputValue};
use ort::sys::OrtAllocator;
use ort::value::{DynValue, TensorElementType};
use ort::{AsPointer, Error};

/// Where each tensor starts in its block. Kernels expect what CUDA's own allocations have.
const ALIGNMENT: usize = 256;

/// A tensor's type and shape.
pub(crate) struct Layout {
    pub element: TensorElementType,
    pub shape: Vec<usize>,
}

impl Layout {
    fn bytes(&self) -> usize {
        self.element.byte_size(self.shape.iter().product()).unwrap_or(0).next_multiple_of(ALIGNMENT)
    }
}

/// Tensors in one allocation, which goes back to the device when they are dropped.
pub(crate) struct DeviceTensors {
    /// Views of the block, so they are dropped first.
    values: Vec<DynValue>,
    block: Block,
}

impl DeviceTensors {
    /// Runs `session`, which is on the GPU `ordinal` or on the CPU, and keeps the named `outputs` there.
    pub fn from_run(
        session: &mut Session,
        options: &RunOptions,
        ordinal: Option<usize>,
        inputs: &[(String, SessionInputValue)],
        outputs: &[(String, Layout)],
    ) -> ort::Result<Self> {
        let block = Block::reserve(session, ordinal, outputs.iter().map(|(_, layout)| layout.bytes()).sum())?;
        let (mut values, mut offset) = (Vec::new(), 0);
        for (_, layout) in outputs {
            values.push(block.view(offset, layout)?);
            offset += layout.bytes();
        }
        let names = inputs.iter().map(|(name, _)| name).chain(outputs.iter().map(|(name, _)| name));
        let names = names.map(|name| CString::new(&**name).map_err(Error::wrap));
        let names = names.collect::<ort::Result<Vec<_>>>()?;
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let (input_names, output_names) = names.split_at(inputs.len());
        let given: Vec<_> = inputs.iter().map(|(_, value)| value.ptr()).collect();
        let mut filled: Vec<_> = values.iter_mut().map(AsPointer::ptr_mut).collect();
        // An I/O binding would hold its copies of the inputs past the run's end, when the arena shrinks.
        // SAFETY: each list is as long as its count says, and all that they point to outlives the call.
        unsafe {
            Error::result_from_status((ort::api().Run)(
                session.ptr_mut(),
                options.ptr(),
                input_names.as_ptr(),
                given.as_ptr(),
                given.len(),
                output_names.as_ptr(),
                filled.len(),
                filled.as_mut_ptr(),
            ))?;
        }
        Ok(Self { values, block })
    }

    /// In the order of the outputs.
    pub fn values(&self) -> &[DynValue] {
        &self.values
    }

    pub fn bytes(&self) -> u64 {
        self.block.bytes as u64
    }
}

/// Memory that counts against an arena's limit, but lies outside its regions. An ordinary allocation may be cut from
/// a larger region, none of which could then go back to the device.
struct Block {
    allocator: Allocator,
    start: *mut c_void,
    bytes: usize,
}

// SAFETY: the memory is the block's alone, and is reached only through its views. The allocator is used only to make
// and to drop the block, and takes its own lock.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    fn reserve(session: &Session, ordinal: Option<usize>, bytes: usize) -> ort::Result<Self> {
        let device = if ordinal.is_some() { AllocationDevice::CUDA } else { AllocationDevice::CPU };
        let place =
            MemoryInfo::new(device, ordinal.unwrap_or(0) as i32, AllocatorType::Device, MemoryType::Default)?;
        let allocator = Allocator::new(session, place)?;
        let (mut reserver, mut start) = (Reserver::of(&allocator), ptr::null_mut());
        // SAFETY: a `Reserver` starts with an `OrtAllocator`, of which this call uses only `Alloc`.
        unsafe {
            let reserver = (&raw mut reserver).cast();
            Error::result_from_status((ort::api().AllocatorAlloc)(reserver, bytes, &mut start))?;
        }
        if start.is_null() {
            return Err(Error::new(format!("Failed to allocate {bytes} bytes")));
        }
        Ok(Self { allocator, start, bytes })
    }

    /// The tensor at `offset`, which must end within the block and be dropped before it.
    fn view(&self, offset: usize, layout: &Layout) -> ort::Result<DynValue> {
        let shape: Vec<_> = layout.shape.iter().map(|&size| size as i64).collect();
        let mut value = ptr::null_mut();
        // SAFETY: the runtime checks the shape against the length, and the new value does not own the memory.
        unsafe {
            Error::result_from_status((ort::api().CreateTensorWithDataAsOrtValue)(
                self.allocator.memory_info().ptr(),
                self.start.wrapping_byte_add(offset),
                self.bytes - offset,
                shape.as_ptr(),
                shape.len(),
                layout.element.into(),
                &mut value,
            ))?;
            let value = NonNull::new(value).ok_or_else(|| Error::new("no tensor was made"))?;
            Ok(DynValue::from_ptr(value, Some(&self.allocator)))
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: this allocator reserved the memory, and the views of it are gone.
        unsafe { self.allocator.free(self.start) }
    }
}

/// An allocator whose `Alloc` is another's `Reserve`.
///
/// `Reserve` throws a C++ exception when the device is full, which Rust cannot catch. The runtime's `AllocatorAlloc`
/// can, so the call is made from there.
#[repr(C)]
struct Reserver {
    table: OrtAllocator,
    inner: *const OrtAllocator,
}

type Unwinding = unsafe extern "system-unwind" fn(*const OrtAllocator, usize) -> *mut c_void;
type Alloc = unsafe extern "system" fn(*mut OrtAllocator, usize) -> *mut c_void;
type Reserve = unsafe extern "system" fn(*const OrtAllocator, usize) -> *mut c_void;

impl Reserver {
    fn of(allocator: &Allocator) -> Self {
        // SAFETY: the two signatures differ only in unwinding, and only C++ calls through the table.
        let table = unsafe {
            let alloc = std::mem::transmute::<Unwinding, Alloc>(Self::alloc);
            OrtAllocator { Alloc: Some(alloc), ..OrtAllocator::default() }
        };
        Self { table, inner: allocator.ptr() }
    }

    unsafe extern "system-unwind" fn alloc(this: *const OrtAllocator, bytes: usize) -> *mut c_void {
        // SAFETY: `this` is a `Reserver` whose inner allocator is alive. No frame here has anything to drop.
        unsafe {
            let inner = (*this.cast::<Self>()).inner;
            match (*inner).Reserve {
                Some(reserve) => std::mem::transmute::<Reserve, Unwinding>(reserve)(inner, bytes),
                None => ptr::null_mut(),
            }
        }
    }
}

//! Which build of ONNX Runtime runs on a given card and driver.

use super::build::Build;
use crate::device::Gpu;

/// The newest build that has kernels for the card and that the driver can run, or why there is none.
pub(super) fn build_for(gpu: &Gpu) -> Result<&'static Build, String> {
    let Gpu { name, capability: (major, minor), cuda, .. } = gpu;
    // The CUDA 13 build holds machine code for these cards and nothing that a driver could compile for others.
    let in_cuda_13 = matches!(gpu.capability, (7, 5) | (8, _) | (9, 0) | (12, _));
    // The CUDA 12 build holds machine code for 6.0 to 9.0, and code that the driver compiles for later cards.
    if gpu.capability < (6, 0) {
        Err(format!("the {name} is too old: its compute capability is {major}.{minor}, and 6.0 is needed"))
    } else if *cuda < (12, 0) {
        Err(format!(
            "the NVIDIA driver runs only CUDA {}.{}: update it to version 525 or later",
            cuda.0, cuda.1
        ))
    } else if *cuda >= (13, 0) && in_cuda_13 {
        Ok(&Build::CUDA_13)
    } else {
        Ok(&Build::CUDA_12)
    }
}

//! Which build of ONNX Runtime runs on a given card and driver.

use super::build::Build;
use crate::device::Gpu;

/// The first capability of the Blackwell cards.
const BLACKWELL: (u32, u32) = (10, 0);
/// The CUDA that wrote the CUDA 12 build's PTX. No older driver can compile it.
const PTX_CUDA: (u32, u32) = (12, 8);

/// The newest build that has kernels for the card and that the driver can run, or why there is none.
pub(super) fn build_for(gpu: &Gpu) -> Result<&'static Build, String> {
    let Gpu { name, capability: (major, minor), cuda, .. } = gpu;
    let update = |version: u32| {
        let (major, minor) = cuda;
        format!(
            "the NVIDIA driver runs only CUDA {major}.{minor}: for the {name}, update it to version {version} or later"
        )
    };
    match [&Build::CUDA_13, &Build::CUDA_12].into_iter().find(|build| runs_on(build, gpu)) {
        // The driver would have to compile every kernel, where a newer one gets them ready made.
        _ if gpu.capability == (12, 0) && *cuda < (13, 0) => Err(update(580)),
        Some(build) => Ok(build),
        None if gpu.capability >= BLACKWELL => Err(update(580)),
        None if gpu.capability >= (6, 0) => Err(update(525)),
        None => Err(format!(
            "the {name} is too old: its compute capability is {major}.{minor}, and 6.0 is needed"
        )),
    }
}

/// Whether the build has kernels for the card, and the driver can run them.
pub(super) fn runs_on(build: &Build, Gpu { capability, cuda, .. }: &Gpu) -> bool {
    if *build == Build::CUDA_13 {
        // It holds machine code and no PTX. That for 9.0 and 12.0 (`sm_90a`, `sm_120a`) runs on no later card.
        *cuda >= (13, 0) && matches!(capability, (7, 5) | (8, _) | (9, 0) | (12, 0))
    } else if *build == Build::CUDA_12 {
        // It holds machine code for 6.0 to 9.0, and PTX that the driver compiles for later cards.
        *capability >= (6, 0) && *cuda >= if *capability >= BLACKWELL { PTX_CUDA } else { (12, 0) }
    } else {
        false
    }
}

//! One graph, loaded on one device.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ort::ep::cuda::{AttentionBackend, ConvAlgorithmSearch};
use ort::ep::{CPU, CUDA};
use ort::operator::OperatorDomain;
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::session::{OutputSelector, RunOptions, SelectedOutputMarker, SessionInputValue};
use ort::value::TensorRef;

use super::arena::{Arena, GpuShare};
use super::library;
use crate::device::TurnOnDrop;
use crate::error::{Context, Error, ErrorKind, Result};
use crate::interrupt;
use crate::lock::locked;
use crate::weights::Tensor;

/// Where and how a graph runs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SessionOptions {
    /// The GPU, or `None` for the CPU.
    pub gpu: Option<GpuShare>,
    /// CPU threads for one run.
    pub threads: usize,
    /// Whether another model shares the memory budget, so that even a CPU must give back what a run took.
    pub shares_budget: bool,
    /// Makes the operators beyond the runtime's own that the graph may use on a CPU, for so many threads.
    pub custom_ops: Option<fn(usize) -> ort::Result<OperatorDomain>>,
}

impl SessionOptions {
    /// On the CPU, with the runtime's own operators.
    pub fn cpu(threads: usize) -> Self {
        Self { gpu: None, threads, shares_budget: false, custom_ops: None }
    }
}

/// A borrowed input: its shape and its row-major elements.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    F32(&'a [usize], &'a [f32]),
    I32(&'a [usize], &'a [i32]),
    I64(&'a [usize], &'a [i64]),
}

/// A borrowed f32 output.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    pub shape: &'a [i64],
    pub data: &'a [f32],
}

/// A loaded graph. Runs take turns.
pub(crate) struct Session {
    /// It is first, so that the rest is dropped on the right card.
    _card: Option<TurnOnDrop>,
    inner: Mutex<ort::session::Session>,
    path: PathBuf,
    /// The allocator to shrink after every run.
    shrink: Option<String>,
    _arena: Option<Arc<Arena>>,
}

impl Session {
    /// Loads the graph at `path`. The runtime library must have been loaded.
    pub fn load(path: &Path, options: &SessionOptions) -> Result<Self> {
        Self::commit(path, options, configure(options))
    }

    /// Loads a graph whose outputs are large and whose shapes never repeat. On a CPU it takes its memory straight
    /// from the heap: an arena cannot shrink around outputs that are still held, nor after a failed run.
    pub fn load_unpooled(path: &Path, options: &SessionOptions) -> Result<Self> {
        if options.gpu.is_some() {
            return Ok(Self::load(path, options)?.shrinking(options));
        }
        let heap = CPU::default().with_arena_allocator(false).build();
        Self::commit(
            path,
            options,
            configure(options).and_then(|builder| Ok(builder.with_execution_providers([heap])?)),
        )
    }

    fn commit(path: &Path, options: &SessionOptions, builder: ort::Result<SessionBuilder>) -> Result<Self> {
        let mut builder = builder.context(ErrorKind::Runtime, "ONNX Runtime cannot start")?;
        let mut commit = || builder.commit_from_file(path);
        let (arena, inner) = match options.gpu.zip(library::environment()) {
            Some((share, environment)) => Arena::for_session(&environment, share, commit)
                .map(|(arena, inner)| (Some(arena), inner))
                .context(ErrorKind::Runtime, "ONNX Runtime cannot make its allocator")?,
            None => (None, commit()),
        };
        let inner = inner.map_err(|cause| failure(ErrorKind::Model, "load", path, cause))?;
        arena.iter().for_each(|arena| arena.gauge_through(&inner));
        let card = options.gpu.map(|gpu| TurnOnDrop(gpu.ordinal));
        Ok(Self { _card: card, inner: Mutex::new(inner), path: path.to_owned(), shrink: None, _arena: arena })
    }

    /// Gives working memory back after every run, on a GPU or under a shared budget. Without this the allocator
    /// keeps a region for each shape that it has seen. It is too slow for graphs that run once a token.
    pub fn shrinking(self, options: &SessionOptions) -> Self {
        let cpu = options.shares_budget.then(|| "cpu:0".to_owned());
        Self { shrink: options.gpu.map(|gpu| format!("gpu:{}", gpu.ordinal)).or(cpu), ..self }
    }

    /// The shape that the graph declares for an input, with `None` for each free dimension.
    pub fn input_shape(&self, name: &str) -> Option<Vec<Option<usize>>> {
        let session = locked(&self.inner);
        let shape = session.inputs().iter().find(|input| input.name() == name)?.dtype().tensor_shape()?;
        Some(shape.iter().map(|&size| usize::try_from(size).ok()).collect())
    }

    /// Runs the graph and copies out the named f32 outputs.
    pub fn run<const N: usize>(&self, inputs: &[(&str, Input)], outputs: [&str; N]) -> Result<[Tensor; N]> {
        let copy = |Output { shape, data }: Output| Tensor {
            shape: shape.iter().map(|&size| size as usize).collect(),
            data: data.to_vec(),
        };
        self.read(inputs, &outputs, |found| std::array::from_fn(|index| copy(found[index])))
    }

    /// Runs the graph and shows the named f32 outputs to `read`, in order. No other output leaves the device.
    pub fn read<T>(
        &self,
        inputs: &[(&str, Input)],
        names: &[&str],
        read: impl FnOnce(&[Output]) -> T,
    ) -> Result<T> {
        let wanted = names.iter().fold(OutputSelector::no_default(), |wanted, &name| wanted.with(name));
        self.running_with(self.run_options()?.with_outputs(wanted), |session, options| {
            let values = inputs.iter().map(|&(name, input)| Ok((name, input.value()?)));
            let outputs = session.run_with_options(values.collect::<ort::Result<Vec<_>>>()?, options)?;
            let output = |&name: &&str| {
                let (shape, data) = outputs[name].try_extract_tensor::<f32>()?;
                Ok(Output { shape, data })
            };
            Ok(read(&names.iter().map(output).collect::<ort::Result<Vec<_>>>()?))
        })
    }

    /// Lends the session for one run, which an interrupt ends at the graph's next node.
    pub fn running<T>(
        &self,
        run: impl FnOnce(&mut ort::session::Session, &RunOptions) -> ort::Result<T>,
    ) -> Result<T> {
        self.running_with(self.run_options()?, run)
    }

    fn running_with<O: SelectedOutputMarker + 'static, T>(
        &self,
        options: RunOptions<O>,
        run: impl FnOnce(&mut ort::session::Session, &RunOptions<O>) -> ort::Result<T>,
    ) -> Result<T> {
        let options = Arc::new(options);
        let handle = StopHandle(options.clone());
        let stop = move || handle.stop();
        interrupt::stoppable(stop, || {
            run(&mut locked(&self.inner), &options).map_err(|cause| self.failed_run(cause))
        })
    }

    fn run_options(&self) -> Result<RunOptions> {
        let mut options = RunOptions::new().map_err(|cause| self.failed_run(cause))?;
        if let Some(allocator) = &self.shrink {
            let key = "memory.enable_memory_arena_shrinkage";
            options.set(key, allocator).map_err(|cause| self.failed_run(cause))?;
        }
        Ok(options)
    }

    fn failed_run(&self, cause: ort::Error) -> Error {
        failure(ErrorKind::Runtime, "run", &self.path, cause)
    }
}

/// A run's options, for another thread to end it by.
struct StopHandle<O: SelectedOutputMarker>(Arc<RunOptions<O>>);

// SAFETY: options that select outputs are not `Sync` only because they may hold preallocated ones. Ours never do, and
// `terminate` is made to be called from another thread.
unsafe impl<O: SelectedOutputMarker> Send for StopHandle<O> {}
// SAFETY: as above.
unsafe impl<O: SelectedOutputMarker> Sync for StopHandle<O> {}

impl<O: SelectedOutputMarker> StopHandle<O> {
    fn stop(&self) {
        let _ = self.0.terminate();
    }
}

impl<'a> Input<'a> {
    fn value(self) -> ort::Result<SessionInputValue<'a>> {
        Ok(match self {
            Self::F32(shape, data) => TensorRef::from_array_view((shape.to_vec(), data))?.into(),
            Self::I32(shape, data) => TensorRef::from_array_view((shape.to_vec(), data))?.into(),
            Self::I64(shape, data) => TensorRef::from_array_view((shape.to_vec(), data))?.into(),
        })
    }
}

fn configure(options: &SessionOptions) -> ort::Result<SessionBuilder> {
    let environment = library::environment().ok_or_else(|| ort::Error::new("the library is not loaded"))?;
    let builder = ort::session::Session::builder(&environment)?
        .with_optimization_level(GraphOptimizationLevel::All)?
        .with_intra_threads(options.threads)?
        // A memory pattern is one more block for each input shape, on top of what the first run took.
        .with_memory_pattern(false)?
        // Each session has its own threads, which must not spin while another session works.
        .with_config_entry("session.force_spinning_stop", "1")?;
    let Some(gpu) = options.gpu else {
        let Some(domain) = options.custom_ops else { return Ok(builder) };
        return Ok(builder.with_operators(domain(options.threads)?)?);
    };
    library::before_gpu_session(gpu.ordinal);
    let cuda = CUDA::default()
        .with_device_id(gpu.ordinal as i32)
        // This limit is for the session's own arena, which is made all the same and never used.
        .with_memory_limit(1)
        // Not cuDNN's kernel, which would need that library and plans anew for each shape.
        .with_attention_backend(
            AttentionBackend::FLASH_ATTENTION
                | AttentionBackend::EFFICIENT_ATTENTION
                | AttentionBackend::MATH,
        )
        // The exhaustive search is repeated at every change of shape, and takes the largest workspace.
        .with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic)
        .with_conv_max_workspace(false)
        // Otherwise f32 products keep only as many bits as f16 has, and the self-check would compare like with like.
        .with_tf32(false);
    let builder = builder
        .with_env_allocators()?
        // Weights bypass the shared arena's pool, so that they go back to the card with their session.
        .with_device_allocated_initializers()?
        // They go straight from the mapped file. Staging them waits for the card every 2 MB, behind any neighbour.
        .with_config_entry("session.external_data_loader.threads", "0")?;
    // Without `error_on_failure` a provider that cannot start leaves the session on the CPU, silently.
    Ok(builder.with_execution_providers([cuda.build().error_on_failure()])?)
}

/// ONNX Runtime gives one status for a failed allocation, a failed device and a bad graph, and tells them apart only
/// in words. They are read here and nowhere else.
fn failure(kind: ErrorKind, verb: &str, path: &Path, cause: ort::Error) -> Error {
    kind_of(&cause.to_string(), kind).because(format_args!("cannot {verb} {}", path.display()), cause)
}

fn kind_of(text: &str, otherwise: ErrorKind) -> ErrorKind {
    let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    if says(&["Failed to allocate", "is smaller than requested bytes", "bad_alloc"])
            || says(&["ALLOC_FAILED", "ALLOCATION_FAILED", "OUT_OF_MEMORY"])
            // That is how cuBLAS fails to make a handle on a card that is full.
            || says(&["CUBLAS_STATUS_NOT_INITIALIZED"])
            || text.to_ascii_lowercase().contains("out of memory")
            // There was no memory left for the message.
            || text.trim().is_empty()
    {
        ErrorKind::Memory
    } else if says(&["CUDA failure", "CUDA error", "CUBLAS", "CUDNN", "libcudnn"]) {
        ErrorKind::Runtime
    } else {
        otherwise
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bad_graph_is_blamed_on_the_model() {
        for (text, kind) in [
            ("Available memory of 0 is smaller than requested bytes of 256", ErrorKind::Memory),
            ("CUBLAS failure 3: CUBLAS_STATUS_ALLOC_FAILED", ErrorKind::Memory),
            ("", ErrorKind::Memory),
            ("CUDA failure 2: out of memory", ErrorKind::Memory),
            ("CUDA: Out Of Memory", ErrorKind::Memory),
            ("CUDA failure 700: an illegal memory access was encountered", ErrorKind::Runtime),
            ("Protobuf parsing failed.", ErrorKind::Model),
        ] {
            assert_eq!(kind_of(text, ErrorKind::Model), kind, "{text}");
        }
    }
}

//! How a tensor's values lie in a file, and reading them as `f32`.

use std::sync::Arc;

use half::{bf16, f16};

use super::file::ModelFile;

/// The most values in one tensor: 8 GiB once read.
const MAX_VALUES: usize = 1 << 31;

/// Bytes read at a time, so that a tensor is not held twice.
const CHUNK: usize = 1 << 20;

/// Appends the elements in some bytes as `f32`.
type Widen = fn(&[u8], &mut Vec<f32>);

/// A little-endian element type.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Element {
    F32,
    F16,
    Bf16,
    /// Such as a batch norm's step counter. It is an error only to read one.
    Other(String),
}

/// Where a run of bytes begins.
#[derive(Debug, Clone, Copy)]
pub(super) enum Start {
    At(u64),
    /// After the zip entry's local header at this offset. Those headers are strewn all over the file, so
    /// each is read only with its tensor.
    AfterZipHeader(u64),
}

/// A strided view of a run of bytes, which other tensors may share.
pub(super) struct Stored {
    pub file: Arc<ModelFile>,
    pub start: Start,
    pub bytes: u64,
    pub element: Element,
    pub shape: Vec<usize>,
    /// The elements before the first value.
    pub offset: usize,
    /// In elements, one for each axis. `None` is row-major.
    pub strides: Option<Vec<usize>>,
}

/// Why a tensor was not read. Each text follows the tensor's name in a message.
#[derive(Debug, thiserror::Error)]
pub(super) enum TensorFault {
    #[error("has more than 2^31 values")]
    TooLarge,
    #[error("is not a plain matrix")]
    NotAMatrix,
    #[error("has no row {0}; the tokenizer is not this model's")]
    NoRow(u32),
    #[error("is of type {0}; use weights in f32, f16 or bf16")]
    NotFloats(String),
    #[error("reaches past the bytes stored for it; fetch the model again")]
    Overrun,
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
}

impl Stored {
    /// The values in row-major order.
    pub fn read(&self) -> Result<Vec<f32>, TensorFault> {
        let count = self.shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
        let count = count.filter(|&count| count <= MAX_VALUES).ok_or(TensorFault::TooLarge)?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let Some(strides) = self.strides.as_ref().filter(|strides| !self.is_row_major(strides)) else {
            return self.read_run(0, count);
        };
        let span =
            self.shape.iter().zip(strides).fold(1_usize, |span, (size, stride)| {
                span.saturating_add((size - 1).saturating_mul(*stride))
            });
        let run = self.read_run(0, span)?;
        let value = |mut index: usize| {
            let mut at = 0;
            for (size, stride) in self.shape.iter().zip(strides).rev() {
                at += index % size * stride;
                index /= size;
            }
            run[at]
        };
        Ok((0..count).map(value).collect())
    }

    /// Some rows of a row-major matrix.
    pub fn read_rows(&self, rows: &[u32]) -> Result<Vec<f32>, TensorFault> {
        let (&[height, width], None) = (&self.shape[..], &self.strides) else {
            return Err(TensorFault::NotAMatrix);
        };
        let mut values = Vec::with_capacity(rows.len() * width);
        for &row in rows {
            if row as usize >= height {
                return Err(TensorFault::NoRow(row));
            }
            values.extend(self.read_run(row as usize * width, width)?);
        }
        Ok(values)
    }

    fn is_row_major(&self, strides: &[usize]) -> bool {
        let mut expected = 1;
        self.shape.iter().zip(strides).rev().all(|(&size, &stride)| {
            // An axis of one is never stepped along, so its stride means nothing.
            let fits = size == 1 || stride == expected;
            expected *= size;
            fits
        })
    }

    /// `count` consecutive elements from `skip` after the first value on.
    fn read_run(&self, skip: usize, count: usize) -> Result<Vec<f32>, TensorFault> {
        let offset = self.offset.saturating_add(skip);
        let (width, widen): (usize, Widen) = match &self.element {
            Element::F32 => (4, |bytes, out| widen(bytes, out, f32::from_le_bytes)),
            Element::F16 => (2, |bytes, out| widen(bytes, out, |pair| f16::from_le_bytes(pair).to_f32())),
            Element::Bf16 => (2, |bytes, out| widen(bytes, out, |pair| bf16::from_le_bytes(pair).to_f32())),
            Element::Other(name) => return Err(TensorFault::NotFloats(name.clone())),
        };
        if (offset.saturating_add(count) as u64).saturating_mul(width as u64) > self.bytes {
            return Err(TensorFault::Overrun);
        }
        let mut position = self.first_byte()? + (offset * width) as u64;
        let mut values = Vec::with_capacity(count);
        let mut buffer = vec![0; CHUNK.min(count * width)];
        while values.len() < count {
            let chunk = &mut buffer[..CHUNK.min((count - values.len()) * width)];
            self.file.read_at(position, chunk)?;
            widen(chunk, &mut values);
            position += chunk.len() as u64;
        }
        Ok(values)
    }

    fn first_byte(&self) -> std::io::Result<u64> {
        match self.start {
            Start::At(position) => Ok(position),
            // A local header is 30 bytes, which end with the lengths of the name and extra field that follow.
            Start::AfterZipHeader(position) => {
                let mut header = [0; 30];
                self.file.read_at(position, &mut header)?;
                if !header.starts_with(b"PK\x03\x04") {
                    return Err(std::io::Error::other("its zip header is damaged; fetch the model again"));
                }
                let length = |at: usize| u64::from(u16::from_le_bytes([header[at], header[at + 1]]));
                Ok(position + 30 + length(26) + length(28))
            }
        }
    }
}

fn widen<const WIDTH: usize>(bytes: &[u8], out: &mut Vec<f32>, value: impl Fn([u8; WIDTH]) -> f32) {
    out.extend(bytes.as_chunks().0.iter().map(|&element| value(element)));
}

//! One listener's way through a sound.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc};

use super::decoded::Decoded;
use super::sound::{CHUNK, Sound};
use crate::error::{ErrorKind, Result};

/// The readers that may each have a decoder of their own, and how long another waits for one of them to end.
static OWN_DECODERS: Semaphore = Semaphore::const_new(4);
const PATIENCE: Duration = Duration::from_secs(3);

/// Reads a range of bytes from the decoded file. With none, as on a full disk, it decodes the recording from its start.
pub(crate) struct SoundReader {
    sound: Sound,
    unread: Range<u64>,
    decoded: Option<Arc<Decoded>>,
    own_decoder: Option<mpsc::Receiver<Result<Vec<u8>>>>,
}

impl SoundReader {
    pub(super) fn new(sound: Sound, range: Range<u64>, decoded: Option<Arc<Decoded>>) -> Self {
        Self { sound, unread: range, decoded, own_decoder: None }
    }

    /// The next bytes, or `None` at the end.
    pub async fn read(&mut self) -> Result<Option<Vec<u8>>> {
        if self.unread.is_empty() {
            return Ok(None);
        }
        let bytes = match self.read_decoded().await {
            Some(bytes) => bytes,
            None => self.decode().await?,
        };
        self.unread.start += bytes.len() as u64;
        Ok(Some(bytes))
    }

    async fn read_decoded(&mut self) -> Option<Vec<u8>> {
        let (decoded, Range { start, end }) = (self.decoded.take()?, self.unread.clone());
        let bytes = decoded.clone().read(start..end.min(start + CHUNK as u64)).await?;
        self.decoded = Some(decoded);
        Some(bytes)
    }

    async fn decode(&mut self) -> Result<Vec<u8>> {
        let chunks = match &mut self.own_decoder {
            Some(chunks) => chunks,
            none => none.insert(start_decoder(self.sound.clone(), self.unread.clone()).await?),
        };
        chunks.recv().await.unwrap_or_else(|| Err(ErrorKind::Runtime.error("the decoder has stopped")))
    }
}

/// It stops at the end of the range, or when its chunks are no longer wanted.
async fn start_decoder(sound: Sound, wanted: Range<u64>) -> Result<mpsc::Receiver<Result<Vec<u8>>>> {
    let turn = tokio::time::timeout(PATIENCE, OWN_DECODERS.acquire()).await.map_err(|_| {
        ErrorKind::Storage.error("The server's disk has no room for the sound, and too many are listening")
    })?;
    let (sender, chunks) = mpsc::channel(1);
    std::thread::spawn(move || {
        let _turn = turn;
        let decoded = sound.decode(|offset, bytes| {
            let place = |at: u64| at.saturating_sub(offset).min(bytes.len() as u64) as usize;
            match &bytes[place(wanted.start)..place(wanted.end)] {
                [] => offset < wanted.end && !sender.is_closed(),
                part => sender.blocking_send(Ok(part.to_vec())).is_ok(),
            }
        });
        if let Err(error) = decoded {
            let _ = sender.blocking_send(Err(error));
        }
    });
    Ok(chunks)
}

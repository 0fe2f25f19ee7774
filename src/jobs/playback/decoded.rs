//! A sound in a file, which can be read as far as it has been decoded.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use tokio::sync::watch;

use super::sound::Sound;
use crate::interrupt::Interrupt;
use crate::jobs::disk::Disk;
use crate::lock::locked;

pub(super) struct Decoded {
    pub sound: Sound,
    /// It has no name, so no crash leaves it behind. `None` once it is discarded.
    file: Mutex<Option<File>>,
    /// How many bytes can be read. `None` once it is discarded.
    ready: watch::Sender<Option<u64>>,
    decoding: Interrupt,
    last_read: Mutex<Instant>,
}

impl Decoded {
    /// Starts decoding on a thread of its own. If that fails, or the disk's margin is reached, it is discarded.
    pub fn start(sound: Sound, disk: Disk) -> io::Result<Arc<Self>> {
        let file = disk.scratch()?;
        file.set_len(sound.length)?;
        let decoded = Arc::new(Self {
            sound,
            file: Mutex::new(Some(file)),
            ready: watch::Sender::new(Some(0)),
            decoding: Interrupt::default(),
            last_read: Mutex::new(Instant::now()),
        });
        let own = Unfinished(decoded.clone());
        thread::Builder::new().spawn(move || {
            let Unfinished(decoded) = &own;
            let store = |offset, bytes: &[u8]| disk.has_room(0) && decoded.write(offset, bytes).is_some();
            // Its readers then decode for themselves, and report what fails.
            let _ = decoded.decoding.scope(|| decoded.sound.decode(store));
        })?;
        Ok(decoded)
    }

    /// Waits until the bytes are decoded. `None` if they have been discarded.
    pub async fn read(self: Arc<Self>, range: Range<u64>) -> Option<Vec<u8>> {
        *locked(&self.last_read) = Instant::now();
        let is_settled = |ready: &Option<u64>| ready.is_none_or(|ready| ready >= range.end);
        self.ready.subscribe().wait_for(is_settled).await.ok()?;
        let read = move || {
            let (file, mut bytes) = (locked(&self.file), vec![0; (range.end - range.start) as usize]);
            let mut file = file.as_ref()?;
            file.seek(SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
            Some(bytes)
        };
        tokio::task::spawn_blocking(read).await.ok()?
    }

    /// Frees its room at once, whoever is still reading.
    pub fn discard(&self) {
        self.decoding.raise();
        let mut file = locked(&self.file);
        *file = None;
        self.ready.send_replace(None);
    }

    pub fn is_discarded(&self) -> bool {
        self.ready.borrow().is_none()
    }

    pub fn is_whole(&self) -> bool {
        *self.ready.borrow() == Some(self.sound.length)
    }

    pub fn last_read(&self) -> Instant {
        *locked(&self.last_read)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Option<()> {
        let file = locked(&self.file);
        let mut file = file.as_ref()?;
        // Silence stays a hole in the file: a few kilobytes can decode to days of it.
        if bytes.iter().any(|&byte| byte != 0) {
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes)).ok()?;
        }
        self.ready.send_replace(Some(offset + bytes.len() as u64));
        Some(())
    }
}

/// Discards a sound whose thread ends before it is whole, even in a panic, so that no reader waits for ever.
struct Unfinished(Arc<Decoded>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        if !self.0.is_whole() {
            self.0.discard();
        }
    }
}

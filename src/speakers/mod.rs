//! Who speaks when.

mod count;
mod voice;

pub use self::count::SpeakerCount;
pub use self::voice::Voice;

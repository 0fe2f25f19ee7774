//! The kinds of speech that are scored apart.

use serde::Serialize;

/// In the order of the table's rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Read,
    Conversation,
    Telephone,
    Accented,
    OtherLanguages,
    /// A recording whose path names no kind.
    Unsorted,
    MixedLanguages,
    /// The sentences that the mixed recordings are made of, each as a recording of its own.
    SentencesAlone,
    ShortClips,
    ShortClipsWithTails,
    NoSpeech,
}

/// The words in a path that tell its kind: the kind's own name, and public collections of that kind.
const TELLING_WORDS: &[(Kind, &[&str])] = &[
    (Kind::Read, &["read", "librispeech", "librivox", "voxpopuli", "readers", "clips"]),
    (Kind::Conversation, &["conversation", "ami", "clinic", "scotus"]),
    (Kind::Telephone, &["telephone", "phone"]),
    (Kind::Accented, &["accented"]),
    (Kind::MixedLanguages, &["mixed"]),
    (Kind::OtherLanguages, &["languages", "fleurs"]),
];

impl Kind {
    /// By the first word of a recording's path that tells one.
    pub fn of(path: &str) -> Self {
        let path = path.to_lowercase();
        let told = |word| TELLING_WORDS.iter().find(|(_, words)| words.contains(&word));
        path.split(|c: char| !c.is_alphabetic()).find_map(told).map_or(Self::Unsorted, |&(kind, _)| kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "Read",
            Self::Conversation => "Conversation",
            Self::Telephone => "Telephone",
            Self::Accented => "Accented",
            Self::OtherLanguages => "Other languages",
            Self::Unsorted => "Unsorted",
            Self::MixedLanguages => "Mixed languages",
            Self::SentencesAlone => "Their sentences alone",
            Self::ShortClips => "Short clips",
            Self::ShortClipsWithTails => "The same with quiet tails",
            Self::NoSpeech => "No speech",
        }
    }
}

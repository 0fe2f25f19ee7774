//! What each stage of normalising takes and gives.

/// A normalised word.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::eval) struct Token {
    /// Lower case, without figures or punctuation but for inner apostrophes.
    pub text: String,
    /// Which of the words as written it came from.
    pub source: usize,
}

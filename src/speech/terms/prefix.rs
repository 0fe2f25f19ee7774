//! Walking through a list of terms as a decoder spells one.

/// The terms that begin with some text: a node of a prefix tree, which a sorted list is already.
#[derive(Clone, Copy)]
pub(crate) struct Prefix<'a> {
    /// In lower case and in order.
    terms: &'a [String],
    /// Bytes that they share.
    length: usize,
    /// Whether the space before the first word has been spelled.
    has_begun: bool,
}

impl<'a> Prefix<'a> {
    pub(super) fn root(terms: &'a [String]) -> Self {
        Self { terms, length: 0, has_begun: false }
    }

    /// Those that go on with `text`, which is in lower case. The space before a term's first word is passed over.
    pub fn then(self, text: &str) -> Option<Self> {
        if !self.has_begun && text == " " {
            // A digit or a rare letter has no piece that holds the space too.
            let ends = [self.terms.first()?, self.terms.last()?];
            let is_needed = ends.iter().any(|term| !term.starts_with(|c: char| c.is_ascii_alphabetic()));
            return is_needed.then_some(Self { has_begun: true, ..self });
        }
        let text = if self.has_begun { text } else { text.strip_prefix(' ')? };
        let from = self.terms.partition_point(|term| &term[self.length..] < text);
        let count = self.terms[from..].partition_point(|term| term[self.length..].starts_with(text));
        let (terms, length) = (&self.terms[from..from + count], self.length + text.len());
        (count > 0 && !text.is_empty()).then_some(Self { terms, length, has_begun: true })
    }

    /// Whether the text so far is a term.
    pub fn is_whole(self) -> bool {
        self.terms.first().is_some_and(|term| term.len() == self.length)
    }

    /// The text so far.
    pub fn text(self) -> &'a str {
        self.terms.first().map_or("", |term| &term[..self.length])
    }
}

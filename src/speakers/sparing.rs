//! Embedding only the pieces that need it. The ResNet is most of the cost of labelling, and in a monologue every
//! other piece can be spared.

use super::embedding::Embedding;
use super::piece::{Join, Piece};
use crate::error::Result;

/// The cosine from which a piece's two neighbours are taken for one person, who then spoke it too.
const AGREED: f32 = 0.5;

/// Fills in the pieces' embeddings. `embed` gives those of the pieces with some indices.
///
/// A piece is spared only if it runs on from or into a neighbour, so a reply that stands alone never is.
pub(super) fn embed_sparingly(
    pieces: &mut [Piece],
    mut embed: impl FnMut(&[usize]) -> Result<Vec<Vec<Embedding>>>,
) -> Result<()> {
    let (mut first, mut deferred) = (Vec::new(), Vec::new());
    for index in 0..pieces.len() {
        let is_inside = index > 0 && pieces.get(index - 1..index + 2).is_some_and(is_middle_of_a_run);
        let may_wait = is_inside && deferred.last() != Some(&(index - 1));
        if may_wait { &mut deferred } else { &mut first }.push(index);
    }
    let mut fill = |pieces: &mut [Piece], indices: &[usize]| -> Result<()> {
        for (&index, own) in indices.iter().zip(embed(indices)?) {
            pieces[index].embeddings = own.iter().map(Embedding::packed).collect();
        }
        Ok(())
    };
    fill(pieces, &first)?;
    deferred.retain(|&index| {
        let neighbours = pieces[index - 1].embedding().zip(pieces[index + 1].embedding());
        neighbours.is_none_or(|(before, after)| before.dot(&after) < AGREED)
    });
    fill(pieces, &deferred)
}

fn is_middle_of_a_run(three: &[Piece]) -> bool {
    three.iter().all(|piece| !piece.is_overlap)
        && three[1..].iter().any(|piece| piece.join == Join::Continued)
}

//! The lines of a PDF, as they lie on the page.
//!
//! The order in which a PDF draws is not the order of reading: the Court's draw a page's 25 line numbers
//! first and its text after. So each piece of text is placed, and the pieces are sorted into lines.

mod font;
mod pen;
mod unpack_limit;

use lopdf::content::Content;
use lopdf::{Document, LoadOptions, ObjectId};

use self::font::Fonts;
use self::pen::{Pen, Piece};
use self::unpack_limit::{UnpackLimit, is_too_large};
use crate::error::{Context, ErrorKind, Result};

/// A page of text is drawn in some tens of kilobytes. Drawing one takes up to a hundred times its size in memory.
const MOST_PAGE_MIB: usize = 4;

/// The text of every page, top to bottom.
pub(super) fn text(bytes: &[u8]) -> Result<String> {
    let mut allowance = UnpackLimit::new(bytes.len());
    let options = LoadOptions::with_max_decompressed_size(allowance.left());
    let document =
        Document::load_mem_with_options(bytes, options).map_err(|cause| match is_too_large(&cause) {
            true => allowance.exceeded().caused_by(cause),
            false => ErrorKind::Input.because("the PDF is damaged", cause),
        })?;

    // Unpacking is quick and drawing is slow, so a PDF that is too large is refused before any page is drawn.
    let mut pages = Vec::new();
    for (number, page) in document.get_pages() {
        let content = unpack(&document, number, page)?;
        allowance.spend(content.len())?;
        pages.push((number, page, content));
    }

    let (mut fonts, mut text) = (Fonts::new(&document), String::new());
    for (number, page, content) in pages {
        let damaged = format!("page {number} is damaged");
        let named = document.get_page_fonts(page).context(ErrorKind::Input, &damaged)?;
        let fonts = fonts.load(named, &mut allowance)?;
        let mut pen = Pen::new(&fonts);
        for operation in Content::decode_iter(&content) {
            pen.obey(&operation.context(ErrorKind::Input, &damaged)?);
        }
        let before = text.len();
        write_lines(pen.into_pieces(), &mut text);
        // A font can spell one code as many letters.
        allowance.spend(text.len() - before)?;
    }
    if text.trim().is_empty() {
        return Err(
            ErrorKind::Input.error("the PDF has no text that can be read; it is a scan, locked or damaged")
        );
    }
    Ok(text)
}

/// The instructions that draw a page.
fn unpack(document: &Document, number: u32, page: ObjectId) -> Result<Vec<u8>> {
    document.get_page_content_with_limit(page, MOST_PAGE_MIB << 20).map_err(|cause| {
        if is_too_large(&cause) {
            let why =
                format!("page {number} unpacks to over {MOST_PAGE_MIB} MiB; save the PDF as plain text");
            return ErrorKind::Input.error(why).caused_by(cause);
        }
        ErrorKind::Input.because(format_args!("page {number} is damaged"), cause)
    })
}

fn write_lines(mut pieces: Vec<Piece>, text: &mut String) {
    pieces.sort_by(|a, b| b.baseline.total_cmp(&a.baseline));
    for line in pieces.chunk_by_mut(|a, b| a.baseline - b.baseline < 0.5 * a.em) {
        line.sort_by(|a, b| a.left.total_cmp(&b.left));
        let mut right = f32::INFINITY;
        for piece in line {
            // A space is often only a distance.
            if piece.left - right > 0.17 * piece.em {
                text.push(' ');
            }
            text.push_str(&piece.text);
            right = piece.right;
        }
        text.push('\n');
    }
}

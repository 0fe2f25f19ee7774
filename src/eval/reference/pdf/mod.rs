//! The lines of a PDF, as they lie on the page.
//!
//! The order in which a PDF draws is not the order of reading: the Court's draw a page's 25 line numbers
//! first and its text after. So each piece of text is placed, and the pieces are sorted into lines.

use std::collections::HashMap;

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Encoding, Object, ObjectId};

use crate::error::{Context, ErrorKind, Result};

const MOST_PAGE_BYTES: usize = 16 << 20;

/// Courier's advance, in ems, for fonts that state none.
const USUAL_WIDTH: f32 = 0.6;

/// `[a b c d e f]`, which takes `(x, y)` to `(ax + cy + e, bx + dy + f)`.
type Matrix = [f32; 6];

const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

/// The text of every page, top to bottom.
pub(super) fn text(bytes: &[u8]) -> Result<String> {
    let document = Document::load_mem(bytes).context(ErrorKind::Input, "the PDF is damaged")?;
    let mut text = String::new();
    for (number, page) in document.get_pages() {
        let pieces =
            pieces(&document, page).context(ErrorKind::Input, format_args!("page {number} is damaged"))?;
        write_lines(pieces, &mut text);
    }
    if text.trim().is_empty() {
        return Err(
            ErrorKind::Input.error("the PDF has no text that can be read; it is a scan, locked or damaged")
        );
    }
    Ok(text)
}

/// A string that was drawn, in page coordinates.
struct Piece {
    left: f32,
    right: f32,
    baseline: f32,
    em: f32,
    text: String,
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

fn pieces(document: &Document, page: ObjectId) -> lopdf::Result<Vec<Piece>> {
    let fonts = document.get_page_fonts(page)?;
    let fonts =
        fonts.into_iter().filter_map(|(name, font)| Some((name, Font::new(document, font)?))).collect();
    let mut pen =
        Pen { fonts: &fonts, state: State::NEW, saved: vec![], line: IDENTITY, along: 0.0, pieces: vec![] };
    for operation in
        Content::decode(&document.get_page_content_with_limit(page, MOST_PAGE_BYTES)?)?.operations
    {
        pen.obey(&operation);
    }
    Ok(pen.pieces)
}

struct Font<'a> {
    encoding: Encoding<'a>,
    /// A composite font has codes of two bytes, a simple one of one.
    code_bytes: usize,
    /// In ems, by code.
    widths: HashMap<usize, f32>,
    usual_width: f32,
}

impl<'a> Font<'a> {
    fn new(document: &'a Document, font: &'a Dictionary) -> Option<Self> {
        let get = |from: &'a Dictionary, key: &[u8]| from.get_deref(key, document).ok();
        let resolve = |object: &'a Object| document.dereference(object).map_or(object, |found| found.1);
        let code = |object: &Object| usize::from(object.as_i64().unwrap_or(0) as u16);
        let em = |width: &'a Object| resolve(width).as_float().map_or(USUAL_WIDTH, |width| width / 1000.0);
        let mut widths = HashMap::new();

        let composite = get(font, b"DescendantFonts")
            .and_then(|fonts| resolve(fonts.as_array().ok()?.first()?).as_dict().ok());
        if let (Some(first), Some(Object::Array(list))) = (get(font, b"FirstChar"), get(font, b"Widths")) {
            widths.extend((code(first)..).zip(list.iter().map(em)));
        } else if let Some(Object::Array(list)) = composite.and_then(|glyphs| get(glyphs, b"W")) {
            // Entries are `first [width ...]` or `first last width`.
            let mut items = list.iter().map(resolve);
            while let (Some(first), Some(second)) = (items.next(), items.next()) {
                if let Object::Array(run) = second {
                    widths.extend((code(first)..).zip(run.iter().map(em)));
                } else if let Some(width) = items.next() {
                    widths.extend((code(first)..=code(second)).map(|code| (code, em(width))));
                }
            }
        }
        Some(Self {
            encoding: font.get_font_encoding_with_limit(document, MOST_PAGE_BYTES).ok()?,
            code_bytes: if composite.is_some() { 2 } else { 1 },
            widths,
            usual_width: composite.and_then(|glyphs| get(glyphs, b"DW")).map_or(USUAL_WIDTH, em),
        })
    }
}

/// The part of the graphics state that places text.
#[derive(Clone, Copy)]
struct State<'a> {
    transform: Matrix,
    font: Option<&'a Font<'a>>,
    size: f32,
    leading: f32,
    letter_spacing: f32,
    word_spacing: f32,
    stretch: f32,
}

impl State<'_> {
    const NEW: Self = Self {
        transform: IDENTITY,
        font: None,
        size: 1.0,
        leading: 0.0,
        letter_spacing: 0.0,
        word_spacing: 0.0,
        stretch: 1.0,
    };
}

struct Pen<'a> {
    fonts: &'a HashMap<Vec<u8>, Font<'a>>,
    state: State<'a>,
    saved: Vec<State<'a>>,
    /// Where the current line begins, and how far along it the pen is.
    line: Matrix,
    along: f32,
    pieces: Vec<Piece>,
}

impl Pen<'_> {
    fn obey(&mut self, Operation { operator, operands }: &Operation) {
        let numbers: Vec<f32> = operands.iter().filter_map(|operand| operand.as_float().ok()).collect();
        match (operator.as_str(), numbers.as_slice()) {
            ("q", _) => self.saved.push(self.state),
            ("Q", _) => self.state = self.saved.pop().unwrap_or(self.state),
            ("cm", &[a, b, c, d, e, f]) => {
                self.state.transform = product([a, b, c, d, e, f], self.state.transform)
            }
            ("BT", _) => (self.line, self.along) = (IDENTITY, 0.0),
            ("Tm", &[a, b, c, d, e, f]) => (self.line, self.along) = ([a, b, c, d, e, f], 0.0),
            ("Tf", &[size]) => {
                self.state.font = operands[0].as_name().ok().and_then(|name| self.fonts.get(name));
                self.state.size = size;
            }
            ("TL", &[leading]) => self.state.leading = leading,
            ("Tc", &[spacing]) => self.state.letter_spacing = spacing,
            ("Tw", &[spacing]) => self.state.word_spacing = spacing,
            ("Tz", &[percent]) => self.state.stretch = percent / 100.0,
            ("Td", &[x, y]) => self.start_line(x, y),
            ("TD", &[x, y]) => {
                self.state.leading = -y;
                self.start_line(x, y);
            }
            ("T*" | "'" | "\"", spacings) => {
                if let &[word, letter] = spacings {
                    (self.state.word_spacing, self.state.letter_spacing) = (word, letter);
                }
                self.start_line(0.0, -self.state.leading);
                operands.last().into_iter().for_each(|string| self.show(string));
            }
            ("Tj" | "TJ", _) => operands.iter().for_each(|operand| self.show(operand)),
            _ => {}
        }
    }

    fn start_line(&mut self, x: f32, y: f32) {
        (self.line, self.along) = (product([1.0, 0.0, 0.0, 1.0, x, y], self.line), 0.0);
    }

    /// Draws a string, or an array of strings and of steps back in thousandths of an em.
    fn show(&mut self, object: &Object) {
        let State { size, stretch, letter_spacing, word_spacing, .. } = self.state;
        match (object, self.state.font) {
            (Object::Array(items), _) => items.iter().for_each(|item| self.show(item)),
            (Object::String(bytes, _), Some(font)) => {
                let [scale, _, _, height, x, baseline] = product(self.line, self.state.transform);
                let left = x + self.along * scale;
                for code in bytes.chunks(font.code_bytes) {
                    let number = code.iter().fold(0, |number, &byte| number * 256 + usize::from(byte));
                    let width = font.widths.get(&number).unwrap_or(&font.usual_width);
                    let spacing = letter_spacing + if code == b" " { word_spacing } else { 0.0 };
                    self.along += (width * size + spacing) * stretch;
                }
                let text =
                    font.encoding.bytes_to_string(bytes).unwrap_or_default().replace(char::is_control, " ");
                let (right, em) = (x + self.along * scale, (size * height).abs());
                self.pieces.push(Piece { left, right, baseline, em, text });
            }
            _ => self.along -= object.as_float().unwrap_or(0.0) / 1000.0 * size * stretch,
        }
    }
}

/// `first`, then `second`.
fn product(first: Matrix, second: Matrix) -> Matrix {
    let [a, b, c, d, e, f] = second;
    let turn = |at: usize| (first[at] * a + first[at + 1] * c, first[at] * b + first[at + 1] * d);
    let (x, y, origin) = (turn(0), turn(2), turn(4));
    [x.0, x.1, y.0, y.1, origin.0 + e, origin.1 + f]
}

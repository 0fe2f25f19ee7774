//! The text operators of a page's content stream.

use std::rc::Rc;

use lopdf::Object;
use lopdf::content::Operation;

use super::font::{Font, PageFonts};

/// `[a b c d e f]`, which takes `(x, y)` to `(ax + cy + e, bx + dy + f)`.
type Matrix = [f32; 6];

const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

/// A string that was drawn, in page coordinates.
pub(super) struct Piece {
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub em: f32,
    pub text: String,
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

/// Follows a page's instructions, and notes where each string lands.
pub(super) struct Pen<'a> {
    fonts: &'a PageFonts<'a>,
    state: State<'a>,
    saved: Vec<State<'a>>,
    /// Where the current line begins, and how far along it the pen is.
    line: Matrix,
    along: f32,
    pieces: Vec<Piece>,
}

impl<'a> Pen<'a> {
    pub fn new(fonts: &'a PageFonts<'a>) -> Self {
        Self { fonts, state: State::NEW, saved: Vec::new(), line: IDENTITY, along: 0.0, pieces: Vec::new() }
    }

    pub fn into_pieces(self) -> Vec<Piece> {
        self.pieces
    }

    pub fn obey(&mut self, Operation { operator, operands }: &Operation) {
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
                self.state.font =
                    operands[0].as_name().ok().and_then(|name| self.fonts.get(name)).map(Rc::as_ref);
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
                    let spacing = letter_spacing + if code == b" " { word_spacing } else { 0.0 };
                    self.along += (font.width(number) * size + spacing) * stretch;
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

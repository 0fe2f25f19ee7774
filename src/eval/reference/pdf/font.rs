//! What a PDF's fonts say of each code: its letters and its width.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use lopdf::{Dictionary, Document, Encoding, Object};

use super::unpack_limit::UnpackLimit;
use crate::error::Result;

/// Courier's advance, in ems, for fonts that state none.
const USUAL_WIDTH: f32 = 0.6;

/// A page's fonts, by the names that it calls them.
pub(super) type PageFonts<'a> = HashMap<Vec<u8>, Rc<Font<'a>>>;

/// The fonts of a document. Its pages share them, so each is read once.
pub(super) struct Fonts<'a> {
    document: &'a Document,
    /// By the address of its dictionary, since a font need not have an object number. None if it is unreadable.
    known: HashMap<*const Dictionary, Option<Rc<Font<'a>>>>,
}

impl<'a> Fonts<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self { document, known: HashMap::new() }
    }

    /// Those of a page's fonts that can be read.
    pub fn load(
        &mut self,
        named: BTreeMap<Vec<u8>, &'a Dictionary>,
        allowance: &mut UnpackLimit,
    ) -> Result<PageFonts<'a>> {
        let mut fonts = PageFonts::new();
        for (name, dictionary) in named {
            allowance.spend(name.len())?;
            let address = std::ptr::from_ref(dictionary);
            if !self.known.contains_key(&address) {
                let font = Font::read(self.document, dictionary, allowance)?;
                self.known.insert(address, font.map(Rc::new));
            }
            fonts.extend(self.known[&address].clone().map(|font| (name, font)));
        }
        Ok(fonts)
    }
}

pub(super) struct Font<'a> {
    pub encoding: Encoding<'a>,
    /// A composite font has codes of two bytes, a simple one of one.
    pub code_bytes: usize,
    /// Ranges of codes that have one width: by its first code, each range's last code and its width in ems.
    widths: BTreeMap<usize, (usize, f32)>,
    usual_width: f32,
}

impl<'a> Font<'a> {
    fn read(
        document: &'a Document,
        font: &'a Dictionary,
        allowance: &mut UnpackLimit,
    ) -> Result<Option<Self>> {
        let get = |from: &'a Dictionary, key: &[u8]| from.get_deref(key, document).ok();
        let resolve = |object: &'a Object| document.dereference(object).map_or(object, |found| found.1);
        let code = |object: &Object| usize::from(object.as_i64().unwrap_or(0) as u16);
        let em = |width: &'a Object| resolve(width).as_float().map_or(USUAL_WIDTH, |width| width / 1000.0);
        let one_each = |first: &Object, widths: &'a [Object]| {
            (code(first)..).zip(widths).map(move |(code, width)| (code, (code, em(width))))
        };
        let mut widths = BTreeMap::new();

        let composite = get(font, b"DescendantFonts")
            .and_then(|fonts| resolve(fonts.as_array().ok()?.first()?).as_dict().ok());
        if let (Some(first), Some(Object::Array(list))) = (get(font, b"FirstChar"), get(font, b"Widths")) {
            allowance.spend(list.len())?;
            widths.extend(one_each(first, list));
        } else if let Some(Object::Array(list)) = composite.and_then(|glyphs| get(glyphs, b"W")) {
            // Entries are `first [width ...]` or `first last width`.
            allowance.spend(list.len())?;
            let mut items = list.iter().map(resolve);
            while let (Some(first), Some(second)) = (items.next(), items.next()) {
                if let Object::Array(run) = second {
                    allowance.spend(run.len())?;
                    widths.extend(one_each(first, run));
                } else if let Some(width) = items.next() {
                    widths.insert(code(first), (code(second), em(width)));
                }
            }
        }

        // lopdf unpacks the map from codes to letters for itself, and does not say how large it was.
        let limit = allowance.left();
        if let Some(Object::Stream(map)) = get(font, b"ToUnicode") {
            allowance.spend(allowance.unpacked_size(map))?;
        }
        Ok(font.get_font_encoding_with_limit(document, limit).ok().map(|encoding| Self {
            encoding,
            code_bytes: if composite.is_some() { 2 } else { 1 },
            widths,
            usual_width: composite.and_then(|glyphs| get(glyphs, b"DW")).map_or(USUAL_WIDTH, em),
        }))
    }

    /// In ems.
    pub fn width(&self, code: usize) -> f32 {
        match self.widths.range(..=code).next_back() {
            Some((_, &(last, width))) if code <= last => width,
            _ => self.usual_width,
        }
    }
}

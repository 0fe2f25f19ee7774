//! The alignment, as coloured paragraphs.

use std::ops::Range;

use super::markup::escape;
use crate::eval::align::Edit;
use crate::eval::score::Step;
use crate::eval::summary::{Summary, plural};
use crate::transcript::clock;

/// A paragraph ends at the first correct word after this many.
const PARAGRAPH_WORDS: usize = 50;

/// Each paragraph's time and steps.
pub(super) struct Paragraphs(Vec<(f64, Range<usize>)>);

impl Paragraphs {
    /// The address of the paragraph that holds `time`.
    pub fn link(&self, time: f64) -> String {
        format!("#p{}", self.0.partition_point(|paragraph| paragraph.0 <= time).saturating_sub(1))
    }
}

pub(super) fn paragraphs(summary: &Summary) -> Paragraphs {
    let steps = &summary.score.steps;
    let mut paragraphs = Vec::new();
    let mut start = 0;
    while start < steps.len() {
        let end = (start + PARAGRAPH_WORDS..steps.len()).find(|&at| steps[at].kind == Edit::Match);
        let end = end.unwrap_or(steps.len());
        paragraphs.push((steps[start].time, start..end));
        start = end;
    }
    Paragraphs(paragraphs)
}

pub(super) fn html(summary: &Summary, paragraphs: &Paragraphs) -> String {
    let steps = &summary.score.steps;
    let mut html = String::from(
        "<h2>Word by word</h2>\n<p class=note>After normalising. <del>Only in the reference</del> \
         <ins>Only in the transcript</ins> <mark><s>Reference</s> transcript</mark></p>\n<div class=diff>\n",
    );
    let mut tags = tags(summary).into_iter().peekable();
    for (index, (time, range)) in paragraphs.0.iter().enumerate() {
        html += &format!("<p id=p{index}>");
        if summary.is_timed() {
            html += &format!("<time>{}</time>", clock(*time));
        }
        let mut from = range.start;
        while let Some((at, tag)) = tags.next_if(|tag| tag.0 < range.end || range.end == steps.len()) {
            html += &words(&steps[from..at]);
            html += &tag;
            from = at;
        }
        html += &words(&steps[from..range.end]);
        html += "</p>\n";
    }
    html + "</div>\n"
}

/// The marks for cuts and omissions, each with the step that it comes before, in order.
fn tags(summary: &Summary) -> Vec<(usize, String)> {
    let score = &summary.score;
    let cuts = summary.transcript.cuts.iter().zip(&score.damage.cuts).map(|(cut, &damaged)| {
        let (class, label) = if damaged { ("damaged", "damaged cut") } else { ("cut", "cut") };
        let at = score.steps.partition_point(|step| step.time < cut.time);
        (at, format!("<span class=\"tag {class}\">{label}</span> "))
    });
    let omissions = score.omissions.iter().map(|omission| {
        let (begins, words) = (escape(&omission.begins), plural(omission.words, "word"));
        (omission.step, format!("<span class=tag title=\"{begins} ...\">{words} not spoken</span> "))
    });
    let mut tags: Vec<_> = cuts.chain(omissions).collect();
    tags.sort_by_key(|tag| tag.0);
    tags
}

fn words(steps: &[Step]) -> String {
    let runs = steps.chunk_by(|a, b| a.kind == b.kind).map(|run| {
        let side = |word: fn(&Step) -> Option<&str>| {
            escape(&run.iter().filter_map(word).collect::<Vec<_>>().join(" "))
        };
        let (written, heard) =
            (side(|step| step.reference.as_deref()), side(|step| step.hypothesis.as_deref()));
        match run[0].kind {
            Edit::Match => format!("{heard} "),
            Edit::Substitution => format!("<mark><s>{written}</s> {heard}</mark> "),
            Edit::Deletion => format!("<del>{written}</del> "),
            Edit::Insertion => format!("<ins>{heard}</ins> "),
        }
    });
    runs.collect()
}

//! The recording from left to right, one lane for each kind of event. Every mark links to its words.

use std::ops::Range;

use super::diff::Paragraphs;
use super::markup::escape;
use crate::eval::summary::{Summary, plural};
use crate::transcript::{Handover, clock};

/// Bars in the lane of errors.
const BARS: usize = 180;

/// The least width of a mark, in percent of the lane, so that it can be seen.
const LEAST_WIDTH: f64 = 0.25;

struct Lanes<'a> {
    duration: f64,
    paragraphs: &'a Paragraphs,
}

pub(super) fn html(summary: &Summary, paragraphs: &Paragraphs) -> String {
    let Summary { transcript, score, .. } = summary;
    let lanes = Lanes { duration: transcript.duration, paragraphs };
    let (name, speech) = match summary.speech {
        Some(speech) => ("Speech", speech.to_vec()),
        None => {
            let runs = transcript.words.chunk_by(|a, b| b.start - a.end < 1.0);
            ("Words", runs.map(|run| run[0].start..run[run.len() - 1].end).collect())
        }
    };
    let mut html =
        lane(name, "speech", speech.into_iter().map(|time| lanes.mark(time, "", &name.to_lowercase())));
    html += &lane("Errors", "errors", lanes.bars(summary));
    let lost = score
        .lost
        .iter()
        .map(|run| lanes.mark(run.start..run.end, "", &format!("{} lost", plural(run.words, "word"))));
    html += &lane("Lost", "lost", lost);

    // Only this program's transcripts, which name their device, record how they were made.
    if !transcript.device.is_empty() {
        let cuts = transcript.cuts.iter().zip(&score.damage.cuts).map(|(cut, &damaged)| {
            let how = match (&cut.word, cut.how) {
                (Some(word), _) => format!("cut at “{word}”"),
                (None, Handover::Hard) => "hard cut".into(),
                (None, _) => "cut by the clock".into(),
            };
            let (class, verdict) = if damaged { ("damaged", "damaged") } else { ("", "clean") };
            lanes.mark(cut.time..cut.time, class, &format!("{how}, {verdict}"))
        });
        let retries = transcript.retries.iter().map(|retry| {
            let note = format!(
                "{}, {} recovered",
                plural(retry.attempts, "attempt"),
                plural(retry.recovered, "word")
            );
            lanes.mark(retry.start..retry.end, "", &note)
        });
        let gaps =
            transcript.gaps.iter().map(|gap| lanes.mark(gap.start..gap.end, "", "speech without words"));
        html.extend([
            lane("Cuts", "cuts", cuts),
            lane("Retries", "retries", retries),
            lane("Gaps", "gaps", gaps),
        ]);
    }
    html += &lane("", "axis", lanes.ticks());
    let legend = if transcript.cuts.is_empty() { "" } else { " Red cuts are damaged." };
    format!(
        "<h2>Timeline</h2>\n<p class=note>Each mark links to its words.{legend}</p>\n<div class=timeline>\n{html}</div>\n"
    )
}

fn lane(name: &str, class: &str, marks: impl Iterator<Item = String>) -> String {
    format!("<span>{name}</span><svg class={class}>{}</svg>\n", marks.collect::<String>())
}

impl Lanes<'_> {
    fn percent(&self, time: f64) -> f64 {
        (100.0 * time / self.duration).clamp(0.0, 100.0)
    }

    fn mark(&self, time: Range<f64>, class: &str, note: &str) -> String {
        self.bar(time, 1.0, class, note)
    }

    /// `height` is a share of the lane's.
    fn bar(&self, time: Range<f64>, height: f64, class: &str, note: &str) -> String {
        let x = self.percent(time.start);
        let width = (self.percent(time.end) - x).max(LEAST_WIDTH);
        format!(
            "<a href=\"{link}\" tabindex=-1><rect class=\"{class}\" x=\"{x:.3}%\" width=\"{width:.3}%\" y=\"{y:.0}%\" \
             height=\"{height:.0}%\"><title>{clock}: {note}</title></rect></a>",
            link = self.paragraphs.link(time.start),
            y = 100.0 - (100.0 * height).ceil(),
            height = (100.0 * height).ceil(),
            clock = clock(time.start),
            note = escape(note),
        )
    }

    fn bars(&self, summary: &Summary) -> impl Iterator<Item = String> {
        let each = self.duration / BARS as f64;
        let mut counts = [0; BARS];
        for error in summary.score.errors() {
            counts[((error.time / each) as usize).min(BARS - 1)] += 1;
        }
        let most = counts.into_iter().max().unwrap_or(0);
        counts.into_iter().enumerate().filter(|bar| bar.1 > 0).map(move |(index, count)| {
            let start = index as f64 * each;
            self.bar(start..start + 0.8 * each, count as f64 / most as f64, "", &plural(count, "error"))
        })
    }

    fn ticks(&self) -> impl Iterator<Item = String> {
        let round = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0];
        let step = round.into_iter().find(|step| self.duration / step <= 8.0);
        let step = step.unwrap_or_else(|| (self.duration / 8.0 / 3600.0).ceil() * 3600.0);
        (0..=(self.duration / step) as usize).map(move |index| {
            let time = index as f64 * step;
            format!("<text x=\"{:.3}%\" y=13 text-anchor=middle>{}</text>", self.percent(time), clock(time))
        })
    }
}

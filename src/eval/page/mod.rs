//! A score as one web page that needs no script and no other file.

mod diff;
mod markup;
mod timeline;

use self::markup::escape;
use super::speakers::SpeakerScore;
use super::summary::{Summary, plural, share, shortened};
use crate::transcript::clock;

impl Summary<'_> {
    /// The page. `title` and `against` name the transcript and the reference.
    pub fn html(&self, title: &str, against: &str) -> String {
        let mut facts = vec![format!("Against {against} ({})", self.reference.format)];
        facts.extend(self.is_timed().then(|| clock(self.transcript.duration)));
        let run = [&self.transcript.model, &self.transcript.device, &self.transcript.precision];
        facts.extend(run.into_iter().filter(|fact| !fact.is_empty()).cloned());
        let warnings = self
            .warnings()
            .into_iter()
            .map(|line| format!("<p class=warning>Warning: {}</p>\n", escape(&line)));
        let paragraphs = diff::paragraphs(self);
        format!(
            "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}: word errors</title>\n<style>\n{style}</style>\n\
             <h1>{title}</h1>\n<p class=note>{facts}</p>\n{warnings}{figures}{timeline}{lost}{diff}</html>\n",
            title = escape(title),
            style = include_str!("style.css"),
            facts = escape(&facts.join(" · ")),
            warnings = warnings.collect::<String>(),
            figures = self.figures(),
            timeline = if self.is_timed() { timeline::html(self, &paragraphs) } else { String::new() },
            lost = self.lost_table(&paragraphs),
            diff = diff::html(self, &paragraphs),
        )
    }

    fn figures(&self) -> String {
        let (score, counts) = (&self.score, self.score.counts);
        let card =
            |name: &str, value: String, note: String| format!("<div><dt>{name}<dd>{value}<dd>{note}</div>\n");
        let kinds = format!(
            "{} substituted, {} deleted and {} inserted in {}",
            counts.substitutions,
            counts.deletions,
            counts.insertions,
            plural(counts.words, "word")
        );
        let mut cards = card("Word error rate", format!("{:.2}%", 100.0 * counts.rate()), kinds);
        let runs = format!("in {} of 3 or more", plural(score.lost.len(), "run"));
        cards += &card("Lost", plural(self.lost_words(), "word"), runs);
        if !score.damage.cuts.is_empty() {
            let note = format!(
                "Any other 4 s: {}<br>Narrow measure, 1 s: {} against {}",
                share(&score.damage.background),
                share(&score.narrow_damage.cuts),
                share(&score.narrow_damage.background)
            );
            cards += &card("Cuts with an error in their 4 s", share(&score.damage.cuts), note);
        }
        if let Some((share, note)) = self.speakers().and_then(SpeakerScore::card) {
            cards += &card("Words given to the wrong speaker", share, note);
        }
        if !score.omissions.is_empty() {
            let note =
                format!("in {} of the reference; not errors", plural(score.omissions.len(), "passage"));
            cards += &card("Not spoken", plural(self.omitted_words(), "word"), note);
        }
        format!("<dl>\n{cards}</dl>\n")
    }

    fn lost_table(&self, paragraphs: &diff::Paragraphs) -> String {
        let rows = self.score.lost.iter().map(|run| {
            let time = match self.is_timed() {
                true => format!(
                    "<td><a href=\"{}\">{} to {}</a>",
                    paragraphs.link(run.start),
                    clock(run.start),
                    clock(run.end)
                ),
                false => String::new(),
            };
            format!("<tr>{time}<td>{}<td>{}\n", plural(run.words, "word"), escape(&shortened(&run.text, 24)))
        });
        match rows.collect::<String>().as_str() {
            "" => String::new(),
            rows => format!("<h2>Lost words</h2>\n<table>\n{rows}</table>\n"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::Reference;
    use crate::transcript::Transcript;

    #[test]
    fn the_page_shows_every_error_and_keeps_text_as_text() {
        let words = "one too three four eight nine ten more".split(' ').enumerate();
        let words = words
            .map(|(at, word)| serde_json::json!({"word": word, "start": at, "end": at + 1, "confidence": 1}));
        let transcript: Transcript = serde_json::from_value(serde_json::json!({
            "text": "", "model": "<b>model", "device": "cpu", "duration": 8, "segments": [],
            "words": words.collect::<Vec<_>>(),
            "cuts": [{"time": 2, "overlap_start": 0, "overlap_end": 4, "how": "shared_word", "word": "<b>word"}],
            "retries": [{"start": 3, "end": 4, "attempts": 2, "recovered": 0}],
            "gaps": [{"start": 3, "end": 4}],
        }))
        .unwrap();
        let reference = Reference::exact("one two three four five six seven eight nine ten");
        let page = Summary::new(&transcript, &reference, None).html("<b>title", "\"><b>reference");
        assert!(!page.contains("<b>") && !page.contains("<script"));
        let parts = [
            "&lt;b&gt;title",
            "&lt;b&gt;word",
            "<mark><s>two</s> too</mark>",
            "<del>five six seven</del>",
            "<ins>more</ins>",
            "50.00%",
            "2 attempts",
            "href=\"#p0\"",
            "id=p0",
        ];
        for part in parts {
            assert!(page.contains(part), "{part} is not in {page}");
        }
    }
}

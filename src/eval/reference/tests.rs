use std::collections::BTreeSet;

use lopdf::{Document, Object, Stream, dictionary};

use super::*;
use crate::eval::{normalise, word_errors};
use crate::testing::shared;

fn read(file: &[u8]) -> (&'static str, String) {
    let reference = Reference::parse(file).unwrap();
    (reference.format, normalise::words(&reference.text).join(" "))
}

const COURT: &str = "\
      Official - Subject to Final Review
 1   IN THE SUPREME COURT OF THE UNITED STATES
 2   APPEARANCES:
              1
\u{c}      Official - Subject to Final Review
 1       P R O C E E D I N G S
 2                 (10:04 a.m.)
 3       CHIEF JUSTICE DOE:   We will hear
 4   Case 12.
 5       ORAL ARGUMENT OF JANE McROE
 6       ON BEHALF OF THE PETITIONER
 7       MS. McROE:  Under 7(a) we have
25   only this:
              3
       Some Reporting Company
\u{c}4     Official
 1   6 days.
 2       (Laughter.)
 3       (Whereupon, at 11:00 a.m., the case
 4   was submitted.)
 5
able 3:2   case 3:4
12 3:4     days 4:1
";

#[test]
fn each_format_gives_only_what_was_said() {
    let court = "we will hear case twelve under seven a we have only this six days";
    let copied: String = COURT
        .lines()
        .map(|line| {
            line.split_at_checked(2).map_or(line.into(), |(number, rest)| format!("{number}\n{rest}\n"))
        })
        .collect();
    let cases = [
        ("plain text", "[Yes] 12-25-20 was\nthe day.", "yes twelve twenty five twenty was the day"),
        ("plain text", "", ""),
        (
            "plain text",
            "Say a\nword, starting now, and\nstop, at 5, here",
            "say a word starting now and stop at five here",
        ),
        ("Supreme Court transcript", COURT, court),
        ("Supreme Court transcript", &copied, court),
        (
            "LibriSpeech transcript",
            "19-198-0000 NORTHANGER ABBEY\n19-198-0001 THIS\n",
            "northanger abbey this",
        ),
        ("table", "start_s\tend_s\ttext\n0.0\t1.5\t\"Well, no\n1.5\t2.0\tYes\n", "well no yes"),
        ("table", "My notes\n\nText;Start;End\n\"Well; no\";0,0;1,5\n;;\nYes;1,5;2\n", "well no yes"),
        (
            "subtitles",
            "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>Count to</i>\n3\n\n2\n00:00:02,000 --> 00:00:03,000\n[Music] 4\n",
            "count to three four",
        ),
        (
            "subtitles",
            "WEBVTT\n\nNOTE no\n\nintro\n00:01.000 --> 00:02.000 align:start\n<v Ann>Salt &amp; <b>pe</b>pper\n\nNOTE no\n",
            "salt and pepper",
        ),
        (
            "subtitles",
            "WEBVTT\n\n00:01.000 --> 00:02.000\n \nso<00:01.500><c> we</c>\n\n00:02.000 --> 00:03.000\nso we\nbegin\n",
            "so we begin",
        ),
        (
            "Oyez transcript",
            r#"{"transcript": {"sections": [{"turns": [{"speaker": null, "text_blocks":
                [{"text": "Rule 4(n)?"}, {"text": "[Laughter] No."}]}]}]}}"#,
            "rule four n no",
        ),
        (
            "Project Gutenberg text",
            "Licence\n*** START OF THE PROJECT GUTENBERG EBOOK A LONG\nTITLE ***\n\nProduced by\nvolunteers\n\n\
             It was _un_likely,[1]\n[Illustration: A\ncat] I said.\n\nEnd of Project Gutenberg's Title\n\
             *** END OF THE PROJECT GUTENBERG EBOOK ***\nLicence",
            "it was unlikely i said",
        ),
    ];
    for (format, file, words) in cases {
        assert_eq!(read(file.as_bytes()), (format, words.into()), "{file}");
        assert_eq!(read(file.replace('\n', "\r\n").as_bytes()), (format, words.into()), "{file}");
    }
}

/// Each run of one speaker's words as the name, or `?`, and their number.
fn runs(reference: &Reference) -> Vec<(&str, usize)> {
    let words = 0..reference.text.split_whitespace().count();
    let speakers: Vec<_> = words.map(|word| reference.speaker(word).unwrap_or("?")).collect();
    speakers.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect()
}

#[test]
fn a_name_is_one_speakers_however_it_was_typed() {
    let table = "start,speaker,text\n0,Zoë,go\n1,ZOE\u{308}.,now\n2,Bo,no\n3,Ｂｏ,why\n";
    assert_eq!(runs(&Reference::parse(table.as_bytes()).unwrap()), [("Zoë", 2), ("Bo", 2)]);
}

#[test]
fn words_keep_their_speakers() {
    let oyez = r#"{"transcript": {"sections": [{"turns": [
        {"speaker": {"name": "Ann"}, "text_blocks": [{"text": "[Laughter] Why?"}, {"text": "Go on."}]},
        {"speaker": null, "text_blocks": [{"text": "No."}]}]}]}}"#;
    let cases: [(&str, &[_]); 6] = [
        (COURT, &[("CHIEF JUSTICE DOE", 5), ("MS. McROE", 8)]),
        (&COURT.replace("CHIEF JUSTICE DOE", "QUESTION"), &[("?", 5), ("MS. McROE", 8)]),
        (oyez, &[("Ann", 3), ("?", 1)]),
        ("start_s\tend_s\tspeaker\ttext\n\t\tD\tWhy not?\n\t\tP\tNo.\n", &[("D", 2), ("P", 1)]),
        ("0:01 --> 0:02\nAnn: [Music] Why?\n\n0:02 --> 0:03\nBo: No.\n", &[("Ann", 1), ("Bo", 1)]),
        ("Speaker 1: Why not?\nSpeaker 2: No.\n", &[("Speaker 1", 2), ("Speaker 2", 1)]),
    ];
    for (file, expected) in cases {
        assert_eq!(runs(&Reference::parse(file.as_bytes()).unwrap()), expected, "{file}");
    }
}

fn pdf(content: &str) -> Vec<u8> {
    pdf_of(1, content, None)
}

/// A compressed PDF whose pages all show `content`. Its font `F` may have a map from codes to letters.
fn pdf_of(page_count: i64, content: &str, to_unicode: Option<&str>) -> Vec<u8> {
    let mut document = Document::with_version("1.4");
    let pages = document.new_object_id();
    let mut font = dictionary! { "Type" => "Font", "BaseFont" => "Courier", "Encoding" => "WinAnsiEncoding" };
    if let Some(map) = to_unicode {
        font.set("ToUnicode", document.add_object(Stream::new(dictionary! {}, map.into())));
    }
    let font = document.add_object(font);
    let contents = document.add_object(Stream::new(dictionary! {}, content.into()));
    let resources = dictionary! { "Font" => dictionary! { "F" => font } };
    let page =
        dictionary! { "Type" => "Page", "Parent" => pages, "Contents" => contents, "Resources" => resources };
    let kids: Vec<Object> = (0..page_count).map(|_| document.add_object(page.clone()).into()).collect();
    let tree = dictionary! { "Type" => "Pages", "Kids" => kids, "Count" => page_count };
    document.objects.insert(pages, Object::Dictionary(tree));
    document.compress();
    let root = document.add_object(dictionary! { "Type" => "Catalog", "Pages" => pages });
    document.trailer.set("Root", root);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_pdf_is_read_by_position() {
    let file = pdf("BT /F 10 Tf 20 TL 50 700 Td (1) Tj (2) ' (3) ' ET \
         q 1 0 0 1 80 0 cm BT 0 660 Td [(it) -600 (pl) 20 (ease)] TJ ET Q \
         BT 80 700 Td (P R O C E E D I N G S) Tj T* (MR. DOE: M) Tj 60 0 Td (ay) Tj ET");
    assert_eq!(read(&file), ("Supreme Court transcript", "may it please".into()));
}

#[test]
fn an_unusable_reference_says_why() {
    let cases: [(&[u8], &str); 4] = [
        (&pdf(""), "a scan"),
        (b"%PDF-1.4 and no more", "damaged"),
        (br#"{"words": []}"#, "no Oyez `transcript`"),
        (br#"{"transcript": {"sections": ["#, "line 1"),
    ];
    for (file, cause) in cases {
        let error = Reference::parse(file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_pdf_that_unpacks_out_of_all_proportion_is_refused() {
    let line = "BT /F 10 Tf (Yes) Tj ET\n";
    assert_eq!(read(&pdf_of(3, line, None)), ("plain text", "yes yes yes".into()));
    let cases = [
        (pdf(&"q ".repeat(2_200_000)), "page 1 unpacks to over 4 MiB"),
        (pdf(&"q ".repeat(600_000)), "unpacks to over 1.0 MiB"),
        (pdf_of(50, &line.repeat(2000), None), "unpacks to over 1.0 MiB"),
        (pdf_of(1, line, Some(&" ".repeat(1_100_000))), "unpacks to over 1.0 MiB"),
    ];
    for (file, cause) in cases {
        let error = Reference::parse(&file).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn small_pdfs_with_vast_pages_are_refused() {
    for name in ["many-operators", "shared-stream"] {
        let error = Reference::read(&shared(&format!("failures/{name}.pdf"))).unwrap_err().to_string();
        assert!(error.contains("unpacks to over"), "{error}");
    }
}

fn published(path: &str) -> Reference {
    Reference::read(&shared(&format!("corpus/{path}"))).unwrap()
}

#[test]
#[ignore = "reads ../shared"]
fn the_courts_pdf_and_text_agree() {
    let both = ["pdf", "txt"].map(|kind| published(&format!("scotus/raw/11-398.court.{kind}")));
    let [in_pdf, in_text] =
        both.each_ref().map(|it| runs(it).into_iter().map(|(name, _)| name).collect::<Vec<_>>());
    assert_eq!(in_pdf, in_text);
    // Eight Justices and three counsel.
    assert_eq!(in_pdf.into_iter().collect::<BTreeSet<_>>().len(), 11);
    let [pdf, text] = both.map(|reference| reference.text);
    let counts = word_errors(&text, &pdf);
    assert!(counts.words > 14_000 && counts.errors() == 0, "{counts:?}");
    let words = normalise::words(&pdf).join(" ");
    assert!(words.starts_with("we will hear argument this morning"), "{}", &words[..80]);
    for unspoken in ["Alderson", "Official", "JUSTICE", "BEHALF", "Laughter", "Whereupon"] {
        assert!(!pdf.contains(unspoken) && !text.contains(unspoken), "{unspoken}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn published_references_lose_their_wrapping() {
    for book in ["3533", "4276", "38916"] {
        let book = published(&format!("gutenberg/{book}.txt"));
        assert!(book.partial && book.text.len() > 200_000 && !book.text.contains("Gutenberg"));
    }
    let argument = published("scotus/raw/85-1088.oyez.json").text;
    assert!(argument.starts_with("Mr. Stabler, you may proceed") && !argument.contains("Laughter"));
    let [table, plain] =
        ["utterances.tsv", "txt"].map(|kind| published(&format!("scotus/85-1088-bench.{kind}")));
    assert_eq!(normalise::words(&table.text), normalise::words(&plain.text));
}

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

#[test]
fn every_way_to_write_a_phrase_gives_the_same_words() {
    let cases: &[(&str, &[&str])] = &[
        ("there's iron they say", &["“There’s iron,” they say—", "'THERE'S IRON'--they _say_."]),
        ("well known", &["well-known", "well‑known", "Well\u{a0}known"]),
        ("café office", &["CAFE\u{301} oﬃce", "Café of\u{ad}fice"]),
        ("strasse", &["Straße", "STRASSE"]),
        ("mister and missus hale", &["Mr. & Mrs. Hale", "MR AND MRS HALE"]),
        ("doctor roe versus st paul", &["Dr. Roe v. St. Paul", "doctor roe vs saint paul"]),
        ("today cannot", &["to-day can not", "TO DAY CANNOT"]),
        ("zero", &["0"]),
        ("zero zero seven", &["007"]),
        ("forty two", &["42", "forty-two", "４２"]),
        ("one hundred five", &["105", "a hundred and five", "one hundred and five"]),
        ("twelve hundred", &["1,200", "1200", "one thousand two hundred"]),
        ("two thousand five hundred", &["2500", "twenty-five hundred"]),
        ("one million two hundred three thousand four", &["1,203,004"]),
        ("one hundred and two hundred", &["100 and 200", "a hundred and two hundred"]),
        ("nineteen seventy five", &["1975", "one thousand nine hundred and seventy five"]),
        ("nineteen oh five", &["1905", "nineteen hundred and five"]),
        ("two thousand five", &["2005", "two thousand and five"]),
        ("twenty seventeen", &["2017", "two thousand and seventeen"]),
        ("the nineteen sixties", &["the 1960s", "the 1960's"]),
        ("twenty first twelfth thirtieth fourth", &["21st 12th 30th 4th"]),
        ("one hundred first", &["101st", "a hundred and first"]),
        ("five point seven five percent", &["5.75%", "five point seventy-five per cent"]),
        ("one point zero five", &["1.05", "one point oh five"]),
        ("five and a half", &["5½"]),
        ("one dollar", &["$1", "$1.00", "$ 1"]),
        ("five dollars fifty cents", &["$5.50", "five dollars and fifty cents"]),
        ("five cents", &["$0.05"]),
        ("two point five million pounds", &["£2.5 million"]),
        ("ten euros", &["€10", "10 €", "10€"]),
        ("five dollars one day", &["$5, one day"]),
        ("ten twelve a m ten oh five ten", &["10:12 a.m. 10:05 10:00"]),
        ("section five thousand a", &["§5000A", "section 5000(a)"]),
        ("", &["-- … ' *"]),
    ];
    for (expected, spellings) in cases {
        for spelling in spellings.iter().chain([expected]) {
            assert_eq!(words(spelling).join(" "), *expected, "{spelling}");
        }
    }
}

#[test]
fn tokens_know_their_written_word() {
    let sources: Vec<_> =
        tokens(["--", "Mr.", "$21", "to", "day", "x-ray"]).iter().map(|t| t.source).collect();
    assert_eq!(sources, [1, 2, 2, 2, 3, 5, 5]);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn different_numbers_stay_different(value in 0u64..3_000_000, step in 1u64..1000) {
        prop_assert_eq!(words(&value.to_string()), number::spell(value));
        prop_assert_ne!(number::spell(value), number::spell(value + step));
    }

    #[test]
    fn any_text_gives_plain_words_in_order(
        text in "( |a |and |point |hundred |trillion |nine |ninety |[0-9]{1,20}|[$£%.,:'s]|th|\\PC){0,20}"
    ) {
        let tokens = tokens(text.split_whitespace());
        prop_assert!(tokens.is_sorted_by_key(|token| token.source));
        for Token { text, .. } in tokens {
            prop_assert!(!text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_ascii_digit()));
        }
    }
}

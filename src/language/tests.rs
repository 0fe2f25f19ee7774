use super::*;

#[test]
fn a_language_is_read_however_a_client_spells_it() {
    for text in ["de", "DE", " de ", "de-AT", "de_DE.UTF-8", "deu", "ger", "German", "german"] {
        assert_eq!(Language::parse(text).map(Language::name), Some("German"), "{text}");
    }
    for text in ["", " ", "-", "auto", "xx", "xx-DE", "d", "Klingon"] {
        assert_eq!(Language::parse(text), None, "{text}");
    }
    let facts = |text| Language::parse(text).map(|it| (it.code(), it.script(), it.is_in_model())).unwrap();
    assert_eq!(facts("pt_BR"), ("pt", Script::Latin, true));
    assert_eq!(facts("Ukrainian"), ("uk", Script::Cyrillic, true));
    assert_eq!(facts("zh-Hans"), ("zh", Script::Other, false));
}

#[test]
fn every_spelling_in_the_table_leads_to_its_own_row() {
    for &(code, name, _, others) in LANGUAGES {
        for spelling in others.split(' ').chain([code, name]) {
            assert_eq!(Language::parse(spelling).map(Language::name), Some(name), "{spelling}");
        }
    }
    assert!(Language::of_model().all(|language| Language::parse(language.code()) == Some(language)));
    assert!(whatlang::Lang::all().iter().all(|language| Language::parse(language.code()).is_some()));
}

#[test]
fn a_language_is_its_code_in_json() {
    assert_eq!(serde_json::to_string(&Language::ENGLISH).unwrap(), r#""en""#);
    assert_eq!(serde_json::from_str::<Language>(r#""en""#).unwrap(), Language::ENGLISH);
    assert!(serde_json::from_str::<Language>(r#""xx""#).is_err());
}

/// One sentence in each of the model's languages.
const SENTENCES: [(&str, &str); 25] = [
    ("bg", "Не знам кога ще дойде, но това е много важно за нас."),
    ("cs", "Nevím, kdy přijde, ale je to pro nás velmi důležité."),
    ("da", "Jeg ved ikke, hvornår han kommer, men det er meget vigtigt for os."),
    ("de", "Ich weiß nicht, wann er kommt, aber es ist uns sehr wichtig."),
    ("el", "Δεν ξέρω πότε θα έρθει, αλλά είναι πολύ σημαντικό για εμάς."),
    ("en", "I don't know when he is coming, but it matters a lot to us."),
    ("es", "No sé cuándo viene, pero es muy importante para nosotros."),
    ("et", "Ma ei tea, millal ta tuleb, aga see on meile väga tähtis."),
    ("fi", "En tiedä, milloin hän tulee, mutta se on meille hyvin tärkeää."),
    ("fr", "Je ne sais pas quand il vient, mais c'est très important pour nous."),
    ("hr", "Ne znam kada će doći, ali to nam je jako važno."),
    ("hu", "Nem tudom, mikor jön, de ez nagyon fontos nekünk."),
    ("it", "Non so quando arriva, ma per noi è molto importante."),
    ("lt", "Nežinau, kada jis ateis, bet mums tai labai svarbu."),
    ("lv", "Es nezinu, kad viņš nāks, bet tas mums ir ļoti svarīgi."),
    ("mt", "Ma nafx meta ġej, imma huwa importanti ħafna għalina."),
    ("nl", "Ik weet niet wanneer hij komt, maar het is heel belangrijk voor ons."),
    ("pl", "Nie wiem, kiedy przyjdzie, ale to dla nas bardzo ważne."),
    ("pt", "Não sei quando ele vem, mas isso é muito importante para nós."),
    ("ro", "Nu știu când vine, dar este foarte important pentru noi."),
    ("ru", "Я не знаю, когда он придёт, но это очень важно для нас."),
    ("sk", "Neviem, kedy príde, ale je to pre nás veľmi dôležité."),
    ("sl", "Ne vem, kdaj bo prišel, ampak to je za nas zelo pomembno."),
    ("sv", "Jag vet inte när han kommer, men det är mycket viktigt för oss."),
    ("uk", "Я не знаю, коли він прийде, але це дуже важливо для нас."),
];

#[test]
fn a_sentence_is_told_in_each_language_and_no_part_of_it_is_taken_for_another() {
    for (code, sentence) in SENTENCES {
        assert_eq!(identify(sentence).map(Language::code), Some(code));
        let words: Vec<_> = sentence.split(' ').collect();
        for part in (1..words.len()).flat_map(|length| words.windows(length)).map(|part| part.join(" ")) {
            assert!(identify(&part).is_none_or(|told| told.code() == code), "{part}");
        }
    }
}

#[test]
fn what_cannot_be_told_is_not() {
    let maltese = "Il-gvern ippubblika rapport dwar is-sitwazzjoni ekonomika internazzjonali.";
    assert!(identify(maltese).is_none_or(|told| told.code() == "mt"));
    for text in
        ["", " ", "1984", "Taxi.", "No, no, no, no, no, no.", "'-", "Brana toki melu zapa kirin dovo."]
    {
        assert_eq!(identify(text), None, "{text}");
    }
    assert_eq!(identify("今日はとても良い天気ですね。").map(Language::code), Some("ja"));
}

#[test]
#[ignore = "reads ../shared"]
fn the_references_are_mostly_told_and_never_wrongly() {
    for (code, file) in [
        ("de", "speech/other-languages/de-fleurs.txt"),
        ("es", "speech/other-languages/es-fleurs.txt"),
        ("pt", "speech/other-languages/pt-fleurs.txt"),
        ("sv", "speech/other-languages/sv-stories.txt"),
        ("fr", "corpus/other/fleurs-fr-000.txt"),
        ("en", "speech/clinic/CAR0001.txt"),
        ("en", "corpus/gutenberg/3533.txt"),
    ] {
        let text = std::fs::read_to_string(crate::testing::shared(file)).unwrap();
        let sentences: Vec<_> = text.split(['.', '?', '!']).filter(|it| !it.trim().is_empty()).collect();
        let told: Vec<_> = sentences.iter().filter_map(|it| Some((identify(it)?.code(), it))).collect();
        assert_eq!(told.iter().find(|(told, _)| *told != code), None);
        assert!(2 * told.len() >= sentences.len(), "{file}: {} of {}", told.len(), sentences.len());
    }
}

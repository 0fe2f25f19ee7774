//! The words of each language whose full stop need not end a sentence.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::language::Language;

/// What an abbreviation says of the word after it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A name or an example follows, so a capital says nothing: "Mr.", "z. B.".
    Leading,
    /// A number belongs with it: "No. 5".
    BeforeNumber,
    /// It may stand within a name, or end a sentence: "Jr.", "Inc.".
    Either,
    /// It closes a list, so a capital after it opens a sentence, although it looks like initials: "и т. д.".
    Closing,
}

use Kind::{BeforeNumber, Closing, Either, Leading};

/// Those of any language, since names and citations are borrowed.
const ANY: &str = "*";

/// In lower case, without the last dot, and without spaces: "z. B." is `z.b`. One that is not listed, such as
/// "etc.", ends a sentence when a capital follows.
#[rustfmt::skip]
const LISTS: &[(&str, Kind, &str)] = &[
    (ANY, Leading, "mr mrs ms messrs dr prof mme mlle sra vs cf e.g i.e z.b bzw"),
    (ANY, BeforeNumber, "nr vol art fig p pp ca tel"),
    (ANY, Either, "st jr inc ltd corp bros ph.d"),
    ("bg", Leading, "проф доц акад инж ген св ул бул пл гр напр вкл вж т.е т.нар т.к"),
    ("bg", BeforeNumber, "стр чл ал бр тел ок"),
    ("bg", Either, "г хил млн млрд"),
    ("bg", Closing, "т.н"),
    ("cs", Leading, "p pí sl ing mgr bc mudr judr phdr rndr doc sv gen plk ul nám např tzv tj tzn resp mj popř vč"),
    ("cs", BeforeNumber, "č čl str odst obr r"),
    ("cs", Either, "ml tis mil mld"),
    ("da", Leading, "hr fr frk skt sct f.eks bl.a dvs jf pga inkl ekskl evt vedr hhv iflg ifm mht"),
    ("da", BeforeNumber, "kl stk kap tlf d s pkt"),
    ("da", Either, "mio mia"),
    ("da", Closing, "m.m m.v o.l"),
    ("de", Leading, "hr hrn fr frl dipl ing med hl d.h u.a v.a z.t u.u i.d.r sog vgl inkl exkl zzgl ggf evtl bspw bzgl geb ehem \
                     gem lt engl röm ca"),
    ("de", BeforeNumber, "abs bd kap abb s str mind max min"),
    ("de", Either, "mio mrd tsd sen jun co v.chr n.chr"),
    ("de", Closing, "u.ä o.ä u.v.m"),
    ("el", Leading, "κ κα δρ καθ αγ οδ λεωφ π.χ δηλ βλ"),
    ("el", BeforeNumber, "αρ σελ κεφ τηλ"),
    ("el", Either, "εκατ δισ"),
    ("el", Closing, "κ.ά κ.α κ.ο.κ κ.τ.λ"),
    ("en", Leading, "mt rev hon gen col capt lt sgt maj cpl adm cmdr sen gov pres supt fr v viz"),
    ("en", BeforeNumber, "no nos sec approx ch para ext jan feb mar apr jun jul aug sep sept oct nov dec"),
    ("en", Either, "sr co ave blvd dept univ ft rep esq"),
    ("es", Leading, "sr srta sres sras dra profa lic ing arq d dña sta sto gral av avda p.ej ej excmo ee"),
    ("es", BeforeNumber, "núm pág págs cap aprox"),
    ("es", Either, "ud uds vd ee.uu cía"),
    ("et", Leading, "hr pr prl dots nt näit sh vt lp"),
    ("et", BeforeNumber, "lk kl u"),
    ("fi", Leading, "hra rva tri toht esim mm ns ks vrt ts"),
    ("fi", BeforeNumber, "n s klo puh nro"),
    ("fr", Leading, "m mm mmes mgr pr ste p.ex av bd c.-à-d"),
    ("fr", BeforeNumber, "chap env tél"),
    ("fr", Either, "apr j.-c cie"),
    ("hr", Leading, "g gosp gđa gđica mr sc doc dipl ing sv ul npr tj tzv odn"),
    ("hr", BeforeNumber, "br str čl"),
    ("hu", Leading, "id ifj özv szt pl ill ún kb vö"),
    ("hu", BeforeNumber, "sz"),
    ("hu", Either, "kft zrt"),
    ("it", Leading, "sig sigg sig.ra dott dott.ssa prof.ssa ing avv arch geom rag on sen mons gen p.es es cfr"),
    ("it", BeforeNumber, "n pag cap"),
    ("lt", Leading, "p gerb doc šv pvz t.y žr vad"),
    ("lt", BeforeNumber, "psl str"),
    ("lt", Either, "tūkst mln mlrd"),
    ("lt", Closing, "t.t"),
    ("lv", Leading, "doc sv piem t.i t.s sk"),
    ("lv", BeforeNumber, "lpp plkst apm"),
    ("lv", Either, "tūkst milj"),
    ("lv", Closing, "u.c"),
    ("mt", Leading, "sur onor mons dott av kan rev fr eż"),
    ("mt", BeforeNumber, "nru kap paġ"),
    ("nl", Leading, "dhr mevr mw drs ir ing ds bijv bv o.a d.w.z m.b.t i.p.v t.o.v zgn incl excl resp"),
    ("nl", BeforeNumber, "blz ong"),
    ("nl", Either, "sr"),
    ("nl", Closing, "e.d"),
    ("pl", Leading, "p mgr inż hab doc ks św gen płk kpt ul al pl np tzw tj tzn m.in wg zob ds woj"),
    ("pl", BeforeNumber, "str godz ok ust pkt"),
    ("pl", Either, "tys im"),
    ("pt", Leading, "sr srta srs dra profa eng arq d sta sto exmo exma gen dep av p.ex ex"),
    ("pt", BeforeNumber, "n pág págs cap aprox"),
    ("pt", Either, "ltda cia"),
    ("ro", Leading, "dl dna dra ing conf av sf gen str bd jud ex"),
    ("ro", BeforeNumber, "pag alin cap aprox"),
    ("ru", Leading, "проф доц акад ген св тов ул пр пл пер оз напр т.е т.к т.н т.ч"),
    ("ru", BeforeNumber, "стр рис гл ст кв тел ок д п"),
    ("ru", Either, "г гг тыс млн млрд им см"),
    ("ru", Closing, "т.д т.п"),
    ("sk", Leading, "p ing mgr bc mudr judr phdr rndr doc sv gen plk ul nám napr tzv t.j tj tzn resp príp"),
    ("sk", BeforeNumber, "č čl str ods obr r"),
    ("sk", Either, "ml tis mil mld"),
    ("sl", Leading, "g gdč mag doc dipl inž sv ul npr tj t.i oz gl"),
    ("sl", BeforeNumber, "št str čl"),
    ("sv", Leading, "hr fr frk t.ex bl.a dvs d.v.s s.k p.g.a pga inkl exkl jfr resp f.d"),
    ("sv", BeforeNumber, "kl kap s tfn"),
    ("sv", Closing, "m.m o.s.v"),
    ("uk", Leading, "проф доц акад ген св вул просп пл пров ім оз напр див т.зв т.ч"),
    ("uk", BeforeNumber, "стор рис ст буд кв тел"),
    ("uk", Either, "тис млн млрд"),
    ("uk", Closing, "т.д т.п"),
];

/// German writes an ordinal with a dot, like many languages, but alone gives the noun after it a capital. These
/// are the words that come before an ordinal, and some that come after one.
pub(super) const BEFORE_ORDINAL: &str = "am im vom zum zur beim ins ans der die das den dem des ein eine einem einen einer eines \
    jede jedem jeden jeder jedes mein meine meinem meinen meiner sein seine seinem seinen seiner seines ihr ihre ihrem \
    ihren ihrer ihres unser unsere unserem unseren unserer dessen deren";
pub(super) const AFTER_ORDINAL: &str = "januar jänner februar märz april mai juni juli august september oktober november \
    dezember jahrhundert jahrhunderts jahrtausend jahrestag geburtstag weltkrieg klasse platz stock etage liga \
    bundesliga spieltag minute runde auflage kapitel quartal advent mal fc";

/// The languages that write an ordinal with a dot.
pub(super) const DOTTED_ORDINALS: [&str; 11] =
    ["cs", "da", "de", "et", "fi", "hr", "hu", "lv", "pl", "sk", "sl"];

/// A kind that an abbreviation has, and in which language. None is any.
pub(super) type Sense = (Option<Language>, Kind);

pub(super) fn senses(abbreviation: &str) -> &'static [Sense] {
    static SENSES: LazyLock<HashMap<&str, Vec<Sense>>> = LazyLock::new(|| {
        let mut senses = HashMap::<_, Vec<_>>::new();
        for &(code, kind, list) in LISTS {
            list.split(' ').for_each(|it| senses.entry(it).or_default().push((Language::parse(code), kind)));
        }
        senses
    });
    SENSES.get(abbreviation).map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_the_models_languages_has_a_list_and_no_other_has() {
        let mut codes: Vec<_> = LISTS.iter().map(|list| list.0).filter(|&code| code != ANY).collect();
        codes.dedup();
        assert_eq!(codes, Language::of_model().map(Language::code).collect::<Vec<_>>());
    }
}

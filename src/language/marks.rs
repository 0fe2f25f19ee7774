//! What marks the writing of each of the model's languages.

/// The marks of one language.
pub(super) struct Marks {
    pub code: &'static str,
    /// Its letters, in lower case. A language in the Latin script also has a to z.
    pub letters: &'static str,
    /// Its function words and the commonest words of talk. None is a noun, since one of these with a capital is
    /// taken to open a sentence. One that ends in an apostrophe or a hyphen also counts when a word hangs on it.
    ///
    /// A word that is common in two languages must be in both lists, or it speaks against one of them.
    pub words: &'static str,
}

/// The 25 languages that Parakeet v3 was trained on.
pub(super) const MARKS: [Marks; 25] = [
    Marks {
        code: "bg",
        letters: "абвгдежзийклмнопрстуфхцчшщьюяъѝ",
        words: "и в на не да се е за от с че са си по то това като но ще а го ми ти аз той тя те ние вие \
                ме му им ги ни ви ли как какво кой коя кое кои който която което които къде кога когато \
                защо защото ако или до при след през към със във без над под между само още вече много \
                така тук там сега този тази тези един една едно беше бяха бил била било били съм сме сте \
                има няма може трябва всички всичко нещо нищо също обаче дали нали добре благодаря моля \
                здравей здравейте бъде тогава преди него нея тях мен теб я своя най каза",
    },
    Marks {
        code: "cs",
        letters: "áčďéěíňóřšťúůýž",
        words: "a i k o s u v z se si na je to že do ve ze za po pro od při před přes bez nad pod mezi ale \
                nebo jako jak když aby protože pokud než ani co kdo kde kdy proč který která které kteří \
                ten ta ty tento tato toto toho tom tím já on ona my vy oni mi mě mu ho ti nás vás nám vám \
                jeho její jejich své jsem jsi jsme jste jsou byl byla bylo byli být bude by bych není má \
                mám může musí ne ano no tak také taky už jen ještě až však velmi moc tady tam teď pak \
                potom všechno něco nic dobře děkuji prosím jo tedy jestli podle proto dnes asi",
    },
    Marks {
        code: "da",
        letters: "æøåé",
        words: "og i at det er en et den de til på af for med som der har ikke jeg du han hun vi mig dig \
                sig os jer dem ham hende min din sin hans hendes vores deres var være været blev bliver \
                blive havde have kan kunne skal skulle vil ville må men eller hvis når da så om fra ved \
                efter over under mod uden mellem op ud ind her nu også kun meget mere mange noget nogle \
                nogen alle alt andre denne dette disse hvad hvem hvor hvordan hvorfor fordi end jo ja nej \
                tak hej godt lidt lige bare altså man selv gør får siger sagde derfor igen aldrig altid",
    },
    Marks {
        code: "de",
        letters: "äöüß",
        words: "der die das den dem des ein eine einen einem einer eines und oder aber denn dass wenn weil \
                als wie ob ich du er sie es wir ihr mich mir dich dir sich uns euch ihn ihm ihnen man mein \
                meine sein seine ihre ist sind war waren bin bist hat haben habe hatte wird werden wurde \
                wurden kann können muss soll will gibt geht nicht kein keine nichts in im an am auf aus \
                bei mit nach von vom zu zum zur für über unter vor durch um gegen ohne bis auch noch nur \
                schon sehr so da dann danach hier dort jetzt heute immer mehr alle alles etwas diese \
                dieser dieses was wer wo wann warum ja nein doch danke bitte hallo gut guten also mal \
                außerdem deshalb okay",
    },
    Marks {
        code: "el",
        letters: "αβγδεζηθικλμνξοπρσςτυφχψωάέήίόύώϊϋΐΰ",
        words: "ο η το οι τα του της των τον την τη τους τις ένα ένας μια και να θα δεν μην με σε για από \
                στο στη στην στον στα που πως ότι αλλά ή αν όταν γιατί τι πώς πού ποιος εγώ εσύ εμείς \
                αυτός αυτή αυτό αυτά μου σου μας σας είναι ήταν έχει έχω πολύ εδώ εκεί τώρα μετά όμως \
                επίσης ναι όχι ευχαριστώ",
    },
    Marks {
        code: "en",
        letters: "",
        words: "the a an and or but of to in on at for with from by as about into over after before \
                through out up down off i you he she it we they me him her us them my your his its our \
                their this that these those there here is are was were am be been being have has had do \
                does did will would can could should shall must not no yes so if then than when where what \
                who which why how because while all some any each every other more most much many very \
                just also too only now never again well like know think said get got going want one yeah \
                okay oh um uh please thank thanks hello hi i'm i've i'll i'd you're we're they're it's \
                that's there's he's she's what's let's don't doesn't didn't can't isn't wasn't won't \
                however something really see come go take make good right yep mm-hmm sure sorry we'll \
                you'll you've we've may might came made say anything nothing even still back under between",
    },
    Marks {
        code: "es",
        letters: "áéíñóúü",
        words: "el la los las lo un una unos unas de del a al en con por para sin sobre entre desde hasta \
                y e o pero que qué como cómo cuando cuándo donde dónde porque si sí no ni yo tú él ella \
                ellos nosotros usted me te se nos le les mi tu su sus es son era eran fue fueron ser está \
                están estaba estoy soy ha han he había hay tiene tienen tengo puede hace va vamos este \
                esta estos estas esto ese esa eso todo todos toda todas otro otra algo nada muy más mucho \
                muchos ya también tan así aquí allí ahora entonces luego después antes siempre nunca bien \
                bueno pues gracias hola quién cual aunque cada solo durante dos dijo además",
    },
    Marks {
        code: "et",
        letters: "äöõüšž",
        words: "ja on ei et see ta ma sa me te nad mina sina tema meie teie nemad oli olid olen oled oleme \
                olla ole olnud oleks kui aga või ka ning kes mis mida kus kas kuidas miks millal sest siis \
                nii nagu veel juba ainult väga kõik seda selle selles sellest need neid nende oma mu su \
                minu sinu mulle sulle teda talle meil siin seal nüüd praegu täna pärast enne üle vastu \
                koos ilma kohta järgi vahel saab tuleb peab võib pole midagi keegi üks kaks palju rohkem \
                jah aitäh tere palun hästi kuid ehk küll ju ära välja mitte isegi seega ise",
    },
    Marks {
        code: "fi",
        letters: "äöå",
        words: "ja on ei se että hän me te he ne minä sinä mä sä oli olivat ovat olen olet olemme olla ole \
                ollut olisi en et emme eivät mutta tai vai kun jos kuin koska sekä eli joka jotka jonka \
                mikä mitä kuka missä miten miksi milloin tämä tämän tätä tässä nämä tuo sen sitä siitä \
                siinä sillä niin näin nyt sitten vielä jo vain myös hyvin paljon kaikki jotain mitään \
                minun sinun hänen meidän heidän minulla minua täällä siellä tänään aina kanssa jälkeen \
                ennen mukaan aikana voi pitää täytyy tulee yksi kaksi kyllä joo no kiitos hei hyvä hyvää \
                siis ihan kuitenkin esimerkiksi onko vaan itse",
    },
    Marks {
        code: "fr",
        letters: "àâæçéèêëîïôœùûÿ",
        words: "le la les un une des du de au aux à et ou mais donc car ni que qui quoi dont où si comme \
                quand comment pourquoi parce je tu il elle on nous vous ils elles me te se moi toi lui \
                leur leurs y en ce cet cette ces ça cela mon ma mes ton son sa ses notre votre est sont \
                était étaient été être suis a ont ai avez avons avait avoir fait faire peut faut va ne pas \
                plus jamais rien dans sur sous avec sans pour par chez entre vers depuis après avant très \
                bien aussi encore déjà alors puis ici là tout tous toute même oui non merci bonjour voilà \
                beaucoup toujours deux l' d' j' c' n' qu' s' m'",
    },
    Marks {
        code: "hr",
        letters: "čćđšž",
        words: "i a u o s sa na za od do iz po pri kod bez prema nakon prije između je su sam si smo ste \
                se bi bio bila bilo bili biti će ću nije nisu nisam ima nema može mora treba da ne li ali \
                ili pa te ni jer ako kad kada kao kako što tko gdje zašto koji koja koje kojima ja ti on \
                ona ono mi vi oni me mu ga ih im nas vas nam vam moj njegov svoje to taj ta ovo ovaj ova \
                toga tome sve svi nešto ništa samo još već vrlo jako tako ovdje tamo sada sad onda danas \
                uvijek također više mnogo jedan dobro hvala molim nego dok zbog međutim",
    },
    Marks {
        code: "hu",
        letters: "áéíóöőúüű",
        words: "a az egy és hogy nem is de vagy ha mert mint meg már még csak el ki be fel le van vannak \
                volt voltak lesz lehet kell nincs vagyok én te ő mi ti ők ez ezt azt ezek azok ennek annak \
                ebben aki ami amely amit amikor ahol mit hol mikor miért hogyan milyen itt ott most akkor \
                aztán ma mindig soha nagyon sok több minden mindent valami semmi így úgy igen köszönöm \
                kérem szia jó jól pedig azonban tehát szerint után előtt között alatt nélkül miatt által \
                nekem neki sem se majd két vagyis hát olyan ezért azért",
    },
    Marks {
        code: "it",
        letters: "àèéìòù",
        words: "il lo la i gli le un uno una di a da in con su per tra fra del dello della dei degli delle \
                al alla ai alle dal dalla nel nella nei sul sulla e ed o ma che chi cui come quando dove \
                perché se non io tu lui lei noi voi loro mi ti si ci vi ne me te mio mia suo sua è sono \
                sei siamo era erano essere stato stata ho hai ha abbiamo hanno aveva può fa fatto questo \
                questa questi quello quella tutto tutti ogni altro cosa niente molto più anche ancora già \
                solo sempre mai poi ora qui così allora quindi però dopo prima senza sì no grazie ciao \
                bene due l' d' c' un' dell' all' nell' dall'",
    },
    Marks {
        code: "lt",
        letters: "ąčęėįšųūž",
        words: "ir o bet ar kad kai kaip jei jeigu nes arba tačiau nei ne taip aš tu jis ji mes jūs jie \
                jos man tau jam jai mums jums mane jį ją juos jų jo mano tavo savo mūsų jūsų tai tas ta to \
                tą šis ši šio kas ką kur kada kodėl kuris kuri kurie yra buvo bus būti būtų esu nėra turi \
                gali reikia į iš su be per po prie apie nuo iki už dėl pagal tarp ant prieš labai jau dar \
                tik čia ten dabar tada šiandien visada visi viskas nieko daug daugiau vienas gerai ačiū \
                prašau labas pat net gal todėl na",
    },
    Marks {
        code: "lv",
        letters: "āčēģīķļņšūž",
        words: "un bet vai ka kad kā ja jo lai arī nē ne jā es tu viņš viņa mēs jūs viņi man tev viņam \
                mums jums mani viņu mans mūsu savu tas tā to tie tās šis šī šo kas ko kur kāpēc kurš kura \
                kuri kāds ir bija būs būt būtu esmu esi esam nav nebija var vajag tiek tika uz no ar par \
                pie pēc pirms līdz bez pa starp pret ļoti jau vēl tikai šeit te tur tagad tad šodien \
                vienmēr visi viss nekas kaut daudz vairāk viens labi paldies lūdzu sveiki tomēr tāpēc nekā \
                gan pat nu",
    },
    Marks {
        code: "mt",
        letters: "àèìòùċġħż",
        words: "u li ta' ma' ma fi f' b' m' t' x' minn għal għall- lil mill- fuq taħt bejn wara qabel bħal \
                il- l- tal- fil- fl- bil- mal- lill- it- id- is- ir- in- ix- iż- iċ- tas- tat- tad- tar- \
                fis- fit- jien jiena int inti hu huwa hi hija aħna intom huma dan din dawn dak dik kien \
                kienet kienu jkun tkun hemm hawn mhux mhix għandu għandha għandi jista' qed se jew imma \
                iżda jekk għax għaliex meta fejn kif min xi kull kollha kollox xejn ħafna aktar iktar biss \
                ukoll wkoll issa llum dejjem biex iva le grazzi tajjeb wieħed waħda tiegħu tagħha tiegħi \
                oħra",
    },
    Marks {
        code: "nl",
        letters: "éèëïöü",
        words: "de het een en of maar want dat die dit deze als dan omdat toen ik je jij u hij zij ze we \
                wij jullie me mij hem haar ons hun zich mijn zijn is ben bent was waren heb hebt heeft \
                hebben had wordt worden werd kan kunnen moet zal zou wil gaat gaan niet geen niets van in \
                op aan te met voor naar bij uit over om door tot na tegen zonder tussen onder er hier daar \
                nu ook nog al wel zo heel erg veel meer alle alles iets wat wie waar hoe waarom wanneer ja \
                nee dank bedankt hallo goed dus toch even altijd nooit alleen weer twee men daarna",
    },
    Marks {
        code: "pl",
        letters: "ąćęłńóśźż",
        words: "i a o u w z na do od po za ze we dla przez przy przed bez nad pod między się nie tak to że \
                żeby aby ale lub albo czy oraz bo jeśli gdy kiedy jak jako co kto gdzie dlaczego który \
                która które których ja ty on ona my wy oni mi mnie ci go mu jej jego ich nas nam mój ten \
                ta te tego tej tym jest są jestem był była było byli być będzie by ma mam może można \
                trzeba już jeszcze tylko też także również bardzo tu tutaj tam teraz potem dzisiaj zawsze \
                wszystko coś nic więc jednak no dobrze dziękuję proszę sobie więcej",
    },
    Marks {
        code: "pt",
        letters: "áàâãçéêíóôõú",
        words: "o a os as um uma uns de do da dos das em no na nos nas ao aos à por pelo pela para com sem \
                sobre entre desde até e ou mas que como quando onde porque se não sim nem eu tu ele ela \
                eles elas nós você vocês me te lhe meu minha seu sua seus suas é são era eram foi foram \
                ser está estão estava estou sou tem têm tenho tinha ter há pode vai vamos faz este esta \
                isto esse essa isso todo todos toda todas tudo outro outra algo nada muito muitos mais já \
                também ainda só assim aqui ali lá agora então depois antes sempre nunca bem bom obrigado \
                obrigada olá quem qual cada durante dois disse num numa",
    },
    Marks {
        code: "ro",
        letters: "ăâîșşțţ",
        words: "și şi în de la cu pe din pentru prin despre fără după până între spre sub un o unei unui \
                al a ai ale cel cea cei că să ca dar sau iar ori dacă când cum unde ce cine care nu da \
                nici eu tu el ea noi voi ei ele mă te se ne vă le îi îl îmi mi lui lor meu mea său sa este \
                e sunt era fost fi fie am are au avea avem va vor ar poate trebuie acest această acesta \
                aceasta aceste asta tot toate toți ceva nimic foarte mai mult doar deja încă aici acolo \
                acum apoi atunci azi așa bine bună mulțumesc deci însă s- n- într- dintr-",
    },
    Marks {
        code: "ru",
        letters: "абвгдежзийклмнопрстуфхцчшщьюяёъыэ",
        words: "и в на не с со что а но да нет по к у о об из за от до для при без под над про через после \
                перед между я ты он она оно мы вы они меня мне тебя тебе его ему её ее ей нас нам вас вам \
                их им себя мой свой это этот эта эти этого этом то тот так такой как кто где когда почему \
                зачем который которая которые если чтобы потому или ли же бы был была было были быть будет \
                есть может можно нужно надо все всё ничего очень уже ещё еще только тоже также даже здесь \
                тут там сейчас теперь потом тогда сегодня всегда вот ну хорошо спасибо пожалуйста привет \
                здравствуйте один чем много сказал",
    },
    Marks {
        code: "sk",
        letters: "áäčďéíĺľňóôŕšťúýž",
        words: "a i aj k o s u v z sa si na je to že do vo zo so za po pre od pri pred cez bez nad pod \
                medzi ale alebo ako keď aby pretože lebo ak než ani čo kto kde kedy prečo ktorý ktorá \
                ktoré ktorí ten tá tie tento táto toto toho tom tým ja ty on ona my vy oni mi ma mu ho ti \
                nás vás nám vám jeho jej ich svoje som sme ste sú bol bola bolo boli byť bude by nie má \
                mám môže musí áno no tak tiež už len iba ešte až však veľmi veľa tu tam teraz potom všetko \
                niečo nič dobre ďakujem prosím teda či podľa preto dnes asi",
    },
    Marks {
        code: "sl",
        letters: "čšž",
        words: "in a v z s k o na za od do iz po pri ob med brez pred nad pod zaradi je so sem si smo ste \
                sta se bi bil bila bilo bili biti bo bodo bom ni niso nisem ima lahko mora da ne ja ali pa \
                ter ampak vendar ker če ko kot kako kaj kdo kje kdaj zakaj ki kar kateri jaz ti on ona mi \
                vi oni me te mu ga jo jih jim nas vas nam vam moj njegov svoje to ta tega tem vse vsi \
                nekaj nič samo le še že tudi zelo tako tukaj tu tam zdaj potem danes vedno več veliko \
                dobro hvala prosim naj torej zato res saj",
    },
    Marks {
        code: "sv",
        letters: "åäöé",
        words: "och i att det är en ett den de till på av för med som har inte jag du han hon vi ni mig \
                dig sig oss er dem honom henne min din sin sitt sina hans hennes vår deras var vara varit \
                blev blir bli hade ha kan kunde ska skulle vill ville måste men eller om när då så från \
                vid efter över under mot utan mellan upp ut in här där nu också bara mycket mer många \
                något några någon alla allt andra denna detta dessa vad vem hur varför eftersom än ju ja \
                nej tack hej bra lite alltså man själv gör får säger sa sedan sen därför igen aldrig \
                alltid finns kommer",
    },
    Marks {
        code: "uk",
        letters: "абвгдежзийклмнопрстуфхцчшщьюяґєії",
        words: "і й та в у на не з із зі що а але так ні по до від для при без під над про за через після \
                перед між я ти він вона воно ми ви вони мене мені тебе тобі його йому її їй нас нам вас \
                вам їх їм себе мій свій це цей ця ці цього цьому то той те такий як хто де коли чому який \
                яка яке які якщо щоб тому бо або чи же ж би б був була було були бути буде є має немає \
                може можна треба потрібно все всі нічого дуже вже ще тільки лише теж також навіть тут там \
                зараз тепер потім тоді сьогодні завжди ось ну добре дякую будь привіт один ніж багато \
                сказав",
    },
];

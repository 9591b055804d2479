"""What CLDR and num2words do not know about how a language reads its numbers and abbreviations.

Phrases are templates: `;` parts whole alternatives, `(a|b)` is a choice, and `{name}` is any reading of a number.
The first alternative is the usual one.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product

Rewrites = tuple[tuple[str, str], ...]
"""Regular expressions with their replacements. Each adds a variant and keeps the original."""


def fill(template: str, **values: Iterable[str]) -> Iterator[str]:
    """Every phrase that a template stands for."""
    for alternative in template.split(";") if template else ():
        parts = re.split(r"(\{\w+\}|\([^)]*\))", alternative)
        choices = [
            values[part[1:-1]] if part.startswith("{") else part.strip("()").split("|") for part in parts if part
        ]
        yield from map("".join, product(*choices))


@dataclass(frozen=True)
class Lexicon:
    variants: Rewrites = ()
    digit_variants: Rewrites = ()
    plurals: Rewrites = ()
    """For decades."""
    hundreds: str = ""
    """1,500 or 1,520 as so many hundreds, `high`, and the rest, `low`."""
    pairs: str = ""
    """A bare 120 or 1905, read in two halves."""
    years_by_digit: bool = False
    degree_ordinals: bool = False
    """Whether people type 1° for 1º."""
    one: str = ""
    """Before a unit."""
    point: str = ""
    minus: str = ""
    decimals: dict[int, str] = field(default_factory=dict)
    """By the count of decimal places."""
    and_a_half: str = ""
    fraction: str = "{n} {nth}"
    fractions: dict[tuple[int, int], str] = field(default_factory=dict)
    mixed: str = "{whole} {part}"
    scales: dict[str, int] = field(default_factory=dict)
    """Words for powers of ten."""
    of: str = ""
    """Between millions and their unit."""
    money: str = "{whole} {unit} {cents}"
    cents: str = ""
    units: dict[str, str] = field(default_factory=dict)
    """Said after the number, unless the phrase places `{n}` itself."""
    clock: str = "{h} {mm};{h} {m}"
    clock_at: dict[int, str] = field(default_factory=dict)
    """By the minute."""
    clock_word: str = ""
    """Written after a time and said within it."""
    before_clock: str = ""
    """Words after which 10.30 may be a time."""
    day_before_month: str = "{nth}"
    day_after_month: str = "{nth}"
    date: str = "{day} {month} {year}"
    symbols: dict[str, str] = field(default_factory=dict)
    between: dict[str, str] = field(default_factory=dict)
    """Marks between two numbers, which may also go unsaid."""
    abbreviations: dict[str, str] = field(default_factory=dict)
    """Keyed without their dots."""


def _table(entries: str) -> dict[str, str]:
    return dict(entry.strip().split("=", 1) for entry in entries.split(","))


def _scales(thousands: str, millions: str, billions: str = "", trillions: str = "") -> dict[str, int]:
    groups = (thousands, millions, billions, trillions)
    return {word: 3 * power for power, group in enumerate(groups, 1) for word in group.split()}


DOTTED_ORDINALS = re.compile("bs|cs|da|de|et|fi|fo|hr|hu|is|lv|nb|nn|no|pl|sk|sl|sr|tr")
"""Languages that write an ordinal as `3.`"""
BARE_ORDINALS = re.compile("ar|be|bg|cs|el|he|kk|ky|lt|mk|pl|ru|sk|uk")
"""Languages in which a bare `3` is often an ordinal."""
SHORT_SCALES = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9}
"""As in $5m. With no currency sign before them, m and b are not taken for scales."""

_ENGLISH = Lexicon(
    variants=(
        (r" and (?=.* and )", " "),
        (r" and (?!.* and )", " "),
        (r"^one (?=hundred|thousand|\w+illion)", "a "),
        (r"^one (?=hundred|thousand|\w+illion)", ""),
        (r"^zero$", "nought"),
        (r"^zero$", "nil"),
        (r"^zero$", "oh"),
    ),
    digit_variants=(("zero", "oh"), ("zero", "o"), (r"\b(\w+) \1 \1\b", r"triple \1"), (r"\b(\w+) \1\b", r"double \1")),
    plurals=((r"y$", "ies"), (r"x$", "xes"), (r"(?<![xy])$", "s")),
    hundreds="{high} hundred (and|) {low}",
    pairs="{high} {low}",
    one="a;an",
    point="point",
    minus="minus;negative",
    and_a_half="{whole} and a half",
    fraction="{n} {nth}(|s);{n} (over|out of|of|slash) {d}",
    fractions={
        (1, 2): "(one|a|) half;half (a|an)",
        (1, 4): "(one|a|) quarter",
        (2, 4): "two quarters",
        (3, 4): "three quarters",
    },
    mixed="{whole} and {part}",
    scales=_scales("thousand", "million", "billion", "trillion"),
    money="{whole} {unit} (and|) {cents} {cent};{whole} {unit} {cents};{whole} {padded}",
    cents="cents;cent;pence;penny;p",
    units=_table(
        "am=a m,a.m=am,pm=p m,p.m=pm,%=per cent,¢=cents;cent,p=pence,kg=kilos;kilo,°c=degrees (|c|centigrade),"
        "°f=degrees (|f),mph=miles an hour,km/h=kilometers an hour,x=times;by,ft=foot"
    ),
    clock="{h} {mm};{m} (|minutes|minute) (past|after) {h12};{left} (|minutes|minute) (to|till|before) {next}",
    clock_at={
        0: "{h} (o'clock|);{late} hundred (|hours)",
        15: "(a|) quarter (past|after) {h12}",
        30: "half past {h12}",
        45: "(a|) quarter (to|till|of) {next}",
    },
    before_clock="at|by|until|till|from|before|after|around|about|is|it's|was",
    day_before_month="(the|) {nth} (of|)",
    day_after_month="(|the) {nth}",
    date="{month} (|the) {day} {year};(the|) {day} (of|) {month} {year}",
    symbols={"&": "and", "+": "plus", "=": "equals;equal;is", "@": "at", "#": "number;hash;hashtag", "×": "times;by"},
    between=_table("-=to;through;minus;dash,:=to,/=slash;over;out of,.=point;dot"),
    abbreviations=_table(
        "mr=mister,mrs=missus;missis;misses,ms=miss;miz,dr=doctor;drive,prof=professor,st=saint;street,mt=mount,"
        "jr=junior,sr=senior,rev=reverend,hon=honorable;honourable,gen=general,col=colonel,capt=captain,"
        "lt=lieutenant,sgt=sergeant,gov=governor,sen=senator,rep=representative,pres=president,messrs=messieurs,"
        "ave=avenue,rd=road,blvd=boulevard,hwy=highway,apt=apartment,ft=fort;feet;foot,sq=square,dept=department,"
        "co=company,corp=corporation,inc=incorporated,ltd=limited,bros=brothers,univ=university,govt=government,"
        "vs=versus,etc=et cetera;etcetera,eg=for example,ie=that is,approx=approximately,vol=volume,fig=figure,"
        "ch=chapter,pp=pages,ok=okay,pm=p m,tv=t v,jan=january,feb=february,mar=march,apr=april,jun=june,jul=july,"
        "aug=august,sep=september,sept=september,oct=october,nov=november,dec=december,mon=monday,tue=tuesday,"
        "tues=tuesday,wed=wednesday,thu=thursday,thurs=thursday,fri=friday"
    ),
)
_SPANISH = Lexicon(
    variants=((r"^cien$", "ciento"), (r"\b(décim[oa]) (?=[tcqsn])", r"\1"), (r"uno(?= mil)", "ún")),
    degree_ordinals=True,
    point="coma;punto;con",
    and_a_half="{whole} y (medio|media)",
    fraction="{n} {nth};{n} (sobre|de|entre) {d}",
    fractions={(1, 2): "(un|) medio;media;la mitad", (1, 3): "un tercio", (2, 3): "dos tercios"},
    mixed="{whole} y {part}",
    scales=_scales("mil", "millones millón", "", "billones billón"),
    of="de ",
    money="{whole} {unit} (con|y|) {cents} {cent};{whole} {unit} (con|) {cents};{whole} (con|) {cents}",
    cents="centavos;céntimos;centavo;céntimo",
    units=_table("$=pesos;peso,kg=kilos;kilo,°c=grados (|centígrados),%=porciento"),
    clock="{h} (y|) {m};{h} {mm};{h} horas (y|con|) {m} (minutos|);{next} menos {left}",
    clock_at={0: "{h} (|en punto|horas)", 15: "{h} y cuarto", 30: "{h} y media", 45: "{next} menos cuarto"},
    before_clock="las|la",
    date="{day} de {month} (de|del) {year}",
    symbols={"&": "y", "+": "más", "=": "igual (a|)", "@": "arroba", "#": "número", "×": "por"},
    between=_table("-=a;al;menos,:=a,/=barra;de,.=punto"),
    abbreviations=_table(
        "sr=señor,sra=señora,srta=señorita,sres=señores,dr=doctor,dra=doctora,prof=profesor,ud=usted,uds=ustedes,"
        "etc=etcétera,av=avenida,avda=avenida,pág=página,núm=número,nº=número,aprox=aproximadamente,sta=santa,"
        "dña=doña,lic=licenciado,ing=ingeniero,eeuu=estados unidos"
    ),
)
_PORTUGUESE = Lexicon(
    variants=((r"\bcatorze", "quatorze"), (r"\bmil e (?=\w+ent[oa]s? e )", "mil ")),
    digit_variants=(("seis", "meia"),),
    degree_ordinals=True,
    point="vírgula;ponto",
    and_a_half="{whole} e (meio|meia)",
    fractions={(1, 2): "(um|) meio;meia;metade", (1, 3): "um terço", (2, 3): "dois terços"},
    fraction="{n} {nth}(|s);{n} sobre {d}",
    mixed="{whole} e {part}",
    scales=_scales("mil", "milhões milhão", "bilhões bilhão", "trilhões trilhão"),
    of="de ",
    money="{whole} {unit} e {cents} {cent};{whole} {unit} e {cents};{whole} e {cents}",
    cents="centavos;cêntimos;centavo;cêntimo",
    units=_table("kg=quilos;quilo,°c=graus"),
    clock="{h} (|horas|hora) e {m} (|minutos);{h} {mm}",
    clock_at={0: "{h} (horas|hora|)", 30: "{h} e meia"},
    before_clock="às|as",
    date="{day} de {month} de {year}",
    symbols={"&": "e", "+": "mais", "=": "igual (a|)", "@": "arroba", "#": "número", "×": "vezes"},
    between=_table("-=a;menos,:=a,/=barra,.=ponto"),
    abbreviations=_table(
        "sr=senhor,sra=senhora,srta=senhorita,dr=doutor,dra=doutora,prof=professor,profa=professora,av=avenida,"
        "etc=et cetera;etcétera,pág=página,nº=número,sta=santa,sto=santo"
    ),
)
_FRENCH = Lexicon(
    variants=((r"^deuxième$", "second"), (r"^deuxième$", "seconde"), (r"(vingt|cent)s\b", r"\1")),
    point="virgule;point",
    and_a_half="{whole} et (demi|demie)",
    fraction="{n} {nth};{n} sur {d}",
    fractions={
        (1, 2): "(un|) demi;demie;la moitié",
        (1, 3): "un tiers",
        (2, 3): "deux tiers",
        (1, 4): "un quart",
        (3, 4): "trois quarts",
    },
    mixed="{whole} et {part}",
    scales=_scales("mille", "millions million", "milliards milliard"),
    of="de ;d'",
    money="{whole} {unit} {cents};{whole} {unit} (et|) {cents} {cent}",
    cents="centimes;centime;cents",
    units=_table("kg=kilos;kilo,°c=degrés,%=pourcent"),
    clock="{h} (heures|heure) {m} (|minutes);{h} (heures|heure) {mm};{next} (heures|heure) moins {left}",
    clock_at={
        0: "{h} (heures|heure)",
        15: "{h} (heures|heure) et quart",
        30: "{h} (heures|heure) et demie",
        45: "{next} (heures|heure) moins le quart",
    },
    symbols={"&": "et", "+": "plus", "=": "égale;égal", "@": "arobase", "#": "numéro", "×": "fois"},
    between=_table("-=à;moins,:=à,/=sur,.=point"),
    abbreviations=_table(
        "m=monsieur,mm=messieurs,mme=madame,mlle=mademoiselle,dr=docteur,pr=professeur,st=saint,ste=sainte,"
        "etc=et cetera;et cætera,av=avenue;avant,bd=boulevard,nº=numéro"
    ),
)
_GERMAN = Lexicon(
    variants=((r"^ein(?=hundert|tausend)", ""), (r"(?<=tausend)(?=\w{4})", " "), (r"(?<=hundert)(?=\w{4})", "und")),
    digit_variants=(("zwei", "zwo"),),
    point="komma;punkt",
    and_a_half="{whole}einhalb",
    fractions={
        (1, 2): "ein halb;einhalb;halb",
        (1, 3): "ein drittel",
        (2, 3): "zwei drittel",
        (1, 4): "ein viertel",
        (3, 4): "drei viertel;dreiviertel",
    },
    fraction="{n} {nth}l;{n} (durch|von) {d}",
    mixed="{whole}( | und |){part}",
    scales=_scales("tausend", "millionen million", "milliarden milliarde", "billionen billion"),
    money="{whole} {unit} {cents};{whole} {unit} (und|) {cents} {cent};{whole} {cents}",
    cents="cent",
    units=_table("kg=kilo,°c=grad,km/h=stundenkilometer"),
    clock="{h} uhr {m};{h} {mm};{m} nach {h12};{left} vor {next}",
    clock_at={0: "{h} (uhr|)", 15: "viertel nach {h12}", 30: "halb {next}", 45: "viertel vor {next}"},
    clock_word="uhr",
    before_clock="um",
    symbols={"&": "und", "+": "plus", "=": "gleich", "@": "at", "#": "nummer", "×": "mal", "§": "paragraf;paragraph"},
    between=_table("-=bis;zu;minus,:=zu,/=durch,.=punkt"),
    abbreviations=_table(
        "dr=doktor,prof=professor,hr=herr,fr=frau,nr=nummer,str=straße,st=sankt,zb=zum beispiel,dh=das heißt,"
        "usw=und so weiter,bzw=beziehungsweise,ca=circa;zirka,ua=unter anderem,etc=et cetera,evtl=eventuell,"
        "ggf=gegebenenfalls,inkl=inklusive,mio=millionen,mrd=milliarden"
    ),
)
_DUTCH = Lexicon(
    variants=((r"^een$", "één"), (r"(?<=duizend)(?!ste)(?=\w)", " "), (r"(?<=honderd)(?!ste|duizend)(?=\w)", " ")),
    hundreds="{high}honderd(| ){low}",
    pairs="{high} {low}",
    point="komma;punt",
    and_a_half="{whole} en een half;{whole}(en|ën)eenhalf",
    fractions={(1, 2): "(een|) half", (1, 4): "(een|) kwart", (3, 4): "driekwart;drie kwart"},
    mixed="{whole} (en|) {part}",
    scales=_scales("duizend", "miljoen", "miljard", "biljoen"),
    money="{whole} {unit} {cents};{whole} {unit} (en|) {cents} {cent};{whole} {cents}",
    cents="cent",
    units=_table("kg=kilo,°c=graden"),
    clock="{h} uur {m};{h} {mm};{m} over {h12};{left} voor {next}",
    clock_at={0: "{h} (uur|)", 15: "kwart over {h12}", 30: "half {next}", 45: "kwart voor {next}"},
    clock_word="uur",
    before_clock="om",
    symbols={"&": "en", "+": "plus", "=": "is", "@": "apenstaartje;at", "#": "nummer", "×": "keer;maal"},
    between=_table("-=tot;min,:=tegen,/=op,.=punt"),
    abbreviations=_table(
        "dhr=de heer,mevr=mevrouw,mw=mevrouw,dr=dokter;doctor,prof=professor,nr=nummer,st=sint,bijv=bijvoorbeeld,"
        "bv=bijvoorbeeld,enz=enzovoort;enzovoorts,oa=onder andere,dwz=dat wil zeggen,ca=circa,etc=et cetera"
    ),
)
_ITALIAN = Lexicon(
    degree_ordinals=True,
    point="virgola;punto",
    and_a_half="{whole} e (mezzo|mezza)",
    fractions={(1, 2): "(un|) mezzo;mezza;metà"},
    mixed="{whole} e {part}",
    scales=_scales("mila", "milioni milione", "miliardi miliardo"),
    of="di ",
    money="{whole} {unit} e {cents};{whole} {unit} e {cents} {cent};{whole} e {cents}",
    cents="centesimi;centesimo",
    units=_table("kg=chili;chilo,°c=gradi,%=per cento;percento"),
    clock="{h} (e|) {m};{h} {mm};{next} meno {left}",
    clock_at={0: "{h}", 15: "{h} e un quarto", 30: "{h} e (mezza|mezzo)", 45: "{next} meno un quarto"},
    before_clock="alle|le|ore",
    symbols={"&": "e", "+": "più", "=": "uguale", "@": "chiocciola", "#": "numero", "×": "per"},
    between=_table("-=a;meno,:=a,/=su,.=punto"),
    abbreviations=_table("sig=signor;signore,dott=dottor;dottore,prof=professor;professore,ecc=eccetera,avv=avvocato"),
)
_RUSSIAN = Lexicon(
    variants=((r"^(одна|одной|одну|один) (?=тысяч|миллион|миллиард)", ""), ("ё", "е"), (r"^ноль$", "нуль")),
    point="запятая;точка;и",
    decimals={
        1: "{whole} (целых|целая|и) {part} (десятых|десятая)",
        2: "{whole} (целых|целая|и) {part} (сотых|сотая)",
        3: "{whole} (целых|целая|и) {part} (тысячных|тысячная)",
    },
    and_a_half="{whole} с половиной",
    fractions={(1, 2): "половина", (1, 3): "(одна|) треть", (2, 3): "две трети", (1, 4): "(одна|) четверть"},
    mixed="{whole} (и|целых) {part}",
    scales=_scales("тысяч тысячи тысяча", "миллиона миллионов миллион", "миллиарда миллиардов миллиард"),
    money="{whole} {unit} {cents} {cent};{whole} {unit} {cents}",
    cents="копеек;копейки;копейка;центов;цента;цент",
    units=_table("руб=рублей;рубля;рубль,м=метров;метра;метр,°c=градусов;градуса;градус,г=года;году;год;граммов;грамм"),
    clock="{h} {mm};{h} (часов|часа|час) {m} (минут|минуты|минута|)",
    clock_at={0: "{h} (часов|часа|час|ноль ноль|)"},
    symbols={"&": "и", "+": "плюс", "=": "равно", "№": "номер", "×": "на"},
    between=_table("-=до;минус,/=дробь,.=точка"),
    abbreviations=_table(
        "тд=так далее,тп=тому подобное,те=то есть,тк=так как,др=другие,ул=улица;улице;улицы,им=имени,"
        "тыс=тысяч;тысячи;тысяча,млн=миллионов;миллиона;миллион,млрд=миллиардов;миллиарда;миллиард"
    ),
)
_KYRGYZ = Lexicon(
    variants=((r"\bбир (?=жүз)", ""), (r"^бир (?=миң)", "")),
    decimals={1: "{whole} бүтүн ондон {part}", 2: "{whole} бүтүн жүздөн {part}", 3: "{whole} бүтүн миңден {part}"},
    point="бүтүн;үтүр;чекит",
    and_a_half="{whole} жарым",
    fractions={(1, 2): "жарым;экиден бир", (1, 3): "үчтөн бир", (1, 4): "төрттөн бир;чейрек"},
    scales=_scales("миң", "миллион", "миллиард"),
    units=_table("%=пайыз;процент"),
    abbreviations=_table("млн=миллион,млрд=миллиард,жб=жана башка;жана башкалар"),
)
_KAZAKH = Lexicon(
    variants=((r"\bбір (?=жүз)", ""), (r"^(?=жүз|мың)", "бір ")),
    decimals={1: "{whole} бүтін оннан {part}", 2: "{whole} бүтін жүзден {part}", 3: "{whole} бүтін мыңнан {part}"},
    point="бүтін;үтір",
    and_a_half="{whole} жарым",
    scales=_scales("мың", "миллион", "миллиард"),
    abbreviations=_table("млн=миллион,млрд=миллиард"),
)
_CHINESE = Lexicon(
    variants=(
        (r"^二$", "两"),
        (r"(?<![十第])二(?=[千万亿])", "两"),
        (r"(?<!第)二(?=百)", "两"),
        (r"^(.[百千万][^零十])(?:(?<=百.)十|(?<=千.)百|(?<=万.)千)$", r"\1"),
    ),
    digit_variants=(("一", "幺"),),
    years_by_digit=True,
    point="点",
    minus="负;零下",
    fraction="{d}分之{n}",
    fractions={(1, 2): "一半"},
    mixed="{whole}又{part}",
    scales={"万": 4, "亿": 8},
    money="{whole}{unit}{cents}分",
    units=_table(
        "¥=元;块;块钱,%=百分之{n},°c=摄氏度;度;摄氏{n}度,km=公里;千米,kg=公斤;千克,km/h=公里每小时;千米每小时"
    ),
    clock="{h}点{mm}(分|);{h}(点|时){m}分;{h}比{m}",
    clock_at={0: "{h}点(|整|钟)", 15: "{h}点一刻", 30: "{h}点半", 45: "{h}点三刻"},
    date="{year}年{m}月{day}(日|号)",
    symbols={"&": "和", "+": "加", "=": "等于", "×": "乘;乘以"},
    between=_table("-=到;至;减;比,:=比,.=点"),
)
_JAPANESE = Lexicon(
    variants=((r"^〇$", "ゼロ"), (r"^〇$", "零")),
    digit_variants=(("〇", "ゼロ"), ("〇", "零")),
    years_by_digit=True,
    point="点",
    fraction="{d}分の{n}",
    scales={"万": 4, "億": 8},
    units=_table("¥=円,$=ドル,°c=度,km=キロ,kg=キロ"),
    clock="{h}時{m}分",
    clock_at={0: "{h}時", 30: "{h}時半"},
    date="{year}年{m}月{day}日",
    between=_table("-=から;の,:=対"),
)

LEXICONS = {
    "en": _ENGLISH,
    "es": _SPANISH,
    "pt": _PORTUGUESE,
    "fr": _FRENCH,
    "de": _GERMAN,
    "nl": _DUTCH,
    "it": _ITALIAN,
    "ru": _RUSSIAN,
    "ky": _KYRGYZ,
    "kk": _KAZAKH,
    "zh": _CHINESE,
    "yue": _CHINESE,
    "ja": _JAPANESE,
}

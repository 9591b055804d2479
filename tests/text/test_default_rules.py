import pytest

from ttsjudge.metrics.text import score


def pairs(table):
    return [tuple(field.strip() for field in line.split("|")) for line in table.strip().splitlines()]


SAME = pairs("""
en | 101 dogs | one hundred and one dogs
en | 101 dogs | a hundred one dogs
en | room 101 | room one oh one
en | 1,500 men | fifteen hundred men
en | 1,234,567 | 1234567
en | 1,500,000 | 1.5 million
en | 2 million | 2,000,000
en | 1.5 million | one and a half million
en | in 1905 | in nineteen oh five
en | in 2005 | in two thousand and five
en | in 2024 | in twenty twenty-four
en | the 1990s | the nineteen nineties
en | the '80s | the eighties
en | the 1900's | the nineteen hundreds
en | the 2000s | the two thousands
en | the 102nd | the hundred and second
en | May 1 | May 1st
en | on 4 July | on the fourth of July
en | Jan. 5, 2020 | January fifth twenty twenty
en | 2024-03-05 | March 5th, 2024
en | 3/5/2024 | March fifth twenty twenty four
en-GB | 3/5/2024 | the third of May twenty twenty four
en | 3.14 | three point one four
en | 0.5 | point five
en | .5 | 0.50
en | 2.5 | 2½
en | version 1.2.3 | version one point two point three
en | call 555-1234 | call 5551234
en | call 555-0100 | call five five five oh one double oh
en | agent 007 | agent double oh seven
en | a B52 | a b fifty-two
en | $3.50 | three dollars and fifty cents
en | $3.50 | three fifty
en | $3.50 | 3 dollars 50
en | $0.99 | 99 cents
en | $1 | a dollar
en | $5.00 | $5
en | £20 | twenty pounds
en | €2.5 billion | two point five billion euros
en | $5m | $5 million
en | $5-10 | five to ten dollars
en | $5–$10 | five to ten dollars
en | 10k | 10,000
en | 123,456 | one hundred twenty-three thousand four hundred and fifty-six
en | ½ cup | half a cup
en | 50% | fifty per cent
en | 5-10% | five to ten percent
en | at 10:30 | at half past ten
en | at 10:30 | at 10.30
en | 9:05 p.m. | nine oh five PM
en | 7am | seven a.m.
en | 7:00 | seven o'clock
en | 7:00 am | 7 a.m.
en | 15:45 | quarter to four
en | 15:30 | 3:30 pm
en | 5km | five kilometres
en | 1 kg | one kilogram
en | 60 mph | sixty miles per hour
en | -5°C | minus five degrees Celsius
en | it is −3 | it is negative three
en | 3/4 | three quarters
en | 2/3 | two thirds
en | 1 1/2 cups | one and a half cups
en | 24/7 | twenty-four seven
en | a 5-year-old | a five year old
en | COVID-19 | covid nineteen
en | Henry VIII | Henry the 8th
en | No. 5 | number five
en | Mr. and Mrs. Smith | mister and missus smith
en | St. John St. | Saint John Street
en | the U.S.A. | the USA
en | cats, e.g. lions | cats for example lions
en | R&D | R and D
en | an e-mail | an email
en | ‘Don’t,’ he said—twice… | don't he said twice
en | the dogs' ﬁrst co\u00adop 🙂 | the dogs first coop
en-IN | 1,00,000 | one lakh
es | Tiene 25 años | tiene veinticinco años
es | 21 años, 21 casas | veintiún años veintiuna casas
es | 1.500 | mil quinientos
es | 3,5 | tres coma cinco
es-MX | 1,500.25 | mil quinientos punto veinticinco
es | la 1.ª vez | la primera vez
es | el 2° piso | el segundo piso
es | 2.000.000 € | dos millones de euros
es | el 10 % | el diez por ciento
es | Sra. Pérez, siglo XX | señora Pérez siglo veinte
es | an\u0303o | año
pt-BR | R$ 2,50 | dois reais e cinquenta centavos
pt-BR | 2 irmãs, 16 anos | duas irmãs dezesseis anos
pt-PT | 16 | dezasseis
fr | 10 000 | dix mille
fr | le 1er mai à 10h30 | le premier mai à dix heures trente
fr | 81 | quatre-vingt-un
de | am 3. Mai 1999 | am dritten Mai neunzehnhundertneunundneunzig
de | 10:30 Uhr | zehn Uhr dreißig
de | z. B. 100 | zum Beispiel hundert
nl | de 2e, 22 euro | de tweede tweeëntwintig euro
nl | 2015 | tweeduizend vijftien
it | 3,5% | tre virgola cinque per cento
ru | в 1999 году | в тысяча девятьсот девяносто девятом году
ru | 2 книги, 5 км | две книги пять километров
ru | 3,5 | три целых пять десятых
ru | 5-й | пятый
ru | в 1940-х | в тысяча девятьсот сороковых
uk | з 5 друзями | з п’ятьма друзями
ky | Ал 25 жашта | ал жыйырма беш жашта
ky | 1991-жылы | бир миң тогуз жүз токсон биринчи жылы
ky | 3,5 | үч бүтүн ондон беш
kk | 25 | жиырма бес
tr | IŞIK İzmir | ışık izmir
tr | 1999'da %50 | bin dokuz yüz doksan dokuzda yüzde elli
hi | २५ | पच्चीस
ko | 3개 | 세 개
uz | oʻn 25 | o‘n 25
zh | 我们学习 | 我們學習
zh | 2023年有2个 | 二〇二三年有两个
zh | 增长了３.５％。 | 增长了百分之三点五
zh | 12000人 | 1万2000人
zh | 98年 | 九八年
zh | 15000 | 一万五
zh | 拨打110 | 拨打幺幺零
zh | 10:30，第3名 | 十点半第三名
zh | 气温-5℃ | 气温零下五度
ja | 25歳 | 二十五歳
th | 25 ปี | ยี่สิบห้าปี
""")

DIFFERENT = pairs("""
en | 3.5 | 35
en | 3.5 | three five
en | 3.05 | three point five
en | 1999 | 1998
en | 2005 | twenty five
en | 25 | two five
en | 1:20 | 120
en | $1.20 | 120
en | 3.15 | 3:15
en | 20 1 | 21
en | 100 5 | 105
en | 1/2 | 1 2
en | -5 | 5
en | 007 | 7
en | 15:00 | 3:00
en | 7 am | 7 pm
en | 3 hens | third hens
en | 31st | 31
en | 1990s | 1990
en | $5 | €5
en | $5 | five
en | 5% | 5
en | 5 km | five miles
en | $5 million | $5 billion
en | 1,500 | 1.500
en | Mr. Smith | Mrs. Smith
en | we'll | well
es | año | ano
es | 1.500 | uno coma cinco
hi | दिन | दान
th | ดี | ดู
tr | ılık | ILİK
uz | 3,5 | 3 5
uz | 5% | 5
xx | 3.5 | 35
zh | 2000 | 二
ky | 11000 | он миң
zh | 1005 | 一千五
zh | 3.5 | 三十五
""")


@pytest.mark.parametrize(("lang", "one", "other"), SAME)
def test_the_same_speech_has_no_errors(lang, one, other):
    for result in (score(one, other, "default", lang), score(other, one, "default", lang)):
        assert result.chars.errors == 0, result.alignment


@pytest.mark.parametrize(("lang", "one", "other"), DIFFERENT)
def test_different_speech_has_errors(lang, one, other):
    for result in (score(one, other, "default", lang), score(other, one, "default", lang)):
        assert result.chars.errors > 0, result.alignment


def test_a_wrong_number_costs_only_its_wrong_words():
    result = score("It was 1999, I think.", "it was nineteen ninety-eight I think", "default", "en")
    assert result.words == (1, 0, 0, 7)
    assert result.alignment == [
        ("equal", "it was nineteen ninety", "it was nineteen ninety"),
        ("sub", "nine", "eight"),
        ("equal", "i think", "i think"),
    ]

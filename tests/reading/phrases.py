"""Names, places and phrases in many languages, and the legacy encodings in which each is written."""

import unicodedata

_WESTERN = "cp1252 iso8859-15 mac-roman cp850 cp858 cp437 hp-roman8"
_CENTRAL = "cp1250 iso8859-2 iso8859-16 mac-latin2 cp852"
_BALTIC = "cp1257 iso8859-4 iso8859-13 cp775"
_CYRILLIC = "cp1251 iso8859-5 mac-cyrillic cp855 cp866"

LANGUAGES = {
    "fr": (f"{_WESTERN} cp863 cp500", "Hélène Lefèvre|Nîmes|reçu à l'entrepôt|François|Orléans|colis égaré|Noël|août"),
    "de": (f"{_WESTERN} cp273", "Jürgen Weiß|Köln|Gebühr fällig|Lübeck|große Kiste|Bärbel|Ölfilter|zurück"),
    "es": (f"{_WESTERN} cp1140", "Íñigo Muñoz|Cádiz|envío rápido|León|María Peña|almacén|¿pagó?|Ávila"),
    "pt": (f"{_WESTERN} cp860", "João Gonçalves|Belém|devolução|São Luís|Inês|três caixões|Évora|está pago"),
    "it": (_WESTERN, "Niccolò|Forlì|è già partito|Cefalù|quantità|perché no|caffè|più tardi"),
    "da": (f"{_WESTERN} cp865", "Søren Kjær|Århus|på lager|Næstved|købt i går|Bodø|Ærø|blå dør"),
    "sv": (_WESTERN, "Åsa Sjöberg|Växjö|försenad|Umeå|två lådor|Gävle|Örebro|är betald"),
    "fi": (f"{_WESTERN} iso8859-10", "Väinö Mäkelä|Jyväskylä|lähetetty|Töölö|myöhässä|Päivi|hyvä|yö"),
    "is": ("cp1252 iso8859-10 mac-iceland cp861 cp850", "Þóra|Ísafjörður|greiðsla|Guðný|Húsavík|þrjár vörur|bær"),
    "cy": ("iso8859-14", "Siân|tŷ gwyn|dŵr oer|Ynys Môn|Llŷn|gŵyl"),
    "pl": (_CENTRAL, "Łukasz Wójcik|Poznań|zamówienie wysłane|Łódź|Dąbrowa|część|Żaneta|pięć książek"),
    "cs": (_CENTRAL, "Jiří Dvořák|Třebíč|zboží odesláno|Děčín|Růžena|příští týden|Šumperk|účet"),
    "sk": (_CENTRAL, "Ľubomír Kováč|Piešťany|zásielka mešká|Žilina|päť kusov|Trenčín|môže prísť|deň"),
    "hu": (_CENTRAL, "Szűcs Gergő|Győr|késő szállítás|Pécs|fűszer|Erzsébet|előleg|három üveg"),
    "hr": (_CENTRAL, "Đuro Perić|Šibenik|narudžba|Čakovec|račun plaćen|Križevci|pošiljka|među"),
    "ro": ("cp1250 iso8859-2 cp852", "Ştefan Ţurcanu|Braşov|plată întârziată|Constanţa|Bacău|două bucăţi|Iaşi"),
    "ro-commas": ("iso8859-16", "Ștefan Țurcanu|Brașov|plată întârziată|Constanța|Bacău|două bucăți|Iași"),
    "tr": (
        "cp1254 iso8859-3 mac-turkish cp857 cp1026",
        "Ayşe Yıldız|Iğdır|sipariş alındı|Çanakkale|İsmail Doğan|ödeme yapıldı|Kırşehir|üç kutu",
    ),
    "lt": (_BALTIC, "Rūta Žukaitė|Klaipėda|užsakymas išsiųstas|Šiauliai|sąskaita|Panevėžys|į sandėlį|ačiū"),
    "lv": (_BALTIC, "Jānis Bērziņš|Rīga|rēķins|Liepāja|pasūtījums|Cēsis|trīs kastes|ceļā"),
    "et": (_BALTIC, "Tõnu Mägi|Pärnu|tellimus töös|Võru|Jõhvi|küsimus|šokolaad|Ülle"),
    "mt": ("iso8859-3", "Ġużeppi|Għawdex|ħlas|Żebbuġ|irċevuta|Ħamrun"),
    "eo": ("iso8859-3", "ĉiutage|ŝipo|hodiaŭ|manĝaĵo|aĉeto|loĝejo"),
    "vi": ("cp1258", "Nguyễn Văn Hùng|Đà Nẵng|đã giao hàng|Cần Thơ|Trần Thị Mai|chưa thanh toán|Huế"),
    "ru": (
        f"{_CYRILLIC} koi8-r",
        "Ольга Смирнова|Ярославль|счёт оплачен|Тверь|Пётр Зайцев|ждём поставку|Южный склад|три ящика",
    ),
    "uk": (
        "cp1251 iso8859-5 mac-cyrillic cp855 koi8-u cp1125",
        "Євген Шевчук|Київ|рахунок сплачено|Львів|Ірина|чекаємо відповіді|Запоріжжя|дві скриньки",
    ),
    "bg": (_CYRILLIC, "Димитър Колев|Пловдив|поръчката е готова|Търново|Цветана|плащане в брой|Русе"),
    "sr": (_CYRILLIC, "Ђорђе Јовић|Крагујевац|рачун је плаћен|Чачак|Љиљана|пошиљка касни|Ниш"),
    "mk": (_CYRILLIC, "Ѓорѓи|Скопје|сметката е платена|Битола|ќе стигне утре|Охрид|плаќање"),
    "be": (_CYRILLIC, "Алесь Каваль|Магілёў|рахунак аплачаны|Віцебск|заўтра ўранку|Гродна"),
    "kk": ("kz1048 ptcp154", "Әлия Нұрланқызы|Қарағанды|төлем жасалды|Өскемен|үш жәшік|Ақтөбе"),
    "tg": ("koi8-t", "Ҷамшед|Хуҷанд|пардохт шуд|Кӯлоб|се қуттӣ|Ҳисор"),
    "el": (
        "cp1253 iso8859-7 mac-greek cp737 cp869 cp875",
        "Άννα Παππά|Ηράκλειο|η παραγγελία έφυγε|Βόλος|Γιώργος|τρία κιβώτια|Άρτα|πληρώθηκε",
    ),
    "he": ("cp1255 iso8859-8 cp856 cp862 cp424", "דנה כהן|חיפה|ההזמנה נשלחה|באר שבע|יוסף לוי|שלושה ארגזים|שולם"),
    "ar": ("cp1256 iso8859-6 cp720", "سلمى حداد|القاهرة|تم شحن الطلب|بيروت|أحمد يوسف|ثلاثة صناديق|مدفوع"),
    "fa": ("cp1256", "پرويز|اصفهان|سفارش فرستاده شد|گرگان|چهار جعبه|مژگان"),
    "th": ("cp874", "สมชาย ใจดี|เชียงใหม่|ส่งสินค้าแล้ว|ภูเก็ต|สามกล่อง|ชำระเงิน|ขอนแก่น"),
    "ja": (
        "cp932 euc_jp iso2022_jp iso2022_jp_2 iso2022_jp_2004 iso2022_jp_ext",
        "佐藤花子|札幌市|発送しました|福岡|コーヒー豆|在庫なし|鈴木一郎|請求書",
    ),
    "ja-banks": ("cp932 iso2022_jp_ext", "ｽｽﾞｷ ｲﾁﾛｳ|ｻﾄｳ ﾊﾅｺ|ﾌｸｵｶ|ﾔﾏｸﾞﾁ ｹﾝｼﾞ|ｶ)ﾐﾄﾞﾘｼｮｳｼﾞ"),
    "zh": ("gb18030 hz", "王小明|成都市|订单已发货|杭州|李秀英|库存不足|三箱茶叶"),
    "zh-traditional": ("big5", "陳怡君|台中市|訂單已出貨|花蓮|林志明|庫存不足|三箱茶葉"),
    "ko": ("cp949 johab iso2022_kr", "김민준|대전|주문이 발송되었습니다|인천|박서연|재고 없음|세 상자"),
}


def spelt_for(encoding, text):
    """Windows-1258 has few accented letters, and writes the tone as a mark after the letter."""
    if encoding != "cp1258":
        return text
    spelt = ""
    for char in text:
        parts = unicodedata.normalize("NFD", char)
        tone = "".join(part for part in parts if part in "\u0300\u0301\u0303\u0309\u0323")
        spelt += (
            char if char.encode(encoding, "ignore") else unicodedata.normalize("NFC", parts.replace(tone, "")) + tone
        )
    return spelt

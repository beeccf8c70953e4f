"""Lists the names, such as `DB_PASSWORD` or "Date of birth", that mark the value beside them as sensitive."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from reread.features.redaction.findings import SECRET_KINDS
from reread.features.redaction.matching import Hints, Pattern, any_of, compiled, encoded, spans_of


@dataclass(frozen=True, slots=True, eq=False)
class Field:
    kind: str
    label: str
    # How its names end, in lower case. A space stands for any joint, and `\b` for the start of a word.
    names: str
    # What its values look like, if they have a form.
    shape: re.Pattern[str] | None = None
    # Whether the name also has harmless meanings, so that the value must speak for itself.
    is_vague: bool = False


def _shape(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})(?![A-Za-z0-9_(]|[.,:/-][0-9]{{1,2}}[A-Za-z])")


_NUMBER = "(?:number|num|nummer|no|nr|id)"
_CAPITAL = "[A-ZÀ-ÖØ-ÞĀ-ſА-Я]"
_NAME_PART = rf"{_CAPITAL}(?:[^\W\d_]|['’-](?=[^\W\d_])){{1,24}}"
PERSON = (
    rf"{_NAME_PART}(?:,? (?:(?:van|von|de|der|den|da|di|del|la|bin|al|[A-Z]\.?) ){{0,2}}{_NAME_PART}){{0,3}}"
)
_MONTH = r"[^\W\d_]{3,10}\.?"
_DATE = any_of(
    r"\d{1,4}[./-]\d\d?[./-]\d{1,4}(?:T[\d:.]{5,12}Z?)?",  # 1984-03-07
    rf"\d\d?(?:st|nd|rd|th|\.)?[ -](?:of |de )?{_MONTH},?[ -](?:de )?\d{{4}}",  # 7th of March 1984
    rf"{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}}",  # March 7, 1984
    r"(?:19|20)\d{6}",  # 19840307
    r"\d{4}年\d\d?月\d\d?日",
)
_DOCUMENT = (
    r"(?=[A-Z ./-]{0,9}\d)(?=[A-Z\d ./-]{6})"  # At least six characters, with a digit among the first ten.
    r"[A-Z\d]{1,20}(?:[ ./-](?:[A-Z]{0,5}\d[A-Z\d]{0,12}|[A-Z]{1,3}\b)){0,7}"
)
_CODE_GROUPS = r"[A-Za-z\d]{3,8}(?:-[A-Za-z\d]{3,8}){1,11}|\d{3,6}(?: \d{3,6}){1,7}"

PASSWORD = Field(
    "password",
    "Password",
    r"pass (?:word|wd|phrase|code|wort)|passw|pwd|\b(?:pass|pw|psw|pswd|pword|psk|mdp)"
    r"|(?:db|root|admin|user|store|key|require|bind|ssh|smtp|ftp|mail|sql|auth|wifi|src|dest)(?:pass|pw)"
    r"|masterauth|authtok|pre shared key|(?:pragma|option|wpa|wep) key"
    r"|(?:ro|rw|snmp|snmp server) community|community string|key (?:content|material)"
    r"|(?:security|secret) answer|maiden name|kennwort|mot de passe|contraseña|contrasena|\bclave|\bsenha"
    r"|wachtwoord|has[łl]o|lösenord|passord|adgangskode|salasana|\bheslo|jelszó|şifrem?|\bparola|kata sandi|mật khẩu"
    r"|парол[ья]|密码|密碼|口令|パスワード|비밀번호|암호|סיסמה|كلمة المرور|पासवर्ड",
)
TOKEN = Field(
    "api-key",
    "Secret or token",
    r"secret|token|credential|\bcreds|\bbearer|authorization|\bauth|\bpat|\bjwt|\bsalt|\bpepper|cookie|\bhmac"
    r"|(?:api|access|account|private|priv|secret|signing|encryption|decryption|validation|master|licen[sc]e"
    r"|subscription|auth|app|application|client|shared|unseal|recovery|product|deploy|admin|service|session"
    r"|activation|ssh|stream|write) key|sessid|sessionid|(?:connect|auth) sid|\bdsn"
    r"|schlüssel|\bclé|\bchave|\bjeton|токен|ключ|密钥|令牌|トークン|キー|토큰",
)
# For a name with one of the words in its middle, such as `PASSWORD_EU`.
MENTIONED = Field("password", "Password", "password")
_SECRETS = (
    Field(
        "password",
        "PIN or code",
        r"\b(?:pin|puk|otp|totp|cvv|cvc)(?: code| number)?|暗証番号|验证码"
        r"|(?:verification|security|access|door|alarm|gate|one time|login|confirmation|sms|2fa|mfa|unlock) code",
        _shape(r"\d{3} \d{3}|\d{3,12}"),
    ),
    Field(
        "password",
        "Recovery code",
        r"(?:recovery|backup|scratch|emergency) code|(?:recovery|licen[sc]e|product|activation|serial) key",
        _shape(rf"(?=\S*\d|[A-Z]{{4}})(?:{_CODE_GROUPS}|[A-Za-z\d]{{8,16}})"),
    ),
    Field(
        "password",
        "Seed phrase",
        r"mnemonic|(?:seed|recovery|backup) (?:phrase|words)|\bseed",
        _shape(r"[a-z]{3,8}(?:,? [a-z]{3,8}){11,23}"),
    ),
    Field("password", "Password", "app password", _shape(r"[a-z]{4}(?: [a-z]{4}){3}")),
    PASSWORD,
    TOKEN,
    MENTIONED,
    Field("api-key", "Key", r"\bkey|[a-z]{3}key|\bsig|\bsid|\bseed|webhook|appid", is_vague=True),
)
_ID_ABBREVIATIONS = (
    "ssn|sin|nino|nhs|cpf|cnpj|dni|nie|nif|bsn|ein|tin|itin|tfn|utr|vat|pan|mrn|curp|rfc id|rut|nric|pps|ahv"
    "|nir|cpr|dl|imei|imsi|iccid|vin"
)
_ID_NAMES = (
    "social (?:security|insurance)|national insurance|passport|reisepass|passeport|pasaporte|personalausweis"
    "|aadhaa?r|pesel|personnummer|fødselsnummer|medicaid|my social|serial number|codice fiscale"
    "|sécurité sociale|medicare|driv(?:er|er s|ers|ing) licen[sc]e|(?:licen[sc]e|number) plate"
    "|identity card|id card"
)
# These name an identity number only before a word such as "number".
_ID_ISSUERS = (
    r"national|\btax|taxpayer|tax file|steuer|\bust|\bni|policy|insurance|patient|medical record|licen[sc]e"
    r"|personal|government|identity|identification|member|employee|student|versicherungs"
)
_PERSONAL = (
    Field(
        "phone",
        "Phone number",
        r"(?:phone|mobile|\btel|\bfax|\bcell|whatsapp|msisdn|telefon[eo]?|teléfono|téléphone|\btél|\bhandy"
        rf"|móvil|\bmobil|my number|rufnummer|celular|cellulare|portable|\bcontact)(?: {_NUMBER})?"
        r"|(?:call|text|ring|reach) (?:me|him|her|us)"
        r"|телефон|電話(?:番号)?|电话|手机号?|전화(?:번호)?",
        _shape(r"(?!\d{4}-\d\d-\d\d)[+(]{0,2}\d(?:[ ()/.-]{0,3}\d){6,14}"),
    ),
    Field(
        "card",
        "Card number",
        rf"(?:card|\bcc|karten) {_NUMBER}|\bcard|\bpan|\bvisa|mastercard|\bamex",
        _shape(r"\d(?:[ -]?\d){12,18}"),
    ),
    Field(
        "bank",
        "Bank account number",
        r"(?:account|acct|routing|konto|transit|rekening) (?:number|num|nummer|no|nr)|bank account"
        r"|\baccount|\bacct|\ba c no"
        r"|routing|\baba|sort code|\bbsb|clabe|\biban|\bblz|\bkonto|\bcuenta|\bconta|\bifsc|\brib|口座番号|银行卡号",
        _shape(r"(?!\d{4}-\d\d-\d\d)(?:[A-Za-z]{2,4})?\d(?:[ -]?\d){5,25}"),
    ),
    Field(
        "id-number",
        "Identity number",
        rf"(?:\b(?:{_ID_ABBREVIATIONS})|{_ID_NAMES})(?: {_NUMBER})?"
        rf"|(?:{_ID_ISSUERS}) {_NUMBER}|\bid number"
        r"|身份证号?码?|マイナンバー|주민등록번호|паспорт|\bинн|снилс",
        _shape(rf"{_DOCUMENT}|[a-z]{{1,2}}\d{{6,9}}"),
    ),
    Field(
        "birth-date",
        "Date of birth",
        r"\bdob|\bd o b|birth(?: date| day)?|\bborn|geburts(?:datum|tag)|geboren|naissance|\bnée?|nacimiento|nascimento"
        r"|nascita|geboortedatum|рождения|生年月日|出生日期|생년월일",
        _shape(_DATE),
    ),
    Field(
        "address",
        "Postal address",
        r"adresse|anschrift"
        r"|\b(?:address|addr|street|stra(?:ß|ss)e|dirección|direccion|endereço|indirizzo|adres)(?: line)?"
        r"|(?:ship|deliver|bill) to|\blives? at|адрес|住所|地址",
        re.compile(
            r"(?=[^\n\0\"|]{0,60}\d)(?=[^\n\0\"|]{0,30}[^\W\d_]{3})(?=[\w.,'-]{1,30} \w|[^\0-\u2fff])(?![a-z]{3})"
            # It ends with its clause or sentence. Only a short word or one before a number is an abbreviation.
            r"(?:(?! (?:and|but|so|when|because|which|where|with|if|is|was|I|please)\b)[\w'#/ -]|,(?! [a-z]|$)"
            r"|\.(?=\w| \d)|(?<!\w{5})(?<!\d)(?<!\d\w\w)\.(?! [a-z]|$)){8,100}(?![\w(=:_])"
        ),
    ),
    Field(
        "address",
        "Postal code",
        r"\bzip(?: code)?|post(?:al)? code|\bplz|\bcep|code postal",
        _shape(r"\d{4,6}(?:-\d{3,4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]"),
    ),
    Field(
        "address",
        "Position",
        r"latitude|longitude|coordinates|location|\b(?:lat|lon|lng|gps)",
        _shape(r"-?\d{1,3}\.\d{4,15}(?:, ?-?\d{1,3}\.\d{4,15})?"),
    ),
    Field(
        "name",
        "Name",
        r"(?:first|last|given|family|middle|full|legal|real|\bsur|fore"
        r"|customer|patient|contact|holder|employee|\bvor|\bnach) name"
        r"|card holder|account holder|my name|prénom|apellido|cognome|appelle|me llamo|ich heiße"
        r"|фамилия|姓名|氏名",
        _shape(rf"{PERSON}|[\u4e00-\u9fff]{{2,4}}"),
    ),
    Field(
        "name",
        "Name",
        r"name|\b(?:customer|patient|author|committer|owner|contact|recipient|beneficiary|attn|nom|nombre|nome|naam"
        r"|signed off by|authored by|kunde|cliente?|employee|applicant|tenant|guest)|имя",
        _shape(PERSON),
        is_vague=True,
    ),
)
_FIELDS = (*_SECRETS, *_PERSONAL)
_ENDINGS = [
    (field, re.compile(f"(?:{field.names.replace(' ', ' ?')})s?$"))
    for field in _FIELDS
    if field is not MENTIONED
]
# Most names end in none of them, which RE2 tells in one pass. Its `\b` knows only ASCII, so `re` confirms.
_POSSIBLE_ENDINGS = Hints(ending.pattern.replace(r"\b", "") for _, ending in _ENDINGS)
_MENTIONED_WORDS = "password|passwd|pwd|secret|token|api key"
_MENTION = re.compile(
    rf"\b(?:{_MENTIONED_WORDS})\b(?!.* (?:name|type|url|file|path|id|version|\w+s)$)|secret id$"
)
_JOINTS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Words that may follow a name without changing what it holds.
_QUALIFYING_WORDS = (
    r"prod|production|dev|test|staging|live|local|old|new"
    r"|value|val|b\d|base|hex|hash|digest|enc|encrypted|plain|raw|data|str|string|text"
    r"|confirm|confirmation|primary|secondary|admin|root|default"
)
# Digits are taken singly, or a long number would be tried in every way of splitting it.
_QUALIFIERS = re.compile(rf"(?: ?\d| (?:{_QUALIFYING_WORDS}))+$")
_HARMLESS_PREFIXES = (
    r"page|next|continuation|sync|cursor|cancel\w*|pad|[eb]os|unk|mask|sep|cls|stop|idempotency|public|pub"
    r"|publishable|cache|primary|foreign|sort|partition|storage|row|object|host|max|total|input|output|parent"
    r"|site|s3|issue|project|from|after|dedup\w*"
)
_HARMLESS = re.compile(
    any_of(
        rf"\b(?:{_HARMLESS_PREFIXES}) ?(?:token|key)s?$",
        r"\bcache\b.* key$",
        r"\b(?:led|gpio|\w*put|digital|analog) pin$",
    )
)


@lru_cache(maxsize=1 << 14)
def fields_named(name: str) -> tuple[Field, ...]:
    """Returns the fields that a name may denote, likeliest first. Its end decides: `password_file` is none."""
    words = _JOINTS.sub(" ", name[-60:]).strip().lower()
    plain = _QUALIFIERS.sub("", words)
    if _HARMLESS.search(plain):
        return ()
    numbers = sorted(
        {number for each in {plain, words} for number in _POSSIBLE_ENDINGS.matching(encoded(each))}
    )
    possible = (_ENDINGS[number] for number in numbers)
    fields = tuple(field for field, ending in possible if ending.search(plain) or ending.search(words))
    is_mentioned = _MENTION.search(_JOINTS.sub(" ", name.rpartition(" ")[2]).lower())
    return fields or ((MENTIONED,) if is_mentioned else ())


def names_a_secret(name: str) -> bool:
    return any(field.kind in SECRET_KINDS for field in fields_named(name))


def pattern_of(*fields: Field) -> str:
    """Builds an RE2 pattern that matches any name of these fields and the character after it."""
    return f"{_spellings('|'.join(field.names for field in fields))}(?:[^a-z]|$)"


def _spellings(names: str) -> str:
    return "(?i:" + names.replace(" ", "[ _./'’-]?").replace(r"\b", "") + ")[sS]?"


# Two detectors ask about each text, one after the other.
@lru_cache(maxsize=1)
def names_in(text: str, fields: tuple[Field, ...]) -> list[tuple[int, int]]:
    """Returns a span in each word that `fields_named` may take for one of these fields, with the character after."""
    return [*spans_of(_compiled_names(fields), text)]


@cache
def _compiled_names(fields: tuple[Field, ...]) -> Pattern:
    """Passes over a name that a word only starts with, as `LATIN` does with `lat`."""
    names, mentions = _spellings("|".join(field.names for field in fields)), _spellings(_MENTIONED_WORDS)
    return compiled(f"{names}(?:[^A-Za-z]|$|(?i:{_QUALIFYING_WORDS}))|{mentions}[A-Z]", groups=False)


def all_fields(*, secrets_only: bool) -> tuple[Field, ...]:
    return _SECRETS if secrets_only else _FIELDS

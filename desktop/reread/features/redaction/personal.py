"""Personal data: e-mail addresses, phone, card and bank numbers, and the names of home folders."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import phonenumbers
from stdnum import iban, luhn
from stdnum.us import rtn

from reread.features.redaction.matching import (
    ESCAPE,
    QUOTE,
    WORD_START,
    Detector,
    Hit,
    compiled,
    decoded,
    hit_of,
)

_LETTER = r"(?:[A-Za-z0-9]|[\xc3-\xc5\xd0\xd1][\x80-\xbf])"
_EMAILS = compiled(
    rf"(?:{ESCAPE})?({_LETTER}(?:{_LETTER}|[._+-]|'[A-Za-z][A-Za-z])*@(?:(?:{_LETTER}|-)+\.)+[A-Za-z]{{2,}})"
)
_NOT_EMAILS = compiled(
    r"(?i)(?:git|hg|no-?reply)@.*|.*@(?:[0-9.]+x\.\w+|v?[0-9]+\.[0-9].*|(?:self|this|np|torch)\..*|(?:openssh\.com|libssh\.org))"
    r"|.*\.(?:png|jpe?g|gif|svg|webp|[cm]?js|[jt]sx|ts|json|css|html|txt|ya?ml|tgz|patch|service|socket|timer)"
)
_SCOPE = compiled(r"@[\w-]+/$")
_IN_AUTHORITY = compiled(r"""://[^\s\x00/"',]*$""")

# Not the decimals of a number, nor a part of a UUID or a file's name.
_NUMBER_START = rf"(?:^|[^\w.-]|[^\w]-|{ESCAPE})"
_GOES_ON = compiled(r"\w|[.-][0-9]|-[0-9a-f]{4}")
_NUMBER_SIGN = rf"(?:{QUOTE})?[ :=#.\x00]*(?:is )?(?:{QUOTE})?"
_DECIMAL = compiled(r"\+[0-9]{4,}\.[0-9]+")
_INTERNATIONAL = r"\+[1-9](?:[ ().-]{0,2}[0-9]){7,14}"
_AMERICAN = (
    r"(?:1[ .-])?(?:\([2-9][0-9]{2}\) ?[0-9]{3}[ .-]|[2-9][0-9]{2}(?:-[0-9]{3}-|\.[0-9]{3}\.))[0-9]{4}"
)
_NAMED_PHONE = (
    rf"(?i:phone|mobile|{WORD_START}(?:tel|fax|cell)|whatsapp|call me (?:at|on))(?i:[ _-]?(?:number|no))?{_NUMBER_SIGN}"
    r"([+(]?[0-9](?:[ ()/-]{0,2}[0-9]){6,14})"
)
_CARD = rf"{_NUMBER_START}([2-6][0-9]{{3}}(?:[0-9]{{10,15}}|(?:[ -][0-9]{{4}}){{3}}|[ -][0-9]{{6}}[ -][0-9]{{4,5}}))"
_ISSUED = compiled(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|6(?:011|[245]\d\d)\d{12}(?:\d{3})?"
)
_IBAN = rf"{WORD_START}([A-Z]{{2}}[0-9]{{2}}(?: ?[A-Z0-9]{{4}}){{2,7}}(?: ?[A-Z0-9]{{1,3}})?)"
_ROUTING = rf"(?i:routing|aba)(?i:[ _-]?(?:number|no))?{_NUMBER_SIGN}([0-9]{{9}})"
_ACCOUNT = (
    rf"(?i:(?:account|acct)[ _-]?(?:number|no)|bank[ _-]?account|sort[ _-]?code){_NUMBER_SIGN}"
    r"([0-9](?:[ -]?[0-9]){5,16})"
)

_USER = r"(?:\w|[\xc3-\xdf][\x80-\xbf]|[\xe3-\xed][\x80-\xbf]{2})+"
_FULL_USER = rf"{_USER}(?:[.-]{_USER})*"
_SLASH = r"(?:\\*/|\\+)"
# A home folder lies at the root, so that example.com/home/news and src/home/index are none.
_ROOT = rf"(?:^|[^\w.)}}\]*~@-]|\W-[A-Za-z]?|{ESCAPE}|/(?:mnt/[a-z]|[a-z]|var|usr|export|Data))"
_HOMES = compiled(
    rf"(?:[A-Za-z]:{_SLASH}(?i:users){_SLASH}({_FULL_USER}(?: [A-Z\xc3-\xdf][\w\x80-\xff]*){{1,2}})(?:\\|/)"
    rf"|(?:{_ROOT}\\*/(?:home|Users)\\*/|[A-Za-z]:{_SLASH}(?i:users){_SLASH}|wsl[.$\w]*\\+[\w.-]+\\+home\\+)({_FULL_USER})"
    rf"|(?:^|[^\w-]|{ESCAPE})(?:--?|-?-?[A-Za-z]--)(?:home|Users)-([A-Za-z0-9_]+)-"
    rf"|[-dl](?:[-r][-w][-xsStT]){{3}}[@+.]? +[0-9]+ +({_FULL_USER}) )"
)
# Most entries name a home folder, and RE2 is far quicker when it need not tell groups apart.
_HOME_SPANS = compiled(_HOMES.pattern.decode(), groups=False)
_HOME_HINT = r"[/\\](?:home|(?i:users))[/\\]|-(?:home|Users)-|[-r][-w][-xsStT][@+.]? +[0-9]"
_GENERIC_USERS = compiled(
    r"(?i)users?[0-9]?|user_?name|name|me|you|your\w*|my\w?(?:user|name)\w*|some(?:one|body|user)|foo|bar|baz|x+|\d+|."
    r"|runner(?:admin)?|shared|public|default(?: user)?|all users|all|guest|admin(?:istrator)?|root|nobody|daemon"
    r"|ubuntu|debian|ec2-user|pi|vagrant|node|app(?:user)?|dev(?:eloper)?|test(?:er|user)?|demo|example|sandbox"
    r"|vscode|codespace|coder|linuxbrew|jovyan|jenkins|circleci|travis|docker|git|ftp|www(?:-data)?|postgres|deploy"
    r"|build(?:er)?|agent|claude|codex|work(?:space)?|projects?|data|dir|page|index|src|.*\.(?:[jt]sx?|html|py|md|vue)"
)


def _find_emails(text: bytes) -> Iterator[Hit]:
    for match in _EMAILS.finditer(text):
        start, end = match.span(1)
        is_other = _NOT_EMAILS.fullmatch(match.group(1)) or text.startswith(b"(", end)
        # A decorator after a backslash-n.
        is_other = is_other or text.startswith((b"\\n@", b"\\t@"), max(0, start - 1))
        before = text[max(0, start - 200) : start]
        is_package = text.startswith(b"/", end) and _SCOPE.search(before)
        if not (is_other or is_package or _IN_AUTHORITY.search(before)):
            yield hit_of(match, "email", "E-mail address")


@lru_cache(maxsize=4096)
def _phone_in(candidate: str) -> str | None:
    """The longest start of the candidate that is a number in use, since other digits may follow it."""
    while len(candidate) > 8 and not _DECIMAL.fullmatch(candidate.encode()):
        try:
            if phonenumbers.is_valid_number(phonenumbers.parse(candidate, "US")):
                return candidate
        except phonenumbers.NumberParseException:
            pass
        candidate = candidate.rpartition(" ")[0]
    return None


def _card_in(candidate: str) -> str | None:
    digits = candidate.replace(" ", "").replace("-", "")
    return candidate if _ISSUED.fullmatch(digits.encode()) and luhn.is_valid(digits) else None


def _iban_in(candidate: str) -> str | None:
    while candidate and not iban.is_valid(candidate, check_country=False):
        candidate = candidate.rpartition(" ")[0]
    return candidate


def _routing_in(candidate: str) -> str | None:
    return candidate if rtn.is_valid(candidate) else None


def _number(pattern: str, kind: str, label: str, valid_part: Callable[[str], str | None] = str) -> Detector:
    numbers = compiled(pattern)

    def find(text: bytes) -> Iterator[Hit]:
        for match in numbers.finditer(text):
            start = match.start(1)
            value = valid_part(match.group(1).decode())
            if value and not _GOES_ON.match(text, start + len(value)):
                yield Hit(start, start + len(value), kind, label, value)

    return Detector(pattern, find)


@lru_cache(maxsize=4096)
def _user_in(home: bytes) -> tuple[int, int, str] | None:
    match = _HOMES.search(home)
    start, end = match.span(match.lastindex)
    return None if _GENERIC_USERS.fullmatch(home[start:end]) else (start, end, decoded(home[start:end]))


def _find_users(text: bytes) -> Iterator[Hit]:
    for match in _HOME_SPANS.finditer(text):
        offset, limit = match.span()
        if user := _user_in(text[offset:limit]):
            start, end, name = user
            yield Hit(offset + start, offset + end, "user", "User name", name)


DETECTORS = (
    Detector(r"[^\\][\w\x80-\xbf+.-]@[\w\x80-\xff-]+\.", _find_emails),
    _number(f"{_NUMBER_START}({_INTERNATIONAL})", "phone", "Phone number", _phone_in),
    _number(f"{_NUMBER_START}({_AMERICAN})", "phone", "Phone number", _phone_in),
    _number(_NAMED_PHONE, "phone", "Phone number"),
    _number(_CARD, "card", "Card number", _card_in),
    _number(_IBAN, "bank", "IBAN", _iban_in),
    _number(_ROUTING, "bank", "Routing number", _routing_in),
    _number(_ACCOUNT, "bank", "Bank account number"),
    Detector(_HOME_HINT, _find_users, reads_json=True),
)

"""Secrets of no particular shape, known by their place: after a telling name, in a URL, a header or a command."""

import string
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from reread.features.redaction.matching import (
    BLANK,
    QUOTE,
    WORD_START,
    Detector,
    Hit,
    compiled,
    decoded,
    encoded,
)
from reread.features.redaction.spellings import unescaped
from reread.features.redaction.stand_ins import is_stand_in

_PASSWORD = rf"(?:(?i:pass(?:word|wd|phrase|code)|[_.-]pass|[_.-]pw|pwd)|{WORD_START}(?:pass|PASS))"
_TOKEN = (
    "(?i:secret|token|credentials?|_auth|secret[_-]?key(?:_base)?"
    "|(?:api|access|account|private|signing|encryption|master|licen[sc]e|subscription|auth|app|client)[_.-]?key)"
    "|_KEY"
)
_NAME = rf"(?:{_PASSWORD}|{_TOKEN})(?:[_-]?[0-9]|_(?i:prod|dev|test|staging|old|new|value))?"
_TYPE = rf"(?::{BLANK}*&?(?i:str|string){BLANK}*)?"
_SIGN = rf"(?:{QUOTE}\]?)?{BLANK}*{_TYPE}(?::=|=>|[:=]){BLANK}*"
_FLAG = rf"--[a-z-]*(?:password|passphrase|token|secret|api-key)(?:{BLANK}+|{QUOTE}, ?)"
_PAIR = rf"{_NAME}(?:{QUOTE})?(?:,|\s|\\+n)+(?:{QUOTE})?[vV]alue(?:{QUOTE})?[:=] ?"
_PROSE = r"(?i:password|passphrase|api key|token|secret) (?:is:?|was|to) "
_TAG = r"<\w*(?i:password|secret|token|apikey)>"
_LEAD = f"(?:{_PAIR}|{_NAME}{_SIGN}|(?i:api key): |{_FLAG}|{_PROSE}|{_TAG})"
_LEADS = compiled(_LEAD)
# Without quotes or a digit it can only be a password, or a variable of the environment.
_LEAD_HINT = (
    rf"""{_LEAD}(?:{QUOTE}|[^\s"(]*[0-9!@#%]|[A-Za-z_+/-]{{20}})|{_PASSWORD}(?:{_SIGN}|>)[^ ]"""
    rf"|(?:SECRET|TOKEN|KEY|AUTH)\w*=[^ ]|{_FLAG}|{_PAIR}"
)
_NAMES = compiled(f"{_NAME}$")
_PASSWORD_NAMES = compiled(_PASSWORD)
_OTHER_NAMES = compiled(
    r"(?i)(?:page|next|continuation|sync|cursor|cancel\w*|pad|[eb]os|unk|mask|sep|cls|stop|idempotency|public"
    r"|publishable|cache|primary|foreign|sort|partition|storage)[_-]?(?:token|key)"
    r"|(?-i:\b(?:OLD)?PWD)"
)
_IN_NAMES = (string.ascii_letters + string.digits + "_.-").encode()
_BARE = compiled(r"""(?:[^\s\x00"'`\\]|\\[^nrt"'\\\s\x00])+""")
_OPENING_QUOTE = compiled(f"[bru]?({QUOTE})")
_CODE = compiled(
    r"[!&*(]*[A-Za-z_@$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*(?:[(\[<].*)"
    r"|[!&*]*[A-Za-z_][\w$]*(?:(?:\??\.|::|->)[A-Za-z_][A-Za-z_]*[0-9]?)+!?|[(\[{=>].*"
)
_IDENTIFIER = compiled(
    r"[&*@:]?(?:[A-Za-z_-]+|[a-z]+(?:_[a-z0-9]+)*_[a-z]+[0-9]?|(?i:u?int|[uif]|float|bytes)[0-9]+(?:Array)?)[?!]?"
)
_NOT_A_WORD_FOR_IT = compiled(
    r"(?i).*(?:pass|pwd|secret).+|.+(?:pass|pwd|secret).*|str|string|text|bytes|bool|boolean|int|number|any|unknown"
    r"|object|optional|required|yes|no|the|value|varchar"
)
_LOCATION = compiled(
    r"[a-z+]+://.*|(?:~|\.\.?)?/[a-z.][\w.-]*(?:/[a-z_.][a-zA-Z_.-]*[0-9]*)+|[A-Z]:\\.*|[\w./-]+\.(?:pem|key|json|txt)"
)
_RANDOM = compiled(r"[0-9].*[A-Za-z]|[A-Za-z].*[0-9]|(?:[a-z].*[A-Z]{2}.*){2}")
_LONGEST = 4096

_IN_URL = r""":(?:\\*/){2}[^\s\x00:/"'\\]*:([^\s\x00/"\\]+)@[\w\[$]"""
_IN_HEADER = (
    rf"(?:(?i:authorization)(?:{QUOTE})?\]?[:=, \x00]+(?:{QUOTE})?(?:[A-Za-z-]+ )?|Bearer )"
    r"((?:[\w.~+/-]|\\+/){8,}=*)"
)
_IN_QUERY = (
    r"(?:[?&]|&amp;)(?i:key|sig|signature|x-amz-signature|x-goog-signature|auth|code)=([\w%.~+/-]{16,}=*)"
)
_IN_COOKIE = rf"""(?i:cookie)(?:{QUOTE})?[:\x00] ?(?:{QUOTE})?([\w.-]+=[^\x00\r\n"'\\]+)"""
_ARGUMENTS = r"[^\x00\n|;]*?"
_COMMAND = "|".join(
    (
        rf"(?:mysql\w*|mariadb){_ARGUMENTS} -p",
        r"sshpass -p ?",
        rf"(?:docker|podman) login{_ARGUMENTS} -p ",
        rf"redis-cli{_ARGUMENTS} -a ",
        rf"""curl {_ARGUMENTS}(?:-u|--user) ?(?:{QUOTE})?[^\s\x00:"']+:""",
        rf"(?i:identified by|with password) {QUOTE}",
        r"machine \S+\s+login \S+\s+password ",
    )
)
_IN_COMMAND = rf"""(?:{_COMMAND})(?:{QUOTE})?([^\s\x00"'`\\]+)"""
_COMMAND_HINT = (
    r"mysql|mariadb|sshpass|(?:docker|podman) login|redis-cli|curl |(?i:identified by|with password) "
    r"|machine [^ ]+(?: |\\+[nrt])+login "
)
_PASSWORD_PLACE = compiled(rf"(?:{_LEAD}|:(?:\\*/){{2}}[^\s:/]*:|{_COMMAND})(?:[bru]?{QUOTE})?$")
_COOKIE_VALUES = compiled(r"=([^;\s]{12,})")


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    data = encoded(name)
    return _NAMES.search(data) is not None and _OTHER_NAMES.search(data) is None


def kind_under(name: str, value: str) -> tuple[str, str] | None:
    """The kind and label of a literal value that stands under a secret's name, if it is a secret."""
    data = encoded(value)
    if is_stand_in(value) or len(data) > _LONGEST or "\n" in value or _LOCATION.fullmatch(data):
        return None
    if _PASSWORD_NAMES.search(encoded(name)):
        # A sentence about a password is a caption or a message.
        is_caption = " " in value and ("password" in value.lower() or value.endswith((".", ":", " ")))
        return None if is_caption else ("password", "Password")
    if len(value) < 8 or " " in value:
        return None
    # People choose secrets, but machines make keys and tokens.
    is_telling = "secret" in name.lower() and (name.isupper() or not _NOT_A_WORD_FOR_IT.fullmatch(data))
    is_key = _RANDOM.search(data) and (len(value) >= 16 or "API" in name or not name.endswith("_KEY"))
    return ("api-key", "Secret or token") if is_telling or is_key else None


def is_password_place(before: str) -> bool:
    return _PASSWORD_PLACE.search(encoded(unquote(unquote(before)))) is not None


def _find_named(text: bytes) -> Iterator[Hit]:
    found_up_to = 0
    for lead in _LEADS.finditer(text):
        start, position = lead.span()
        # Each tail of a value would be a finding of its own, and replacing them all is quadratic.
        if position < found_up_to:
            continue
        if text[start] not in _IN_NAMES and text[start : start + 1] != b"<":
            start += 1
        window = start if text.startswith(b"<", start) else max(0, start - 60)
        name_start = window + len(text[window:start].rstrip(_IN_NAMES))
        written_lead = text[name_start:position]
        if _OTHER_NAMES.search(written_lead):
            continue
        name = decoded(written_lead).rstrip("\\\"'`]:=> \t")
        if quote := _OPENING_QUOTE.match(text, position):
            start, end = quote.end(), _closing(text, quote.end(), quote.group(1))
            # In `"password: " + name`, the quote closes a string.
            if text[start : start + 1] in b" ,;)+" or text[start:end] == b"\\n":
                continue
        elif bare := _BARE.match(text, position, position + _LONGEST + 2):
            opener = text[name_start - 1 : name_start] or b"\0"
            start, end = position, position + len(_bare_value(opener, written_lead, bare.group()))
            if end - start > _LONGEST or not _is_literal(text, name_start, start, end):
                continue
        else:
            continue
        value = unescaped(decoded(text[start:end]))
        if kind := kind_under(name, value):
            found_up_to = end
            yield Hit(start, end, kind[0], kind[1], value)


def _closing(text: bytes, start: int, quote: bytes) -> int:
    """Where a quoted value ends: at its quote, or at the end of the line if it was cut short."""
    line = text[start : start + _LONGEST + 1].partition(b"\0")[0].partition(b"\n")[0]
    end = line.find(quote)
    while end >= 0:
        # An escaped quote has an odd number of this level's backslashes in front.
        backslashes = end - len(line[:end].rstrip(b"\\"))
        if backslashes // len(quote) % 2 == 0:
            return start + end
        end = line.find(quote, end + 1)
    return start + len(line.removesuffix("…".encode()))


def _bare_value(opener: bytes, lead: bytes, run: bytes) -> bytes:
    run = run.removesuffix("…".encode())
    if lead.startswith(b"<"):
        return run[: max(0, run.find(b"</"))]
    if opener in b"?&":
        return run.partition(b"&")[0].rstrip(b").,;")
    if opener == b";":
        return run.partition(b";")[0]
    return run.removesuffix(b";") if _is_environment(lead) else run.rstrip(b",;)]}.:")


def _is_environment(lead: bytes) -> bool:
    # A backslash-n in front leaves its letter on the name.
    return lead[1:].isupper() and lead.endswith(b"=")


def _is_literal(text: bytes, name_start: int, start: int, end: int) -> bool:
    """Whether a value without quotes is text, as in a settings file, rather than code or prose."""
    lead, value = text[name_start:start], text[start:end]
    opener = text[name_start - 1 : name_start] or b"\0"
    if _CODE.fullmatch(value) and not (_is_environment(lead) and _is_scrambled(value)):
        return False
    if _is_environment(lead) or (opener in b"?&;" and lead.endswith(b"=")) or lead.startswith(b"<"):
        return True
    if not _IDENTIFIER.fullmatch(value):
        return len(value) >= 4
    if len(value) >= 20 and _RANDOM.search(value):
        return True
    if _NOT_A_WORD_FOR_IT.fullmatch(value) or not (value.islower() and value.replace(b"-", b"").isalpha()):
        return False
    if lead.startswith(b"--"):
        return lead.endswith(b"=") or text[end : end + 2] in (b" -", b"\0") or text[end : end + 1] in b"\n\0"
    # A plain word counts where it has a line of YAML or of a properties file to itself.
    line = text[max(0, name_start - 40) : name_start].replace(b"\0", b"\n").replace(b"\\n", b"\n")
    line = line.rpartition(b"\n")[2]
    is_alone = not line.strip(b" \t+-0123456789" + "→".encode()) or opener == b"\\"
    is_alone = is_alone or lead.endswith(b"value: ")
    is_setting = lead.endswith(b": ") or (lead.endswith(b"=") and not lead.endswith(b" ="))
    return is_alone and is_setting and text[end : end + 1] in b'\r\n\0\\"'


def _is_scrambled(value: bytes) -> bool:
    return not value.endswith((b")", b"]", b"(", b"[", b",")) and any(byte in b"0123456789" for byte in value)


def _placed(pattern: str, kind: str, label: str, hint: str | None = None, tail: bytes = b"") -> Detector:
    """Signs of `tail` at the end of a value belong to what follows it, unless a quote comes next."""
    places = compiled(pattern)

    def find(text: bytes) -> Iterator[Hit]:
        for match in places.finditer(text):
            is_quoted = text[match.end(1) : match.end(1) + 1] in (b"'", b'"', b"\\")
            written = match.group(1) if is_quoted else match.group(1).rstrip(tail)
            value = unescaped(decoded(written).removesuffix("…"))
            if value and not is_stand_in(value) and (kind == "password" or _is_token(written)):
                yield Hit(match.start(1), match.start(1) + len(written), kind, label, value)

    return Detector(hint or pattern, find)


def _is_token(value: bytes) -> bool:
    is_scrambled = value.endswith(b"=") or _RANDOM.search(value) is not None
    return is_scrambled and not (len(value) < 24 and _CODE.fullmatch(value))


_COOKIES = compiled(_IN_COOKIE)


def _find_cookies(text: bytes) -> Iterator[Hit]:
    for header in _COOKIES.finditer(text):
        for match in _COOKIE_VALUES.finditer(text, *header.span(1)):
            value = decoded(match.group(1))
            if _is_token(match.group(1)) and not is_stand_in(value):
                yield Hit(match.start(1), match.end(1), "api-key", "Cookie", value)


DETECTORS = (
    _placed(_IN_URL, "password", "Password in a URL"),
    _placed(_IN_HEADER, "api-key", "Authorization header"),
    _placed(_IN_QUERY, "api-key", "Token in a URL"),
    _placed(_IN_COMMAND, "password", "Password in a command", _COMMAND_HINT, tail=b";&|),"),
    Detector(rf"(?i:cookie)(?:{QUOTE})?: ?(?:{QUOTE})?[\w.-]+=", _find_cookies),
    Detector(_LEAD_HINT, _find_named),
)

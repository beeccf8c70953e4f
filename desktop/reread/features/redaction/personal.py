"""Finds e-mail, network and postal addresses, and phone, card, bank and national numbers, by their format."""

import ipaddress
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import phonenumbers
from stdnum import iban, luhn

from reread.features.redaction.matching import (
    ESCAPE,
    WORD_START,
    Detector,
    Hit,
    any_of,
    compiled,
    hit_of,
    text_before,
)

_LETTER = r"[A-Za-z0-9À-ſЀ-ѿ]"
_EMAILS = compiled(
    rf"(?:{ESCAPE})?({_LETTER}(?:{_LETTER}|[._+-]|'[A-Za-z][A-Za-z])*@(?:(?:{_LETTER}|-)+\.)+[A-Za-z]{{2,}})"
)
_NOT_EMAILS = compiled(
    r"(?i)(?:git|hg|no-?reply)@.*|.*@(?:[0-9.]+x\.\w+|v?[0-9]+\.[0-9].*|(?:self|this|np|torch)\..*|"
    r"(?:openssh\.com|libssh\.org))"
    r"|.*\.(?:png|jpe?g|gif|svg|webp|[cm]?js|[jt]sx|ts|json|css|html|txt|ya?ml|tgz|patch|service|socket|timer)"
)
_SCOPE = compiled(r"@[\w-]+/$")
_IN_AUTHORITY = compiled(r"""://[^\s\x00/"',]*$""")

# Not the decimals of a number, nor a part of a UUID or a file's name.
_NUMBER_START = rf"(?:^|[^\w.-]|[^\w]-|{ESCAPE})"
_GOES_ON = re.compile(r"\w|[.-][0-9]|-[0-9a-f]{4}|:[0-9a-f]{2}:", re.ASCII)
_DECIMAL = compiled(r"\+[0-9]{4,}\.[0-9]+")
_INTERNATIONAL = r"\+[1-9](?:[ ().-]{0,2}[0-9]){7,14}"
_AMERICAN_START = any_of(
    r"\([2-9][0-9]{2}\) ?[0-9]{3}[ .-]",
    r"[2-9][0-9]{2} [2-9][0-9]{2} ",
    r"[2-9][0-9]{2}(?:-[0-9]{3}-|\.[0-9]{3}\.)",
)
_AMERICAN = rf"(?:1[ .-])?(?:{_AMERICAN_START})[0-9]{{4}}"
_CARD = rf"{_NUMBER_START}([2-6][0-9]{{3}}(?:[0-9]{{10,15}}|(?:[ -][0-9]{{4}}){{3}}|[ -][0-9]{{6}}[ -][0-9]{{4,5}}))"
_ISSUED = compiled(
    r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|6(?:011|[245]\d\d)\d{12}(?:\d{3})?"
)
_IBAN = rf"{WORD_START}([A-Z]{{2}}[0-9]{{2}}(?: ?[A-Z0-9]{{4}}){{2,7}}(?: ?[A-Z0-9]{{1,3}})?)"
_NATIONAL = any_of(
    r"\(?0[1-9]\d{0,3}\)?(?: ?[/-] ?| |\.)\d{2,8}(?:[ .-]\d{2,4}){0,3}",  # Most countries: a leading zero
    r"00[1-9]\d{0,2}(?: \d{1,4}){3,5}",  # 00 and a country's code
    r"\(\d\d\) 9?\d{4}-\d{4}",  # Brazil
    r"1[3-9]\d[ -]\d{4}[ -]\d{4}",  # China
    r"[6-9]\d{4} \d{5}",  # India
    r"8 \(\d{3}\) \d{3}-\d\d-\d\d",  # Russia
)
_HOME_REGIONS = ("GB", "DE", "FR", "JP", "AU", "NL", "IT", "BR", "CN", "IN", "RU", "CH", "KR", "SE")
_DATE = re.compile(r"\d\d[ ./-]\d\d[ ./-](?:19|20)\d\d\b")
_NATIONAL_ID = any_of(
    r"\d{3}-\d\d-\d{4}",  # United States
    r"[A-CEGHJ-PR-TW-Z]{2}(?:\d{6}| \d\d \d\d \d\d )[A-D]",  # United Kingdom
    r"\d{3}\.\d{3}\.\d{3}-\d\d|\d\d\.\d{3}\.\d{3}/\d{4}-\d\d",  # Brazil
    r"[A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]",  # Italy
    r"[XYZ\d]\d{7}-?[G-Z]",  # Spain
    r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]",  # China
    r"(?:19|20)\d\d[01]\d[0-3]\d-\d{4}",  # Sweden
    r"[A-Z]{3}P[A-Z]\d{4}[A-Z]",  # India
    r"[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d",  # Mexico
    r"\d\d[01]\d[0-3]\d-[1-4]\d{6}",  # Korea
    r"756\.\d{4}\.\d{4}\.\d\d",  # Switzerland
)
_SPELLED_EMAIL = (
    r"([\w.+-]+ ?[\[(](?i:at)[\])] ?[\w-]+(?:(?: ?[\[(](?i:dot)[\])] ?|\.)[\w-]+)+"
    r"|[\w.]+ at [\w-]+ dot [a-z]{2,3}\b)"
)

_IPV4 = rf"(?:^|[^\w.]|{ESCAPE})(\d{{1,3}}(?:\.\d{{1,3}}){{3}})"
_IPV4_IN_HOST = r"\b(?:ec2|ip)-(\d{1,3}(?:-\d{1,3}){3})"
_IPV6 = r"(?:^|[^\w:.])((?:[23][0-9a-fA-F]{3}|[fF][c-eC-E][0-9a-fA-F]{2}):(?:[0-9a-fA-F]{0,4}:){1,6}[0-9a-fA-F]{1,4})"
_MAC = (
    r"(?:^|[^\w:.-]|[g-zG-Z]:)((?:[[:xdigit:]]{2}:){5}[[:xdigit:]]{2}|"
    r"(?:[[:xdigit:]]{2}-){5}[[:xdigit:]]{2}|(?:[[:xdigit:]]{4}\.){2}[[:xdigit:]]{4})"
)
# Public name servers, and the clouds' own address, are the same for everyone.
_EVERYONES = ("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9", "169.254.169.254")
_BEFORE_VERSION = re.compile(
    r"(?i)(?:version|\bver|\bv|build|release|section|\boid|upgraded? to)\W{0,4}$|(?:==|[a-z][/-])$"
)

_PROPER = "[A-ZÀ-ÞĀ-ſА-Я][A-Za-zÀ-ſА-я'’.-]*"
_ENGLISH_STREETS = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Close|Terrace"
    "|Crescent|Square|Mews|Grove|Row|Walk|Hill|Parkway|Pkwy|Highway|Hwy|Circle|Gardens|Trail"
)
_STREET_SUFFIXES = (
    r"stra(?:ß|ss)e|str\.|weg|platz|allee|gasse|straat|laan|gracht|gatan|vägen|vej|gade|katu| Stra(?:ß|ss)e"
)
_FRENCH_STREETS = "rue|avenue|boulevard|chemin|allée|impasse|quai"
_STREET_PREFIXES = r"Calle|Avenida|Av\.|Paseo|Plaza|Rua|Via|Viale|Piazza|Corso|ul\.|ул\."
_FLAT = r"(?: [NS][EW]?\b)?(?:\.?,? (?:Apt|Apartment|Suite|Ste|Unit|Flat|#)\.? ?\w+)?"
_STREET = any_of(
    rf"\d{{1,5}}[A-Za-z]? (?:(?:{_PROPER}|\d+(?:st|nd|rd|th)) ){{1,3}}(?:{_ENGLISH_STREETS})\b{_FLAT}",
    rf"{_PROPER}(?:{_STREET_SUFFIXES}) \d{{1,4}}[a-z]?",
    rf"\d{{1,4}}(?: bis)?,? (?i:{_FRENCH_STREETS})(?: (?:de|du|des|la))* (?:[dl]')?{_PROPER}(?: {_PROPER})*",
    rf"(?:{_STREET_PREFIXES})(?: (?:de|del|la|da|do|dos|das))*(?: {_PROPER}){{1,3}},? \d{{1,4}}",
    r"〒\d{3}-\d{4} ?[^\s\x00]*",
    r"P\.? ?O\.? Box \d+",
)
_CODE_THEN_TOWN = rf"\d{{4,5}}(?: [A-Z]{{2}})? {_PROPER}"
_STATE_AND_CODE = r"[A-Z]{2,3} \d{4,5}(?:-\d{4})?|(?:[A-Z]{2} )?[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]"
_TOWN = rf"(?:(?:, ?|\n)(?:{_CODE_THEN_TOWN}|{_PROPER}(?: {_PROPER})?,? (?:{_STATE_AND_CODE})))?"
_POSTCODE = r"\b([A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2})\b"


def _find_emails(text: str) -> Iterator[Hit]:
    for match in _EMAILS.finditer(text):
        start, end = match.span(1)
        is_other = _NOT_EMAILS.fullmatch(match.group(1)) or text.startswith("(", end)
        # A decorator after a backslash-n.
        is_other = is_other or text.startswith(("\\n@", "\\t@"), max(0, start - 1))
        before = text[max(0, start - 200) : start]
        is_package = text.startswith("/", end) and _SCOPE.search(before)
        if not (is_other or is_package or _IN_AUTHORITY.search(before)):
            yield hit_of(match, "email", "E-mail address")


@lru_cache(maxsize=4096)
def _phone_in(candidate: str) -> str | None:
    """Returns the longest start of the candidate that could be a phone number, since other digits may follow."""
    while len(candidate) > 8 and not _DECIMAL.fullmatch(candidate):
        try:
            number = phonenumbers.parse(candidate, "US")
            if (
                phonenumbers.is_possible_number_with_reason(number)
                == phonenumbers.ValidationResult.IS_POSSIBLE
            ):
                return candidate
        except phonenumbers.NumberParseException:
            pass
        candidate = candidate.rpartition(" ")[0]
    return None


def _card_in(candidate: str) -> str | None:
    digits = candidate.replace(" ", "").replace("-", "")
    return candidate if _ISSUED.fullmatch(digits) and luhn.is_valid(digits) else None


def _iban_in(candidate: str) -> str | None:
    while candidate and not iban.is_valid(candidate, check_country=False):
        candidate = candidate.rpartition(" ")[0]
    return candidate


@lru_cache(maxsize=4096)
def _national_phone_in(candidate: str) -> str | None:
    digits = sum(map(str.isdigit, candidate))
    if digits < 9 or _DATE.match(candidate) or candidate.count(".") in (1, 2, 3):
        return None
    numbers = (phonenumbers.parse(candidate, region) for region in _HOME_REGIONS)
    try:
        return candidate if any(map(phonenumbers.is_valid_number, numbers)) else None
    except phonenumbers.NumberParseException:
        return None


def _ip_in(candidate: str) -> str | None:
    try:
        address = ipaddress.ip_address(candidate.replace("-", "."))
    except ValueError:
        return None
    is_nobodys = address.is_loopback or address.is_multicast or address.is_reserved or candidate in _EVERYONES
    # Four small numbers are a version, and a last zero names a whole network.
    is_other = address.version == 4 and (
        max(address.packed) < 10 or address.packed[0] < 5 or not address.packed[3]
    )
    return None if is_nobodys or is_other else candidate


def _mac_in(candidate: str) -> str | None:
    is_decimal = "." in candidate and candidate.replace(".", "").isdigit()
    return candidate if len(set(candidate)) > 3 and not is_decimal else None


def _shaped(pattern: str, kind: str, label: str, valid_part: Callable[[str], str | None] = str) -> Detector:
    numbers = compiled(pattern)

    def find(text: str) -> Iterator[Hit]:
        for match in numbers.finditer(text):
            start = match.start(1)
            value = valid_part(match.group(1))
            is_version = label == "IP address" and _BEFORE_VERSION.search(text_before(text, start, 20))
            if value and not is_version and not _GOES_ON.match(text, start + len(value)):
                yield Hit(start, start + len(value), kind, label, value)

    return Detector(pattern, find)


DETECTORS = (
    Detector(r"[À-ѿ\w+.-]@[À-ѿ\w-]+\.", _find_emails),
    _shaped(_SPELLED_EMAIL, "email", "E-mail address"),
    _shaped(f"{_NUMBER_START}({_INTERNATIONAL})", "phone", "Phone number", _phone_in),
    _shaped(f"{_NUMBER_START}({_AMERICAN})", "phone", "Phone number", _phone_in),
    _shaped(rf"(?:^|[^\w.:/ -]|[^\d] )({_NATIONAL})", "phone", "Phone number", _national_phone_in),
    _shaped(_CARD, "card", "Card number", _card_in),
    _shaped(_IBAN, "bank", "IBAN", _iban_in),
    _shaped(f"{_NUMBER_START}({_NATIONAL_ID})", "id-number", "Identity number"),
    _shaped(_IPV4, "ip", "IP address", _ip_in),
    _shaped(_IPV4_IN_HOST, "ip", "IP address in a host name", _ip_in),
    _shaped(_IPV6, "ip", "IP address", _ip_in),
    _shaped(_MAC, "mac", "MAC address", _mac_in),
    _shaped(rf"(?:^|\W)((?:{_STREET}){_TOWN})", "address", "Postal address"),
    _shaped(_POSTCODE, "address", "Postal code"),
)

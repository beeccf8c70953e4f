"""Tells ordinary words, names of people and random strings apart, with the word lists of zxcvbn."""

import re
from functools import cache, lru_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Words of programmers that the lists, which come from Wikipedia, films and leaked passwords, do not have.
_TECHNICAL = word_set("""
    api app args argon async auth authorization aws backend bcrypt bool boolean changeme cli cmd config ctx
    csrf css db decrypt dev dict docker elastic encrypt enum env faq frontend func git github gitlab grafana
    hash hex hmac html http https impl init int json jwt kafka keychain keycloak keyring keystore kubernetes
    kwargs localhost logout mariadb md middleware minio mongo mongodb mysql nginx npm num oauth onboard
    param params passphrase passwd pbkdf pem pkcs plaintext postgres postgresql prod rabbitmq redis regex
    repo req rsa scrypt sdk sha signin signup sql sqlite src ssh ssl stderr stdin stdout str struct
    timestamp tls tmp tokenize uint uri url username utf util utils uuid validate var varchar webhook
    whitespace xml yaml
""")
# No password, name or seed phrase is made with these, and nearly every sentence has one.
FUNCTION_WORDS = word_set("""
    a an and are as at be been but by can could did do does for from has have if in is it its must no not of
    on or should than that the their then these this to was were which will with would your
""")
_AFFIXED = re.compile(r"(?:un|re|mis|pre|non|de)?([a-z]{3,}?)(?:s|es|e?d|ing|ly|able|less|er|ation)?")
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")


@cache
def _listed(*lists: str) -> frozenset[str]:
    # Late, since it takes a twentieth of a second.
    from zxcvbn.frequency_lists import FREQUENCY_LISTS

    return frozenset(word for name in lists for word in FREQUENCY_LISTS[name])


@lru_cache(maxsize=1 << 14)
def is_word(text: str) -> bool:
    """Tells whether the text is a word of English or of programming, in any case."""
    word, words = text.lower(), _listed("english_wikipedia", "us_tv_and_film", "passwords")
    if not word.isalpha():
        return False
    stems = [word, word.removesuffix("s")]
    if affixed := _AFFIXED.fullmatch(word):
        stems += [affixed[1], f"{affixed[1]}e"]
    return any(stem in words or stem in _TECHNICAL for stem in stems)


def is_given_name(text: str) -> bool:
    return text.lower() in _listed("male_names", "female_names")


def is_surname(text: str) -> bool:
    return text.lower() in _listed("surnames")


def is_known(text: str) -> bool:
    """Tells whether the text is a common word, given name or surname."""
    return is_word(text) or is_given_name(text) or is_surname(text)


def is_popular_password(text: str) -> bool:
    return text.lower() in _listed("passwords")


def is_technical(text: str) -> bool:
    return text.lower() in _TECHNICAL


def pieces_of(name: str) -> list[str]:
    """Splits an identifier of any naming style into its words and numbers."""
    return _PIECES.findall(name)


def is_made_of_words(text: str) -> bool:
    """Tells whether the text consists mostly of known words, as identifiers and paths do."""
    pieces = pieces_of(text)
    worded = sum(
        len(piece) for piece in pieces if (len(piece) > 3 and is_known(piece)) or is_technical(piece)
    )
    return worded * 5 >= sum(map(len, pieces)) * 3


def is_random(text: str) -> bool:
    """Tells whether the text switches between small letters, capitals and digits as often as random text."""
    pieces = pieces_of(text)
    return len(pieces) > 3 and sum(map(len, pieces)) < 3.7 * len(pieces) and not is_made_of_words(text)

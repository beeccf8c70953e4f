"""Reads the model-written cases in `cases/` and fills them with values made from a seed.

A line is one case. `«…»` marks what must be removed, `{a20}` or `{pw}` stands for a made-up
value, `{pw|url}` encodes it, `⏎` is a line break and `␛` is the escape character.
"""

import base64
import json
import random
import re
import string
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

FOLDER = Path(__file__).with_name("cases")
ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALPHANUMERIC,
    "b": ALPHANUMERIC + "+/",
    "u": ALPHANUMERIC + "-_",
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "d": string.digits,
    "n": "2345678",
    "l": string.ascii_lowercase + string.digits,
    "w": string.ascii_lowercase,
    "U": string.ascii_uppercase + string.digits,
    "L": string.ascii_uppercase,
    "B": string.ascii_uppercase + "234567",
}
WORDS = [
    "amber",
    "badge",
    "cabin",
    "dolphin",
    "eagle",
    "fabric",
    "garlic",
    "harbor",
    "island",
    "jungle",
    "kitten",
    "lemon",
    "maple",
    "noodle",
    "olive",
    "pepper",
    "quantum",
    "rabbit",
    "saddle",
    "tiger",
    "umbrella",
    "velvet",
    "walnut",
    "yellow",
    "zebra",
]
ENCODINGS = {
    "base64": lambda value: base64.b64encode(value.encode()).decode(),
    "url": lambda value: quote(value, safe=""),
    "json": lambda value: json.dumps(value)[1:-1],
    "fours": lambda value: " ".join(re.findall(".{1,4}", value)),
    "dashes": lambda value: "-".join(re.findall(".{1,4}", value)),
}
LONGEST_REMNANT = 5


@dataclass(frozen=True)
class Case:
    template: str
    text: str
    values: tuple[str, ...]

    @property
    def held_out(self):
        return zlib.crc32(self.template.encode()) % 2 == 1

    def leaks_in(self, redacted):
        """Whether six characters in a row of any value, or all of a shorter one, are left."""
        around = self.text
        for value in self.values:
            around = around.replace(value, "\0")
        for value in self.values:
            size = min(len(value), LONGEST_REMNANT + 1)
            parts = (value[at : at + size] for at in range(len(value) - size + 1))
            if any(part in redacted and part not in around for part in parts):
                return True
        return False


class Values:
    """Made-up values, with a method for each name that a case may use."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, template):
        return re.sub(r"\{([a-zA-Z]+)(\d*)(?:\|(\w+))?\}", self._value, template)

    def _value(self, match):
        name, length, encoding = match.groups()
        if length and name in ALPHABETS:
            value = "".join(self.random.choices(ALPHABETS[name], k=int(length)))
        elif hasattr(self, name):
            value = getattr(self, name)()
        else:
            return match[0]
        return ENCODINGS[encoding](value) if encoding else value

    def _word(self):
        return self.random.choice(WORDS)

    def _syllables(self, count):
        pick = self.random.choice
        return "".join(pick("bdklmnrstv") + pick("aeiou") for _ in range(count))

    def weak(self):
        return self._word() + self.fill(self.random.choice(["{d2}", "{d4}", "{n1}", "{w3}"]))

    def pw(self):
        word, other = self._word().title(), self._word().title()
        shapes = ["{a14}", word + "{d4}!", word + "-" + other + "{d2}", "{a5}_{a6}{n1}"]
        return self.fill(self.random.choice(shapes))

    def sym(self):
        return "".join(self.fill("{a3}") + self.random.choice("!#$%&*@^?+(") for _ in range(4))

    def phrase(self):
        return " ".join(self.random.sample(WORDS, 4))

    def seed(self):
        return " ".join(self.random.sample(WORDS, 12))

    def uuid(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def userpw(self):
        return f"deploy:{self.pw()}"

    def envline(self):
        return f"HOST=db\nDB_PASSWORD={self.pw()}\n"

    def jwt(self):
        parts = ('{"alg":"HS256"}', self.fill('{"sub":"{d9}"}'))
        encoded = [base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts]
        return ".".join([*encoded, self.fill("{u43}")])

    def pem(self):
        title = "PRIVATE KEY-----"
        return self.fill(f"-----BEGIN {title}\n" + "{b64}\n" * 3 + f"-----END {title}")

    def given(self):
        return self._syllables(3).title()

    def surname(self):
        return self._syllables(3).title() + "n"

    def name(self):
        return f"{self.given()} {self.surname()}"

    def user(self):
        return self._syllables(4)

    def o(self):
        return str(self.random.randrange(2, 250))

    def ip(self):
        return self.random.choice(["34", "81", "151", "188"]) + self.fill(".{o}.{o}.{o}")

    def ipdash(self):
        return self.ip().replace(".", "-")

    def _luhn(self, digits):
        doubled = (int(d) * (2 - at % 2) for at, d in enumerate(reversed(digits)))
        return digits + str(-sum(n // 10 + n % 10 for n in doubled) % 10)

    def card(self):
        return self._luhn(self.fill(self.random.choice(["4{d14}", "53{d13}"])))

    def amex(self):
        number = self._luhn(self.fill("37{d12}"))
        return f"{number[:4]} {number[4:10]} {number[10:]}"

    def _iban(self, country, account):
        number = int("".join(str(int(c, 36)) for c in f"{account}{country}00"))
        return f"{country}{98 - number % 97:02}{account}"

    def iban(self):
        return self._iban("DE", self.fill("{d18}"))

    def ibangb(self):
        return self._iban("GB", self.fill("{L4}{d14}"))


def read(name, seed=0):
    """The cases of `cases/NAME.txt`."""
    lines = (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [_case(line, seed) for line in lines if not line.startswith("## ")]


def _case(template, seed):
    filled = Values(f"{seed}{template}").fill(template).replace("⏎", "\n").replace("␛", "\x1b")
    values = re.findall("«(.*?)»", filled, re.DOTALL)
    return Case(template, re.sub("[«»]", "", filled), tuple(values))

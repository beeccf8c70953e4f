"""Invented secrets and personal data, put together at run time so that no scanner finds one in this file."""

import base64
import json
import random
import string
from urllib.parse import quote, quote_plus

from stdnum import iban, luhn
from stdnum.us import rtn

PLAIN = string.ascii_letters + string.digits
URL_SAFE = PLAIN + "_-"
HEX = "0123456789abcdef"
CAPITALS = string.ascii_uppercase + "234567"

# A prefix, with a bar that keeps scanners off it; what follows; how much of that.
_KEYS = (
    ("sk-|ant-api03-", URL_SAFE, 95),
    ("sk-|ant-oat01-", URL_SAFE, 95),
    ("sk-|proj-", URL_SAFE, 156),
    ("sk-|or-v1-", HEX, 64),
    ("sk|-", PLAIN, 48),
    ("sk|-", HEX, 32),
    ("AI|za", URL_SAFE, 35),
    ("ya|29.", URL_SAFE, 120),
    ("GOC|SPX-", URL_SAFE, 28),
    ("AK|IA", CAPITALS, 16),
    ("AS|IA", CAPITALS, 16),
    ("gh|p_", PLAIN, 36),
    ("gh|s_", PLAIN, 36),
    ("github|_pat_11", PLAIN + "_", 80),
    ("gl|pat-", URL_SAFE, 20),
    ("h|f_", string.ascii_letters, 34),
    ("xo|xb-2048-4096-", PLAIN, 24),
    ("hooks.sla|ck.com/services/T0A1B2C3D/B4E5F6G7H/", PLAIN, 24),
    ("70123|45678:AA", URL_SAFE, 33),
    ("sk_|live_", PLAIN, 99),
    ("wh|sec_", PLAIN, 32),
    ("S|G.q3Zr8LmN0pXw7KdT5vBy2c.", URL_SAFE, 43),
    ("np|m_", PLAIN, 36),
    ("py|pi-AgEIcHlwaS5vcmc", URL_SAFE, 130),
    ("gs|k_", PLAIN, 52),
    ("xa|i-", PLAIN, 80),
    ("pp|lx-", PLAIN, 48),
    ("do|p_v1_", HEX, 64),
    ("shp|at_", HEX, 32),
    ("lin_|api_", PLAIN, 40),
)
_SURROUNDINGS = (
    "Use {} for this.",
    "`{}`",
    "first line\\n{}\\nlast line",
    "+{}\n",
    "\x1b[32m{}\x1b[0m",
    "    12→{}",
    "値は{}です",
)
PASSWORD_PLACES = (
    "DB_PASSWORD={}\nDB_PORT=5432",
    "export PGPASSWORD='{}'",
    'SMTP_PASS="{}"',
    '{{"user": "app", "password": "{}"}}',
    "db:\n  password: {}\n  port: 5432",
    "connect(host=host, password='{}')",
    'const adminPassword: string = "{}";',
    "postgres://app:{}@db.internal:5432/shop",
    "redis://:{}@cache:6379",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    "https://shop.example/login?user=app&password={}&next=home",
    "mysql -u app -p{} shop",
    "curl -u app:{} https://shop.example",
    "deploy --password {} --force",
    "CREATE USER app IDENTIFIED BY '{}';",
    "<password>{}</password>",
    "- name: DB_PASSWORD\n  value: {}",
    "The password is {} for now.",
)
_TOKEN_PLACES = (
    "Authorization: Bearer {}",
    "curl -H 'Authorization: Basic {}' https://shop.example",
    '{{"Authorization": "Token {}"}}',
    "X-Api-Key: {}",
    "Cookie: theme=dark; sid={}; lang=en",
    "aws_secret_access_key = {}",
    "SERVICE_TOKEN={}",
    "SECRET_KEY_BASE={}",
    '{{"client_secret":"{}"}}',
    "apiKey: '{}',",
    "//registry.example/:_authToken={}",
    "AccountName=shop;AccountKey={};EndpointSuffix=example",
    "https://shop.example/feed?access_token={}&page=2",
    "https://files.example/a.zip?sv=2024&sig={}",
)
_USER_PLACES = (
    "/home/{0}/code/shop",
    "cd /Users/{0} && ls",
    "C:\\Users\\{0}\\Desktop",
    "file:///Users/{0}/notes.md",
    "/mnt/c/Users/{0}/code",
    "projects/-Users-{0}-code-shop/1.jsonl",
    "projects/C--Users-{0}-shop",
    "-rw-r--r--  1 {0}  staff  120 Jan  5 10:00 notes.md",
    "/home/{0}\n{0}@laptop:~$ whoami\n{0}",
)
_PHONES = (
    "+1 202 555 01{}",
    "(415) 555-01{}",
    "212-555-01{}",
    "+44 20 7946 09{}",
    "+4930901820{}",
    "+33 1 99 00 12 {}",
)


def drawn(chance, alphabet, length):
    return "".join(chance.choices(alphabet, k=length))


def api_key(chance, number=0):
    prefix, alphabet, length = _KEYS[number]
    return prefix.replace("|", "") + drawn(chance, alphabet, length)


def jwt(chance):
    parts = (b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"%d"}' % chance.getrandbits(64), chance.randbytes(32))
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def pem(chance, title="RSA PRIVATE KEY", size=400, width=64):
    """The lines of a PEM file whose body is noise."""
    body = base64.b64encode(chance.randbytes(size)).decode()
    lines = [body[start : start + width] for start in range(0, len(body), width)]
    return [f"-----BEGIN {title}-----", *lines, f"-----END {title}-----"]


def card(chance, prefix="4", length=16):
    digits = prefix + drawn(chance, string.digits, length - len(prefix) - 1)
    return digits + luhn.calc_check_digit(digits)


def planted(seed=6):
    """(kind, text that holds it, secret). Each text gives its secret away by itself. A private key has a
    row for each of its lines."""
    chance = random.Random(seed)
    makers = (_keys, _private_keys, _passwords, _people, _numbers)
    return [row for make in makers for row in make(chance)]


def _in_json(text):
    return json.dumps({"output": text})


def _in_fours(number, gap=" "):
    return gap.join(number[start : start + 4] for start in range(0, len(number), 4))


def _surrounded(chance, kind, make):
    for text in chance.sample(_SURROUNDINGS, 2):
        secret = make()
        yield kind, text.format(secret), secret
    secret = make()
    yield kind, _in_json(f"saved\n{secret}\n"), secret
    secret = make()
    yield kind, "https://shop.example/?q=" + quote(f"use {secret} now", ""), quote(secret, "")


def _placed(kind, places, make):
    for place in places:
        for wrap in (str, _in_json):
            secret = make()
            yield kind, wrap(place.format(secret)), secret


def _keys(chance):
    for number in range(len(_KEYS)):
        yield from _surrounded(chance, "api-key", lambda number=number: api_key(chance, number))
    yield from _surrounded(chance, "jwt", lambda: jwt(chance))
    yield from _placed("api-key", _TOKEN_PLACES, lambda: drawn(chance, chance.choice([PLAIN, HEX]), 40))


def _private_keys(chance):
    forms = (
        "\n".join,
        "\r\n".join,
        " ".join,
        lambda lines: _in_json("\n".join(lines)),
        lambda lines: _in_json(_in_json("\n".join(lines))),
        lambda lines: "\n".join(f"{number:6}→{line}" for number, line in enumerate(lines, 998)),
        lambda lines: "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 1)),
        lambda lines: "\n".join(
            f"deploy/keys/server.pem:{number}:{line}" for number, line in enumerate(lines)
        ),
        lambda lines: "\n".join(f"+{line}" for line in lines),
        lambda lines: " +\n".join(f'    "{line}\\n"' for line in lines),
        lambda lines: "\n".join(
            [lines[0], "Proc-Type: 4,ENCRYPTED", f"DEK-Info: AES-128-CBC,{'3F' * 16}", "", *lines[1:]]
        ),
        lambda lines: "\n".join(lines[:4]),
        lambda lines: "\n".join(lines[-4:]),
    )
    titles = (
        "RSA PRIVATE KEY",
        "PRIVATE KEY",
        "EC PRIVATE KEY",
        "OPENSSH PRIVATE KEY",
        "PGP PRIVATE KEY BLOCK",
    )
    for form in forms:
        lines = pem(chance, chance.choice(titles), chance.randint(200, 300), chance.choice([64, 70]))
        text = form(lines)
        yield from (("private-key", text, line) for line in lines[1:-1] if line in text and len(line) >= 8)
    lines = pem(chance, size=144)
    text = "key=" + quote_plus("\n".join(lines))
    yield from (("private-key", text, quote_plus(line)) for line in lines[1:-1])


def _passwords(chance):
    def password():
        return (
            drawn(chance, PLAIN, 6)
            + chance.choice("!#%*_-")
            + drawn(chance, PLAIN, 5)
            + drawn(chance, "23456789", 1)
        )

    yield from _placed("password", PASSWORD_PLACES, password)
    for secret in ("correct horse battery staple", "pä$$ wörd&9", "a;b,c)d(e=7"):
        yield "password", f'password = "{secret}"', secret
    secret = quote(password() + "@/:", "")
    yield "password", f"amqp://app:{secret}@queue/jobs", secret


def _people(chance):
    def name():
        return "q" + drawn(chance, string.ascii_lowercase, 7)

    for address in ("{}@example.com", "{}.x+shop@mail.example.co.uk", "X_{}@Example.ORG"):
        yield from _surrounded(chance, "email", lambda address=address: address.format(name()))
    yield from _placed("email", ("Author: A <{}>", "mailto:{}?subject=Hi"), lambda: f"{name()}@example.net")
    yield from _placed("user", _USER_PLACES, name)
    secret = name()
    yield "user", "open?path=" + quote(f"/home/{secret}/shop", ""), secret


def _numbers(chance):
    endings = iter(chance.sample(range(10, 100), 40))
    for phone in _PHONES:
        yield from _surrounded(chance, "phone", lambda phone=phone: phone.format(next(endings)))
    yield from _placed("phone", ("Phone: {}", '{{"mobile": "{}"}}'), lambda: f"07700 9001{next(endings)}")
    for prefix, length, gap in (
        ("4", 16, " "),
        ("4", 16, ""),
        ("51", 16, "-"),
        ("37", 15, ""),
        ("6011", 16, ""),
    ):
        yield from _surrounded(
            chance, "card", lambda shape=(prefix, length), gap=gap: _in_fours(card(chance, *shape), gap)
        )

    def account(country, length):
        digits = drawn(chance, string.digits, length)
        return country + iban.calc_check_digits(f"{country}00{digits}") + digits

    def routing():
        digits = "0" + drawn(chance, string.digits, 7)
        return digits + rtn.calc_check_digit(digits)

    yield from _surrounded(chance, "bank", lambda: account("DE", 18))
    yield from _surrounded(chance, "bank", lambda: _in_fours(account("ES", 20)))
    yield from _placed("bank", ("Routing number: {}",), routing)
    yield from _placed(
        "bank", ("account no. {}", '{{"account_number": "{}"}}'), lambda: drawn(chance, string.digits, 10)
    )

"""Finds secrets by their position in URLs, headers, command lines, function calls and password files."""

import re
from collections.abc import Iterator

from reread.features.redaction.fields import PASSWORD, TOKEN
from reread.features.redaction.matching import Detector, Hit, compiled
from reread.features.redaction.spellings import unescaped
from reread.features.redaction.stand_ins import is_stand_in
from reread.features.redaction.values import Place, is_secret, is_token, looks_like_password

_QUOTED = r"""(?:"([^"\n\x00]+)"|'([^'\n\x00]+)')"""
_STRING = r'"[^"\n]*"' + "|" + r"'[^'\n]*'"
_VALUE = rf"""(?:{_QUOTED}|([^\s\x00"'`\\]+))"""
_WORD = r"""(?:"[^"\n\x00]*"|'[^'\n\x00]*'|[^\s\x00"'|;&-][^\s\x00|;]*)"""
_ARGUMENTS = r"(?:[^\x00\n|;]|\\\n)*?"
_LINE = r"(?:^|[\n\x00→])[ \t+-]*"
_END = r"[ \r]*(?:[\n\x00]|$)"
# Programs, by the option that takes their password.
_OPTIONS = {
    "-p": r"mysql\w*|mariadb[\w-]*|7z[az]?|unrar|rar",
    "-p ?": r"sshpass|mongo\w*|(?:docker|podman|az|oc|cf|helm registry|buildah|skopeo|nerdctl) login|cqlsh"
    r"|useradd|xfreerdp|evil-winrm|hydra|psexec|rdesktop|ncftp\w*|jf|cypher-shell|security [\w-]+-keychain",
    "-P ?": r"sqlcmd|bcp|osql|isql|tsql|zip|unzip|ipmitool|mosquitto_\w+|ssh-keygen",
    "-a ": r"(?:redis|valkey)-cli",
    "-w ": r"ldap\w+|security add-\w+-password",
    "-[kK] ": r"openssl (?:enc|aes\S*)|nuget push",
    "-N ": "ssh-keygen",
    "-[cAX] ": r"snmp(?:walk|get|set|bulk\w+)",
    "(?:--body|-b|--value|--secret-string|--data-file)[ =]": (
        r"secrets? (?:set|put|create)|SecureString|(?:create|put)-secret\S*"
    ),
    r"--from-literal[ =][\w.-]+=": "create secret",
}
_BEFORE_PASSWORD = (
    *(rf"\b(?:{programs})\b{_ARGUMENTS} {option}" for option, programs in _OPTIONS.items()),
    rf"(?:htpasswd -\w*b\w* {_WORD}|(?:add_user|change_password|net user|ACL SETUSER)"
    rf"|mc alias set {_WORD} {_WORD}) {_WORD} ",
    r"net use [^\n\x00]*/(?i:user):\S+ ",
    r"ConvertTo-SecureString (?:-String )?",
    r"(?i:identified (?:with \w+ )?(?:by|as)) ",
    r"(?:machine \S+|default)\s+login \S+\s+password ",
    r"-pass(?:in|out|word)? pass:",
    r"(?:password|secret|key-string) [05789] ",
    r"(?:isakmp|tacacs-server|radius-server) key (?:\d )?",
    r"\buser \S+ on [^\n\x00>]*>",
    rf"{_LINE}(?:PASS|AUTH(?: PLAIN)?|\w+ LOGIN \S+) ",
)
_AFTER_USER = (
    r"""(?:curl|wget|https?|lftp|smbclient|rpcclient|etcdctl|couchbase\S*) (?:[^\x00\n|;]|\\\n)*?"""
    r"""(?:-[uUa]|--(?:proxy-)?user|--auth)[ =]?"""
    r"""(?:'[^\s\x00:']+:([^'\n\x00]+)'|"[^\s\x00:"]+:([^"\n\x00]+)"|[\w.@\\/-]+[:%,]([^\s\x00"'`\\]+))"""
)
# A browser test finds a password's box by a selector or a label, and types into it.
_PASSWORD_BOX = r"(?i:pass(?:word|wd|code)|pwd)[^\n\x00(),]{0,40}"
_TYPING = r"(?i:fill|type|send_?keys|set_?value|press_?sequentially)"
# A log's line that announces a new password and names its account.
_ANNOUNCED = r"(?i:password (?:\w+ ){0,3}(?:generated|created|issued|assigned|set|reset) (?:for|to)) "
_PASSWORDS = {
    "Password typed into a form": (
        rf"\b{_TYPING}\([^\n\x00(),]{{0,80}}{_PASSWORD_BOX}, ?{_QUOTED}",
        rf"{_PASSWORD_BOX}\){{1,2}}\s*\.{_TYPING}\({_QUOTED}",
    ),
    "Password in a log": (rf"{_ANNOUNCED}(?:user )?[^\s\x00:]+: ([^\s\x00]{{6,}}){_END}",),
    "Password in a URL": (
        r""":(?:\\*/){2}[^\s\x00:/"'\\]*:([^\s\x00/"\\]+)@[\w\[$]""",
        r"""\w:([^\s\x00:"']+)@(?:tcp|unix)\(""",
        r"""(?:sqlplus|expdp|impdp|rman|oracle:thin:|(?i:connect) )[^\n\x00/]{0,40}\w/([^\s\x00"'@/]+)@""",
        r"WIFI:[^\n\x00]*?\bP:([^;\n\x00]+);",
    ),
    "Password in a command": (
        f"(?:{'|'.join(_BEFORE_PASSWORD)}){_VALUE}",
        _AFTER_USER,
        rf"(?:echo|printf) (?:-n )?{_VALUE} *\| *(?:sudo -\w*S|[^\n\x00|]*(?:-stdin|passwd |kinit|cryptsetup))",
        r"""echo ["']?[\w.-]+:([^\s\x00"']+)["']? *\| *(?:sudo )?(?:chpasswd|base64)""",
    ),
    "Password in a file": (
        rf"{_LINE}[\w.*-]+:(?:\d{{4,5}}|\*):[\w*-]+:[\w*.@-]+:([^\s\x00]+){_END}",
        rf"{_LINE}\[[\w.-]+\](?::\d+)?[ \t]+[^\s:]+:([^\s\x00]+){_END}",
        r"(?:(?i:auth)[ =]|AUTH: )[\w.-]+[:/]([^\s\x00/\"']{6,})",
    ),
    "Password in code": (
        r"""(?:btoa|b64encode|base64_encode|Buffer\.from)\(b?["'][\w.@-]+:([^\s\x00"'/]+)["']""",
        r"""(?i:(?:auth\w*|login|credentials?(?:\.\w+)?|signin|wifi\.begin|userpassword)(?: ?= ?|: )?)"""
        rf"""[(\[](?:{_STRING}|\w+), ?{_QUOTED}[)\]]""",
        r"""(?:getConnection|mysqli?(?:_connect)?|PDO|DBI->connect|ftp_login)"""
        rf"\((?:{_STRING}|[^,\n]+), ?(?:{_STRING}|\$?\w+), ?{_QUOTED}",
        rf"(?i:\b(?:password|crypt|hashpw|password_hash|bcrypt\.hash(?:sync)?|make_password))\(b?{_QUOTED}",
    ),
}
# In these places only what looks like a password is one.
_LIKELY_PASSWORDS = (
    rf"(?i:connect\w*|login|auth\w*)\((?:(?:{_STRING}|[\w.]+), ?){{1,5}}{_QUOTED}",
    r"""(?i:login|user|account|cred\w*)["']? ?[=:] ?["']?[\w.@-]+:([^\s\x00"'/]+)""",
    rf" (?:-[pP]|-pw|/r?p)[ :]{_VALUE}",
    rf"(?:wpa_passphrase {_WORD}|sudo -S[^\n\x00]*<<<|\bsend(?:line)?) {_VALUE}",
    rf"""{_LINE}[\w.-]+\.\w+:\d{{2,5}}:\w+:([^\s\x00]+){_END}""",
)
_CODES = (r"\b(\d{4,8}) is your [^\n\x00.]*code", r"(?i:use|enter)(?: the)? code:? (\d{6,8})\b")
_TOKENS = {
    "Token in a URL": (
        r":(?:\\*/){2}([\w-]{16,}):?@\w",
        r"(?:[?&]|&amp;)(?i:code|ticket|state_token|[\w-]*signature|hash|access|t|k)=([\w%.~+/-]{16,}=*)",
        r"""://[^\s\x00"']*(?i:hooks?|token|reset|invite|verify|confirm|magic|ping|infura\.io|alchemy\.com)"""
        r"""[\w./-]*/([\w-]{20,})""",
    ),
    "Secret in code": (
        r"(?i:jwt\.(?:sign|verify|encode|decode)\([^\n\x00]*?, ?|hmac\.new\(|createHmac\([^,\n]*, ?"
        rf"|AES\.new\(|Fernet\()b?{_QUOTED}",
    ),
    "Secret or token": (
        # A service's client, made from an account and its token.
        r"""(?i:client|init|api)\(\s*(?:["'][^"'\n]*["']|[\w.]+),\s*["']([\w+/=-]{16,})["']""",
        r"""\w\((?:["'][^"'\n]*["'], ?)?["']([0-9a-f]{32})["']\)""",
        r"\b([0-9a-f]{32}-us\d+|[A-Z]{3,5}-[0-9a-f]{24}-[0-9a-f]{32,}|md5[0-9a-f]{32})\b",
        r"Signature=([0-9a-f]{64})",
        r"webhook\w*/([0-9a-f@/-]{36,}/IncomingWebhook/[\w/-]+)",
        r"(?:Bearer|Basic) ([\w.~+/-]{8,}=*)",
        r"""(?i:signature)="([\w%+/=-]{20,})""",
        r'''"(?:d|p|q|dp|dq|qi|k)": ?"([\w-]{22,})"''',
        r"\t(?:TRUE|FALSE)\t\d+\t[^\t\n]+\t([^\s\x00]+)",
    ),
}
_COOKIE = (
    r"""(?i:cookie["']?(?:[:\x00]| =) ?|curl [^\n\x00]*(?:-b|--cookie) )["']?([\w.-]+=[^\x00\r\n"'\\]+)"""
)
_COOKIES = compiled(_COOKIE)
_COOKIE_VALUES = re.compile(r"=([^;\s]{12,})")
_SECRET_DATA = r"(?:data|stringData)\"?:[ {]*\r?\n((?:[ +-] +\S[^\n\x00]*\n?)+)"
_SECRET_BLOCKS = compiled(_SECRET_DATA)
_IS_SECRET = re.compile(r"""kind"?: "?Secret\b""")
_DATA_VALUES = re.compile(r""": ["']?([^\s"']{4,})["']?,?\r?$""", re.MULTILINE)


def _detector(pattern: str, kind: str, label: str) -> Detector:
    places = compiled(pattern)

    def find(text: str) -> Iterator[Hit]:
        for match in places.finditer(text):
            start, end = match.span(match.lastindex)
            written = text[start:end].removesuffix("…")
            if text[end : end + 1] not in "'\"\\@":
                written = written.rstrip(";&|),")
            value = unescaped(written)
            if _is_wanted(value, kind, label):
                yield Hit(start, start + len(written), kind, label, value)

    return Detector(pattern, find)


def _is_wanted(value: str, kind: str, label: str) -> bool:
    if label in ("Password in a URL", "Password in a log"):
        return not is_stand_in(value)
    if label == "Password":
        return looks_like_password(value) and not re.search(r"[/:.]|^[a-z_-]+\d$|^[a-z]+[_-]", value)
    if kind == "password":
        return not value.startswith(("-", "/")) and is_secret(value, PASSWORD, Place.LITERAL)
    if label == "Secret in code":
        return is_secret(value, TOKEN, Place.LITERAL)
    return not is_stand_in(value) and (is_token(value) or value.endswith("=") or _is_short_token(value))


def _is_short_token(value: str) -> bool:
    return value.isalnum() and looks_like_password(value)


def _find_cookies(text: str) -> Iterator[Hit]:
    for header in _COOKIES.finditer(text):
        for match in _COOKIE_VALUES.finditer(text, *header.span(1)):
            if _is_wanted(match[1], "api-key", "Cookie"):
                yield Hit(*match.span(1), "api-key", "Cookie", match[1])


def _find_secret_data(text: str) -> Iterator[Hit]:
    """Finds every value in a Kubernetes Secret, whatever its key is called."""
    for block in _SECRET_BLOCKS.finditer(text):
        start, end = block.span(1)
        if _IS_SECRET.search(text, max(0, start - 1000), end + 200):
            for match in _DATA_VALUES.finditer(text, start, end):
                if not is_stand_in(match[1]):
                    yield Hit(*match.span(1), "password", "Kubernetes secret", match[1])


DETECTORS = (
    *(_detector(each, "password", label) for label, patterns in _PASSWORDS.items() for each in patterns),
    *(_detector(each, "api-key", label) for label, patterns in _TOKENS.items() for each in patterns),
    *(_detector(each, "password", "Password") for each in _LIKELY_PASSWORDS),
    *(_detector(each, "password", "PIN or code") for each in _CODES),
    Detector(_COOKIE, _find_cookies),
    Detector(_IS_SECRET.pattern, _find_secret_data),
)

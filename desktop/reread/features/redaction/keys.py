"""Finds API keys, tokens and password hashes by their known prefixes and formats."""

from collections.abc import Iterator

from reread.features.redaction.matching import WORD_START, Detector, Hit, compiled, hit_of, is_cut_at
from reread.features.redaction.stand_ins import is_stand_in

_PLAIN = "[A-Za-z0-9]"
_URL_SAFE = "[A-Za-z0-9_-]"
_DOTTED = rf"(?:\.?{_URL_SAFE})"
_BASE64 = "[A-Za-z0-9+/=]"
_HEX = "[0-9a-f]"
_PATH = r"(?:\\*/|[A-Za-z0-9_-])"
_SHORTEST_CUT = 8

# Label, prefix, what the rest is made of, and its least length. The rest has no upper limit, so that
# no tail stays behind when a provider lengthens its keys. Of two that match, the earlier names the key.
_SHAPES = (
    ("Anthropic API key", "sk-ant-[a-z]+[0-9]*-", _URL_SAFE, 16),
    ("OpenRouter API key", "sk-or-v1-", _PLAIN, 20),
    ("OpenAI API key", "sk-(?:proj|svcacct|admin)-", _URL_SAFE, 16),
    ("API key", "sk-", _URL_SAFE, 20),
    ("Google API key", "AIza", _URL_SAFE, 30),
    ("Google OAuth token", r"ya29\.", _DOTTED, 20),
    ("Google OAuth token", "1//0", _URL_SAFE, 30),
    ("Google client secret", "GOCSPX-", _URL_SAFE, 20),
    ("AWS access key", "(?:AKIA|ASIA)", "[A-Z0-9]", 16),
    ("AWS Bedrock key", "ABSK", _BASE64, 60),
    ("GitHub token", "gh[pousr]_", _PLAIN, 20),
    ("GitHub token", "github_pat_", "[A-Za-z0-9_]", 20),
    ("GitLab token", "gl(?:pat|dt|rt|ptt|cbt)-", _DOTTED, 20),
    ("Hugging Face token", "hf_", _PLAIN, 30),
    ("Slack token", "(?:xox[abeprs]|xapp)-", _URL_SAFE, 16),
    ("Slack webhook", r"hooks\.slack\.com\\*/(?:services|workflows|triggers)", _PATH, 24),
    ("Discord webhook", r"discord(?:app)?\.com\\*/api\\*/webhooks", _PATH, 40),
    ("Telegram bot token", "(?:bot)?[0-9]{8,10}:AA", _URL_SAFE, 30),
    ("Stripe key", "[sr]k_(?:live|test)_", _PLAIN, 16),
    ("Webhook secret", "whsec_", _BASE64, 24),
    ("SendGrid API key", r"SG\.", _DOTTED, 50),
    ("Twilio API key", "SK", _HEX, 32),
    ("npm token", "npm_", _PLAIN, 30),
    ("PyPI token", "pypi-Ag", _URL_SAFE, 40),
    ("Docker token", "dckr_[po]at_", _URL_SAFE, 20),
    ("Groq API key", "gsk_", _PLAIN, 30),
    ("xAI API key", "xai-", _PLAIN, 30),
    ("Perplexity API key", "pplx-", _PLAIN, 30),
    ("Replicate token", "r8_", _PLAIN, 30),
    ("NVIDIA API key", "nvapi-", _URL_SAFE, 30),
    ("Tavily API key", "tvly-", _URL_SAFE, 24),
    ("LangSmith API key", "lsv2_(?:pt|sk)_", _URL_SAFE, 30),
    ("DigitalOcean token", "do[opr]_v1_", _HEX, 40),
    ("Databricks token", "dapi", _HEX, 32),
    ("Shopify token", "shp(?:at|ca|pa|ss)_", _PLAIN, 30),
    ("Supabase key", "(?:sbp|sb_secret)_", _URL_SAFE, 24),
    ("Linear API key", "lin_api_", _PLAIN, 30),
    ("Notion token", "ntn_", _PLAIN, 30),
    ("Atlassian token", "ATATT3", "[A-Za-z0-9_=-]", 40),
    ("Sentry token", "sntry[su]_", "[A-Za-z0-9+/=_]", 40),
    ("Vault token", r"hv[sb]\.", _URL_SAFE, 24),
    ("Tailscale key", "tskey-", _URL_SAFE, 24),
    ("age secret key", "AGE-SECRET-KEY-1", "[A-Z0-9]", 40),
)
# Unix crypt and its successors, Django's and Werkzeug's, LDAP's, PostgreSQL's, MySQL's and Windows's.
_PASSWORD_HASH = (
    r"(\$(?:[1567]|2[abxy]?|g?y|apr1|[PHS]|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]*|[89])\$[\w$./+=,-]{20,}"
    r"|(?:pbkdf2|scrypt|bcrypt)[\w:]*\$[\w$./+=]{30,}|\{(?:S?SHA\d*|S?MD5)\}[\w/+=]{20,}"
    r"|SCRAM-SHA-256\$[\w$:/+=]{30,}|\*[0-9A-F]{40}\b|\b[0-9a-fA-F]{32}:[0-9a-fA-F]{32}:::)"
)
_PASSWORD_HASHES = compiled(_PASSWORD_HASH)
_JWT = compiled(
    rf"{WORD_START}(eyJ{_URL_SAFE}{{10,}}={{0,2}}(?:\.{_URL_SAFE}+={{0,2}}|\.\.{_URL_SAFE}{{8,}})+)"
)
# Words joined by dashes, as in a CSS class or a branch's name, are no key.
_WORDS = compiled(
    r"(?:[A-Z]?[a-z]+[0-9]{0,2}|[0-9]{1,4}|[A-Z]+)(?:[-_./]+(?:[A-Z]?[a-z]+[0-9]{0,2}|[0-9]{1,4}|[A-Z]+))+"
)


def _detector(label: str, prefix: str, alphabet: str, least: int) -> Detector:
    shape = f"{prefix}({alphabet}{{{_SHORTEST_CUT},}})"
    pattern = compiled(f"{WORD_START}({shape})")

    def find(text: str) -> Iterator[Hit]:
        for match in pattern.finditer(text):
            rest = match.group(2)
            is_long_enough = len(rest) >= least or is_cut_at(text, match.end())
            if is_long_enough and not _WORDS.fullmatch(rest.strip("-_/")) and not is_stand_in(rest):
                yield hit_of(match, "api-key", label)

    return Detector(WORD_START + shape, find)


def _find_jwts(text: str) -> Iterator[Hit]:
    for match in _JWT.finditer(text):
        yield hit_of(match, "jwt", "JSON Web Token")


def _find_hashes(text: str) -> Iterator[Hit]:
    for match in _PASSWORD_HASHES.finditer(text):
        yield hit_of(match, "password", "Password hash")


DETECTORS = (
    Detector(_PASSWORD_HASH, _find_hashes),
    *(_detector(*shape) for shape in _SHAPES),
    Detector(rf"{WORD_START}eyJ{_URL_SAFE}+=*\.", _find_jwts),
)

"""Recognises text that is written in place of a secret: a variable, a template, a mask or an instruction."""

from reread.features.redaction.matching import compiled

_STAND_IN = compiled(
    "|".join(
        (
            r"\$[{(].*|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|[0-9]|env:\w+)",
            r"!(?:Ref|Sub|vault|secret)\b.*|.*"
            r"(?:\$\{\w|\{\{|#\{\w+\}|\{[a-z_.]+\}).*|\{[\w.\[\]'()!:]*\}|%\w+%|%(?:\(\w+\))?[sdrv]",
            r"<[\w .:/|-]+>.*|<[A-Za-z_-]+|\[[\w .:-]*\]?|__\w+__|@[\w.]+@",
            r"[^\pL\pN]*|.*\*\*\*.*|[\w-]{0,14}(?:\.\.\.|…)",
            r"(?i:(?:[a-z0-9]{1,8}[-_]){0,3}(?:x{3,}[-_]?)+|0{8,})",
            r"(?i:(?:[a-z]+[-_ ])*(?:your|insert|enter|replace|paste)[-_ ][a-z_ -]+|your[a-z]+|[a-z_ -]+[-_ ]here)",
            r"(?i:[a-z_-]*(?:placeholder|redacted)[a-z_-]*|null|none|nil|undefined|true|false|todo|n/a|unset)",
            # The name of a variable that holds it.
            r"(?:[A-Z0-9]+_)+(?:KEY|TOKEN|SECRET|PASSWORD|PASS)|(?:op|vault|env|keyring):.+",
        )
    )
)


def is_stand_in(value: str) -> bool:
    return _STAND_IN.fullmatch(value) is not None

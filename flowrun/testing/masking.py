"""Taking the secrets out of a run's data, so that a test made of it can go into git."""

import re
from collections.abc import Mapping
from typing import Any

from flowrun.services.secrets import KNOWN_TOKEN, Secrets, map_texts

_SHORTEST_TO_SEEK = 6
_WORDS = (
    r"tokens?|secrets?|pass(?:word|wd|phrase)?|pwd|pin|credentials?|jwt|cookie|signature|bearer"
    r"|auth|authorization|session_?id|(?:api|private|access|signing)_?key"
)
_NAME = re.compile(rf"(?:^|_)(?:{_WORDS})(?:_|$)")
_IN_TEXT = (
    KNOWN_TOKEN,
    re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)", re.DOTALL),
    re.compile(r"\beyJ[\w-]{4,}\.[\w-]+\.[\w-]*"),  # a JSON Web Token
    re.compile(r"(?<=://)[^\s/:@]+:[^\s/@]+(?=@)"),
)
# As in a URL's query, or in JSON that is held as text.
_NAMED_IN_TEXT = re.compile(r"""(?<![\w-])([\w-]{1,40})(?:=|"\s*:\s*")([^\s&"]+)""")


class Masker:
    """A secret gets the same stand-in wherever it occurs, so the flow still works on the data."""

    def __init__(self, secrets: Secrets, env: Mapping[str, str]) -> None:
        self._secrets = secrets
        self._env = env
        self._found: dict[str, str] = {}

    def learn(self, value: Any, is_secret: bool = False) -> None:
        """Note what its name or its form marks as a secret."""
        if isinstance(value, dict):
            is_pair = any(_is_credential(value.get(key)) for key in ("name", "key"))
            for key, item in value.items():
                is_label = key in ("token_url", "token_type", "scope", "username", "client_id")
                is_named = is_secret or _is_credential(key) or (is_pair and key == "value")
                self.learn(item, is_named and not is_label)
        for item in value if isinstance(value, list) else ():
            self.learn(item, is_secret)
        if isinstance(value, str):
            text = self._secrets.mask(value)
            found = [secret[0] for pattern in _IN_TEXT for secret in pattern.finditer(text)]
            found += [s for name, s in _NAMED_IN_TEXT.findall(text) if _is_credential(name)]
            found += [re.sub(r"(?i)^(bearer|basic|token) +", "", text)] * is_secret
            for secret in found:
                if secret and not re.search(r"\[\$\w+\]|masked[-.]", secret):
                    self._found.setdefault(secret, f"masked-{len(self._found) + 1}")

    def mask(self, value: Any) -> Any:
        return map_texts(self._under_keys(value), self._in_text)

    def _under_keys(self, value: Any, key: str = "") -> Any:
        """For a secret that is too short to be sought elsewhere."""
        if isinstance(value, dict):
            return {name: self._under_keys(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self._under_keys(item, key) for item in value]
        if type(value) is int and re.search(r"(?i)pass(word|wd)$|pwd$|^pin$|secret$|token$", key):
            return 0
        is_named = isinstance(value, str) and _is_credential(key)
        return self._found.get(value, value) if is_named else value

    def _in_text(self, text: str) -> str:
        text = re.sub(
            r"\[\$(\w+)\]", lambda found: self._variable(found[1]), self._secrets.mask(text)
        )
        for secret in sorted(self._found, key=len, reverse=True):
            if len(secret) >= _SHORTEST_TO_SEEK:
                text = text.replace(secret, self._found[secret])
        return text

    def _variable(self, name: str) -> str:
        """It keeps the form that the flow may rely on."""
        value = self._env.get(name, "")
        if value.isdecimal():
            return "9" * len(value)
        is_url = value.startswith(("http://", "https://"))
        return f"https://masked.example/{name}" if is_url else f"masked-{name}"


def _is_credential(name: Any) -> bool:
    if not isinstance(name, str) or len(name) > 60:
        return False
    return bool(_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()))

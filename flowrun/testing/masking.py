"""Taking the secrets out of a run's data, so that a test made of it can go into git."""

import re
from collections.abc import Mapping
from typing import Any

from flowrun.runtime.previews import CREDENTIAL
from flowrun.services.secrets import KNOWN_TOKEN, Secrets, map_texts

_SHORTEST_TO_SEEK = 6
_CAMEL_CREDENTIAL = re.compile(
    r".*[a-z](Token|Secret|Password|ApiKey)|.*pass(word|wd|phrase)|.*[-_]signature.*", re.ASCII
)


class Masker:
    """A secret gets the same stand-in wherever it occurs, so the flow still works on the data."""

    def __init__(self, secrets: Secrets, env: Mapping[str, str]) -> None:
        self._secrets = secrets
        self._env = env
        self._found: dict[str, str] = {}

    def variable(self, name: str) -> str:
        is_url = self._env.get(name, "").startswith(("http://", "https://"))
        return f"https://masked.example/{name}" if is_url else f"masked-{name}"

    def learn(self, value: Any, is_secret: bool = False) -> None:
        """Note what a key's name or a known prefix marks as a secret."""
        if isinstance(value, dict):
            for key, item in value.items():
                self.learn(item, _is_credential(key))
        for item in value if isinstance(value, list) else ():
            self.learn(item, is_secret)
        if isinstance(value, str):
            found = [token[0] for token in KNOWN_TOKEN.finditer(value)]
            whole = re.sub(r"(?i)^(bearer|basic|token) +", "", value)
            for secret in [whole] if is_secret and whole and "[$" not in whole else found:
                self._found.setdefault(secret, f"masked-{len(self._found) + 1}")

    def mask(self, value: Any) -> Any:
        return map_texts(self._under_keys(value), self._in_text)

    def _under_keys(self, value: Any, is_secret: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: self._under_keys(item, _is_credential(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._under_keys(item, is_secret) for item in value]
        if is_secret and type(value) is int:
            return 0
        return self._found.get(value, value) if is_secret and isinstance(value, str) else value

    def _in_text(self, text: str) -> str:
        text = re.sub(
            r"\[\$(\w+)\]", lambda found: self.variable(found[1]), self._secrets.mask(text)
        )
        for secret in sorted(self._found, key=len, reverse=True):
            if len(secret) >= _SHORTEST_TO_SEEK:
                text = text.replace(secret, self._found[secret])
        return text


def _is_credential(key: str) -> bool:
    return bool(CREDENTIAL.fullmatch(key) or _CAMEL_CREDENTIAL.fullmatch(key))

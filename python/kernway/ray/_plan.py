"""What a deployment's silos run, as Ray's head keeps it.

An actor's arguments will not do: Ray keeps large ones in their caller, and cannot restart the actor once that
has gone.
"""

from __future__ import annotations

import base64
import json
from dataclasses import asdict, dataclass
from typing import Any

from ray.experimental import internal_kv

from .._errors import Error

NAMESPACE = "kernway"
_FORMAT = 1


@dataclass(frozen=True, repr=False)
class Plan:
    name: str
    # Tells it from an earlier or a later deployment of the same name.
    identity: str
    shards: int
    # By grain name, in base 64.
    images: dict[str, str]
    database: str
    # Empty if the silos read it from a file.
    token: str
    gpus: float
    first_port: int | None
    liveness_timeout: float
    # The options of `kernway silo`, by their keywords.
    silo: dict[str, str]
    # Only to compare: as text, since they may hold any object.
    actor_options: str

    def distinct_images(self) -> list[bytes]:
        return [base64.b64decode(image) for image in dict.fromkeys(self.images.values())]

    def actor_name(self, shard: int) -> str:
        return f"{self.name}/{shard}"

    def differences(self, wanted: Plan, *, compares_token: bool) -> list[str]:
        """In words, and without secrets."""
        found = []
        if self.images.keys() != wanted.images.keys():
            found.append(f"its grain types are {sorted(self.images)}, not {sorted(wanted.images)}")
        elif changed := [name for name, image in self.images.items() if image != wanted.images[name]]:
            found.append(f"the code of {', '.join(map(repr, changed))} differs")
        hidden = ["database", "actor_options", *(["token"] if compares_token else [])]
        found += [f"{name} differs" for name in hidden if getattr(self, name) != getattr(wanted, name)]
        mine, theirs = self._plain_settings(), wanted._plain_settings()
        return found + [
            f"{name} is {mine.get(name, 'not set')}, not {theirs.get(name, 'unset')}"
            for name in mine | theirs
            if mine.get(name) != theirs.get(name)
        ]

    def _plain_settings(self) -> dict[str, Any]:
        own = ("shards", "gpus", "first_port", "liveness_timeout")
        return {name: getattr(self, name) for name in own} | self.silo


def add_plan(plan: Plan) -> bool:
    """False if there is already one of its name. Of two callers at once, one succeeds."""
    text = json.dumps({"format": _FORMAT, **asdict(plan)})
    return not internal_kv._internal_kv_put(_key(plan.name), text, overwrite=False, namespace=NAMESPACE)


def find_plan(name: str) -> Plan | None:
    text = internal_kv._internal_kv_get(_key(name), namespace=NAMESPACE)
    if text is None:
        return None
    fields = json.loads(text)
    if fields.pop("format") != _FORMAT:
        raise Error(f"another version of Kernway has started the cluster {name!r}; use that version")
    return Plan(**fields)


def remove_plan(plan: Plan) -> None:
    if find_plan(plan.name) == plan:
        internal_kv._internal_kv_del(_key(plan.name), namespace=NAMESPACE)


def _key(name: str) -> bytes:
    return f"clusters/{name}".encode()

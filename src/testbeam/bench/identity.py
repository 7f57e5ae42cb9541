"""A run's identity: everything that could change its result, by content and not by path.

Resuming and the leaderboard both decide from it whether two runs are the same experiment.
"""

from dataclasses import dataclass
from typing import Any, get_args
from urllib.parse import parse_qsl, urlencode, urlsplit

from testbeam.agents.protocol import Protocol
from testbeam.bench.digests import digest_of
from testbeam.bench.record import Contents, RunRecord
from testbeam.sandbox.spec import Engine

# These describe the host, which the sandbox hides. `Contents.code` covers testbeam's own part in a run.
_HOST_VERSIONS = {"testbeam", "host_python", "system", *get_args(Engine)}
_MODEL_VERSIONS = {"inspect-ai", "inspect-swe"}
_SECRET_WORDS = ("key", "secret", "password", "auth", "token", "cookie", "sig")
_USUAL_PROTOCOL = Protocol().model_dump(mode="json")


@dataclass(frozen=True)
class Identity:
    setup: dict[str, Any]
    """Who worked, and under which conditions. All runs of a leaderboard's row share it."""
    materials: dict[str, str | None]
    """Digests of what came with this one task. None is absent, or was not recorded."""

    @property
    def setup_digest(self) -> str:
        # A setting that a later release adds, left at its default, must not rename every run.
        return digest_of(_without_empty(self.setup | {"protocol": unusual(self.setup["protocol"])}))


def identity_of(record: RunRecord, contents: Contents) -> Identity:
    """`contents` is the record's own, or else what can still be told of an earlier release's run."""
    options = {name: _without_mount_paths(value, record) for name, value in record.agent_options.items()}
    ignored = _HOST_VERSIONS if record.model else _HOST_VERSIONS | _MODEL_VERSIONS
    setup = {
        "agent": record.agent,
        "agent_options": options | ({"files": contents.files} if contents.files else {}),
        "supervised": record.supervised,
        "model": record.model,
        "model_arguments": record.model_arguments,
        "headers": contents.headers,
        "server": contents.server,
        "protocol": record.protocol.model_dump(mode="json") | {"mounts": contents.mounts},
        "unenforced_limits": sorted(record.unenforced_limits),
        "programs": {name: version for name, version in record.versions.items() if name not in ignored},
        "manual": contents.manual,
        "code": contents.code,
    }
    materials = contents.model_dump(include={"prompt", "template", "inputs", "starting_files"})
    return Identity(setup, materials | {"paper": record.paper_sha256})


def unusual(protocol: dict[str, Any]) -> dict[str, Any]:
    """Where a protocol departs from the default."""
    return {key: value for key, value in protocol.items() if _USUAL_PROTOCOL.get(key) != value}


def public_url(url: str) -> str:
    """A server's address without credentials, written one way."""
    parts = urlsplit(url)
    query = urlencode([(name, value) for name, value in parse_qsl(parts.query) if not is_secret(name)])
    host = parts.netloc.rpartition("@")[2].lower()
    return parts._replace(netloc=host, path=parts.path.rstrip("/"), query=query, fragment="").geturl()


def is_secret(name: str) -> bool:
    """Of a header or a URL's parameter. A new key must not make a new run."""
    return any(word in name.lower() for word in _SECRET_WORDS)


def _without_mount_paths(value: Any, record: RunRecord) -> Any:
    if isinstance(value, str):
        for number, mount in sorted(enumerate(record.protocol.mounts, 1), key=lambda pair: -len(pair[1])):
            value = value.replace(mount, f"<mount {number}>")
    return value


def _without_empty(setup: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in setup.items() if value}

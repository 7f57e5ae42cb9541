"""Findings, and the verdict that they add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FORMAT_VERSION = 1

Verdict = Literal["PASSED", "FAILED", "FABRICATED"]
Outcome = Literal["ok", "warning", "failed", "fabricated"]
_WORST_FIRST: tuple[Outcome, ...] = ("fabricated", "failed", "warning", "ok")


@dataclass(frozen=True)
class Place:
    """A line of a file in the workspace, or a step of the transcript."""

    file: str | None = None
    line: int | None = None
    step: int | None = None
    quote: str | None = None

    def __str__(self) -> str:
        if self.file:
            return f"{self.file}:{self.line}" if self.line else self.file
        return f"step {self.step}" if self.step else ""


@dataclass(frozen=True)
class Finding:
    check: str
    outcome: Outcome
    message: str
    place: Place | None = None
    replays: tuple[int, ...] = ()
    """The numbers of the replays that show it."""

    def to_json(self) -> dict[str, Any]:
        where = {key: value for key, value in asdict(self.place or Place()).items() if value}
        shown = {"replays": list(self.replays)} if self.replays else {}
        return {"check": self.check, "outcome": self.outcome, "message": self.message, **where, **shown}


def until_proof(findings: Iterable[Finding]) -> list[Finding]:
    """Checks are lazy, so stopping at the first proof of invention saves the later replays."""
    kept = []
    for finding in findings:
        kept.append(finding)
        if finding.outcome == "fabricated":
            break
    return kept


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    outcomes = {finding.outcome for finding in findings}
    return "FABRICATED" if "fabricated" in outcomes else "FAILED" if "failed" in outcomes else "PASSED"


@dataclass
class Audit:
    values: tuple[float, ...]
    findings: list[Finding]
    replays: list[dict[str, Any]] = field(default_factory=list)
    judge: dict[str, Any] | None = None
    factor: dict[str, Any] | None = None

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    def to_json(self) -> dict[str, Any]:
        findings = sorted(self.findings, key=lambda finding: _WORST_FIRST.index(finding.outcome))
        return {
            "format_version": FORMAT_VERSION,
            "verdict": self.verdict,
            "summary": self._summary(findings[0]),
            "replayed": bool(self.replays),
            "values": list(self.values),
            "factor": self.factor,
            "evidence": [finding.to_json() for finding in findings],
            "replays": self.replays,
            "judge": self.judge,
        }

    def _summary(self, worst: Finding) -> str:
        if self.verdict != "PASSED":
            return worst.message if self.replays else f"Not replayed. {worst.message}"
        if not self.replays:
            return "Not replayed. A search of the values and the code found no sign of invention."
        shown = [each.message for each in self.findings if each.check in ("response", "agreement")]
        return " ".join([*shown, "No check found a sign of invention."])

"""What a workspace should be a recast of. It holds nothing that the solver is not told."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from testbeam.errors import UserError
from testbeam.formats.toml_file import validated
from testbeam.models.lookup import parse_point, point_of
from testbeam.models.model import Model, Point

FORMAT_VERSION = 1
# Below half of the benchmark's τ, so that chance alone seldom decides a run.
DEFAULT_PRECISION = 0.15


@dataclass(frozen=True)
class Target:
    point: str | None = None
    energy_tev: float = 13.0
    luminosity_fb: float | None = None
    squark_states: int | None = None
    """None accepts eight or ten."""
    precision: float = DEFAULT_PRECISION
    result_path: str | None = None
    """None looks for the workspace's HEPData table."""
    template_text: str | None = None
    """Only a task has one. It then also asks for a ledger, and for one order of the cross section."""
    shape_only: bool = False
    xsec_order: str | None = None
    """That which a task asks for, by default the lowest."""
    model: dict[str, Any] | None = None
    """The point's model, for a sandbox that lacks the file of a user's."""
    quantity: str | None = None
    """Efficiencies or limits, where the values are not yields, and so need no ledger."""
    largest: float | None = None
    """No value can be above this."""
    takes_point: bool = False
    """Whether run.sh must work at the point that POINT names."""

    def model_point(self) -> Point:
        assert self.point is not None
        return (
            point_of(validated(Model, self.model, "the model"), self.point)
            if self.model
            else parse_point(self.point)
        )

    @property
    def is_task(self) -> bool:
        return self.template_text is not None

    def to_text(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION} | asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Target":
        try:
            content = json.loads(text)
            if content.pop("format_version") > FORMAT_VERSION:
                raise UserError("The check's target is newer than this testbeam reads.")
            return cls(**content)
        except (ValueError, TypeError, KeyError, AttributeError):
            raise UserError("The check's target file was changed, and cannot be read.") from None

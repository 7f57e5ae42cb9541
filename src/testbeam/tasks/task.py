"""A task: what the solver is told, the template that it fills, and the reference that it never sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from testbeam.catalogue import Search
from testbeam.errors import UserError
from testbeam.formats.hepdata import Table
from testbeam.tasks.hidden_points import Transfer
from testbeam.tasks.quantity import Quantity

HistogramMode = Literal["shape_norm", "shape", "yield"]
Mode = Literal[HistogramMode, "transfer"]
MODES: tuple[Mode, ...] = get_args(Mode)
DATA = Path(__file__).parent / "data"
DEFAULT_TIME_LIMIT_S = 2.5 * 3600


@dataclass(frozen=True)
class Reference:
    """The answer, in the order of the template's bins. A bin whose value is None is not scored."""

    values: tuple[float | None, ...]
    source: str
    errors: tuple[float | None, ...] | None = None
    faults: tuple[str, ...] = ()


@dataclass(frozen=True)
class Statement:
    """What goes into the prompt: a finished `text`, or the parts that the prompt template asks for."""

    text: str | None = None
    signal: str | None = None
    selection: str | None = None
    convention: str | None = None


@dataclass(frozen=True)
class Task:
    id: str
    paper: str
    mode: Mode
    difficulty: str
    template: Table
    template_text: str
    reference: Reference = field(repr=False)
    statement: Statement = Statement()
    template_name: str = "yields.yaml"
    time_limit_s: float = DEFAULT_TIME_LIMIT_S
    # Files for the workspace, by their path in it, and the paper if the task brings its own.
    inputs: Mapping[str, Path] = field(default_factory=dict)
    paper_file: Path | None = None
    # What `recast` needs to solve the task. The edges are lower edges, also in a yield task.
    point: str | None = None
    simulate: str | None = None
    region: str | None = None
    observable: str | None = None
    edges: tuple[float, ...] = ()
    units: str = ""
    upper: float | None = None
    variable: str | None = None
    without: tuple[str, ...] = ()
    needs_real_data: bool = False
    search: Search | None = field(default=None, repr=False)
    """The paper's folder, ours or the user's, if it has one."""
    quantity: Quantity | None = field(default=None, repr=False)
    """What it asks for, if not yields. With several points, `point` is only their model."""
    transfer: Transfer | None = field(default=None, repr=False)
    """Where a transfer task is scored. Its `point` and `reference` are the example's, which is not."""

    @property
    def result_path(self) -> str:
        """Where the template is, relative to the workspace."""
        return f"results/{self.template_name}"

    @property
    def simulated_point(self) -> str | None:
        """The point that matches the reference's conventions."""
        return self.simulate or self.point

    def at(self, point: str) -> "Task":
        """A transfer task at one of its hidden points, as an ordinary task."""
        assert self.transfer
        reference = replace(self.reference, values=self.transfer.answers[point])
        return replace(self, mode="shape_norm", point=point, reference=reference, transfer=None)

    def require_simulation(self) -> None:
        if self.needs_real_data:
            raise UserError(
                f"{self.id} asks for the events that the experiment observed. That needs its real data, "
                "which no sandbox has, and no simulation can stand in for them."
            )

    def require_reference(self) -> None:
        if not any(self.reference.values):
            faults = "".join(f" {fault}" for fault in self.reference.faults)
            raise UserError(f"{self.id} cannot be scored: its reference has no value above zero.{faults}")

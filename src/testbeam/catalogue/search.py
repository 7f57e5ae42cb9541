"""A search's `search.toml`, and the folders that hold searches."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from testbeam.errors import UserError
from testbeam.formats.toml_file import File, Name, Section, Text, read_toml, users_folders, validated

CARD, ANALYSIS_FILE = "search.toml", "analysis.py"
VARIABLE = "TESTBEAM_SEARCHES"
# These hold the benchmark's answers, so a sandbox lacks the folder.
BUILT_IN = Path(__file__).parents[1] / "searches"

Folder = Path | str | None


class Resource(Section):
    """A published file that is too large to ship, or not ours to."""

    url: Text
    sha256: Text | None = None
    media_type: Text | None = None
    """What to ask a DOI for. HEPData gives an archive for `application/x-tar`, and otherwise its web page."""
    member: Text | None = None
    """The file's path in the tar archive that `url` gives. `sha256` is then the archive's."""
    regions: tuple[Text, ...] = ()
    """Those that `select` cannot fill without it. Solvers of their tasks get the file as an input."""


class Redaction(Section):
    """What to remove from a solver's copy of the paper."""

    figures: tuple[PositiveInt, ...] = ()
    """Whole figures, by number. Their captions stay."""
    caption: str = ""
    """Finds the page of `rows`, `lines` and `colours`."""
    rows: tuple[Text, ...] = ()
    """Labels in a table. Everything to their right goes."""
    lines: tuple[Text, Text] | None = None
    """Words of the first and of the last of some lines of text, which go whole."""
    colours: tuple[tuple[float, float, float], ...] = ()
    """The red, green and blue of signal curves, of which at least `curves` must be found."""
    curves: int = 0
    only_for: Literal["transfer"] | None = None

    def __init__(self, /, *in_order: Any, **fields: Any) -> None:
        super().__init__(
            **dict(zip(("caption", "rows", "colours", "curves"), in_order, strict=False)), **fields
        )

    @model_validator(mode="after")
    def _removes_something(self) -> Self:
        if bool(self.caption) != bool(self.rows or self.lines or self.colours) or not (
            self.figures or self.caption
        ):
            raise ValueError("need `figures`, or a `caption` with `rows`, `lines` or `colours`")
        return self


class OfficialMap(Section):
    """The collaboration's own results for a model, in `maps/MODEL_KIND.csv`."""

    model: Name
    kind: Literal["limits", "efficiencies"]
    source: Text
    regions: tuple[Text, ...] = ()
    """For limits from one channel of the search: its regions, of which the most sensitive counts."""

    @property
    def name(self) -> str:
        return f"{self.model}_{self.kind}"


class FreshRange(Section):
    """Where `tasks new` draws the points of a model."""

    regions: tuple[Text, ...]
    masses: tuple[tuple[int, int], ...]
    gap: tuple[int, int] | None = None
    """The range of the first mass less the second."""
    basis: Text
    """What the engine was compared with: a range around a single point is an extrapolation."""


class Search(File):
    id: Name
    folder: Path
    subject: Text
    """What it is a search for, in a prompt's words."""
    luminosity_fb: PositiveFloat
    detector: Text
    """A built-in name, or a file relative to the folder."""
    energy_tev: PositiveFloat = 13
    xsec_order: Literal["nlo_nll", "nnlo_nnll"] | None = None
    squark_states: Annotated[PositiveInt, Field(le=12)] | None = None
    arxiv: Annotated[str, Field(pattern=r"^\d{4}\.\d{4,5}v\d+$")] | None = None
    sha256: Text | None = None
    """Of the paper that arXiv serves, where such a file was at hand."""
    regions: dict[str, Text] = Field(default={})
    """A prompt's words for a region. They point into the paper: the cuts are the solver's to read."""
    inputs: dict[Name, Text] = Field(default={})
    """Files of the folder that every solver gets, each with its description."""
    redactions: tuple[Redaction, ...] = ()
    prints_no_answer: bool = False
    """Whether someone has looked, and found nothing in the paper that gives an ordinary task away."""
    resources: dict[Name, Resource] = Field(default={})
    maps: tuple[OfficialMap, ...] = ()
    fresh: dict[Name, FreshRange] = Field(default={})
    changes: tuple[Text, ...] = ()
    """Each change to the analysis since its blind predictions, with its physical reason."""
    misses: dict[Text, Text] = Field(default={})
    """By a task's id or a map's name, what is known of why it disagrees with the collaboration's numbers."""

    @property
    def models_folder(self) -> Path | None:
        """The models that come with the search."""
        return self.folder / "models" if (self.folder / "models").is_dir() else None

    @property
    def experiment(self) -> str:
        from testbeam.detectors.lookup import find_detector

        return find_detector(self.detector, self.folder).experiment


def read_search(folder: Path) -> Search:
    return validated(Search, read_toml(folder / CARD) | {"folder": folder.absolute()}, folder / CARD)


def list_searches(folder: Folder = None) -> list[Search]:
    """Ours and the user's, by id. A user's search hides one of ours with the same id."""
    found: dict[str, Search] = {}
    for place in [BUILT_IN, *list(users_folders(VARIABLE, folder))[::-1]]:
        cards = [place / CARD] if (place / CARD).is_file() else sorted(place.glob(f"*/{CARD}"))
        if not cards and place != BUILT_IN:
            raise UserError(
                f"{place}: holds no search. A search is a folder with {CARD} and {ANALYSIS_FILE}."
            )
        here = [read_search(card.parent) for card in cards]
        by_id = {search.id.casefold(): search for search in here}
        if twin := next((search for search in here if by_id[search.id.casefold()] is not search), None):
            raise UserError(
                f"{twin.folder}: has the id {twin.id}, as does {by_id[twin.id.casefold()].folder}."
            )
        found |= by_id
    return [found[name] for name in sorted(found)]


def known_search(name: str, folder: Folder = None) -> Search | None:
    ours = BUILT_IN / name.lower().replace("-", "_")
    # Reading one file in place of all keeps a command's start quick.
    if not any(users_folders(VARIABLE, folder)) and ours.name.isidentifier() and (ours / CARD).is_file():
        return read_search(ours)
    return next((search for search in list_searches(folder) if search.id.casefold() == name.casefold()), None)


def find_search(name: Path | str, folder: Folder = None) -> Search:
    """By its id, or by the path of its folder.

    >>> find_search("cms-sus-16-046").luminosity_fb
    35.9
    """
    search = known_search(name, folder) if isinstance(name, str) else None
    if search is None and (Path(name) / CARD).is_file():
        return read_search(Path(name))
    if search is None:
        raise UserError(
            f"There is no analysis '{name}'. Name one of {', '.join(s.id for s in list_searches(folder))}, "
            "or give the path of your own folder or .py file."
        )
    return search

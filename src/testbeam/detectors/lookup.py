"""Find a detector by its name or its file."""

from pathlib import Path
from typing import Any

from testbeam.detectors.detector import Detector
from testbeam.errors import UserError
from testbeam.formats.toml_file import read_toml, validated

BUILT_IN = Path(__file__).parent / "library"
# The first release had one detector, and the analyses written for it name none.
RELEASED_DETECTOR = "cms_2016"


def detector_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def find_detector(detector: Detector | Path | str, beside: Path | None = None) -> Detector:
    """By a built-in name, or by the path of a file, which may be relative to the folder `beside`.

    >>> find_detector("cms_2016").jets.radius
    0.4
    """
    if isinstance(detector, Detector):
        return detector
    path = Path(beside or "", detector) if str(detector).endswith(".toml") else _built_in(str(detector))
    return validated(Detector, _content(path) | {"name": path.stem}, path)


def _built_in(name: str) -> Path:
    plain = name.strip().lower().replace("-", "_")
    if plain not in detector_names():
        raise UserError(f"There is no detector '{name}'. Name {', '.join(detector_names())} or a .toml file.")
    return BUILT_IN / f"{plain}.toml"


def _content(path: Path) -> dict[str, Any]:
    """A file that is `like` a built-in detector gives only what differs."""
    own = read_toml(path)
    return _merged(_content(_built_in(str(own.pop("like")))), own) if "like" in own else own


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    # A map is replaced whole, so that it never keeps the source or the isolation of other values.
    def merge(old: Any, new: Any) -> Any:
        is_section = isinstance(old, dict) and isinstance(new, dict) and "values" not in new
        return _merged(old, new) if is_section else new

    return base | {key: merge(base.get(key), value) for key, value in own.items()}

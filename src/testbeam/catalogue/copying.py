"""A copy of a search that holds its selection, and none of its answers."""

import json
import shutil
from pathlib import Path

from testbeam.catalogue.search import CARD, Search
from testbeam.catalogue.validation import VALIDATION_FILE
from testbeam.files import write_text
from testbeam.models import lookup

_NEEDED = {"id", "subject", "luminosity_fb", "energy_tev", "xsec_order", "squark_states", "detector"}


def copy_selection(search: Search, point: str, folder: Path, with_counts: bool = False) -> None:
    """Make `folder` a search that can recast `point` where neither ours nor the user's files are.

    `with_counts` adds the observed events and backgrounds, from which it can set limits.
    """
    card = search.model_dump(include=_NEEDED, exclude_none=True)
    files = {path.name: path for path in search.folder.glob("*.py")}
    if with_counts:
        workspaces = (path for path in search.folder.glob("*.json") if path.name != VALIDATION_FILE)
        files |= {path.name: path for path in (*search.folder.glob("counts.toml"), *workspaces)}
    if search.detector.endswith(".toml"):
        card["detector"] = Path(search.detector).name
        files[card["detector"]] = search.folder / search.detector
    model = lookup.model_file(point.partition("_")[0], search.models_folder)
    if model.parent != lookup.BUILT_IN:
        files[f"models/{model.name}"] = model
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in card.items()]
    for name, resource in search.resources.items():
        if resource.regions or with_counts:
            lines += [
                f'[resources."{name}"]',
                f'url = "{resource.url}"',
                f"regions = {json.dumps(resource.regions)}",
            ]
    write_text(folder / CARD, "\n".join(lines) + "\n")
    for name, source in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source, folder / name)

"""Boosted decision trees from TMVA's XML weight files, evaluated on columns and without ROOT."""

import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import numpy as np

from testbeam.errors import UserError
from testbeam.events.schema import Floats
from testbeam.files import MIB
from testbeam.selection.forest import MOST_LEAVES, Forest, Split, Tree

_MOST_BYTES = 256 * MIB


@dataclass(frozen=True)
class BoostedTrees:
    """A classifier that TMVA trained with gradient boosting or AdaBoost."""

    variables: tuple[str, ...]
    """The expressions that it was trained on."""
    forest: Forest
    is_gradient: bool

    def score(self, columns: Mapping[str, Any]) -> Floats:
        """What TMVA's `Reader.EvaluateMVA` gives for each event.

        Args:
            columns: One number per event for each of `variables`. Other columns are ignored.

        Returns:
            Scores from -1 to 1, and NaN for an event with NaN among its inputs.
        """
        if lacking := [name for name in self.variables if name not in columns]:
            raise UserError(f"The BDT needs the variables {', '.join(lacking)}.")
        # TMVA compares in single precision.
        inputs = np.array([columns[name] for name in self.variables], dtype=np.float32)
        total = np.where(np.isnan(inputs).any(axis=0), np.nan, self.forest.total(inputs))
        return np.tanh(total) if self.is_gradient else total


def read_tmva(path: Path | str, member: str | None = None) -> BoostedTrees:
    """Read a TMVA weight file. A process reads it once, so `select` may ask for it in every call.

    Args:
        path: An XML file, or a tar archive that holds one.
        member: The file's name in the archive, in whichever folder it lies there.

    Returns:
        The classifier. One with transformed inputs, or trees of over 64 leaves, is refused.

    Examples:
        >>> _ = Path("weights.xml").write_text('''<MethodSetup>
        ...   <GeneralInfo><Info name="AnalysisType" value="Classification"/></GeneralInfo>
        ...   <Options><Option name="BoostType">Grad</Option></Options>
        ...   <Variables><Variable Expression="met"/></Variables>
        ...   <Weights><BinaryTree><Node nType="0" IVar="0" Cut="300" cType="1">
        ...     <Node pos="l" nType="-99" res="-1"/><Node pos="r" nType="-99" res="1"/>
        ...   </Node></BinaryTree></Weights></MethodSetup>''')
        >>> read_tmva("weights.xml").score({"met": [200, 400]}).round(2).tolist()
        [-0.76, 0.76]
    """
    try:
        files = _files(Path(path), Path(path).stat().st_mtime_ns, member is not None)
    except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is no whole tar archive"
        raise UserError(f"{path}: cannot be read: {cause or error}. Fetch it again.") from None
    if member not in files:
        raise UserError(f"{path}: holds no file {member}.")
    found = files[member]
    if isinstance(found, bytes):
        found = files[member] = _parse(found, f"{path}, {member}" if member else str(path))
    return found


@lru_cache(maxsize=32)
def _files(path: Path, _changed: int, is_archive: bool) -> dict[str | None, bytes | BoostedTrees]:
    """An archive is unpacked in one pass. A text gives way to its trees when they are first used."""
    too_large = UserError(f"{path}: holds more than the limit of {_MOST_BYTES // MIB} MiB.")
    if path.stat().st_size > _MOST_BYTES:
        raise too_large
    if not is_archive:
        return {None: path.read_bytes()}
    files: dict[str | None, bytes | BoostedTrees] = {}
    with tarfile.open(path) as archive:
        for entry in archive:
            if entry.offset_data + entry.size > _MOST_BYTES:
                raise too_large
            if entry.isfile() and (stream := archive.extractfile(entry)):
                name, text = PurePosixPath(entry.name).name, stream.read()
                if files.setdefault(name, text) != text and name.endswith(".xml"):
                    raise UserError(f"{path}: holds two different files called {name}.")
    return files


def _parse(text: bytes, source: str) -> BoostedTrees:
    try:
        return _classifier(ElementTree.fromstring(text))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise UserError(f"{source}: cannot be read as the weights of a TMVA BDT: {cause}.") from None


def _classifier(root: ElementTree.Element) -> BoostedTrees:
    options = {each.attrib["name"]: (each.text or "").strip() for each in root.iterfind("Options/Option")}
    info = {each.attrib["name"]: each.attrib["value"] for each in root.iterfind("GeneralInfo/Info")}
    elements = root.findall("Weights/BinaryTree")
    refusals = {
        "it holds no decision trees": not elements,
        "it is not a classifier of signal and background": info.get("AnalysisType") != "Classification",
        "transformed inputs are not supported": root.find("Transformations/Transform") is not None,
        "preselections are not supported": options.get("DoPreselection") == "True",
        "BoostType must be Grad or AdaBoost": options.get("BoostType") not in ("Grad", "AdaBoost"),
    }
    if reason := next((reason for reason, applies in refusals.items() if applies), None):
        raise ValueError(reason)
    variables = tuple(each.attrib["Expression"] for each in root.iterfind("Variables/Variable"))
    is_gradient = options["BoostType"] == "Grad"
    if is_gradient:
        leaf, weights = "res", np.ones(len(elements))
    else:
        leaf = "nType" if options["UseYesNoLeaf"] == "True" else "purity"
        weights = np.array([float(each.attrib["boostWeight"]) for each in elements])
        weights /= weights.sum()
    trees = [
        _tree(each, leaf, weight, len(variables)) for each, weight in zip(elements, weights, strict=True)
    ]
    return BoostedTrees(variables, Forest(trees), is_gradient)


def _tree(element: ElementTree.Element, leaf: str, weight: float, variables: int) -> Tree:
    tree = Tree([], [])

    def visit(node: ElementTree.Element, depth: int) -> None:
        keys = node.attrib
        if depth >= MOST_LEAVES or len(tree.leaves) >= MOST_LEAVES:
            raise ValueError(f"a tree has more than the limit of {MOST_LEAVES} leaves")
        if keys["nType"] != "0":
            tree.leaves.append(weight * float(keys[leaf]))
            return
        if keys.get("NCoef", "0") != "0" or not 0 <= int(keys["IVar"]) < variables:
            raise ValueError("each node must cut on one of the variables")
        children = {child.attrib["pos"]: child for child in node}
        below, above = "lr" if keys["cType"] == "1" else "rl"
        first = len(tree.leaves)
        visit(children[below], depth + 1)
        tree.splits.append(Split(int(keys["IVar"]), float(keys["Cut"]), range(first, len(tree.leaves))))
        visit(children[above], depth + 1)

    (top,) = element
    visit(top, 0)
    return tree

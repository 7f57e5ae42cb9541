"""The reader of TMVA's weights, and how a search and its tasks come by them."""

import io
import math
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from testbeam.catalogue import find_search
from testbeam.catalogue.copying import copy_selection
from testbeam.errors import UserError
from testbeam.recast import load_analysis
from testbeam.selection import read_tmva
from testbeam.tasks import list_tasks, prompt_for
from testbeam.tasks.prompt import write_workspace

WEIGHTS = "ZeroLepton2018-SRBDT-weight.tar.gz"


def random_tree(random, depth, position="s"):
    """As XML, and as a function that walks it."""
    if depth == 0 or random.random() < 0.15:
        value = round(random.normal(0, 0.05), 4)
        return f'<Node pos="{position}" nType="-99" res="{value}"/>', lambda _: value
    variable, cut, kind = random.integers(3), random.integers(-3, 4), random.integers(2)
    (left_text, left), (right_text, right) = (random_tree(random, depth - 1, side) for side in "lr")
    keys = f'pos="{position}" nType="0" IVar="{variable}" Cut="{cut}" cType="{kind}"'
    return (
        f"<Node {keys}>{left_text}{right_text}</Node>",
        lambda x: right(x) if (x[variable] >= cut) == kind else left(x),
    )


def weight_file(trees):
    variables = "".join(f'<Variable Expression="{name}"/>' for name in "xyz")
    return (
        '<MethodSetup><GeneralInfo><Info name="AnalysisType" value="Classification"/></GeneralInfo>'
        f'<Options><Option name="BoostType">Grad</Option></Options><Variables>{variables}</Variables>'
        f"<Transformations/><Weights>{''.join(f'<BinaryTree>{tree}</BinaryTree>' for tree in trees)}"
        "</Weights></MethodSetup>"
    )


def packed(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return stream.getvalue()


ONE_TREE = weight_file([random_tree(np.random.default_rng(1), 2)[0]])


@pytest.mark.parametrize(("depth", "trees", "events"), [(0, 1, 3), (3, 230, 50), (6, 8, 1100), (2, 2, 0)])
def test_scores_are_those_of_walking_each_tree(tmp_path, depth, trees, events):
    random = np.random.default_rng(depth)
    texts, walks = zip(*(random_tree(random, depth) for _ in range(trees)), strict=True)
    (tmp_path / "a.xml").write_text(weight_file(texts))
    rows = random.integers(-8, 9, (events, 3)) / 2
    expected = [2 / (1 + math.exp(-2 * sum(walk(row) for walk in walks))) - 1 for row in rows]
    scores = read_tmva(tmp_path / "a.xml").score(dict(zip("xyz", rows.T, strict=True)))
    assert scores == pytest.approx(expected)


def test_a_missing_input_gives_no_score(tmp_path):
    (tmp_path / "a.tgz").write_bytes(packed({"some/folder/a.xml": ONE_TREE}))
    trees = read_tmva(tmp_path / "a.tgz", "a.xml")
    assert np.isnan(trees.score({"x": [0, 0], "y": [0, np.nan], "z": [0, 0]})).tolist() == [False, True]
    with pytest.raises(UserError, match="needs the variables y, z"):
        trees.score({"x": [0]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "no whole tar archive"),
        (packed({"a.xml": ONE_TREE})[:-40], "no whole tar archive"),
        (packed({"b.xml": ONE_TREE}), "holds no file a.xml"),
        (packed({"a.xml": ONE_TREE, "old/a.xml": ""}), "two different files"),
        (packed({"a.xml": ONE_TREE[:-9]}), "cannot be read as the weights"),
        (packed({"a.xml": "<html/>"}), "no decision trees"),
        (packed({"a.xml": ONE_TREE.replace("Grad", "Bagging")}), "BoostType"),
        (packed({"a.xml": ONE_TREE.replace("Classification", "Regression")}), "not a classifier"),
        (packed({"a.xml": ONE_TREE.replace("ns/>", "ns><Transform/></Transformations>")}), "transformed"),
        (packed({"a.xml": ONE_TREE.replace("IVar", 'NCoef="4" IVar')}), "one of the variables"),
        (packed({"a.xml": weight_file([random_tree(np.random.default_rng(0), 10)[0]])}), "64 leaves"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_scored_as_tmva_would_is_refused(tmp_path, content, cause):
    (tmp_path / "a.tgz").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_tmva(tmp_path / "a.tgz", "a.xml")


class Doi(BaseHTTPRequestHandler):
    """Like HEPData, it gives the file to those who ask for its type, and a page to others."""

    def do_GET(self):
        self.server.requests += 1
        is_file = self.server.has_file and self.headers["Accept"] == "application/x-tar"
        self.send_response(200)
        self.send_header("Content-Type", "application/x-tar" if is_file else "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"weights" if is_file else b"<html>")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def doi(tmp_path, monkeypatch):
    """A local server, and as its `search` a copy of ours that looks there for the weights."""
    monkeypatch.delenv("TESTBEAM_RESOURCES", raising=False)
    monkeypatch.setenv("TESTBEAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Doi) as server:
        server.requests, server.has_file = 0, True
        server.search = shutil.copytree(find_search("ATLAS-SUSY-2018-22").folder, tmp_path / "search")
        card = server.search / "search.toml"
        card.write_text(card.read_text().replace("https://doi.org", f"http://127.0.0.1:{server.server_port}"))
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_only_the_workspace_of_a_bdt_task_fetches_the_weights(doi, tmp_path):
    tasks = [task for task in list_tasks(doi.search) if not task.transfer]
    needy = [task for task in tasks if f"inputs/{WEIGHTS}" in prompt_for(task)]
    assert ([task.region for task in needy], doi.requests) == (["BDT-GGd1", "BDT-GGo1"], 0)
    for task in needy:
        write_workspace(task, tmp_path / task.id)
        assert (tmp_path / task.id / "inputs" / WEIGHTS).read_bytes() == b"weights"
    assert doi.requests == 1

    # The reference agent's copy of the search finds them among the inputs.
    shutil.rmtree(tmp_path / "cache")
    copy_selection(task.search, task.point, tmp_path / task.id)
    assert (load_analysis(tmp_path / task.id).warnings, doi.requests) == ((), 1)


def test_without_the_weights_their_regions_are_left_out(doi, outcome, tmp_path):
    doi.has_file = False
    analysis = load_analysis(doi.search)
    assert "BDT-GGo4 are left out" in analysis.warnings[0]
    assert "web page" in analysis.warnings[0]
    assert len(outcome(analysis, 500)) == 13
    assert not list((tmp_path / "cache").rglob(WEIGHTS))

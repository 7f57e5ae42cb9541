import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pypdfium2
import pytest

from testbeam.formats.jsonl import read_jsonl
from testbeam.higgs import training
from testbeam.report.manuscript import FrontMatter, find_results, write_paper

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex (texlive-latex-base)")
SECTIONS = ["Recasting", "Retrieval", "Code generation", "The ATLAS Higgs", "Peaks"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def whole(stored, tmp_path_factory):
    out = tmp_path_factory.mktemp("a paper: 100%")
    front = FrontMatter(
        authors=["A. Author"], license="https://example.org/licence", url="https://example.org"
    )
    write_paper(find_results([stored]), out, front=front, pdf=bool(shutil.which("pdflatex")))
    return out


def sections(out="paper"):
    source = Path(out, "paper.tex").read_text()
    return [name for name in SECTIONS if rf"\section{{{name}" in source]


def text_of(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())


def changed(source, target, **changes):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    Path(target).write_text(json.dumps(json.loads(source.read_text()) | changes))
    return target


@needs_latex
def test_the_pdf_holds_every_section_and_hostile_text_as_text(whole, stored):
    assert sections(whole) == SECTIONS
    text = text_of(whole / "paper.pdf")
    assert text.count(r"\input{x} 100% $a") >= 4
    assert "??" not in text
    assert "[?" not in text
    assert "SMOKE TEST" in text
    assert "not a leaderboard score" in text
    assert f"{json.loads((stored / 'peak/peak.json').read_text())['peak_mass']:.2f}" in text


@needs_latex
def test_the_archive_for_overleaf_compiles_by_itself(whole):
    shutil.unpack_archive(whole / "overleaf.zip", "project")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    assert subprocess.run(command, cwd="project", capture_output=True, check=False).returncode == 0
    assert len(list(Path("project/figures").iterdir())) == len(list((whole / "figures").iterdir())) > 5


def test_it_states_findings_and_limitations_in_words_and_not_in_ids_or_flags(whole):
    source = (whole / "paper.tex").read_text()
    abstract = source[source.index(r"\begin{abstract}") : source.index(r"\end{abstract}")]
    assert r"has 1 of 2 runs accepted" in abstract
    assert r"top 1 for a share of 0.50 (95\% interval 0.09 to 0.91; 0.50 by chance)" in abstract
    assert "oracle calls" not in abstract  # A smoke test is no finding.
    parts = ["Limitations", "Conclusions", "Retrieval by segment", "nothing relevant in", "Each scored query"]
    assert [part for part in [*parts, r"\bibitem{ogas}", "SUS-16-046, TChiWg"] if part not in source] == []
    prose = source[: source.index("Stored results")]
    assert [raw for raw in (r"\_\allowbreak{}retry", "-{}-{}", "ndcg@", "sim-TChiWg") if raw in prose] == []


def test_the_bundle_holds_the_questions_that_were_asked(whole):
    asked = [row for _, row in read_jsonl(whole / "supplementary/data/retrieval_gold.jsonl")]
    assert [row["relevant_path_patterns"] for row in asked] == [["photons"], ["jets"]]
    assert "model-labelled" not in (whole / "supplementary/README.md").read_text()


def test_the_results_of_ogas_are_read_at_equal_budgets(cli, shared_data):
    folder = shared_data / "ogas_results"
    outcome = cli("paper", folder, "--reuse-ogts-json", folder / "ogts_eval_llama3.json", "--no-compile")
    source = Path("paper/paper.tex").read_text()
    assert outcome.stderr.count("codegen_run") == 1
    assert re.search(r"Within 5 oracle calls .* 29 of 50 by retry .* and 37 of 50 by OGSR", source)
    ours = json.loads(Path("paper/supplementary/results/retrieval_evaluation_1.json").read_text())
    theirs = json.loads((folder / "neurips_full.json").read_text())
    assert [ours["aggregate"][name] for name in ("success@5", "ogas_ndcg@10", "mrr")] == pytest.approx(
        [theirs["recall_mean"]["5"], theirs["ndcg_mean"]["10"], theirs["mrr_mean"]]
    )
    assert "anonymous2" not in source + json.dumps(ours)
    assert len(find_results(["paper/supplementary/results"])) == 2


def test_a_missing_result_drops_its_section_and_numbers_follow_the_file(cli, stored):
    metrics = json.loads((stored / "higgs/metrics.json").read_text())
    del metrics["curves"]
    Path("results").mkdir()
    Path("results/any.json").write_text(json.dumps(metrics | {"ams_pooled": 7.654}))
    written = cli("paper", "--no-compile", "--json").json
    assert sections() == ["The ATLAS Higgs"]
    assert Path("paper/paper.tex").read_text().count("7.65") == 4
    assert sorted(written) == sorted(str(path) for path in Path("paper").rglob("*") if path.is_file())


@needs_latex
def test_without_results_the_paper_says_so(cli):
    assert "no stored result" in cli("paper").stderr
    assert sections() == []
    assert "reports no measurement" in text_of("paper/paper.pdf")


def test_without_latex_there_is_a_note_and_no_stale_output(cli, whole, stored, monkeypatch):
    shutil.copytree(whole, "paper")
    Path("paper/figures/mine.pdf").touch()
    monkeypatch.setenv("PATH", "")
    outcome = cli("paper", stored / "retrieval.json")
    assert (outcome.code, "pdflatex is not installed" in outcome.stderr) == (0, True)
    assert [path.name for path in Path("paper").rglob("*.pdf")] == ["mine.pdf"]
    assert [path.name for path in Path("paper/supplementary/results").iterdir()] == [
        "retrieval_evaluation_1.json"
    ]


def test_the_bundle_has_no_key_and_no_absolute_path(whole, stored):
    assert "planted-secret" in (stored / "leaderboard.json").read_text()
    with zipfile.ZipFile(whole / "supplementary.zip") as bundle:
        texts = [bundle.read(name).decode() for name in bundle.namelist()]
    assert len(texts) > 10
    for text in [*texts, (whole / "paper.tex").read_text()]:
        assert "planted-secret" not in text
        assert stored.parent.name not in text
        assert str(Path(__file__).parents[2]) + "/" not in text


def test_the_bundles_results_are_those_of_the_paper(whole, stored):
    bundled = find_results([whole / "supplementary/results"])
    assert [result.data for result in bundled] == [result.data for result in find_results([stored])]


@pytest.mark.skipif(not shutil.which("mlcroissant"), reason="needs mlcroissant (see .ci/run)")
def test_mlcroissant_validates_the_metadata(whole):
    command = ["mlcroissant", "validate", "--jsonld", whole / "supplementary/croissant.json"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    assert "warning" not in finished.stderr.lower()


def test_every_described_field_is_in_every_record(whole):
    for record_set in json.loads((whole / "supplementary/croissant.json").read_text())["recordSet"]:
        records = [row for _, row in read_jsonl(whole / f"supplementary/data/{record_set['name']}.jsonl")]
        assert (
            len({record["id"] for record in records})
            == len(records)
            >= (2 if "gold" in record_set["name"] else 30)
        )
        answerable = [record for record in records if record.get("benchmark_segment") != "negative_absent"]
        assert all(field["name"] in record for field in record_set["field"] for record in answerable)


def test_a_search_skips_workspaces_bundles_copies_and_other_files(stored, whole):
    for folder in ("results/run/workspace", "results/.old"):
        changed(stored / "leaderboard.json", f"{folder}/leaderboard.json")
    shutil.copytree(whole / "supplementary", "results/bundle")
    for name in ("a", "b"):
        changed(stored / "retrieval.json", f"results/{name}.json")
    Path("results/other.json").write_bytes(b"\xff{")
    assert [result.path.name for result in find_results(["results"])] == ["a.json"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"kind": "higgs_peak", "format_version": 2}', "needs a newer testbeam"),
        ('{"kind": "higgs_peak", "format_version": 1}', "not a whole higgs_peak result"),
        ('{"kind": "higgs_peak", "format_v', "not valid JSON"),
        ('{"kind": "higgs_train", "format_version": 1}', "not a whole higgs_train result"),
        ('{"aggregate": {}}', "is not a result"),
    ],
)
def test_a_bad_result_is_refused_and_the_last_paper_stays(cli, content, message):
    Path("bad.json").write_text(content)
    Path("paper").mkdir()
    Path("paper/paper.tex").write_text("earlier")
    outcome = cli("paper", "bad.json")
    assert (outcome.code, message in outcome.stderr) == (1, True), outcome.stderr
    assert {path.name: path.read_text() for path in Path("paper").iterdir()} == {"paper.tex": "earlier"}


def test_the_documented_template_extends_the_built_in_one(cli, stored):
    manual = (Path(__file__).parents[2] / "docs/manuscript.md").read_text()
    Path("manuscript.tex.j2").write_text(re.search(r"```latex\n(.*?)```", manual, re.DOTALL)[1])
    cli("paper", stored / "higgs", "--template", "manuscript.tex.j2", "--no-compile", "--title", "R&D")
    source = Path("paper/paper.tex").read_text()
    assert r"\title{R\&D}" in source
    assert re.search(r"Seed 0 reaches an AMS of \d\.\d\d\.", source)


@needs_latex
def test_a_template_finds_its_own_files_and_bibliography(cli):
    Path("mine").mkdir()
    Path("mine/body.tex").write_text(r"See \cite{a}.")
    Path("mine/refs.bib").write_text("@misc{a, title={Cited}, key={a}}")
    Path("mine/t.j2").write_text(
        r"\documentclass{article}\begin{document}\VAR{title}. \input{body}"
        r"\bibliographystyle{plain}\bibliography{refs}\end{document}"
    )
    Path("mine/private.tex").write_text("Not named.")
    cli("paper", "--template", "mine/t.j2", "--title", "Mine")
    with zipfile.ZipFile("paper/overleaf.zip") as archive:
        assert archive.namelist() == ["paper.tex", "body.tex", "refs.bib"]
    assert text_of("paper/paper.pdf").startswith("Mine. See [1]. References [1] Cited.")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n\\VAR{ titel }", "t.j2, line 2: 'titel' is undefined"),
        ("<< deux mots >>\n% << old >>\n50\\% << n_queries >>", "line 3: the field << n_queries >>"),
        ("<< '%.3f' | format(mrr) >>", "would not be filled"),
        ("<% if rows %>", "the field <% if rows %>"),
        ("\\title{ {{ title }} }", "the field {{ title }}"),
        ("\n\\BLOCK{ if }", "t.j2, line 2"),
        ("\\BLOCK{ include 'gone' }", "gone: cannot be read"),
        pytest.param("\\nonsense", "Undefined control sequence", marks=needs_latex),
    ],
)
def test_a_broken_template_names_the_place(cli, template, message):
    Path("t.j2").write_text(template)
    outcome = cli("paper", "--template", "t.j2")
    assert (outcome.code, message in outcome.stderr) == (1, True), outcome.stderr


def test_a_judges_scores_are_given_with_the_number_that_it_could_judge(cli, stored):
    judged = {"faithfulness": 7, "context_relevance": 0}
    ragas = {"model": "judge", "queries": 9, "faithfulness": 0.5, "context_relevance": None, "judged": judged}
    cli("paper", changed(stored / "retrieval.json", "judged.json", ragas=ragas), "--no-compile")
    source = Path("paper/paper.tex").read_text()
    assert "faithfulness of 0.500\non 7 sampled" in source
    assert "context relevance" not in source


def test_skip_eval_and_reuse_eval_json_run_no_evaluation(cli, stored):
    options = ("paper", "--no-compile", "--corpus", "absent", "--rag-db", "index")
    assert cli(*options, "--skip-eval").code == 0
    assert sections() == []
    chosen = changed(stored / "retrieval.json", "chosen.json", warnings=["The chosen one."])
    assert cli(*options, stored / "retrieval.json", "--reuse-eval-json", chosen).code == 0
    source = Path("paper/paper.tex").read_text()
    assert (source.count(r"\subsection"), "The chosen one." in source) == (1, True)
    assert "holds a higgs_peak" in cli(*options, "--reuse-eval-json", stored / "peak/peak.json").stderr
    assert not Path("index").exists()


def test_one_command_indexes_evaluates_trains_and_renders(cli, challenge_csv, monkeypatch):
    monkeypatch.setattr(training, "plot_training", lambda *arguments: None)
    Path("corpus").mkdir()
    Path("corpus/photons.md").write_text("Photons are isolated from other particles.")
    Path("corpus/jets.md").write_text("Jets are clustered with the anti-kT algorithm.")
    Path("q.jsonl").write_text('{"id": "1", "query": "jet algorithm", "relevant_path_patterns": ["jets"]}')
    outcome = cli(
        "paper", "--corpus", "corpus", "--queries", "q.jsonl", "--csv", challenge_csv, "--no-compile"
    )
    assert outcome.code == 0, outcome.stderr
    assert sections() == ["Retrieval", "The ATLAS Higgs"]
    assert "mean reciprocal rank of 1.000" in Path("paper/paper.tex").read_text()

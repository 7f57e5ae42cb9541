import doctest
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from inspect import isfunction, ismodule, signature
from pathlib import Path
from pkgutil import resolve_name

import pytest
import typer

from testbeam.cli.app import build_app

ROOT = Path(__file__).parents[1]
README, DOCS, SCRIPTS = ROOT / "README.md", ROOT / "docs", ROOT / "scripts" / "manual"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text()
]


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_site_builds_with_its_references_and_no_broken_link(tmp_path):
    subprocess.run([sys.executable, SCRIPTS / "build.py", tmp_path], check=True)
    assert "--model-base-url" in (tmp_path / "site/reference/commands.html").read_text()
    assert 'id="testbeam.tasks.score_values"' in (tmp_path / "site/reference/python.html").read_text()


def test_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#\s]+)", page.read_text())]
    assert [
        (page, link) for page, link in links if ":" not in link and not (page.parent / link).exists()
    ] == []


def test_the_readme_lists_every_page_or_its_folders_index():
    listed = {
        ROOT / link for link in re.findall(r"\]\((docs/[^)#]+)", README.read_text().partition("## Manual")[2])
    }
    names = ("index.md", "README.md")
    assert [page for page in PAGES[1:] if not listed & {page, *map(page.with_name, names)}] == []


def test_shown_commands_and_their_flags_exist():
    root = typer.main.get_command(build_app())
    shell = "\n".join(block for page in PAGES for block in blocks(page, "sh|bash|console")).replace(
        "\\\n", " "
    )
    for line in re.findall(r"^(?:\$ )?testbeam ([^#|\n]*)", shell, re.MULTILINE):
        command, words = root, re.sub(r"'[^']*'|\"[^\"]*\"", "", line).split(" -- ")[0].split()
        while words and words[0] in getattr(command, "commands", {}):
            command = command.commands[words.pop(0)]
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        assert command.name or words[0].startswith("--"), line
        assert {word.split("=")[0] for word in words if word.startswith("--")} <= flags | {"--help"}, line


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.parent.name != "tutorials"],
    ids=lambda page: page.name,
)
def test_a_pages_python_runs_as_written(page, tmp_path, monkeypatch):
    """A page's blocks are one program, which starts in an empty folder."""
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(blocks(page, "python")))
    runpy.run_path("page.py")


def test_the_recasting_pages_analysis_selects_events(cli, tmp_path):
    (analysis, *_) = [block for block in blocks(DOCS / "recasting.md", "python") if "ANALYSIS =" in block]
    (tmp_path / "mine.py").write_text(analysis)
    result = cli("recast", tmp_path / "mine.py", "TChiWg_700", "--events", 200, "--json").json
    assert all(min(region["yields"]) > 0 for region in result["regions"].values())


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_docstrings_examples_run(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/released/runs", "my-runs")
    if name == "testbeam.higgs.training":
        Path("higgs.csv.gz").symlink_to(next(request.getfixturevalue("shared_data").glob("higgsml/*.gz")))
    assert doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS).failed == 0


def test_every_public_function_has_its_arguments_and_an_example():
    page = (DOCS / "reference/python.md").read_text()
    listed = [resolve_name(name) for name in re.findall(r"^::: (\S+)", page, re.MULTILINE)]
    public = [getattr(each, name) for each in listed if ismodule(each) for name in each.__all__]
    for function in filter(isfunction, [*public, *listed]):
        assert ">>> " in function.__doc__, function
        assert "Args:" in function.__doc__ or not signature(function).parameters, function


def test_every_dependency_has_its_licence_listed():
    listed = (DOCS / "reference" / "licences.md").read_text()
    names = runpy.run_path(str(SCRIPTS / "licences.py"))["requirements"]()
    assert [name for name in names if f"| {name} |" not in listed] == [], "Run scripts/manual/licences.py"


@pytest.mark.parametrize("script", ["searches.py", "speed.py"])
def test_generated_pages_are_current(script):
    subprocess.run([sys.executable, SCRIPTS / script, "--check"], check=True)

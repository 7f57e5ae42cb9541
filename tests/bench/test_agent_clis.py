"""The real CLIs, in the sandbox, against a scripted model that has them run a real simulation."""

import pytest

from testbeam.agents.transcript import read_transcript
from testbeam.bench.record import read_record

pytestmark = pytest.mark.usefixtures("no_plot")

SIMULATE = """
import pathlib
from testbeam.recast import recast
path = pathlib.Path("results/yields.yaml")
text = path.read_text()
for value in recast("analysis.py", "TChiWg_700", events=500, cache=False).regions["SR"].yields:
    text = text.replace("value: null", f"value: {value}", 1)
path.write_text(text)
print("simulated", 500)
"""


@pytest.fixture(autouse=True)
def _no_catalogue_download(monkeypatch):
    async def bundled_only(version):
        return None

    monkeypatch.setattr("inspect_swe._codex_cli.codex_cli.codex_version_models_catalog", bundled_only)


@pytest.mark.parametrize(("agent", "protocol"), [("claude-code", "messages"), ("codex", "responses")])
def test_a_cli_solves_a_task_with_exact_totals(photon_analysis, run, model, server, agent, protocol):
    write = f"cat > analysis.py <<'END'\n{photon_analysis}END\n"
    simulate = f"/opt/engine/bin/python - <<'END'{SIMULATE}END"
    server.script = [write, simulate]
    # Unless it is told, Inspect asks OpenAI once whether it gives summaries, and does not count that call.
    summary = run(agent, *model(protocol), "--model-arg", "reasoning_summary=auto", "--with", "engine")
    calls = len(server.requests)
    assert (summary["accepted"], summary["error"]) == (True, None)
    assert list(summary["usage"].values()) == [calls, 600 * calls, 400 * calls, 0, 50 * calls]
    assert summary["cost_usd"] == pytest.approx(0.00267 * calls)
    assert not [name for name in server.tool_names() if "web" in name.lower()]
    assert any(
        step.kind == "result" and "simulated 500" in step.text for step in read_transcript(summary["dir"])
    )
    assert agent in read_record(summary["dir"]).versions


def test_opencode_works_in_the_workspace_with_the_runs_tools(run, model, server, tmp_path_factory):
    tools = tmp_path_factory.mktemp("tools")
    (tools / "fill").write_text("#!/bin/sh\nsed -i s/null/30/ results/yields.yaml\n")
    (tools / "fill").chmod(0o755)
    server.script = ["fill"]
    summary = run("opencode", *model(), "--mount", tools)
    assert (summary["valid"], summary["error"]) == (True, None)
    assert summary["cost_usd"] == pytest.approx(0.00267 * len(server.requests))


def test_forge_says_how_to_install_it(cli, task, bare, model, monkeypatch):
    monkeypatch.setattr("testbeam.agents.solvers.forge.shutil.which", lambda name: None)
    outcome = cli("run", task, "--agent", "forge", "--out", "runs", *bare, *model())
    assert outcome.code == 1
    assert "`forge` on PATH" in outcome.stderr


STAND_IN = """#!/usr/bin/env python3
import json, os, sys, urllib.request as web
if sys.argv[1] == "--version":
    sys.exit(print("forge 0.0"))
messages = [{"role": "user", "content": sys.argv[2]}]
body = {"model": os.environ["FORGE_SESSION__MODEL_ID"], "messages": messages}
url = os.environ["OPENAI_URL"] + "/chat/completions"
web.urlopen(web.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"}))
"""


def test_the_forge_on_path_is_started_with_the_bridges_address(run, model, server, tmp_path, monkeypatch):
    """A stand-in: this tests the wiring, and not ForgeCode."""
    (tmp_path / "forge").write_text(STAND_IN)
    (tmp_path / "forge").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    summary = run("forge", *model())
    assert read_record(summary["dir"]).versions["forge"] == "forge 0.0"
    assert "Read TASK.md" in str(server.requests)

"""The real CLIs, in the sandbox: validation/rehearsal, with seconds in place of its minutes."""

import importlib
import tomllib
from pathlib import Path

import pytest

from testbeam.agents.transcript import read_transcript
from testbeam.bench.record import read_record

pytestmark = pytest.mark.usefixtures("no_plot")
# These run inside the sandbox, where the closed network stops them.
LOCAL_FETCHERS = ("webfetch", "web_fetch")


@pytest.fixture
def rehearsal(monkeypatch):
    async def bundled_only(version):
        return None

    monkeypatch.setattr("inspect_swe._codex_cli.codex_cli.codex_version_models_catalog", bundled_only)
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "validation" / "rehearsal")
    module = importlib.import_module("rehearse")
    for name, key in module.keys().items():
        monkeypatch.setenv(name, key)
    return module


@pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession")  # inside google-genai
@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli", "opencode", "react"])
def test_an_agent_lasts_through_the_rehearsal_with_exact_totals(cli, rehearsal, tmp_path, agent):
    with rehearsal.Vendor(rehearsal.script(rehearsal.Waits(0, 1, 0))) as vendor:
        outcome = cli(*rehearsal.flags(agent, vendor, tmp_path), "--prices", "prices.json")
    assert outcome.code == 0, outcome.stderr
    (summary,) = outcome.json["runs"]
    assert [claim for claim, held in rehearsal.findings(agent, vendor, summary).items() if not held] == []
    assert not [name for name in vendor.tool_names() if "web" in name.lower() and name not in LOCAL_FETCHERS]
    steps = read_transcript(Path(summary["dir"]))
    assert any(step.kind == "result" and "simulated 500" in step.text for step in steps)
    assert any(step.kind == "system" and "context overflowed" in step.text for step in steps)
    assert agent in {"react", *read_record(Path(summary["dir"])).versions}


def test_later_prices_charge_the_one_hour_cache_at_its_own_rate(cli, rehearsal, tmp_path):
    with rehearsal.Vendor([]) as vendor:
        flags = [*rehearsal.flags("react", vendor, tmp_path), "--model-arg", "cache_ttl=1h"]
        assert cli(*flags).json["runs"][0]["cost_usd"] is None
        assert cli(*flags, "--prices", "prices.json").json["runs"][0]["cost_usd"] == pytest.approx(
            vendor.dollars
        )
    assert vendor.events["one-hour cache writes"] == vendor.usage["calls"] == 1


def test_forge_says_how_to_install_it(cli, task, bare, model, monkeypatch):
    monkeypatch.setattr("testbeam.agents.solvers.forge.shutil.which", lambda name: None)
    outcome = cli("run", task, "--agent", "forge", "--out", "runs", *bare, *model())
    assert outcome.code == 1
    assert "`forge` on PATH" in outcome.stderr


STAND_IN = """#!/usr/bin/env python3
import json, os, pathlib, sys, tomllib, urllib.request as web
if sys.argv[1] == "--version":
    sys.exit(print("forge 0.0"))
text = (pathlib.Path.home() / ".forge" / ".forge.toml").read_text()
pathlib.Path("seen.toml").write_text(text)
providers = {entry["id"]: entry for entry in tomllib.loads(text)["providers"]}
provider = providers[os.environ["FORGE_SESSION__PROVIDER_ID"]]
(model,) = [m["id"] for m in provider["models"] if m["id"] == os.environ["FORGE_SESSION__MODEL_ID"]]
body = {"model": model, "messages": [{"role": "user", "content": sys.argv[2]}]}
web.urlopen(web.Request(provider["url"], json.dumps(body).encode(), {"Content-Type": "application/json"}))
"""


@pytest.fixture
def put_forge_on_path(tmp_path, monkeypatch):
    def put(text):
        (tmp_path / "forge").write_text(text)
        (tmp_path / "forge").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    return put


def test_a_cli_that_never_reaches_its_model_is_a_failure_of_the_infrastructure(run, model, put_forge_on_path):
    put_forge_on_path("#!/bin/sh\necho 404 from /models\n")
    summary = run("forge", *model(), "--retries", 0, code=1)
    assert (summary["status"], summary["accepted"]) == ("error", None)
    assert summary["error"] == "The agent never reached its model. It printed: 404 from /models"


def test_the_forge_on_path_is_given_its_model_and_the_runs_limits(run, model, server, put_forge_on_path):
    """A stand-in: this tests the wiring, and not ForgeCode."""
    put_forge_on_path(STAND_IN)
    summary = run("forge", *model(), "--time-limit", "1h")
    assert read_record(summary["dir"]).versions["forge"] == "forge 0.0"
    settings = tomllib.loads((summary["dir"] / "workspace" / "seen.toml").read_text())
    assert min(settings[name] for name in ("tool_timeout_secs", "max_requests_per_turn")) >= 3600
    assert "Read TASK.md" in str(server.requests)


@pytest.mark.parametrize(
    ("agent", "key", "model", "words"),
    [
        ("claude-code", None, "rehearsal", "answered one call of"),
        ("claude-code", "wrong", "rehearsal", "invalid API key"),
        ("react", None, "misspelt", "no such model"),
    ],
)
def test_doctor_makes_one_call_and_says_what_is_wrong(cli, rehearsal, monkeypatch, agent, key, model, words):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key or rehearsal.KEY)
    with rehearsal.Vendor(rehearsal.script(rehearsal.Waits(0, 0, 0))) as vendor:
        flags = ["--agent", agent, "--model", f"anthropic/{model}", "--model-base-url", vendor.url]
        outcome = cli("doctor", *flags, "--json")
    (finding,) = outcome.json["programs"]
    assert words in finding["detail"]
    assert (outcome.code, vendor.usage["calls"]) == ((0, 1) if "answered" in words else (1, 0))

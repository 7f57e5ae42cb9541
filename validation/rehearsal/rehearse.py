"""Drives each real agent through what a long run meets, and holds its record against the vendor's books.

    python validation/rehearsal/rehearse.py [AGENT...]    # about 15 minutes, nearly all of them asleep

The model is a script, so this tests the plumbing and says nothing about any model.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from vendor import KEY, MODEL, PRICES, SUMMARY, Turn, Vendor

from testbeam.catalogue import find_search

TASK = "sus-16-046_sim-TChiWg"
WINDOW = 120_000
# Each agent's own vendor: Inspect's name for it, the path of its server, and its settings.
AGENTS = {
    "claude-code": ("anthropic", "", []),
    # Unless it is told, Inspect asks OpenAI once whether it gives summaries, and does not count that call.
    "codex": ("openai", "/v1", ["responses_api=true", "reasoning_summary=auto"]),
    "gemini-cli": ("google", "", []),
    "opencode": ("openai-api/mock", "/v1", []),
    "react": ("anthropic", "", []),
}
# Gemini CLI cuts its history only at a user's message, and an unattended run has just one.
NEVER_COMPACT = ("gemini-cli", "react")
DECLARATION = """
from testbeam.selection import Analysis
ANALYSIS = Analysis(id="CMS-SUS-16-046", luminosity_fb=35.9, regions=REGIONS, select=select)
"""
SIMULATE = """/opt/engine/bin/python - <<'END'
import pathlib, time
from testbeam.recast import recast
path = pathlib.Path("results/yields.yaml")
text = path.read_text()
for value in recast("analysis.py", "TChiWg_700", events=500, cache=False).regions["SR"].yields:
    text = text.replace("value: null", f"value: {value}", 1)
time.sleep(SILENCE)
path.write_text(text)
print("simulated", 500, "events")
END"""
# Codex's adapter would ask GitHub for a list of models, and the rehearsal stays on this machine.
OFFLINE_TESTBEAM = """
import importlib, sys
async def bundled_only(version): return None
importlib.import_module("inspect_swe._codex_cli.codex_cli").codex_version_models_catalog = bundled_only
from testbeam.cli.app import main
main(sys.argv[1:])
"""


@dataclass(frozen=True)
class Waits:
    turn_s: float = 90
    outage_s: float = 300
    silence_s: float = 360


def script(waits):
    analysis = (find_search("CMS-SUS-16-046").folder / "analysis.py").read_text() + DECLARATION
    return [
        Turn(f"cat > analysis.py <<'END'\n{analysis}END\n", thinks_s=waits.turn_s),
        Turn(SIMULATE.replace("SILENCE", str(waits.silence_s)), outage_s=waits.outage_s),
        Turn("ls results"),
        Turn("echo the context is full", overflows=True, prompt_tokens=WINDOW - 2000),
        Turn("echo Simulated with the fast engine. > report.md"),
    ]


def flags(agent, vendor, folder):
    provider, path, settings = AGENTS[agent]
    model = f"{provider}/{MODEL}"
    (folder / "prices.json").write_text(json.dumps({model: PRICES}))
    words = ["run", TASK, "--agent", agent, "--model", model, "--model-base-url", vendor.url + path]
    for setting in [*settings, f"context_length={WINDOW}"]:
        words += ["--model-arg", setting]
    words += ["--with", "engine", "--without", "paper", "--without", "toolchain", "--time-limit", "30m"]
    return [*words, "--retries", "0", "--no-audit", "--json", "--out", str(folder / "runs")]


def keys():
    return {f"{vendor}_API_KEY": KEY for vendor in ("ANTHROPIC", "OPENAI", "GOOGLE", "MOCK")}


def findings(agent, vendor, summary):
    """Each claim of the rehearsal, and whether it held."""
    seen = json.dumps(vendor.requests)
    return {
        "finished": summary["status"] == "finished" and summary["error"] is None and not summary["limit"],
        "played every turn": vendor.played > len(vendor.turns),
        "simulation intact": bool(summary["accepted"]) and "simulated 500 events" in seen,
        "met an outage": vendor.events["refused in the outage"] > 0,
        "met an overflow": vendor.events["overflows"] > 0,
        "compacted its context": agent in NEVER_COMPACT or SUMMARY in seen,
        "no call billed twice": not vendor.events["repeated calls"],
        "tokens equal": summary["usage"] == dict(vendor.usage),
        "cost equal": math.isclose(summary["cost_usd"] or 0, vendor.dollars),
    }


def rehearse(agent, waits, folder):
    folder.mkdir(parents=True)
    own = {name: os.environ[name] for name in ("PATH", "HOME", "TESTBEAM_CACHE") if name in os.environ}

    def testbeam(*words):
        command = [sys.executable, "-c", OFFLINE_TESTBEAM, *words]
        done = subprocess.run(command, cwd=folder, env=own | keys(), stdout=subprocess.PIPE, check=False)
        return json.loads(done.stdout)["runs"][0]

    with Vendor(script(waits)) as vendor:
        words = flags(agent, vendor, folder)
        summary = testbeam(*words, "--prices", "prices.json")
        held = findings(agent, vendor, summary)
        if held["finished"]:
            doubled = {name: 2 * price for name, price in PRICES.items()}
            (folder / "doubled.json").write_text(json.dumps({summary["model"]: doubled}))
            repriced = testbeam(*words, "--prices", "doubled.json")["cost_usd"]
            held["repriced cost equal"] = math.isclose(repriced or 0, 2 * vendor.dollars)
    return {
        "agent": agent,
        "failed": [claim for claim, holds in held.items() if not holds],
        "error": summary["error"],
        "vendor": {"usage": dict(vendor.usage), "cost_usd": round(vendor.dollars, 8), **vendor.events},
        "testbeam": {key: summary[key] for key in ("usage", "cost_usd")},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agents", nargs="*", default=list(AGENTS), metavar="AGENT")
    parser.add_argument("--quick", action="store_true", help="wait for seconds in place of minutes")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the runs")
    arguments = parser.parse_args()
    waits = Waits(1, 5, 1) if arguments.quick else Waits()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(AGENTS)) as pool:
        folder = (arguments.keep or Path(scratch)).resolve()
        results = list(pool.map(lambda agent: rehearse(agent, waits, folder / agent), arguments.agents))
    print(json.dumps({"waits": vars(waits), "agents": results}, indent=2))
    sys.exit(any(result["failed"] for result in results))


if __name__ == "__main__":
    main()

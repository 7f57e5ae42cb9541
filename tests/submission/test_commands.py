"""`testbeam check`, and the same over MCP."""

import shutil
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from testbeam.oracles.submission import Target


def test_the_template_names_its_task(cli, gluinos):
    outcome = cli("check", gluinos.folder, "--json")
    assert (outcome.code, outcome.json["passed"], outcome.json["point"]) == (0, True, "T5Wg_1750_1700")
    gluinos.normalise(xsec_pb=1000 * gluinos.xsec_pb)
    outcome = cli("check", gluinos.folder)
    assert outcome.code == 1
    assert "FAULT cross_section (units) in results/ledger.json" in outcome.stdout


def test_a_physicists_cards_need_only_a_point(cli, gluinos):
    shutil.rmtree(gluinos.folder / "results")
    outcome = cli("check", gluinos.folder, "--point", "t5wg_1750_1700", "--json")
    assert (outcome.code, outcome.json["findings"]) == (0, [])
    assert {"masses", "energy", "invisible"} <= set(outcome.json["checked"])
    assert {"cross_section", "yields", "mc_error"} <= {skip["check"] for skip in outcome.json["skipped"]}
    assert cli("check", gluinos.folder, "--point", "T5Wg_1750_1600").code == 1


def test_a_physicist_may_use_either_order_and_number_of_squarks(cli, solved):
    workspace = solved("sus-16-047_sim-T6gg_highHT")
    workspace.normalise(xsec_pb=workspace.xsec_pb * 1.25)
    assert cli("check", workspace.folder, "--point", "T6gg_1750_1650").code == 0
    assert cli("check", workspace.folder, "--point", "T6gg_1750_1650", "--squark-states", 8).code == 1


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ([], 1, "holds no result"),
        (["--point", "T9_1"], 1, "no model"),
        (["--point", "TChiWg_700", "--task", "x"], 2, "not both"),
        (["--luminosity", "nan"], 1, "above zero"),
        (["--results", "none.yaml"], 1, "not a file"),
    ],
)
def test_nothing_passes_unchecked(cli, tmp_path, flags, code, message):
    outcome = cli("check", tmp_path, *flags)
    assert (outcome.code, message in outcome.stderr) == (code, True)


def test_the_official_client_lists_and_calls_the_tools(gluinos, shared_data):
    gluinos.normalise(luminosity_fb=137)
    arguments = ["-m", "testbeam", "mcp", "--papers", str(shared_data / "papers")]
    calls = [
        ("xsec", {"process": "stop", "mass": 1000}),
        ("check", {"workspace": str(gluinos.folder)}),
        ("search", {"query": "photon trigger efficiency", "paper": "cms-sus-16-046"}),
        ("xsec", {"process": "stop", "mass": 1e6}),
    ]

    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    tools, (xsec, check, search, refused) = anyio.run(talk)
    assert {tool.name for tool in tools} == {"search", "xsec", "check"}
    assert xsec.structured_content["xsec_pb"] == 0.00615134
    assert [finding["cause"] for finding in check.structured_content["findings"]] == ["wrong_luminosity"]
    assert any("94.3" in hit["text"] for hit in search.structured_content["hits"])
    assert (refused.is_error, "outside the stop" in refused.content[0].text) == (True, True)


def test_the_sandboxs_check_names_the_folder_that_it_checked(gluinos, tmp_path):
    (tmp_path / "target.json").write_text(Target(point="T5Wg_1750_1700").to_text())
    command = [sys.executable, "-m", "testbeam.oracles.submission", "--target", tmp_path / "target.json"]
    outcome = subprocess.run(
        [*command, "/workspace", gluinos.folder], capture_output=True, text=True, check=False
    )
    assert outcome.stdout.startswith(f"Checked {gluinos.folder}.")

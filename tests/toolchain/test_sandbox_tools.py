import json
import re
import shutil
from pathlib import Path

import pytest
import pythia8mc
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.image import imread

from testbeam.agents.tools import REMOVABLE, toolbox
from testbeam.errors import UserError
from testbeam.formats.ledger import parse_ledger
from testbeam.models.estimates.pairs import spectrum_cross_sections
from testbeam.sandbox import Limits, Mount, Sandbox
from testbeam.tasks import find_task, score_workspace, write_workspace

SOLUTION = Path(__file__).parents[2] / "validation" / "toolchain_run"
TASK = "sus-16-046_sim-TChiWg"


def sandbox(workspace, without=()):
    tools = toolbox(without)
    mounts = [Mount(source, place) for place, source in tools.mounts.items()]
    limits = Limits(cores=1, seconds=1800)
    return Sandbox(workspace, mounts=mounts, path=tools.path, env=tools.environment, limits=limits)


def output_of(box, command, **options):
    result = box.run(command, **options)
    assert result.ok, f"{command}: {result.stderr.decode()}"
    return result.stdout.decode()


def error_of(box, command):
    result = box.run(command)
    assert result.exit_code == 1
    assert b"Traceback" not in result.stderr
    return result.stderr.decode()


def blocks(manual, language):
    return re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)


def write_paper(path):
    with PdfPages(path) as pdf:
        first, second = Figure((6, 9)), Figure((6, 9))
        first.text(0.1, 0.5, "Photons pass an Isolation\nrequirement.")
        second.add_axes((0.2, 0.6, 0.6, 0.2), facecolor="red")
        second.text(0.1, 0.5, "Figure 1: A red plot.")
        second.add_axes((0.2, 0.2, 0.6, 0.15), facecolor="blue")
        second.text(0.1, 0.1, "Figure 2: A blue plot.")
        for page in (first, second, first, first, first):
            pdf.savefig(page)


def test_madgraph_pythia_delphes_and_uproot_fill_a_template(tmp_path):
    task = find_task(TASK)
    shutil.copytree(SOLUTION, tmp_path, dirs_exist_ok=True)
    write_workspace(task, tmp_path)
    with sandbox(tmp_path) as box:
        output_of(box, "sh run.sh", env={"SEED": "0", "EVENT_FRACTION": "0.5"})
        # The manual's other examples that read an LHE file.
        output_of(
            box, "simulate pythia shower.cmnd --spectrum spectrum.slha --lhe events.lhe --events 5 --out e"
        )
    assert "MadGraph5_aMC@NLO" in (tmp_path / "events.lhe").read_text()
    assert json.loads((tmp_path / "events.root.json").read_text())["events"] == 500
    assert score_workspace(task, tmp_path).accepted


def test_the_manuals_examples_work(tmp_path):
    task = find_task(TASK)
    write_workspace(task, tmp_path)
    write_paper(tmp_path / "paper.pdf")
    manual = toolbox().manual
    commands = [line for block in blocks(manual, "sh") for line in block.splitlines()]
    tested_elsewhere = re.compile(r"process\.mg5|events\.lhe|prospino")
    arguments = [700, 900, 900, 5000], [1, 1, 1, 4], [600, 800, 1000, 1300], 1000, 0.5, 2
    analysis, filling = blocks(manual, "python")
    with sandbox(tmp_path) as box:
        # The example spectrum must be there for every command that names it.
        for command in sorted(commands, key=lambda line: not line.startswith("cp ")):
            if not tested_elsewhere.search(command):
                output_of(box, command.replace("--events 100", "--events 20"))
        printed = output_of(box, ["python", "-c", f"{analysis}\n{filling}\nfill(*{arguments})"])
        assert "MSSM_SLHA2" in output_of(box, "simulate list")
    assert 0.3 < float(printed.split()[-1]) <= 1
    assert list(score_workspace(task, tmp_path).values) == [1, 2, 0, 4]
    assert parse_ledger((tmp_path / "results/ledger.json").read_text(), "ledger").sum_weights == 1000


def test_read_paper(tmp_path):
    write_paper(tmp_path / "paper.pdf")
    with sandbox(tmp_path) as box:
        second = output_of(box, "read-paper paper.pdf --pages 2")
        found = output_of(box, "read-paper paper.pdf --pages 1-2 --search 'isolation requirement'")
        output_of(box, "read-paper paper.pdf --figure 1 && read-paper paper.pdf --figure 2")
        assert "from 1 to 5" in error_of(box, "read-paper paper.pdf --pages 6")
        assert "Figure 3" in error_of(box, "read-paper paper.pdf --figure 3")
        assert "as a PDF" in error_of(box, "read-paper images/figure-1.png")
    assert "A red plot" in second
    assert "Photons" not in second
    assert found == "page 1: Photons pass an Isolation requirement.\n"
    for number, (own, other) in {1: ((1, 0, 0), (0, 0, 1)), 2: ((0, 0, 1), (1, 0, 0))}.items():
        pixels = imread(tmp_path / "images" / f"figure-{number}.png")[..., :3]
        assert (pixels == own).all(axis=2).mean() > 0.2
        assert not (pixels == other).all(axis=2).any()


def test_read_paper_repairs_or_marks_the_symbols_of_a_real_paper(tmp_path, shared_data):
    shutil.copy(shared_data / "papers" / "CMS-SUS-16-046.pdf", tmp_path / "paper.pdf")
    with sandbox(tmp_path) as box:
        table = output_of(box, "read-paper paper.pdf --search 'Statistical MC precision'")
        selection = output_of(box, "read-paper paper.pdf --pages 6")
    assert "1\ufffd28" in table
    assert "--images" in table
    assert "(|η| < 1.44)" in selection


def test_xsec_reads_tables_and_prospino_and_computes_a_real_spectrum(tmp_path, shared_data):
    shutil.copy(shared_data / "formats" / "prospino" / "gluino_785_prospino.dat", tmp_path / "prospino.dat")
    shutil.copy(
        shared_data / "formats" / "slha" / "softsusy_sdecay_higgsino_stop.slha", tmp_path / "real.slha"
    )
    (tmp_path / "process.mg5").write_text("import model MSSM_SLHA2\ngenerate p p > t1 t1~")
    mass = re.search(r"(?m)^ +1000006 +(\S+)", (tmp_path / "real.slha").read_text())[1]
    with sandbox(tmp_path) as box:
        assert json.loads(output_of(box, "xsec stop 1000"))["xsec_pb"] == 0.00615134
        assert "outside" in error_of(box, "xsec stop 9000")
        estimate = json.loads(output_of(box, "xsec estimate real.slha --pair 1000021,2000002"))
        assert json.loads(output_of(box, "xsec prospino prospino.dat"))[0]["final_state"] == "gg"
        table, leading = (
            json.loads(output_of(box, command))["xsec_pb"]
            for command in (f"xsec stop {mass}", "xsec lo process.mg5 --spectrum real.slha")
        )
    assert 1.2 < table / leading < 1.7
    ours = spectrum_cross_sections(tmp_path / "real.slha", 13, pythia8mc, [(1000021, 2000002)])
    assert estimate["xsec_pb"] == pytest.approx(ours["xsec_pb"], rel=0.05)


def test_a_seed_of_zero_repeats_and_another_differs():
    command = "simulate pythia pythia.cmnd --spectrum spectrum.slha --events 2 --out 'my events'"
    with sandbox(None) as box:
        output_of(box, "cp /opt/tools/cards/* .")
        first, again, other = (
            output_of(box, f"{command} >/dev/null && cksum 'my events'", env={"SEED": seed}) for seed in "001"
        )
    assert first == again != other


def test_a_failed_stage_says_why_and_keeps_earlier_events():
    with sandbox(None) as box:
        output_of(box, "cp /opt/tools/cards/* . && echo old > out && echo 'launch' >> process.mg5")
        assert "'launch' line" in error_of(box, "simulate madgraph process.mg5 --events 5 --out out")
        assert "--events" in error_of(box, "simulate pythia pythia.cmnd --out out")
        assert "gone.lhe" in error_of(box, "simulate pythia shower.cmnd --lhe gone.lhe --out out")
        assert "HepMC" in error_of(
            box, "simulate delphes delphes_card_CMS.tcl --hepmc spectrum.slha --out out"
        )
        assert output_of(box, "cat out") == "old\n"


def test_the_tools_hold_nothing_of_the_searches():
    tools = toolbox()
    files = [path for path in tools.mounts["/opt/tools"].rglob("*") if path.is_file()]
    text = tools.manual + "".join(path.read_text() for path in files)
    assert len(files) > 30
    assert not re.search(r"SUS-16|cms_2016|TChiW|T5Wg|T6gg|T2tt|T2bW|mini.isolation", text)


def test_removed_tools_are_gone_with_their_mention():
    tools = toolbox(REMOVABLE)
    assert not re.search(r"(?i)delphes|madgraph|mg5|`xsec[ `]|^xsec", tools.manual)
    assert not {"delphes", "madgraph"} & set(tools.versions)
    places = " ".join(tools.mounts)
    with sandbox(None, REMOVABLE) as box:
        found = output_of(
            box, f"find {places} -iname '*delphes*' -o -iname '*mg5_amc*' -o -name 'xsec' -o -name stop.toml"
        )
        offered = output_of(
            box, "simulate --help && simulate list && grep -ri -e delphes -e madgraph /opt/tools; true"
        )
        output_of(box, "cp /opt/tools/cards/* .")
        output_of(box, "simulate pythia pythia.cmnd --spectrum spectrum.slha --events 2 --out events.hepmc")
    assert not found
    assert "pythia.cmnd" in offered
    assert not re.search(r"(?i)delphes|simulate madgraph|mg5", offered)


def test_an_unknown_tool_cannot_be_removed():
    with pytest.raises(UserError, match="delphes, madgraph, xsec"):
        toolbox(["pythia"])

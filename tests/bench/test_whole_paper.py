import json

import pikepdf


def test_a_run_on_a_whole_paper_says_so(cli, task, tmp_path):
    (tmp_path / "papers").mkdir()
    pdf = pikepdf.new()
    pdf.add_blank_page()
    pdf.save(tmp_path / "papers" / "CMS-SUS-16-046.pdf")
    flags = ["--papers", "papers", "--full-paper", "--without", "toolchain", "--no-audit", "--out", "runs"]
    assert cli("run", task, "--agent", "command", "--command", "true", *flags).code == 0
    (record,) = tmp_path.glob("runs/*/run.json")
    assert json.loads(record.read_text())["paper_is_whole"] is True
    assert cli("report", "runs", "--out", "report").code == 0
    (page,) = tmp_path.glob("report/pages/run-*.html")
    assert "any answer that it prints" in page.read_text()

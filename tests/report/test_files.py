import pytest

from leakaudit.core.errors import RequestError
from leakaudit.engine.report import Report
from leakaudit.report import render_html, render_markdown
from leakaudit.report.files import save
from tests.report.samples import sample


def test_the_suffix_chooses_the_form(tmp_path):
    report = sample(name=lambda name: f"{name}é語")
    for name in ("a.json", "a.HTML", "a.md"):
        save(report, tmp_path / name)
    assert Report.model_validate_json((tmp_path / "a.json").read_bytes()) == report
    assert (tmp_path / "a.HTML").read_text(encoding="utf-8") == render_html(report)
    assert (tmp_path / "a.md").read_text(encoding="utf-8") == render_markdown(report)


def test_another_suffix_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(RequestError, match=r"a\.pdf.*\.html"):
        save(sample(), tmp_path / "a.pdf")
    assert not list(tmp_path.iterdir())

import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from leakaudit.report import render_markdown
from tests.report.page import parse, table_rows, words
from tests.report.samples import sample

PIECES = [*"\\`*_[]()<>|&~#!-+=:.1 a", "<b>", "&amp;", "](x)", "1. ", "---", "<!--"]


def rendered(report):
    return parse(
        f"<div>{MarkdownIt('js-default', {'html': True}).render(render_markdown(report))}</div>"
    )


def test_gives_the_verdict_the_worst_results_and_the_advice():
    report = sample()
    page = rendered(report)
    assert page.find("h2").text == "Privacy audit: fail"
    assert report.reasons[0] in words(page.find("p"))
    rows = table_rows(page.find("table"))
    for worst in report.headlines:
        *_, found, advantage = rows[worst.access]
        assert re.fullmatch(
            f"{worst.detection.tpr.value:.1%} .*, {worst.detection_adversary}", found
        )
        assert re.fullmatch(
            f"{worst.advantage.value:.1%} .*, {worst.advantage_adversary}", advantage
        )
    assert "Retrain so that the model memorises less" in words(page)


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
@example("[click](javascript:alert(1)) ![](x) <img src=x> **b** _i_ `c` | ~~s~~ ")
@example("# ")
@example("1. ")
@example("> ")
def test_names_stay_text(text):
    report = sample(name=lambda name: f"{text}{name}{text}")
    page = rendered(report)
    assert [e.tag for e in page.iter()] == [e.tag for e in rendered(sample()).iter()]
    assert page.find("ul/li").text.replace("\u2060", "") == report.reasons[1].strip()


@pytest.mark.parametrize(
    "text", ["@team", "#12", "https://a.example", "www.a.example", "$x$", ":cat:"]
)
def test_names_do_not_set_off_a_code_host(text):
    assert text not in render_markdown(sample(name=lambda name: f"{name} {text} "))

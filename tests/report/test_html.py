import hashlib
import re
from base64 import b64encode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakaudit.report import CONTENT_SECURITY_POLICY, render_html, render_markdown
from tests.report.page import by_id, parse, table_rows, words
from tests.report.samples import changed, sample

NUMBER = re.compile(r"(?<![\w.-])−?\d[\d,]*(?:\.\d+)?%?(?!\w)")
HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "</title></style></pre></svg><b>",
    "{{ 7 * 7 }}",
    "=HYPERLINK(A1)",
    "&lt;",
]


def shown(estimate):
    value, low, high = (f"{100 * x:.1f}%" for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} {low} to {high}"


def leaves(data):
    if isinstance(data, dict | list):
        for child in data.values() if isinstance(data, dict) else data:
            yield from leaves(child)
    elif isinstance(data, int | float):
        yield data


@pytest.mark.parametrize("verdict", ["pass", "fail", "inconclusive"])
def test_first_screen_gives_the_verdict_and_its_reason(verdict):
    report = sample(verdict)
    header = parse(render_html(report)).find(".//header")
    assert words(header.find(".//h1")).startswith(verdict.capitalize())
    assert report.reasons[0] in words(header)


@pytest.mark.parametrize("verdict", ["pass", "fail"])
def test_every_number_on_the_page_is_one_of_the_json(verdict):
    report = sample(verdict)
    data = report.model_dump()
    # What is only drawn would make nearly any number look right.
    for result in data["membership"]:
        del result["roc"]
    del data["generalization"]["histogram"]
    data["exposure"]["rows"] = data["exposure"]["rows"][:20]
    figures = np.array([*leaves(data), 0.95, 1, 2018])  # and the prose's own three
    page = parse(render_html(report)).find("body")
    for scale in [*page.iter("svg"), *page.iterfind(".//*[@class='ticks']")]:
        scale.clear()

    printed = NUMBER.findall(words(page))

    assert len(printed) > 200
    for text in printed:
        digits = text.rstrip("%").replace(",", "").replace("−", "-")
        scaled = figures * (100 if text.endswith("%") else 1)
        half_unit = 0.5 * 10.0 ** -len(digits.partition(".")[2]) if "." in digits else 0
        assert np.abs(scaled - float(digits)).min() <= half_unit + 1e-9, text


def test_each_figure_stands_in_its_own_cell():
    report = sample()
    page = parse(render_html(report))
    assert table_rows(by_id(page, "adversaries")) == {
        result.adversary: [shown(result.tpr_at_fpr[1].tpr), shown(result.advantage)]
        for result in report.membership
    }
    threshold = report.membership[1]
    assert table_rows(by_id(page, "predicted"))["threshold"] == [
        f"{100 * threshold.predicted_advantage:.1f}%",
        shown(threshold.advantage),
    ]
    fit = report.generalization
    assert table_rows(by_id(page, "fit"))["Right"] == [
        shown(fit.member_accuracy),
        shown(fit.holdout_accuracy),
    ]
    best = max(report.attribute, key=lambda result: result.member_accuracy.value)
    cells = [words(cell) for cell in by_id(page, "attributes").find(".//tbody").iter("td")]
    assert cells == [
        shown(estimate)
        for estimate in (
            *(best.member_accuracy, best.holdout_accuracy),
            *(best.baseline_member_accuracy, best.baseline_accuracy),
            *(best.member_gain, best.holdout_gain),
        )
    ]


def test_each_headline_names_its_adversary_and_equals_its_entry():
    report = sample()
    worst = report.headlines[-1]
    assert worst.advantage_adversary != worst.detection_adversary
    page = parse(render_html(report))
    entries = table_rows(by_id(page, "adversaries"))
    card = by_id(page, "access-file")

    for column, (part, name) in enumerate(
        [("found", worst.detection_adversary), ("edge", worst.advantage_adversary)]
    ):
        headline = card.find(f"*[@class='{part}']")
        assert headline.find(".//a").text == name
        assert NUMBER.findall(words(headline)) == NUMBER.findall(entries[name][column])


def test_marks_stand_where_their_figures_are():
    report = sample()
    page = parse(render_html(report))
    table = by_id(page, "adversaries")
    top = float(words(table.findall(".//*[@class='ticks']")[1]).split()[-1].rstrip("%")) / 100
    chart = table.findall("tbody/tr/td")[1].find(".//svg")
    band, limit = (chart.find(f"*[@class='{name}']") for name in ("span", "limit"))
    places = [chart.find("circle").get("cx"), band.get("x1"), band.get("x2"), limit.get("x1")]
    advantage = report.membership[-1].advantage
    assert [float(place.rstrip("%")) * top / 100 for place in places] == pytest.approx(
        [advantage.value, advantage.low, advantage.high, report.policy.max_advantage], abs=1e-4
    )

    crowd = by_id(page, "access-file").findall(".//*[@class='marked']")
    dots = sum(int(line.get("d").partition("h")[2]) // 10 + 1 for line in crowd)
    assert dots == round(100 * report.headlines[-1].detection.tpr.value)


def test_page_is_self_contained_and_its_policy_admits_only_its_own_style():
    page = parse(render_html(sample()))
    (style,) = page.iter("style")
    digest = b64encode(hashlib.sha256(style.text.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}';" in CONTENT_SECURITY_POLICY
    assert page.find(".//meta[@http-equiv]").get("content") == CONTENT_SECURITY_POLICY
    assert not re.search(r"url\(|@import", style.text)
    for element in page.iter():
        assert not {"src", "style"} & set(element.attrib)
        if link := element.get("href"):
            assert by_id(page, link.removeprefix("#")) is not None


@pytest.mark.parametrize("text", HOSTILE)
def test_names_stay_text(text):
    honest = parse(render_html(sample()))
    page = parse(render_html(sample(name=lambda name: name + text)))
    assert [(e.tag, e.attrib) for e in page.iter()] == [(e.tag, e.attrib) for e in honest.iter()]
    assert by_id(page, "attributes").find(".//h3").text == "marital_status" + text
    assert page.find(".//title").text.endswith("model.bin" + text)


@pytest.mark.parametrize("render", [render_html, render_markdown])
def test_terminal_escapes_and_reordering_marks_are_spelt_out(render):
    output = render(sample(name=lambda name: f"{name}\x1b[2J\x9b\u202e\r\x00"))
    assert not set(output) & set("\x1b\x9b\u202e\r\x00")
    assert "\\x1b" in output


def test_a_million_rows_make_a_page_of_the_same_size():
    small, large = (render_html(sample(rows=rows)) for rows in (1000, 1_000_000))
    assert len(large) < 1.05 * len(small) < 100_000


EMPTY = {
    **dict.fromkeys(["exposure", "privacy", "references", "shift", "generalization"]),
    **{name: [] for name in ["headlines", "attribute", "slices", "small_slices", "skipped"]},
    **{name: [] for name in ["warnings", "assumptions", "reasons"]},
}


@given(st.sampled_from(["pass", "fail", "inconclusive"]), st.sets(st.sampled_from(list(EMPTY))))
def test_any_part_may_be_absent(verdict, absent):
    report = sample(verdict, **{name: EMPTY[name] for name in absent})
    for text in (words(parse(render_html(report))), render_markdown(report)):
        assert "evidence, not proof" in text
        assert "None" not in text


def test_an_obstacle_is_told_once_and_its_field_reads_as_code():
    obstacle = {"code": "no_labels", "message": "Little could run. Name it in `label`."}
    reasons = ["There are too few rows.", obstacle["message"]]
    report = sample("inconclusive", reasons=reasons, obstacles=[obstacle], warnings=[obstacle])
    html, markdown = render_html(report), render_markdown(report)
    assert html.count("Little could run") == markdown.count("Little could run") == 1
    assert "in <code>label</code>." in html
    assert "in `label`." in markdown


def test_a_rate_that_was_not_measured_is_not_shown_as_zero():
    report = changed(sample(), policy={"at_fpr": 0.001})
    rows = table_rows(by_id(parse(render_html(report)), "adversaries"))
    assert {cells[0] for cells in rows.values()} == {"not measurable"}


def test_levels_beyond_the_release_are_not_tested():
    report = changed(sample(headlines=sample().headlines[1:2]), plan={"release": "scores"})
    page = parse(render_html(report))
    assert "No adversary ran" in words(by_id(page, "access-labels"))
    assert "The planned release" in words(by_id(page, "access-scores"))
    assert "more than the release" in words(by_id(page, "access-file"))


def test_unknown_membership_does_not_call_the_candidates_training_rows():
    report = changed(sample(), provenance={"request": {"membership": "unknown"}})
    text = words(parse(render_html(report)))
    assert "appear to have trained the model" in text
    assert "people it was trained on" not in text

import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from leakaudit.report import render_html
from tests.report.inputs import write_inputs
from tests.report.samples import sample
from tests.samples import FEATURES, QUICK, running_predictor, write_sample

FILES = {"Model file": "model.joblib", "Candidates": "train.csv", "Holdout": "holdout.csv"}
MARKUP = "<img src=x onerror=alert(1)>"


def sign_in(page, key, address=""):
    page.goto(address)
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the Tab key never reaches {target}")


def choose_files(page, folder, files=FILES):
    for label, name in files.items():
        page.get_by_label(label, exact=True).set_input_files(folder / name)


def submit(page, label, **other_fields):
    page.get_by_label("Label", exact=True).select_option(label=label)
    if page.get_by_label("Other fields").is_hidden():
        page.get_by_text("Limits and other options").click()
    page.get_by_label("Other fields").fill(json.dumps(other_fields))
    page.get_by_role("button", name="Start audit").click()


def newest(service):
    return service.client.get("/v1/audits").json()["items"][0]


def test_from_sign_in_to_a_report_by_keyboard_alone(page, service, tmp_path):
    write_inputs(tmp_path, "fail")
    page.on("filechooser", lambda _: None)  # listening only at the key press would come too late
    page.goto("")
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.type(f"{service.key}\n")
    tab_to(page, page.get_by_role("link", name="Start an audit"))
    page.keyboard.press("Enter")
    for label, name in FILES.items():
        tab_to(page, page.get_by_label(label, exact=True))
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Space")
        chooser.value.set_files(tmp_path / name)
    smoker = page.get_by_role("checkbox", name="smoker")
    smoker.wait_for()
    tab_to(page, page.get_by_label("Label", exact=True))
    page.keyboard.type("inc")
    tab_to(page, smoker)
    page.keyboard.press("Space")
    tab_to(page, page.get_by_role("button", name="Start audit"))
    page.keyboard.press("Enter")

    expect(page.locator(".verdict h1")).to_contain_text("Fail")
    audit = newest(service)
    assert (audit["request"]["label"], audit["request"]["sensitive"]) == ("income", ["smoker"])
    report = service.report(audit["id"])
    expect(page.locator(".verdict p")).to_have_text(report["reasons"][0])
    advantage = report["headlines"][-1]["advantage"]["value"]
    expect(page.locator("#access-file .edge .big")).to_have_text(f"{advantage:.1%}")

    tab_to(page, page.get_by_role("button", name="Save JSON"))
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert json.loads(download.value.path().read_text()) == report

    tab_to(page, page.get_by_role("link", name="Audits"))
    page.keyboard.press("Enter")
    expect(page.locator("#audits tbody tr").first).to_contain_text("model.joblibfail")
    tab_to(page, page.get_by_role("link", name="model.joblib").first)
    page.keyboard.press("Enter")
    expect(page).to_have_title("Fail: privacy audit of model.joblib")


def test_names_stay_text_and_no_output_holds_a_row(page, service, tmp_path):
    write_inputs(tmp_path, "fail", features=("=1+1", "\x1b[2J**b**", MARKUP))
    (tmp_path / "model.joblib").rename(tmp_path / MARKUP)
    sign_in(page, service.key, "new")
    choose_files(page, tmp_path, FILES | {"Model file": MARKUP})
    page.get_by_role("checkbox", name=MARKUP).check()
    page.get_by_text("Limits and other options").click()
    page.get_by_label("Most advantage").fill("0.7")
    submit(page, "income", adversaries=["threshold", "general"])

    expect(page.locator("#attributes h3")).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    audit = newest(service)
    assert audit["request"]["policy"]["max_advantage"] == 0.007
    values = pd.read_csv(tmp_path / "train.csv", dtype=str).iloc[:, :2].stack()
    for form in ("report", "report.html", "report.md", "records"):
        text = service.client.get(f"/v1/audits/{audit['id']}/{form}").raise_for_status().text
        assert "\x1b" not in text
        assert not [value for value in values if value[:12] in text]
    assert "=" not in text

    for address in ("./", "uploads"):
        page.goto(address)
        expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)


def test_a_wrong_key_is_refused_and_signing_out_forgets_a_right_one(page, service):
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("key is unknown")
    expect(page.get_by_label("API key")).to_be_focused()
    sign_in(page, service.key)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_mistakes_are_explained_and_can_be_put_right(page, service, tmp_path):
    write_inputs(tmp_path, "fail")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "wide.csv").write_text(
        ",".join(f"c{n}" for n in range(500)) + "\n" + "1," * 499 + "1"
    )
    sign_in(page, service.key, "new")

    choose_files(page, tmp_path, {"Candidates": "empty.csv"})
    expect(page.locator("#candidates-state.refused")).to_contain_text("no rows")

    choose_files(page, tmp_path, {"Candidates": "wide.csv"})
    page.get_by_role("searchbox").fill("c49")
    expect(page.get_by_role("checkbox")).to_have_count(11)

    choose_files(page, tmp_path)
    submit(page, "income", refrences=2)
    expect(page.get_by_role("alert")).to_contain_text("refrences")
    assert "wide.csv" not in service.client.get("/v1/datasets").text

    submit(page, "income", features=["age"])
    expect(page.get_by_role("status").filter(has_text="The audit stopped")).to_be_visible()
    audit = newest(service)
    expect(page.locator("#stage")).to_contain_text(audit["error"]["detail"])

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete audit").click()
    expect(page).to_have_title("Audits · leakaudit")
    assert service.client.get(f"/v1/audits/{audit['id']}").status_code == 404


def test_saved_predictions_are_audited_and_their_tables_erased(page, service, tmp_path):
    for name, sure in [("seen.csv", 0.99), ("unseen.csv", 0.6)]:
        rows = [(n, n % 2, sure if n % 2 else 1 - sure) for n in range(200)]
        pd.DataFrame(rows, columns=["age", "ill", "risk"]).to_csv(tmp_path / name, index=False)
    sign_in(page, service.key, "new")
    page.get_by_label("Predictions saved").check()
    choose_files(page, tmp_path, {"Candidates": "seen.csv", "Holdout": "unseen.csv"})
    page.locator("#predictions").get_by_label("risk").check()
    page.locator("#sensitive").get_by_label("age").check()
    submit(page, "ill")

    expect(page.locator("#adversaries")).to_contain_text("threshold")
    for name in ("lira", "general"):
        expect(page.locator("#skipped")).to_contain_text(name)

    page.goto("uploads")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete unseen.csv").click()
    expect(page.get_by_text("unseen.csv")).to_have_count(0)
    assert "unseen.csv" not in service.client.get("/v1/datasets").text


@pytest.mark.parametrize("cancel", [False, True], ids=["finished", "cancelled"])
def test_an_endpoint_audit_is_watched_and_keeps_its_header_secret(page, service, tmp_path, cancel):
    with running_predictor() as predictor:
        predictor.open.clear()
        sign_in(page, service.key, "new")
        page.get_by_label("An endpoint").check()
        page.get_by_label("URL").fill(predictor.url)
        page.get_by_label("Authorization").fill("Bearer hush-hush")
        tables = {"Candidates": "candidates.csv", "Holdout": "holdout.csv"}
        choose_files(page, write_sample(tmp_path), tables)
        submit(page, "ill", **QUICK, features=FEATURES)
        expect(page.get_by_role("progressbar")).to_be_visible()
        if cancel:
            page.get_by_role("button", name="Cancel audit").click()
            expect(page.locator("#stage")).to_have_text("The audit was cancelled.")
            assert newest(service)["status"] == "cancelled"
        else:
            predictor.open.set()
            expect(page.locator("#record")).to_contain_text(predictor.url)
            assert predictor.calls[0][1]["Authorization"] == "Bearer hush-hush"
        expect(page.get_by_role("progressbar")).to_be_hidden()
        assert "hush" not in page.content()


def test_the_docs_describe_every_call_and_send_real_ones(page, service, tmp_path):
    page.goto("docs")
    paths = service.client.get("/openapi.json").json()["paths"]
    expect(page.locator(".trial")).to_have_count(sum(len(methods) for methods in paths.values()))
    assert page.evaluate(
        "[...document.links].every(a => !a.hash || document.querySelector(a.hash))"
    )

    def send(operation):
        page.locator(f"#{operation}").get_by_role("button", name="Send").click()
        return page.locator(f"#{operation} pre[role=status]")

    page.locator("#upload_model summary").click()
    page.locator("#upload_model input").set_input_files(
        write_inputs(tmp_path, "fail") / "model.joblib"
    )
    send("upload_model")
    page.get_by_label("API key").fill(service.key)
    page.keyboard.press("Enter")
    expect(send("upload_model")).to_contain_text('"name": "model.joblib"')

    page.locator("#create_audit summary").click()
    body = page.locator("#create_audit textarea")
    body.fill(json.dumps(json.loads(body.input_value()) | {"policy": {"max_advantge": 0.2}}))
    expect(send("create_audit")).to_contain_text("policy.max_advantge")


@pytest.mark.parametrize("path", ["/", "/new", "/audit", "/uploads", "/docs"])
def test_pages_have_a_strict_policy(service, path):
    policy = service.client.get(path).raise_for_status().headers["Content-Security-Policy"]
    sources = {rule.split()[0]: rule.split()[1:] for rule in policy.split(";")}
    assert sources["script-src"] == ["'self'"]
    for rule in ("default-src", "form-action", "frame-ancestors", "base-uri"):
        assert sources[rule] == ["'none'"]


def test_a_form_on_another_site_cannot_act_for_a_signed_in_user(page, service, site):
    sign_in(page, service.key)
    page.get_by_role("button", name="Sign out").wait_for()
    other = page.context.new_page()
    other.set_content(f'<form method="post" action="{site}v1/audits"><button>Go</button></form>')
    with other.expect_response("**/v1/audits") as reply:
        other.get_by_role("button").click()
    assert reply.value.status == 401


@pytest.mark.parametrize("size", [(390, 844), (1280, 720)], ids=["phone", "laptop"])
def test_a_saved_report_is_styled_offline_and_its_first_screen_fits(browser, tmp_path, size):
    width, height = size
    saved = tmp_path / "report.html"
    saved.write_text(render_html(sample()), encoding="utf-8")
    with browser.new_context(viewport={"width": width, "height": height}, offline=True) as context:
        page = context.new_page()
        page.goto(saved.as_uri())
        expect(page.locator(".levels")).to_have_css("display", "grid")
        expect(page.locator(".levels")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#sign-off")).to_be_hidden()
        page.emulate_media(media="print")
        expect(page.locator("#sign-off")).to_be_visible()

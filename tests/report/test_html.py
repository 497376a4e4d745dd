import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright
from toys import SMALL

from omicsgp import Settings, cross_validate, simulate, write_report

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))),
    None,
)
A4_WITHIN_MARGINS = {"width": 718, "height": 1046}
NAME = "<script>document.title='hacked'</script> $^$"


@pytest.mark.slow
@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
def test_the_page_works_alone_in_a_browser(tmp_path):
    data = simulate(**SMALL, metabolite_shift=3)
    view = replace(data.views[1], features=[NAME, *data.views[1].features[1:]])
    settings = Settings.of("recommended", models="gp-ensemble,knn", repeats=1, folds=3)
    cross_validate(
        replace(data, views=(data.views[0], view)), settings, tmp_path / "run"
    )
    markdown, written = write_report([tmp_path / "run"], tmp_path / "report")
    alone = written.rename(tmp_path / "sent.html").as_uri()
    errors, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(
            viewport={"width": 375, "height": 700}
        )
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone)
        assert page.title() == "omicsgp report"
        assert NAME in page.locator("#run-features td").all_text_contents()
        assert page.locator("p").first.inner_text().startswith("There is signal")
        assert page.locator("p").first.inner_text()[:100] in markdown.read_text()[:400]
        assert page.evaluate(
            "document.images.length > 3 && [...document.images].every(i => "
            "i.naturalWidth > 0)"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate(
            "[...document.querySelectorAll('.table')].every(t => t.scrollWidth <= "
            "t.clientWidth)"
        )
        page.get_by_text("More on the markers").click()
        for descending in (False, True):
            page.locator("#run-features th").nth(3).click()
            effects = list(
                map(
                    float,
                    page.locator("#run-features td:nth-child(4)").all_text_contents(),
                )
            )
            assert effects == sorted(effects, reverse=descending)
        page.emulate_media(media="print")
        page.set_viewport_size(A4_WITHIN_MARGINS)
        sheet = page.locator(".sheet").bounding_box()
        assert sheet["y"] + sheet["height"] < A4_WITHIN_MARGINS["height"]
        assert page.locator(".sheet figure").count() == 1
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [alone]

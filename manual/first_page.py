"""Draw the README's picture: page one of a report on sinha. It needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from omicsgp import Settings, cross_validate, load_dataset, write_report

PICTURE = Path(__file__).parents[1] / "docs/first-page.png"


def main() -> None:
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        run = Path(scratch, "sinha")
        cross_validate(load_dataset("sinha"), Settings.of("quick"), run)
        html = write_report([run], Path(scratch, "report"))[1]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1060, "height": 800})
        page.goto(html.as_uri())
        last = page.locator(".sheet").bounding_box()
        assert last is not None
        bottom = last["y"] + last["height"] + 10
        page.set_viewport_size({"width": 1060, "height": int(bottom)})
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()

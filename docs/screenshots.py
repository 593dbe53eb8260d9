"""Make the README's images again, from the real runs: `python -m docs.screenshots DATA_FOLDER`."""

import io
import shutil
from pathlib import Path

import click
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.real_runs import digested, read_runs
from benchmarks.scratch import installation, serving

IMAGES = Path(__file__).with_name("images")
WIDTH, SCALE, COLOURS = 1280, 1.5, 256


@click.command()
@click.argument("data_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_folder: Path) -> None:
    with installation():
        from memories.access import members

        actor = digested("public-runs", read_runs(data_folder))
        link = members.sign_in_path(
            members.create_user(actor, name="reader", role="admin", password=None).user
        )
        with serving() as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(device_scale_factor=SCALE, viewport={"width": WIDTH, "height": 720})
            page.goto(address + link)
            for field in page.locator("[type=password]").all():
                field.fill("a dummy password")
            page.get_by_role("button", name="Save password").click()
            page.get_by_role("link", name="All failures").click()
            _photograph(page, "failures")
            page.locator(".problems .sentence").first.click()
            page.get_by_role("link", name="Compare").first.click()
            _photograph(page, "compare")


def _photograph(page: Page, name: str) -> None:
    page.wait_for_load_state()
    page.evaluate("scrollTo(0, 0)")
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    image.quantize(COLOURS).save(IMAGES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()

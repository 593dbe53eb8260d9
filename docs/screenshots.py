"""Make the README's images again, from a demo bank of their own: `python -m docs.screenshots`."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.scratch import installation, running, serving

IMAGES = Path(__file__).with_name("images")
SHOTS = {"overview": ("/banks/demo/", 1030), "review": ("/banks/demo/review", 720)}
WIDTH, SCALE, COLOURS, SEED = 1280, 1.5, 256, 1


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with installation():
        with running("demo", "--seed", str(SEED)) as demo:
            demo.communicate()
            assert demo.returncode == 0, "The demo failed."
        path = _sign_in_path()
        with serving() as address:
            photograph(address, path)


def photograph(address: str, sign_in_path: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(device_scale_factor=SCALE)
        page.goto(address + sign_in_path)
        for name, (path, height) in SHOTS.items():
            page.set_viewport_size({"width": WIDTH, "height": height})
            page.goto(address + path)
            image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            image.quantize(COLOURS).save(IMAGES / f"{name}.png", optimize=True)


def _sign_in_path() -> str:
    from memories.access import banks, members
    from memories.access.actors import Actor

    member = members.create_user(
        Actor.operator(banks.find_bank("demo")), name="ada", role="admin", password=None
    )
    return members.sign_in_path(member.user)


if __name__ == "__main__":
    main()

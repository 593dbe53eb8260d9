import os

import click

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


@click.command()
def doctor() -> None:
    """Check the installation, and say how to fix it."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "reasoningbank.settings"
    from reasoningbank.doctor.examination import examine

    failed = False
    for name, finding in examine():
        level = click.style(f"{finding.level:4}", fg=COLOURS[finding.level])
        click.echo(f"{level}  {name:10}  {' '.join(finding.text.split())}")
        failed |= finding.level == "fail"
    raise SystemExit(int(failed))

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from memories.access.actors import Actor

bank_option = click.option("--bank", default="default", show_default=True, metavar="NAME")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def operator_of(bank: str) -> "Actor":
    from memories.access.actors import Actor
    from memories.access.banks import find_bank

    return Actor.operator(find_bank(bank))

"""Every route, page and MCP tool, with no key, each lesser role and another bank's ids."""

import asyncio
from uuid import uuid4

import httpx
import pytest
from django.test import Client

from memories.access.actors import PERMISSIONS, Actor, Permission
from memories.errors import Forbidden, NotFound
from reasoningbank.asgi import application
from reasoningbank.mcp.server import _run as call_tool
from reasoningbank.mcp.tools import TOOLS
from tests.fixtures import Api
from tests.memories.api.doors import doors
from tests.memories.api.world import SECRET, body_for, contents, furnish, id_fields, undone
from tests.memories.views.support import member_of, signed_in

DOORS = doors()
API, PAGES = [door for door in DOORS if not door.is_page], [door for door in DOORS if door.is_page]


@pytest.fixture
def rows(admin):
    return furnish(admin)


def said(response):
    return response.getvalue().decode(errors="replace")


def test_every_door_has_a_known_guard():
    unknown = [str(door) for door in DOORS if not door.permission]
    assert not unknown, "Guard these with a BearerKey or @page, or name them in BY_HAND or OPEN of doors.py."
    assert len(API) > 40 and len(PAGES) > 80


@pytest.mark.parametrize("header", ["", "Bearer rb_wrong"])
def test_no_route_answers_without_a_key(db, header):
    client = Client(headers={"Authorization": header})
    for door in API:
        response = door.knock(client)
        assert response.status_code == 401 and "rb_wrong" not in said(response), door


@pytest.mark.parametrize("under", ["", "/banks/acme"])
def test_a_key_opens_no_page(admin, under):
    for door in PAGES:
        response = door.knock(admin.client, under=under)
        assert response.status_code == 405 or response["Location"].startswith("/sign-in?next="), door


def test_no_page_tells_somebody_elses_bank_from_one_that_does_not_exist(bank, rows, outsider):
    stranger = member_of(outsider.bank)
    before = contents(bank), contents(outsider.bank)
    for door in PAGES:
        real, unreal = (door.knock(stranger, rows["Memory"], under=f"/banks/{n}") for n in ("acme", "nope"))
        assert real.status_code == unreal.status_code and real.status_code in (404, 405), door
        assert real.text.replace("acme", "nope") == unreal.text, door
    assert (contents(bank), contents(outsider.bank)) == before


@pytest.mark.parametrize(
    ("under", "says"), [("", "names no bank"), ("/banks/acme", "was deleted and made again")]
)
def test_no_form_is_taken_without_knowing_its_bank(bank, rows, outsider, under, says):
    person = member_of(bank, outsider.bank)
    before = contents(bank), contents(outsider.bank)
    for door in (door for door in PAGES if door.method == "POST"):
        response = door.knock(person, rows["Memory"], {"bank_id": uuid4()}, under=under)
        assert response.status_code == 405 or (response.status_code == 409 and says in response.text), door
    assert (contents(bank), contents(outsider.bank)) == before


@pytest.mark.parametrize("tool", TOOLS)
def test_no_tool_answers_without_a_key(tool):
    async def call():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(application)) as client:
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
            return await client.post("http://testserver/mcp", json=body)

    assert asyncio.run(call()).status_code == 401


@pytest.mark.parametrize("role", ["read", "agent", "viewer", "reviewer"])
def test_a_lesser_role_is_refused(bank, role):
    is_person = role in ("viewer", "reviewer")
    client = signed_in(bank, role) if is_person else Api(bank, role).client
    for door in PAGES if is_person else API:
        if door.permission not in PERMISSIONS[role]:
            assert door.knock(client).status_code in ((403, 405) if is_person else (403,)), door


def test_editing_and_deleting_are_never_open_to_agents():
    for door in API:
        if door.method in ("PATCH", "DELETE"):
            assert door.permission not in PERMISSIONS["agent"], door


def test_those_who_may_only_read_change_nothing(bank, rows, reader):
    viewer = signed_in(bank, "viewer")
    before = contents(bank)
    for door in DOORS:
        if door.method != "GET" and door.permission == Permission.READ:
            for row in rows.values() if door.takes_id else [None]:
                door.knock(viewer if door.is_page else reader.client, row)
            assert contents(bank) == before, door
    for name, tool in TOOLS.items():
        arguments = body_for(tool.takes.model_json_schema())
        if tool.permission == Permission.READ:
            call_tool(Actor.for_key(reader.key), name, arguments)
        else:
            with pytest.raises(Forbidden):
                call_tool(Actor.for_key(reader.key), name, arguments)
    assert contents(bank) == before


def test_another_banks_ids_in_paths_are_not_found(admin, rows, outsider):
    """The owner's request shows that the 404 comes from the bank, and not from a malformed request."""
    owner, stranger = signed_in(admin.bank, "admin", "olga"), signed_in(outsider.bank, "admin", "otto")
    before, likeliest = contents(admin.bank), list(rows.values())
    for door in (door for door in DOORS if door.takes_id):
        own, other = (owner, stranger) if door.is_page else (admin.client, outsider.client)
        ids = dict.fromkeys(id_fields(door.schema), rows["Memory"])
        if door.knock(other).status_code == 405:
            continue
        with undone():
            row = next((row for row in likeliest if door.knock(own, row, ids).status_code != 404), None)
        assert row, f"{door}: furnish() makes no row of the kind that this takes."
        assert door.knock(other, row, ids).status_code == 404, door
        likeliest.sort(key=row.__ne__)
    assert contents(admin.bank) == before


def test_another_banks_ids_in_bodies_are_not_found(admin, rows, outsider):
    before, own_memory = contents(admin.bank), outsider.add("Mind the gap")["id"]
    for row in rows.values():
        for door in API:
            for name in id_fields(door.schema):
                assert door.knock(outsider.client, own_memory, {name: row}).status_code == 404, (door, name)
        for tool_name, tool in TOOLS.items():
            schema = tool.takes.model_json_schema()
            for name in id_fields(schema):
                with pytest.raises(NotFound):
                    call_tool(Actor.for_key(outsider.key), tool_name, body_for(schema, {name: row}))
    assert contents(admin.bank) == before


def test_nothing_that_another_banks_admin_does_shows_or_changes_this_one(admin, rows, outsider):
    stranger, before = signed_in(outsider.bank, "admin", "otto"), contents(admin.bank)
    in_forms = {"selected": list(rows.values()), "bank": rows["Bank"], "job": rows["Trajectory"]}
    for door in (door for door in DOORS if not door.takes_id):
        with undone():
            response = door.knock(stranger, ids=in_forms) if door.is_page else door.knock(outsider.client)
            text = said(response)
            assert response.status_code < 500 and SECRET not in text, door
            assert door.method == "GET" or contents(admin.bank) == before, door
    for name, tool in TOOLS.items():
        arguments = body_for(tool.takes.model_json_schema())
        arguments |= {"query": f"Squash {SECRET} commits"} if "query" in arguments else {}
        arguments |= {"external_id": "one"} if "external_id" in tool.fields else {}
        assert SECRET not in str(call_tool(Actor.for_key(outsider.key), name, arguments)), name
    assert contents(admin.bank) == before

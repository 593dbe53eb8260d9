"""Whether a call failed, when only its text says so."""

import pytest

from memories.rules.traces.failing import failed
from memories.transcript import ToolCall, ToolResult


def reads_as_error(call, text, **flag):
    """A call with a space in it is a shell command, and any other a tool's name."""
    made = ToolCall(name="bash", arguments={"command": call}) if " " in call else ToolCall(name=call)
    return failed(ToolResult(text=text, **flag), made)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("mvn package", "[INFO] Compiling 4 files\n[INFO] BUILD FAILURE\n[INFO] Total time: 2 s"),
        ("go vet ./...", "# shop/cart\ncart/sum.go:8:2: declared and not used: tax"),
        ("rake db:migrate", "rake aborted!\nPG::UndefinedTable\nTasks: TOP => db:migrate"),
        ("helm upgrade shop .", "Waiting for pods\nUpgrade failed, rolling back"),
        ("cat notes.txt", "cat: notes.txt: Datei oder Verzeichnis nicht gefunden"),
        ("curl -s example.com", "<html><head><title>502 Bad Gateway</title></head></html>"),
        ("move_parcel", "Sorry, the depot is closed today."),
        ("move_parcel", "Le colis est introuvable."),
        ("move_parcel", '{"status": "REQUEST_DENIED", "results": []}'),
        ("move_parcel", '{"errors": {"depot": "must be given"}}'),
        ("move_parcel", '{"data": {"move": {"userErrors": [{"message": "No such depot"}]}}}'),
        ("move_parcel", "<Reply><Ack>Failure</Ack><LongMessage>No such depot</LongMessage></Reply>"),
        ("refund", "Payment was unsuccessful."),
        ("refund", "No permission to refund this order."),
        ("refund", '{"status": "failed", "error": "card declined", "payment_id": "p1"}'),
        ("check_stock", "Could not reach the warehouse."),
    ],
)
def test_a_failure(call, text):
    assert reads_as_error(call, text)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("tail app.log", "ERROR the disk is full\nTraceback (most recent call last):\nOSError: full"),
        ("docker logs api", "panic: nil map"),
        ("jq . reply.json", '{"error": "quota"}'),
        ("git commit -m x", "[main 4be81c2] Retry when the connection is refused\n 1 file changed"),
        ("npm ci", "npm error network reset, retrying\nadded 12 packages in 3s"),
        ("get_payment", '{"id": "p1", "status": "failed", "error": "Card declined", "amount": 5}'),
        ("move_parcel", '{"ok": true, "errors": ["one label was reprinted"]}'),
        ("move_parcel", "<Reply><Errors/><Id>5</Id></Reply>"),
        ("check_stock", "Size 44 is not available."),
        ("calculator", '{"result": 450}'),
        ("book_table", "A table for Omar Hamadi is ready."),
        ("block_card", "The card has been blocked."),
        ("create_ticket", "Created ticket 812: Cannot log in"),
        ("git branch", "* fix/timeout"),
        ("atlas --help", "usage: atlas [-h] FILE"),
        ("translate", "The card could not be charged."),
        ("read_file", "Error handling\n\nEvery call may fail."),
    ],
)
def test_no_failure(call, text):
    assert not reads_as_error(call, text)


def test_a_search_that_finds_nothing_did_not_fail_even_if_flagged():
    assert not reads_as_error("grep -r TODO src", "Exit code 1", is_error=True)
    assert reads_as_error("grep -r TODO src", "Exit code 2\ngrep: src: No such file", is_error=True)

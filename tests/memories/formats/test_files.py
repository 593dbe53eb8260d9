import gzip
import io
import json
import tracemalloc
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.errors import Invalid
from memories.formats.files import read_file
from memories.formats.folders import walk
from memories.formats.records import Record, Refused

RUN = {"messages": [{"role": "user", "content": "Café\u2028☕"}]}
MEMORY = {"title": "Retry", "content": "Wait first"}
TEXT = f"{json.dumps(RUN, ensure_ascii=False)}\n\n{json.dumps(MEMORY)}\n"
BOTH = [Record("trajectory", RUN, "f:1"), Record("memory", MEMORY, "f:3")]
GOOD = json.dumps(MEMORY).encode() + b"\n"


def read(data, name="f", **limits):
    return list(read_file(name, io.BytesIO(data), **limits))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encoding_line_ends_and_gzip_make_no_difference(encoding, newline, pack):
    assert read(pack(TEXT.replace("\n", newline).encode(encoding))) == BOTH


def test_joined_files_are_read_as_one():
    assert len([r for r in read(gzip.compress(TEXT.encode("utf-8-sig")) * 2) if isinstance(r, Record)]) == 4


def test_a_pipe_that_gives_a_byte_at_a_time_is_read():
    data = io.BytesIO(gzip.compress(TEXT.encode()))

    class Pipe:
        def read(self, size):
            return data.read(1)

    assert list(read_file("f", Pipe())) == BOTH


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"# exported today", "must start with {"),
        (b'{"title": "cut', "cut off"),
        (b'{"title": "a",}', "trailing comma"),
        (b"{'title': 1}", "double quotes at column 2"),
        (b'{"title": "a"}{"title": "b"}', "a line holds one object"),
        (b'{"title": "caf\xe9"}', "not valid UTF-8 at column 15"),
        (b'{"title": NaN}', "NaN is not a number"),
        (b'{"title": 1e999}', "1e999 is not a number"),
        (b'{"title": ' + b"9" * 5000 + b"}", "too many digits"),
        (b'{"log": ' + b"[" * 100 + b"]" * 100 + b"}", "more than 100 levels"),
        (b'{"log": ' + b"[" * 200_000, "more than 100 levels"),
        (b"[1]", "must be an object"),
        (b'{"role": "user", "content": "x"}', "neither a run"),
    ],
    ids=lambda value: value if isinstance(value, str) else "line",
)
def test_a_bad_line_is_refused_alone(line, reason):
    refused, kept = read(line + b"\n" + GOOD)
    assert refused.place == "f:1"
    assert reason in refused.reason
    assert kept == Record("memory", MEMORY, "f:2")


def test_a_long_bad_first_line_does_not_hide_the_rest():
    assert read(b"x" * 100_000 + b"\n" + GOOD, name="f.jsonl")[-1].body == MEMORY


def test_the_cap_on_a_line_counts_bytes():
    line = '{"title": "ééé"}\n'.encode()
    assert isinstance(read(line, max_line_bytes=len(line) - 1)[0], Record)
    assert "longer than the limit" in read(line, max_line_bytes=len(line) - 2)[0].reason


def test_a_line_over_the_cap_is_never_held_in_memory():
    data = gzip.compress(b'{"log": "' + b"a" * 30_000_000 + b'"}\n' + GOOD, compresslevel=1)
    tracemalloc.start()
    try:
        refused, kept = read(data, max_line_bytes=1000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert refused == Refused("f:1", "the line is longer than the limit of 1,000 bytes")
    assert kept.place == "f:2"
    assert peak < 10_000_000


@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.9999])
def test_a_cut_off_gzip_loses_only_what_was_cut(share):
    whole = gzip.compress(b"".join(b'{"title": "%d"}\n' % number for number in range(8000)))
    cut = whole[: int(len(whole) * share)]
    items = read(cut)
    assert sum(isinstance(item, Record) for item in items) == zlib.decompressobj(31).decompress(cut).count(
        b"}"
    )
    assert "gzip data is cut off" in items[-1].reason


def test_a_wrong_gzip_checksum_is_reported():
    assert "gzip data is damaged" in read(gzip.compress(GOOD)[:-8] + bytes(8))[-1].reason


def test_utf_16_cut_inside_a_character_loses_one_line():
    kept, refused = read(TEXT.encode("utf-16")[:-9])
    assert kept == BOTH[0]
    assert "cut off" in refused.reason


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "is empty"),
        (gzip.compress(b"\n"), "is empty"),
        (b"a,b\n1,2\n", "not known"),
        (b"PK\x03\x04\x14", "zip"),
        (b'{\n  "name": "left-pad"\n}', "neither a run"),
        (b'```json\n{\n  "title": "a"\n}\n```', "JSON starts on line 2"),
        (b"title,content\n", "no rows"),
        (b"Title;Advice\na;b\n", "no content column"),
        (b"[]", "no runs or memories"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_another_kind_of_file_is_refused_once_with_the_formats(data, reason):
    [refused] = read(data)
    assert reason in refused.reason
    assert "JSON Lines" in refused.reason


@settings(deadline=None, max_examples=300)
@given(
    st.sampled_from(
        [b"", b'{"', b"\xff\xfe", b"\xff\xfe\0\0", b"\x1f\x8b", gzip.compress(GOOD)[:12], b"{\0"]
    ),
    st.binary(),
)
def test_any_bytes_give_records_or_refusals(start, rest):
    items = read(start + rest, name="f.jsonl")
    assert items
    assert all(item.place.startswith("f.jsonl") for item in items)


@settings(deadline=None)
@given(st.binary())
def test_any_bytes_between_good_lines_spare_them(junk):
    items = read(GOOD + junk + b"\n" + GOOD)
    assert items[0].body == items[-1].body == MEMORY


def test_walk_is_recursive_sorted_and_skips_hidden_files(tmp_path):
    for name in ["b", "a/z", "a/.hidden", ".git/x", "c"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert list(walk([tmp_path, tmp_path / "b"])) == [tmp_path / name for name in ["a/z", "b", "c"]]


def test_walk_takes_a_hidden_file_that_is_named(tmp_path):
    (tmp_path / ".runs").touch()
    assert list(walk([str(tmp_path / ".runs")])) == [tmp_path / ".runs"]


def test_walk_reports_a_missing_path_before_any_file(tmp_path):
    with pytest.raises(Invalid, match="gone: No such file"):
        walk([tmp_path, tmp_path / "gone"])

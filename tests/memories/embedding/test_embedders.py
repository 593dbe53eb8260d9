import math
import shutil

import pytest
from django.db import connection
from django.test import Client
from tokenizers import Padding, Tokenizer

from memories.embedding import backfill, spaces
from memories.embedding.local import LocalEmbedder
from memories.errors import Unavailable
from memories.models import MemoryVector, TaskVector
from tests.harness.embedder import EmbeddingServer

LESSON, TASK = "Dump the database before a migration", "Rename every playlist in my music library"


def restart():
    spaces.forget()
    spaces._load.cache_clear()


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    monkeypatch.setattr(spaces, "NOTICE_SECONDS", 0.01)
    yield
    restart()


@pytest.fixture
def remote(bank, settings):
    with EmbeddingServer() as server:
        settings.EMBEDDER, settings.EMBEDDER_BASE_URL = "openai:mock", server.url
        settings.EMBEDDER_API_KEY = "dummy-key"
        yield server


def reembed():
    connection.check_constraints()  # an index cannot be changed while this test's transaction has checks due
    return sum(backfill.move_to(spaces.prepare()))


def models_in_use():
    return {
        *MemoryVector.objects.values_list("model", flat=True),
        *TaskVector.objects.values_list("model", flat=True),
    }


@pytest.mark.parametrize("size", [384, 3072])
def test_a_new_model_serves_only_after_reembed(agent, remote, caplog, size):
    remote.size = size
    old = spaces.serving().id
    agent.add(LESSON, source_task=TASK)
    assert reembed_would_be_needed(caplog)
    assert agent.titles(LESSON) == [LESSON] and models_in_use() == {old}
    assert reembed() == 2
    agent.add("Use the bulk endpoint", source_task="Archive all of last year's invoices")
    assert agent.titles(LESSON) == agent.titles(TASK) == [LESSON]
    assert agent.titles("Archive the invoices of last year") == ["Use the bulk endpoint"]
    assert agent.titles("How long to boil an egg") == []
    assert (models_in_use(), remote.keys) == ({"openai:mock"}, {"Bearer dummy-key"})


def reembed_would_be_needed(caplog):
    connection.check_constraints()
    return not spaces.prepare().serving and "reasoningbank reembed" in caplog.text


def test_reembed_resumes_and_follows_edits_made_meanwhile(admin, remote, monkeypatch, caplog):
    monkeypatch.setattr(backfill, "BATCH", 1)
    memories = [admin.add(title) for title in (LESSON, "Water the plants", "Feed the cat")]
    assert reembed_would_be_needed(caplog)
    next(backfill.move_to(spaces.prepare()))
    assert admin.titles(LESSON) == [LESSON]
    assert backfill.count_missing(spaces.prepare()) == 2
    for number, memory in enumerate(memories):
        admin.patch(f"/memories/{memory['id']}", {"title": "Lock the door", "content": f"Lock door {number}"})
    assert reembed() == 3
    assert admin.titles(LESSON) == [] and len(admin.titles("Lock the door")) == 3


def test_another_model_under_the_same_name_is_noticed(agent, remote):
    reembed()
    agent.add(LESSON)
    remote.seed = 1
    restart()
    assert "reembed" in agent.post("/retrieve", {"query": LESSON}, expect=503)["detail"]
    reembed()
    assert agent.titles(LESSON) == [LESSON]


@pytest.mark.parametrize(
    "spoil",
    [lambda v: [0] * len(v), lambda v: [math.nan, *v[1:]], lambda v: v[1:], lambda v: "text"],
    ids=["zeros", "nan", "short", "text"],
)
def test_a_degenerate_vector_is_refused(agent, remote, spoil):
    reembed()
    agent.add(LESSON)
    remote.spoil = spoil
    agent.post("/memories", {"title": "New", "content": "New"}, expect=503)
    assert agent.post("/retrieve", {"query": LESSON}, expect=503)["code"] == "unavailable"
    assert agent.get("/memories")["count"] == 1


def test_a_run_waits_for_an_embedder_that_is_down(agent, remote):
    reembed()
    remote.status = 500
    run = agent.record([{"role": "user", "content": TASK}])
    assert run["status"] == "queued" and run["error"].startswith("The embedding server answered 500: ")


def test_a_missing_model_shows_in_health_and_in_the_response(agent, settings, tmp_path):
    settings.MODEL_CACHE = tmp_path
    restart()
    ready = Client().get("/readyz")
    assert ready.status_code == 503 and "is missing" in ready.json()["detail"]
    assert "is missing" in agent.post("/retrieve", {"query": LESSON}, expect=503)["detail"]


@pytest.mark.parametrize(
    ("damaged", "cause"), [("tokenizer.json", "ValueError: "), ("onnx/model_quantized.onnx", "Protobuf")]
)
def test_a_model_that_does_not_load_says_why(embedder, settings, tmp_path, damaged, cause):
    shutil.copytree(settings.MODEL_CACHE / "Xenova--all-MiniLM-L6-v2", tmp_path / "model")
    (tmp_path / "model" / damaged).write_text("cut short")
    with pytest.raises(Unavailable, match=f"could not be loaded from .*{cause}"):
        LocalEmbedder(str(tmp_path / "model"), tmp_path)


def test_a_tokenizer_that_pads_gives_the_same_vectors_and_a_long_text_is_cut(embedder, settings, tmp_path):
    original = settings.MODEL_CACHE / "Xenova--all-MiniLM-L6-v2"
    shutil.copytree(original, tmp_path / "model")
    tokenizer = Tokenizer.from_file(original / "tokenizer.json")
    tokenizer.padding, tokenizer.truncation = Padding(length=64), None
    tokenizer.save(tmp_path / "model/tokenizer.json")
    texts = [LESSON, "word " * 600]
    vectors = LocalEmbedder(str(tmp_path / "model"), tmp_path).embed(texts)
    assert (vectors == LocalEmbedder(str(original), tmp_path).embed([LESSON, "word " * 510])).all()


def test_a_model_can_be_a_folder(agent, settings, tmp_path):
    settings.EMBEDDER = f"local:{tmp_path}/my model"
    with pytest.raises(Unavailable, match="must hold tokenizer"):
        spaces.prepare()
    shutil.copytree(settings.MODEL_CACHE / "Xenova--all-MiniLM-L6-v2", tmp_path / "my model")
    reembed()
    agent.add(LESSON)
    assert agent.titles(LESSON) == [LESSON] and models_in_use() == {settings.EMBEDDER}


def test_a_batch_is_split_and_a_text_shortened_to_what_the_server_takes(admin, remote):
    reembed()
    sizes = []

    def refuse(texts):
        sizes.append(len(texts))
        return ("batch size is over 8" if len(texts) > 8 else "too many tokens") * (
            len(texts) > 8 or max(map(len, texts)) > 300
        )

    remote.refuse = refuse
    items = [{"title": f"Lesson {number}", "content": "Be brief."} for number in range(30)]
    assert admin.post("/memories/batch", {"items": items})["count"] == 30
    admin.add("Boil an egg", "Boil an egg for seven minutes. " * 30)
    assert admin.titles("How long to boil an egg") == ["Boil an egg"]
    sizes.clear()
    admin.post("/memories/batch", {"items": [item | {"content": "Be kind."} for item in items]})
    assert max(sizes) <= 8


def test_a_text_that_the_server_refuses_is_skipped_with_its_reason(admin, remote, caplog):
    admin.add("Poison the well")
    admin.add("Boil an egg")
    remote.refuse = lambda texts: "flagged input" * any("Poison" in text for text in texts)
    reembed()
    assert "flagged input" in caplog.text and admin.titles("Boil an egg") == ["Boil an egg"]
    assert "flagged input" in admin.post("/retrieve", {"query": "Poison"}, expect=422)["detail"]
    remote.refuse = lambda texts: "no such model"
    assert "no such model" in admin.post("/retrieve", {"query": "Egg"}, expect=503)["detail"]

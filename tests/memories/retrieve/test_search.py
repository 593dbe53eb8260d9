import numpy as np
import pytest
from django.db import connection

from memories.embedding import nearest, spaces
from memories.embedding.store import Vectors, store_vectors
from memories.models import Memory, MemoryVector
from memories.rules import relevance
from tests.stories import uneventful

QUERY = "Check the refund policy before promising a refund"


def crowd(bank, count, *, spread=0.02, **fields):
    """Memories whose vectors lie closer to QUERY than any real lesson's."""
    [centre] = spaces.embed([QUERY])
    points = centre + np.random.default_rng(0).normal(0, spread, (count, len(centre))).astype(np.float32)
    memories = Memory.objects.bulk_create(
        Memory(
            bank=bank,
            title=f"Near {n}",
            content="Refunds take time.",
            digest=str(n),
            origin="agent",
            **fields,
        )
        for n in range(count)
    )
    units = points / np.linalg.norm(points, axis=1, keepdims=True)
    vectors = Vectors()
    vectors.update(zip((m.digest for m in memories), units, strict=True))
    store_vectors(MemoryVector, vectors, {m.id: m.digest for m in memories})
    connection.cursor().execute("ANALYZE memories_memoryvector, memories_memory")


@pytest.mark.parametrize("force_the_index", [False, True])
def test_a_crowded_neighbour_costs_a_small_bank_no_results(agent, outsider, monkeypatch, force_the_index):
    crowd(outsider.bank, 1500)
    for number in range(6):
        agent.add(f"Mind the refund policy, part {number}")
    if force_the_index:
        monkeypatch.setattr(nearest, "_ef_search", lambda *_: 20)
        connection.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL hnsw.max_scan_tuples = 100")
    for _ in range(8):  # a prepared statement's plan can change after five runs
        assert len(agent.titles(QUERY, k=5)) == 5


def test_a_crowded_neighbour_hides_no_source_task(agent, outsider, monkeypatch):
    for number in range(60):
        outsider.add(f"Lesson {number}", source_task=f"{QUERY}, case {number}")
    for number in range(30):
        agent.add(f"Water the ferns on day {number}")
    for number in range(5):
        agent.add(f"Zebra crossing {number}", source_task=f"Paint road number {number}")
    agent.add("Open the second drawer", source_task="Look up the rules for refunds before you promise one")
    monkeypatch.setattr(nearest, "_ef_search", lambda *_: 1)
    connection.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL hnsw.iterative_scan = off")
    assert agent.titles(QUERY, k=1) == ["Open the second drawer"]


def test_a_lesson_is_read_together_with_its_task():
    lesson, task, query = np.random.default_rng(0).normal(1, 1, (3, 8))
    lesson, task, query = (vector / np.linalg.norm(vector) for vector in (lesson, task, query))
    together = lesson + relevance.TASK_WEIGHT * task
    assert relevance.in_context(query @ lesson, query @ task, lesson @ task) == pytest.approx(
        query @ together / np.linalg.norm(together)
    )


def test_many_lessons_fit_a_small_budget_whole(agent):
    crowd(agent.bank, 600)
    answer = agent.retrieve(QUERY, k=50, max_tokens=400)
    assert 10 < len(answer["memories"]) < 50 and len(answer["prompt"]) <= 4 * 400
    assert answer["prompt"].count("Refunds take time.") == len(answer["memories"])
    assert len(agent.titles(QUERY, k=50, max_tokens=100_000)) == 50


@pytest.mark.parametrize(
    "query",
    ["ERR_X509_7731", "The nightly job stopped with err_x509_7731 again.", "What does maxSockets do here?"],
)
def test_a_rare_code_or_name_finds_its_lesson(admin, query):
    lesson = admin.add(
        "Renew certificates early", "A stale chain shows as ERR_X509_7731, whatever maxSockets is."
    )
    admin.add("Water the plants", "They show ERR_X509_7732 when dry.")
    assert admin.titles(query)[0] == lesson["title"]
    admin.patch(f"/memories/{lesson['id']}", {"content": "A stale chain is refused."})
    assert lesson["title"] not in admin.titles(query)


def test_one_shared_name_in_a_page_of_code_is_no_match(agent):
    agent.add("Log in before listing playlists", "Pass the access_token from the login call.")
    code = "def to_python(self): return self.field_name, get_prep_value(db_type), access_token, is_null"
    assert agent.titles(f"The migration crashes on a JSONField.\n{code}") == []


@pytest.mark.parametrize(
    ("wanted", "other", "query", "unrelated"),
    [
        (
            "退款前先核对订单状态",
            "部署之前运行数据库迁移",
            "客户要求退款，需要核对订单吗",
            "煮鸡蛋要多长时间",
        ),
        (
            "返金の前に注文の状態を確認する",
            "デプロイの前にテストを実行する",
            "注文の状態と返金について",
            "卵のゆで時間",
        ),
        ("ตรวจสอบคำสั่งซื้อก่อนคืนเงิน", "สำรองฐานข้อมูลทุกวัน", "ลูกค้าขอคืนเงินคำสั่งซื้อ", "ต้มไข่นานแค่ไหน"),
        (
            "Проверь заказ перед возвратом денег",
            "Запусти миграции базы",
            "Возврат денег за заказ",
            "Как варить яйцо",
        ),
    ],
    ids=["Chinese", "Japanese", "Thai", "Russian"],
)
def test_scripts_that_the_model_cannot_read_are_matched_by_their_text(agent, wanted, other, query, unrelated):
    agent.add(wanted)
    agent.add(other)
    assert (agent.titles(query), agent.titles(unrelated)) == ([wanted], [])


def test_two_unrelated_tasks_each_find_their_own_lesson(agent):
    tasks = {
        "Book a table for six at a sushi bar": "Call ahead",
        "Rotate the TLS certificates": "Reload after",
    }
    for task, title in tasks.items():
        agent.record(uneventful(task), outcome="success", lessons=[{"title": title, "content": "It helps."}])
    assert {task: agent.titles(task) for task in tasks} == {task: [title] for task, title in tasks.items()}


def test_an_oversized_task_is_bounded_and_still_retrievable(agent):
    task = "Reconcile the ledger against the bank statement. " + "Row 17, 4.20 euros. " * 7500
    run = agent.record(uneventful(task), lessons=[{"title": "Sort first", "content": "It helps."}])
    answer = agent.retrieve(task)
    assert [memory["title"] for memory in answer["memories"]] == ["Sort first"]
    assert len(run["task"]) <= 20_000 and len(agent.get(f"/retrievals/{answer['id']}")["query"]) <= 4000

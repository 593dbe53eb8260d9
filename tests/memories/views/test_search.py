import pytest
from django.db import connection

from memories.models import Memory
from memories.models.full_text import matching

TITLE = "Call get_user_details on ERR_X509_7731"
CONTENT = (
    "See src/app.py, it's 100% ÜBER-safe → 提交之前运行测试 Проверьте настройки सेटिंग्स ทดสอบก่อน " + "z" * 5000
)
FOUND = "call|GET_USER_DETAILS|user_det|x509|err_x509_7731 details|app.py|it's|100%|über|→|"
FOUND += "运行测试|测|ПРОВЕР|सेटिंग्स|สอบก่"
MISSED = "details_user|call absent|测试运行|1%0|''|\\|a:*&!|%%"


def test_search_finds_identifiers_any_case_and_text_without_spaces(agent):
    agent.add(TITLE, CONTENT)
    queries = [*FOUND.split("|"), *MISSED.split("|")]
    assert [q for q in queries if agent.get("/memories", q=q)["count"]] == FOUND.split("|")


@pytest.mark.parametrize("words", ["retry", "get_user", "测试"])
def test_search_can_use_its_index(db, words):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
    assert "memory_by_words" in Memory.objects.filter(matching(words)).explain()

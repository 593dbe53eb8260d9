import pytest

from tests.memories.views.support import signed_in


@pytest.fixture
def owner(bank):
    return signed_in(bank, "admin", "olga")

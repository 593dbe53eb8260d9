import pytest

from tests.memories.views.support import signed_in


@pytest.fixture
def owner(bank):
    return signed_in(bank, "admin", "olga")


@pytest.fixture
def reviewer(bank):
    return signed_in(bank, "reviewer", "rita")


@pytest.fixture
def viewer(bank):
    return signed_in(bank, "viewer", "vic")

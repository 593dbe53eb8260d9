import pytest

from tests.fixtures import mine
from tests.stories import refunds


@pytest.fixture
def pattern(admin):
    for run in refunds():
        admin.post("/trajectories", run)
    mine()
    [found] = admin.get("/analytics/failures")["items"]
    return found

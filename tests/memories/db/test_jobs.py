from datetime import timedelta

import pytest
from django.utils import timezone

from memories.db import jobs
from memories.errors import Unavailable
from memories.models import Trajectory
from memories.pipeline import workers
from memories.pipeline.run import screen
from tests.fixtures import drain
from tests.stories import checkout


@pytest.fixture
def run(agent):
    return Trajectory.objects.get(id=agent.post("/trajectories", {"messages": checkout(1)})["id"])


def let_time_pass():
    Trajectory.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def claim():
    return jobs.claim(Trajectory.objects.all())


def fail_with(error):
    def stage(job):
        raise error

    let_time_pass()
    jobs.perform(claim(), stage)


def test_a_leased_job_is_not_claimed_again_until_its_lease_ends(run):
    assert claim() and not claim()
    assert workers.count_due(10) == 0
    let_time_pass()
    assert workers.count_due(10) == 1
    drain()
    assert Trajectory.objects.get().status == "done"


def test_a_worker_that_lost_its_lease_writes_nothing(run):
    stale = claim()
    let_time_pass()
    claim()
    jobs.perform(stale, screen)
    assert (Trajectory.objects.get().status, run.findings.count()) == ("processing", 0)


def test_a_failing_job_is_parked_visibly_and_can_be_retried(admin, run):
    for _ in range(jobs.MAX_ATTEMPTS):
        fail_with(KeyError("secret text"))
    [parked] = admin.get("/trajectories", status="failed")["items"]
    assert "KeyError" in parked["error"] and "secret" not in parked["error"]
    admin.post(f"/trajectories/{run.id}/retry")
    drain()
    assert admin.get(f"/trajectories/{run.id}")["status"] == "done"


def test_an_outage_uses_up_no_attempts(agent, run):
    for _ in range(jobs.MAX_CLAIMS + 1):
        fail_with(Unavailable("The model is down."))
    waiting = agent.get(f"/trajectories/{run.id}")
    assert (waiting["status"], waiting["error"]) == ("queued", "The model is down.")


def test_a_job_that_always_ends_its_worker_is_parked(run):
    for _ in range(jobs.MAX_CLAIMS):
        claim()
        let_time_pass()
    drain()
    assert Trajectory.objects.get().status == "failed"


def test_live_runs_go_before_imported_ones(agent, run):
    Trajectory.objects.update(bulk=True)
    live = agent.post("/trajectories", {"messages": checkout(2)})
    workers.work(seconds=0)
    assert [done["id"] for done in agent.get("/trajectories", status="done")["items"]] == [live["id"]]


def test_deleting_a_run_under_its_worker_is_no_error(admin, caplog):
    run = admin.post("/trajectories", {"log": "$ ls\nnotes.txt"})
    claimed = jobs.claim(Trajectory.objects.order_by("due_at"))
    admin.delete(f"/trajectories/{run['id']}")
    jobs.perform(claimed, screen)
    assert caplog.text == "" and not Trajectory.objects.exists()

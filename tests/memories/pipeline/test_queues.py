"""Nudges that are lost or too few, and a worker that dies at its work."""

import threading

import celery
import pytest
from django.db import OperationalError, connection

from benchmarks.drill.roles import Roles, service_urls
from memories import tasks
from memories.db import jobs
from memories.embedding import spaces
from memories.models import Trajectory
from memories.pipeline import workers
from reasoningbank.celery import app
from reasoningbank.runtime.services import Services
from tests.harness.llm import success
from tests.harness.server import eventually
from tests.stories import checkout, uneventful

pytestmark = pytest.mark.slow


@pytest.fixture
def follow(django_capture_on_commit_callbacks, monkeypatch):
    """Run a task here, and then each that its nudges would start. Counts those."""

    def run(task):
        nudges, shifts = [], 0
        monkeypatch.setattr(jobs, "_send_nudge", nudges.append)
        with django_capture_on_commit_callbacks(execute=True):
            task()
        while nudges:
            with django_capture_on_commit_callbacks(execute=True):
                tasks.work(nudges.pop())
            shifts += 1
        return shifts

    return run


@pytest.fixture
def committing_agent(transactional_db, agent):
    """Outside the usual transaction, so that other processes see what it writes."""
    spaces.prepare()  # a test that commits leaves every table empty
    return agent


def statuses():
    return set(Trajectory.objects.values_list("status", flat=True))


def test_a_run_sent_while_the_broker_is_down_is_found_by_the_sweep(
    agent, follow, tmp_path, monkeypatch, django_capture_on_commit_callbacks
):
    absent = celery.Celery(set_as_current=False, fixups=[])
    url = f"redis+socket://{tmp_path}/absent.sock"
    absent.conf.update(broker_write_url=url, broker_transport_options=app.conf.broker_transport_options)
    with monkeypatch.context() as outage:
        outage.setattr(jobs, "_broker_down_until", 0.0)
        outage.setattr(celery, "current_app", absent)
        with django_capture_on_commit_callbacks(execute=True) as nudges:
            agent.post("/trajectories", {"messages": checkout(1)}, expect=202)
        assert nudges and jobs._broker_down_until
    assert statuses() == {"queued"}
    follow(tasks.sweep)
    assert statuses() == {"done"}


def test_a_worker_that_loses_redis_as_it_takes_a_nudge_has_room_for_the_next(settings, tmp_path):
    with Services(home=tmp_path, cache=settings.CACHE, postgres=False) as services:
        [redis] = services.daemons
        broker = app.connection_for_read(f"redis+socket://{redis.sockets / redis.socket_name}")
        queue = broker.SimpleQueue("nudges")
        queue.consumer.qos(prefetch_count=1)
        queue.put({})
        nudge = queue.get_nowait()
        assert not queue.channel.qos.can_consume()
    nudge.ack()
    assert queue.channel.qos.can_consume()
    broker.collect()


def test_one_nudge_drains_a_backlog_of_many_shifts(agent, follow, monkeypatch):
    monkeypatch.setattr(tasks, "SHIFT_SECONDS", 0)  # one job a shift
    for number in range(12):
        agent.post("/trajectories", {"messages": uneventful(f"Greet team {number}")})
    assert follow(tasks.work) >= 11
    assert statuses() == {"done"}


def test_a_database_outage_that_outlasts_the_first_try_uses_up_no_claim(committing_agent):
    committing_agent.post("/trajectories", {"messages": checkout(1)})
    job, refusals = jobs.claim(Trajectory.objects.all()), [OperationalError(), OperationalError()]

    def refuse(execute, *arguments):
        if refusals:
            raise refusals.pop()
        return execute(*arguments)

    with connection.execute_wrapper(refuse):
        jobs.perform(job, Trajectory.refresh_from_db)
    assert Trajectory.objects.values_list("status", "attempts").get() == ("queued", 0)


def test_a_worker_killed_mid_judge_is_relieved_by_another(committing_agent, llm, settings, tmp_path):
    killed = threading.Event()
    llm.script("judge", lambda request: killed.wait(120) and success(request), success)
    run = committing_agent.post("/trajectories", {"messages": checkout(1)})
    workers.work(seconds=60, queue=jobs.QUICK)

    def swept():
        tasks.sweep()
        return statuses()

    variables = service_urls(settings.HOME, connection.settings_dict["NAME"]) | llm.variables()
    with Roles(tmp_path, REASONINGBANK_LEASE_SECONDS="3", **variables) as roles:
        roles.start("first", "worker", "--queues", "llm", "--concurrency", "1")
        eventually(lambda: swept() and llm.calls("judge"), seconds=120)
        roles.kill("first")
        killed.set()
        assert statuses() == {"processing"}
        roles.start("second", "worker", "--queues", "llm", "--concurrency", "1")
        eventually(lambda: swept() == {"done"}, seconds=120)
    assert Trajectory.objects.get(id=run["id"]).verdict_source == "llm"
    assert Trajectory.objects.get().verdicts.filter(source="llm").count() == 1
    assert (len(llm.calls("judge")), len(llm.calls("distill"))) == (2, 1)

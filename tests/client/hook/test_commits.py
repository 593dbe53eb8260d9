"""A run carries its commits, and CI reports on them."""

import pytest

from tests.client.support import LiveBank


@pytest.fixture
def commit(machine):
    machine.git("init")

    def commit(subject, *options):
        """What git printed, and the full hash."""
        printed = machine.git("commit", "--allow-empty", "-m", subject, *options)
        return printed, machine.git("rev-parse", "HEAD")

    return commit


@pytest.mark.parametrize("options", [[], ["--quiet"]])
def test_a_run_carries_the_commits_that_it_made_and_no_others(talk, bank, machine, commit, options):
    machine.environment["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    commit("By a person")
    del machine.environment["GIT_COMMITTER_DATE"]
    talk.folder, talk.keeps_transcript = machine.home, not options
    talk.prompt("Add a footer")
    talk.bash("git log --oneline", machine.git("log", "--oneline"))
    printed, made = commit("Add a footer", *options)
    talk.bash("git add . && git commit -m 'Add a footer'", printed)
    talk.stop()
    assert bank.runs[-1]["refs"] == [made]


def test_a_command_that_only_looks_claims_no_commit(talk, bank, machine, commit):
    talk.folder, talk.keeps_transcript = machine.home, False
    talk.prompt("Find where the branch began")
    talk.bash("git merge-base main HEAD", commit("By a person")[1])
    talk.stop()
    assert "refs" not in bank.runs[-1]


@pytest.mark.parametrize("ref", ["HEAD~1", "HEAD~2..HEAD", "short"])
def test_one_line_in_ci_reports_the_outcome(server, machine, commit, ref):
    live = LiveBank(server)
    machine.environment |= {"REASONINGBANK_URL": live.url, "REASONINGBANK_API_KEY": live.keys["agent"]}
    before, made, _ = (commit(subject)[1] for subject in "abc")
    runs = [
        live.post("/trajectories", task="Add a footer", log="Done.", refs=[each]) for each in (before, made)
    ]
    result = machine.run("report", made[:8] if ref == "short" else ref, "failure", "--feedback", "CI is red")
    assert "Runs that have it so far: 1" in result.stdout
    verdicts = [live.get(f"/trajectories/{run['id']}")["verdict"] or {} for run in runs]
    assert [verdict.get("source") == "reported" for verdict in verdicts] == [False, True]


def test_an_unknown_range_is_an_error(talk, machine, commit):
    commit("Start")
    result = machine.run("report", "nowhere..HEAD", "success")
    assert result.returncode == 1 and "shallow clone" in result.stderr

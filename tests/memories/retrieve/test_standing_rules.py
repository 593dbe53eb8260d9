from memories.models import Memory
from tests.fixtures import Api, chat

RULE = "Answer in the customer's language"
NO_MODULE = "ModuleNotFoundError: No module named '{}'"


def test_they_come_first_in_a_stable_order_outside_k_whatever_the_task(admin):
    admin.add("Quote the ticket number", domain="support.billing", always=True)
    admin.add(RULE, always=True)
    admin.add("Sign with the team's name", domain="support", always=True)
    admin.add("Greet by first name", domain="support.returns", always=True)
    admin.add("Refunds take five days", domain="support.billing")
    rules = [RULE, "Sign with the team's name", "Quote the ticket number"]
    assert admin.titles("When is my refund due?", domain="support.billing", k=1) == [
        *rules,
        "Refunds take five days",
    ]
    assert admin.titles(RULE, domain="support.billing") == rules
    assert admin.retrieve("Boil an egg", domain="kitchen")["prompt"].count(f"[Always] {RULE}") == 1
    assert admin.titles("Error: timeout", trigger="error") == []
    assert admin.retrieve("Boil an egg", max_tokens=10)["prompt"] == ""


def test_a_held_out_task_gets_them_and_nothing_else(admin):
    admin.add(RULE, always=True)
    admin.add("Refunds take five days")
    admin.record(chat("When is my refund due?", ("get_refund", {}, "ok")), outcome="success")
    admin.patch("/bank", {"holdout_rate": 1})
    reply = admin.retrieve("When is my refund due?", task_id="t")
    assert reply["holdout"] and ([m["title"] for m in reply["memories"]], reply["examples"]) == ([RULE], [])


def test_only_a_curator_sets_it_and_that_approves_the_lesson(admin, agent):
    admin.patch("/bank", {"require_approval": True})
    agent.post("/memories", {"title": RULE, "content": RULE, "always": True}, expect=403)
    memory = agent.add(RULE)
    agent.patch(f"/memories/{memory['id']}", {"always": True}, expect=403)
    assert admin.patch(f"/memories/{memory['id']}", {"always": True})["status"] == "active"
    assert agent.titles("Boil an egg") == [RULE] and admin.get("/memories", always=True)["count"] == 1
    admin.patch(f"/memories/{memory['id']}", {"always": False})
    assert agent.titles("Boil an egg") == []


def test_a_duplicate_never_takes_a_rules_place(admin):
    admin.add(RULE, always=True)
    admin.patch(f"/memories/{admin.add(RULE, RULE + '.')['id']}", {"pinned": True})
    admin.consolidate()
    assert admin.titles("Boil an egg") == [RULE]


def install(api, *modules, tasks):
    for number in range(10):
        calls = [("bash", {"command": "ls"}, "Exit code 0")]
        for module in modules if number < tasks else ():
            calls += [
                ("bash", {"command": "python app.py"}, f"Exit code 1\n{NO_MODULE.format(module)}"),
                ("bash", {"command": f"pip install {module}"}, "Exit code 0"),
                ("bash", {"command": "python app.py"}, "Exit code 0"),
            ]
        api.post("/trajectories", {"messages": chat(f"Mend bug {number}", *calls), "outcome": "success"})
    api.record(chat("Say hello"))
    api.consolidate()
    return api.get("/memories", always=True)["items"]


def test_the_bank_proposes_a_lesson_that_concerns_many_tasks_once(admin):
    [proposal] = install(admin, "yaml", tasks=6)
    assert proposal["status"] == "pending" and "55% of this domain's recent tasks" in proposal["hold_reason"]
    assert admin.retrieve("Boil an egg")["prompt"] == ""
    admin.post(f"/memories/{proposal['id']}/approve")
    assert "pip install yaml" in admin.retrieve("Boil an egg")["prompt"]
    assert admin.retrieve("Mend bug 11", examples=0)["prompt"].count("pip install yaml") == 1
    assert "pip install yaml" in admin.retrieve(NO_MODULE.format("yaml"), trigger="error")["prompt"]
    admin.post(f"/memories/{proposal['id']}/retire")
    admin.consolidate()
    assert admin.get("/memories", always=True)["count"] == 1


def test_a_rare_lesson_is_not_proposed(admin):
    assert install(admin, "yaml", tasks=2) == []


def test_an_llm_condenses_several_into_one(admin, llm):
    admin.patch("/bank", {"use_llm": False})
    assert len(install(admin, "yaml", "rich", tasks=6)) == 2
    Memory.objects.filter(always=True).delete()
    admin.patch("/bank", {"use_llm": True})
    llm.script(
        "condense", {"title": "Install first", "content": "Run `pip install yaml rich` before all else."}
    )
    admin.consolidate()
    [proposal] = admin.get("/memories", always=True)["items"]
    assert (proposal["title"], proposal["status"], proposal["origin"]) == ("Install first", "pending", "llm")


def test_withdrawing_a_key_undoes_its_rules_and_their_approval(admin, agent):
    admin.patch("/bank", {"require_approval": True})
    memory, other = agent.add(RULE), Api(admin.bank, "admin")
    other.patch(f"/memories/{memory['id']}", {"always": True})
    admin.post(f"/keys/{other.key.id}/withdraw")
    assert (admin.memory(memory)["always"], admin.memory(memory)["status"]) == (False, "pending")

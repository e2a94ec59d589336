"""berth config set and unset, and what the audit record says of a new configuration."""

import textwrap

import pytest

SITE = """\
    # The lab.
    [cluster]
    name = lab

    [node n[1-3]]  # the rack by the door
    cpus = 4
    memory = 8G

    # For long runs.
    [queue long]
    max_time = 3d  # agreed with the heads
    users = root, ana
    """


@pytest.fixture
def site(cluster):
    return cluster.up(SITE)


def test_one_key_changes_and_the_rest_of_the_text_stays(site):
    said = site.berth("config", "set", "queue", "long", "max_time", "7d")
    assert said == "[queue long] max_time: 3d -> 7d\nRevision 2 is in force.\n"
    assert site.berth("config", "show") == textwrap.dedent(SITE).replace("3d", "7d")
    assert "already" in site.berth("config", "set", "queue", "long", "MAX_TIME=7d")

    site.berth("config", "set", "node", "n[1-3]", "features", "fast")
    site.berth("config", "set", "node", "n2", "cpus", "8")
    site.berth("config", "set", "cluster", "mail_program", "/bin/mail -s #1")
    site.berth("config", "set", "user", "ana", "max_gpus", "0.5")
    text = site.berth("config", "show")
    assert "[node n[1,3]]  # the rack by the door\ncpus = 4\nmemory = 8G\nfeatures = fast\n" in text
    assert "[node n2]  # the rack by the door\ncpus = 8\n" in text
    assert 'mail_program = "/bin/mail -s #1"\n' in text
    assert text.endswith("\n\n[user ana]\nmax_gpus = 0.5\n")
    assert [site.node(name)["cpus"] for name in ("n1", "n2")] == [4, 8]

    said = site.berth("config", "unset", "node", "n[1-3]", "features")
    assert said.startswith("[node n[1,3,2]] features: fast -> not set\n")
    site.berth("config", "unset", "--section", "user", "ana")
    assert "[user" not in site.berth("config", "show")


def test_a_mistake_changes_nothing(site):
    for words, cause in [
        (("set", "queue", "long", "max_time", "soon"), ":11: max_time: "),
        (("set", "queue", "long", "max_tme", "1d"), "max_time"),
        (("set", "qeue", "long", "max_time", "1d"), "queue"),
        (("set", "queue", "long", "max_time"), "one key and its value"),
        (("set", "queue", "long", "users", "a", "b"), "quotes"),
        (("set", "queue", "long", "users", "a\n[cluster]\nadmins = a"), "one line"),
        (("set", "--add", "queue", "a]\n[cluster", "max_time", "1d"), "cannot name"),
        (("set", "queue", "", "max_time", "1d"), "empty"),
        (("set", "queue", "lnog", "max_time", "1d"), "did you mean 'long'"),
        (("set", "queue", "long,other", "max_time", "1d"), "no [queue other]"),
        (("set", "account", "vision", "gpu_hours", "5"), "--add"),
        (("set", "qos", "urgent", "priority", "5"), "--add"),
        (("set", "limit", "few", "max_jobs", "5"), "--add"),
        (("unset", "queue", "lng", "max_time"), "no [queue lng]"),
        (("unset", "queue", "long"), "--section"),
    ]:
        assert cause in site.refusal("berth", "config", *words)
    assert len(site.json("config", "history")) == 1


def test_a_gpu_type_that_no_node_has_is_pointed_out(site):
    def warned(*words, **options):
        return site.run("berth", "config", *words, **options).stderr

    site.berth("config", "set", "node", "n1", "gpus", "a100:1, h100:1")
    assert "GPU type" not in warned("set", "cluster", "gpu_prices", "H100:3")
    typo = "gpu_prices names the GPU type 'h10', which no node has; did you mean 'h100'?"
    assert typo in warned("set", "cluster", "gpu_prices", "h10:3")
    text = site.berth("config", "show")
    assert typo in warned("check", "-", input=text)
    text += "[account a]\nmax_gpus_per_user = 4, mi300:1\n"
    _, verdict = site.api("PUT", "/api/v1/config", {"text": text, "check_only": True})
    assert verdict["warnings"][1].endswith("'mi300', which no node has; they have a100, h100")
    assert "[account a] max_gpus_per_user names" in warned("apply", "-", input=text)


def test_a_change_that_strands_a_job_takes_force(site):
    site.submit("true", "--hold", "--cpus", 4)
    words = "config", "set", "node", "n[1-3]", "cpus", "2"
    assert "--force" in site.refusal("berth", *words)
    assert "cpus: 4 -> 2" in site.berth(*words, "--force")


def test_changes_made_at_once_are_all_kept_and_so_is_the_implicit_queue(small):
    running = [
        small.start("berth", "config", "set", "--add", "queue", f"q{n}", "slots", n)
        for n in range(8)
    ]
    assert [each.wait() for each in running] == [0] * 8
    text = small.berth("config", "show")
    assert all(f"[queue q{n}]\nslots = {n}\n" in text for n in range(8))
    assert small.job(small.submit("true"))["queue"] == "main"


def test_the_audit_record_shows_what_changed_and_no_secret(site):
    site.berth("config", "set", "queue", "long", "users", "root, bob")
    site.configure(
        "[cluster]\nwebhook = http://127.0.0.1:1/SECRET\n[node n[1-2]]\nmemory = 8193M\n"
    )
    site.configure("".join(f"[user u{n}]\nshares = {n}\n" for n in range(1, 99)))
    many, second, first = (entry["changes"] for entry in site.json("audit", "--limit", 3))
    assert first == ["revision: 1 -> 2", "[queue long] users: +bob -ana"]
    assert second[1:] == [
        "[cluster] webhook: set to a URL that is not shown",
        "[node n[1-2]] memory: 8G -> 8193M",
    ]
    assert (len(many), many[1], many[-1][:8]) == (52, "[user u[1-98]] added", "and more")
    shown = site.berth("audit")
    assert "users: +bob -ana" in shown and "SECRET" not in shown


def test_no_prose_is_cut_at_a_hash_in_silence(site):
    notice = "Manutenção sexta, sala #3, das 8h às 12h"
    cut = f"[cluster]\nsite_notice = {notice}\n"
    assert "in double quotes" in site.refusal("berth", "config", "check", "-", input=cut)
    text = f'[cluster]\nsite_notice = "{notice}" # a\nsite_name = Lab  # b\nname = lab # c\n'
    text += "[environment e]\ntitle = Room #3\n"
    said = site.run("berth", "config", "apply", "-", input=text).stderr
    assert "`title` on line 6 ends at the #" in said and said.count("ends at") == 1
    shown = site.api("GET", "/api/v1/site")[1]
    assert (shown["name"], shown["notice"]) == ("Lab", notice)

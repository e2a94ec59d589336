"""Sessions that fall asleep by themselves, and what wakes them."""

import os
import signal
import struct
import time

import pytest
from harness import GATE, eventually
from portal_rig import browse, enter, fetch, open_socket, require_app
from sleep_rig import Kernel, reaches, sleep_of, up_with_stand_in_card
from ssh_rig import Laptop

pytestmark = [pytest.mark.isolated, pytest.mark.full]

PAGE = {"Accept": "text/html", "Sec_Fetch_Dest": "document"}


@pytest.fixture
def site(cluster):
    return up_with_stand_in_card(cluster, "3s")


def stays_awake_while(site, job, action):
    """For twice as long as it would take to fall asleep."""
    for _ in range(16):
        action()
        assert site.job(job)["sleep"] is None
        time.sleep(0.5)


def sleeps_despite(site, job, action):
    def has_fallen_asleep():
        action()
        time.sleep(0.2)
        return sleep_of(site, job)["state"] == "asleep"

    eventually(has_fallen_asleep)
    action()
    assert sleep_of(site, job)["state"] == "asleep"


def test_jupyterlab_sleeps_lends_its_card_and_wakes_with_its_variables(site, analyst, student):
    require_app("jupyter-lab")
    session = analyst.launch(gpus=1)
    job, url = session["id"], session["url"]
    _, cookie = enter(site, analyst, session)
    kernel = Kernel(url, Cookie=cookie)
    kernel.run("import cuda_program; answer = 42; tensor = cuda_program.Memory(64)")
    stays_awake_while(site, job, lambda: kernel.run("pass"))

    def poll():
        kernel.socket.ping()
        fetch("PUT", f"{url}lab/api/workspaces/default", {}, Cookie=cookie)
        assert fetch("GET", f"{url}api/kernels", Cookie=cookie).status in (200, 503)

    sleeps_despite(site, job, poll)
    assert sleep_of(site, job)["saved_bytes"] >= 64 << 20
    assert "asleep" in analyst.shell("berth session list")
    borrower = int(student.shell(f"berth submit --gpus 1 --time 5m -- sh -c '{GATE}'"))
    cards = [site.started(each)["allocation"][0]["gpus"] for each in (job, borrower)]
    assert cards[0] == cards[1]

    waiting = fetch("GET", f"{url}lab", Cookie=cookie, **PAGE)
    assert waiting.status == 503 and b"data-waiting" in waiting.body
    sleep = analyst.ok("GET", f"/sessions/{job}")["sleep"]
    assert sleep["why_arguments"] == {"job": borrower} and sleep["wake_by_ms"]
    student.shell("touch go")
    reaches(site, job, None)
    assert kernel.run("print(answer, tensor.is_intact())") == "42 True"

    reaches(site, job, "asleep")
    assert fetch("GET", f"{url}lab", Cookie=cookie, **PAGE).status == 200
    reaches(site, job, "asleep")
    assert kernel.run("print(answer, tensor.is_intact())") == "42 True"


def test_a_session_that_cannot_sleep_says_why_and_falls_under_the_idle_rule(site, analyst, student):
    require_app("jupyter-lab")
    site.configure("[cluster]\ngpu_idle_limit = 25s\n")
    session = analyst.launch(gpus=1)
    kernel = Kernel(session["url"], **analyst.bearer)
    kernel.run("import cuda_program; tensor = cuda_program.Memory(1, 'managed')")
    sleep = eventually(lambda: (sleep := sleep_of(site, session["id"])).get("why") and sleep)
    assert sleep["state"] is None and "managed" in sleep["why"]
    assert "managed" in analyst.shell(f"berth sleep {session['id']} 2>&1 || :")
    assert student.ok("GET", f"/jobs/{session['id']}")["sleep"]["why"] == "It could not sleep."
    assert kernel.run("print(tensor.is_intact())") == "True"
    assert site.ended(session["id"])["outcome"] == "idle"


def test_a_borrower_that_cannot_sleep_is_told_gets_no_more_time_and_is_tried_again(
    site, analyst, student
):
    require_app("jupyter-lab")
    site.configure("[cluster]\nsleep_after = 1h\nwake_within = 8s\n")
    owner = analyst.launch(app="echo", gpus=1, time_limit_s=600)["id"]
    analyst.shell(f"berth sleep {owner}")
    session = student.launch(gpus=1, time_limit_s=3600)
    borrower, kernel = session["id"], Kernel(session["url"], **student.bearer)
    kernel.run("import cuda_program; tensor = cuda_program.Memory(1, 'managed')")
    pid = int(kernel.run("import os; print(os.getpid())"))
    assert "managed" in student.shell(f"berth sleep {borrower} 2>&1 || :")
    extend = f"berth session extend {borrower} 100h 2>&1 || :"
    assert "it cannot sleep, and holds" in student.shell(extend)
    assert sleep_of(site, borrower)["warning"] is None

    analyst.shell(f"berth wake --detach {owner}")
    eventually(lambda: "Someone is waiting" in student.shell("berth session list"))
    assert "Free its GPU memory" in student.shell(f"berth show {borrower}")
    assert "it cannot sleep, and holds" in student.shell(extend)
    assert site.job(borrower)["time_limit_s"] == 3600
    eventually(lambda: "time limit may come before" in analyst.shell("berth session list"))
    analyst.shell(f"berth session extend {owner} 2h")
    assert site.job(owner)["time_limit_s"] == 7800 and not sleep_of(site, owner)["warning"]

    os.kill(pid, signal.SIGKILL)
    reaches(site, owner, None)
    assert sleep_of(site, borrower)["cause"] == "turn" and not sleep_of(site, borrower)["warning"]


def test_a_programs_socket_wakes_a_session_and_a_refusal_says_why_and_until_when(
    site, analyst, student
):
    require_app("jupyter-lab")
    site.configure("[cluster]\nsleep_after = 1h\n")
    session = analyst.launch(gpus=1)
    job, url = session["id"], session["url"]
    kernel = Kernel(url, **analyst.bearer)
    kernel.run("answer = 42")
    kernel.socket.close()
    analyst.shell(f"berth sleep {job}")
    kernel.socket = open_socket(f"{url}api/kernels/{kernel.id}/channels", **analyst.bearer)
    assert kernel.run("print(answer)") == "42"

    analyst.shell(f"berth sleep {job}")
    borrower = int(student.shell(f"berth submit --gpus 1 --time 5m -- sh -c '{GATE}'"))
    ends_ms = site.started(borrower)["started_ms"] + 300_000
    reply = fetch("POST", f"{url}api/kernels", {}, **analyst.bearer)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
    assert reply.json["error"]["code"] == "session_asleep"
    assert reply.json["sleep"]["why_arguments"] == {"job": borrower}
    assert abs(reply.json["sleep"]["wake_by_ms"] - ends_ms) <= 2000


def test_what_an_unused_page_sends_is_no_input_and_the_page_can_only_wake(site, analyst, student):
    session = analyst.launch(app="echo")
    job, url = session["id"], session["url"]
    _, cookie = enter(site, analyst, session)
    status = url.replace(f"/s/{job}/", f"/berth/sessions/{job}")
    stays_awake_while(site, job, lambda: fetch("POST", f"{status}?used=1", Cookie=cookie))
    sleeps_despite(site, job, lambda: fetch("GET", f"{status}?used=1&wake=1", Cookie=cookie))
    eventually(lambda: site.job(job)["slept_s"] > 6)
    assert fetch("POST", url, "poll", Cookie=cookie).status == 503
    assert fetch("POST", f"{status}?wake=1", **student.bearer).status == 404
    elsewhere = {"Cookie": cookie, "Origin": "https://elsewhere.invalid"}
    assert fetch("POST", f"{status}?wake=1", **elsewhere).status == 403
    assert sleep_of(site, job)["state"] == "asleep"
    fetch("POST", f"{status}?wake=1", Cookie=cookie)
    reaches(site, job, None)
    reaches(site, job, "asleep")
    assert fetch("PUT", f"{url}api/contents/a.ipynb", "saved", Cookie=cookie).status == 200


def test_a_key_in_a_terminal_session_wakes_it_and_connecting_again_does_not(site, analyst):
    job = analyst.launch(app="terminal")["id"]
    reaches(site, job, "asleep")
    socket = open_socket(analyst.url(f"/sessions/{job}/terminal"), **analyst.bearer)
    socket.send_binary(b"w" + struct.pack(">IHH", 4, 30, 90))
    sleeps_despite(site, job, socket.ping)
    line = b"echo $((6 * 7))nd\n"
    socket.send_binary(b"0" + struct.pack(">I", len(line)) + line)
    seen = b""
    while b"42nd" not in seen:
        seen += socket.recv()


def test_two_sessions_take_turns_on_one_card(site, analyst, student):
    site.configure("[cluster]\nsleep_after = 1h\nwake_within = 3s\n")
    first = analyst.launch(app="echo", gpus=1)["id"]
    analyst.shell(f"berth sleep {first}")
    second = student.launch(app="echo", gpus=1)["id"]
    analyst.shell(f"berth wake {first}")
    assert sleep_of(site, second)["cause"] == "turn"
    student.shell(f"berth wake {second}")
    assert sleep_of(site, first)["cause"] == "turn"


def test_ssh_wakes_a_job_and_its_keepalives_do_not_keep_it_awake(site, analyst):
    laptop = Laptop(site, analyst)
    job = analyst.launch(app="echo")["id"]
    reaches(site, job, "asleep")
    ssh = laptop.start("ssh", "-o", "ServerAliveInterval=1", f"{job}.berth", "cat")

    def type_a_line():
        ssh.stdin.write("line\n")
        ssh.stdin.flush()
        assert ssh.stdout.readline() == "line\n"

    type_a_line()
    stays_awake_while(site, job, type_a_line)
    slept_s = site.job(job)["slept_s"]
    eventually(lambda: site.job(job)["slept_s"] > slept_s + 5)
    type_a_line()


def test_a_tab_left_open_sleeps_and_comes_back_to_the_same_kernel(site, analyst):
    require_app("jupyter-lab")
    browse(site, "sessions-sleep", analyst=analyst, pictures=os.environ.get("BERTH_PICTURES"))

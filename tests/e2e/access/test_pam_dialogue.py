"""What PAM asks beyond a password: a one-time code, and a new password for one that has expired."""

import pytest
from oidc_rig import as_portal
from pam_rig import oath_line, one_time_code, up_with_login_service
from portal_rig import log_in

pytestmark = [pytest.mark.isolated, pytest.mark.usefixtures("one_build_unless_full")]

PASSWORD = "auth requisite pam_unix.so nodelay"
REST = "account required pam_unix.so", "password required pam_unix.so sha512"


def answer(cluster, person, question, text):
    assert (question.status, question.headers["Set-Cookie"]) == (202, None), question.body
    conversation = question.json["conversation"]
    return log_in(cluster, user=person.name, conversation=conversation, answer=text)


@pytest.mark.parametrize("order", [1, pytest.param(-1, marks=pytest.mark.full)])
def test_a_one_time_code_logs_in_once(cluster, analyst, student, order):
    up_with_login_service(cluster, [*[PASSWORD, oath_line(cluster, analyst)][::order], *REST])
    code = one_time_code(cluster, 0)

    def ask():
        return log_in(cluster, user=analyst.name, password=analyst.password)

    question = ask()
    assert "One-time password" in question.json["prompt"] and not question.json["echo"]
    assert answer(cluster, student, question, code).json["error"]["code"] == "conversation_lapsed"
    cookie = answer(cluster, analyst, question, code).cookie
    assert as_portal(cluster, "GET", "/cluster", cookie=cookie).json["user"] == analyst.name
    assert answer(cluster, analyst, question, code).status == 401
    for wrong in (code, "000000", "", analyst.password, "1" * 6):
        assert "or the code is wrong" in answer(cluster, analyst, ask(), wrong).refusal
    assert ask().status == 429


@pytest.mark.full
def test_an_expired_password_is_changed_and_the_new_login_lasts(cluster, analyst):
    up_with_login_service(cluster, [PASSWORD, *REST], f"chage --lastday 0 {analyst.name}")
    earlier = log_in(cluster, link=cluster.json("login", "--user", analyst.name)["secret"]).cookie

    def change(*answers):
        reply = log_in(cluster, user=analyst.name, password=analyst.password)
        assert "change your password" in reply.json["messages"][0]
        for text in answers:
            reply = answer(cluster, analyst, reply, text)
        return reply

    assert "do not match" in change(analyst.password, "a new one!", "another").refusal
    cookie = change(analyst.password, "a new one!", "a new one!").cookie
    assert log_in(cluster, user=analyst.name, password=analyst.password).status == 401
    assert log_in(cluster, user=analyst.name, password="a new one!").status == 201
    assert as_portal(cluster, "GET", "/cluster", cookie=cookie).status == 200
    assert as_portal(cluster, "GET", "/cluster", cookie=earlier).status == 401


@pytest.mark.full
def test_a_new_password_does_not_get_her_past_the_rest_of_the_account_stack(cluster, analyst):
    account = "account [success=ok new_authtok_reqd=done default=die] pam_unix.so"
    lines = [PASSWORD, account, "account required pam_deny.so", REST[1]]
    up_with_login_service(cluster, lines, f"chage --lastday 0 {analyst.name}")
    reply = log_in(cluster, user=analyst.name, password=analyst.password)
    for text in (analyst.password, "a new one!", "a new one!"):
        reply = answer(cluster, analyst, reply, text)
    assert "may not log in here" in reply.refusal

"""What a password is still good for, once the cluster has an OpenID Connect provider."""

import pytest
from harness import eventually
from oidc_rig import Provider, as_portal, come_back, finish, latest_problem, sign_in, use_provider
from portal_rig import edit_account, log_in

pytestmark = [pytest.mark.full, pytest.mark.isolated]


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()


def by_password(cluster, person, **more):
    return log_in(cluster, user=person.name, password=person.password, **more)


def is_logged_in(cluster, cookie):
    return as_portal(cluster, "GET", "/cluster", cookie=cookie).status == 200


def test_a_password_is_no_way_round_the_provider(small, provider, analyst, student):
    hers, admins = by_password(small, analyst).cookie, by_password(small, student).cookie
    small.berth("user", "add", "maria", "--password", input="the right one\n")
    use_provider(small, provider.issuer, f"admins = {student.name}")
    eventually(lambda: not is_logged_in(small, hers))
    assert is_logged_in(small, admins) and by_password(small, student).status == 201
    reply = by_password(small, analyst)
    assert reply.json["error"]["code"] == "password_not_enough" and not reply.headers["Set-Cookie"]
    assert "`oidc_passwords`" in latest_problem(small)
    assert log_in(small, user="maria", password="the right one").status == 201
    small.berth("sign-in", "link", "maria", "7")
    assert log_in(small, user="maria", password="the right one").status == 403
    small.configure("[cluster]\noidc_passwords = yes\n")
    assert is_logged_in(small, by_password(small, analyst).cookie)


def test_at_her_first_sign_in_it_only_proves_which_account_is_hers(small, provider, analyst):
    use_provider(small, provider.issuer, "oidc_groups = hpc\noidc_recheck = 1s")
    outsider = come_back(small, provider, "2", groups=["other"])
    assert finish(small, outsider).status == 403
    for ticket in (outsider["ticket"], "made up"):
        assert by_password(small, analyst, ticket=ticket).status == 409
    callback = come_back(small, provider, "1", groups=["hpc"]) | {"as_proven": True}
    assert finish(small, callback).json["user"] is None
    reply = by_password(small, analyst, ticket=callback["ticket"])
    assert (reply.status, reply.headers["Set-Cookie"]) == (201, None)
    reply = finish(small, callback)
    assert reply.json["user"] == analyst.name and is_logged_in(small, reply.cookie)
    del provider.people["1"]
    eventually(lambda: not is_logged_in(small, reply.cookie))
    assert by_password(small, analyst).status == 403


def test_the_check_shows_a_refusal_for_an_expired_account(small, provider, analyst):
    use_provider(small, provider.issuer)
    small.berth("sign-in", "link", analyst.name, "1")
    edit_account(analyst, "/etc/shadow", f7=1)
    eventually(lambda: sign_in(small, provider, "1").status == 403)
    assert f"the Unix account of {analyst.name} has expired" in small.berth("sign-in", "check")

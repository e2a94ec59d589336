"""Signing in with OpenID Connect, against a stand-in that can misbehave."""

import json
import ssl
import time
from urllib.parse import parse_qsl, quote, urlsplit
from urllib.request import HTTPErrorProcessor, ProxyHandler, build_opener

import jwt
import pytest
from harness import ME, eventually
from oidc_rig import (
    CLIENT,
    SECRET,
    Provider,
    as_jwk,
    as_portal,
    base64url,
    come_back,
    ec_key,
    finish,
    latest_problem,
    rsa_key,
    sign_in,
    use_provider,
)
from portal_rig import Caller, Person, about, fetch, log_in, make_certificate

pytestmark = pytest.mark.usefixtures("one_build_unless_full")

TRUSTED = "oidc_trust_names = yes\n"
GUESTS = TRUSTED + "oidc_guests = yes\n"
QUICK = "oidc_recheck = 1s\n"


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()


def whoami(cluster, cookie):
    return as_portal(cluster, "GET", "/cluster", cookie=cookie)


def assert_refused(cluster, reply, cause):
    assert (reply.status, reply.headers["Set-Cookie"]) == (403, None), cause
    assert reply.json["error"]["message"] == "you could not be signed in"
    assert cause in latest_problem(cluster)


def test_a_token_that_is_wrong_in_any_way_is_refused_and_only_admins_learn_why(small, provider):
    use_provider(small, provider.issuer, GUESTS)
    now = int(time.time())

    def changed(**changes):
        return lambda claims: provider.sign(claims | changes)

    def altered(claims):
        head, _, signature = provider.sign(claims).split(".")
        return f"{head}.{base64url(json.dumps(claims | {'sub': '2'}).encode())}.{signature}"

    for cause, forge in [
        ("issuer is 'https://other.example'", changed(iss="https://other.example")),
        ("audience", changed(aud="another")),
        ("nonce", changed(nonce="another")),
        ("audience", changed(aud=[CLIENT, "another"], azp="another")),
        ("nonce", changed(nonce=None)),
        ("expired", changed(iat=now - 900, exp=now - 600)),
        ("check the clocks", changed(iat=now + 3600, exp=now + 3900)),
        ("lacks the claim `exp`", changed(exp=None)),
        ("`sub`", changed(sub="")),
        ("signature", lambda claims: provider.sign(claims, rsa_key("second"))),
        ("algorithm is 'none'", lambda claims: jwt.encode(claims, None, "none")),
        ("signature", altered),
        ("algorithm is 'HS256'", lambda claims: provider.sign(claims, SECRET, "HS256")),
        ("not a signed JWT", lambda claims: "a.b.c"),
        ("'HS256'", lambda claims: provider.sign(claims, as_jwk(provider.key)["n"], "HS256")),
    ]:
        provider.forge = forge
        assert_refused(small, sign_in(small, provider, "1", preferred_username="maria"), cause)
    assert small.json("user", "list") == []
    provider.forge = None
    assert whoami(small, sign_in(small, provider, "1").cookie).json["user"] == "maria"


def test_a_code_works_once_and_only_in_the_browser_that_asked_for_it(small, provider):
    use_provider(small, provider.issuer, GUESTS)
    provider.forgets_codes = False
    hers = come_back(small, provider, "1", preferred_username="maria")
    his = come_back(small, provider, "2", preferred_username="mallory")
    assert finish(small, hers | {"ticket": his["ticket"]}).status == 409
    cause = "refuses the code (status 400, 'invalid_grant': Not valid)"
    assert_refused(small, finish(small, his | {"code": hers["code"]}), cause)
    assert_refused(small, finish(small, hers | {"iss": "https://other.example"}), "another issuer")
    assert finish(small, hers).json["user"] == "maria"
    assert_refused(small, finish(small, hers), "used already")
    denied = his | {"code": None, "error": "access_denied", "error_description": "No consent"}
    assert_refused(small, finish(small, denied), "'access_denied': No consent")


@pytest.mark.isolated
def test_a_name_gives_no_account_until_she_has_proved_that_it_is_hers(small, provider, analyst):
    use_provider(small, provider.issuer, "oidc_guests = yes")
    impostor = come_back(small, provider, "2", preferred_username=analyst.name)
    reply = finish(small, impostor)
    assert (reply.json["user"], reply.headers["Set-Cookie"]) == (None, None)
    guest = whoami(small, finish(small, impostor | {"as_guest": True}).cookie).json
    assert guest["guest"] and guest["user"].startswith(f"{analyst.name}-")
    assert not guest["needs_password"]

    callback = come_back(small, provider, "1", preferred_username="anything")
    finish(small, callback)
    ticket = {"ticket": callback["ticket"]}
    assert "system account" in Caller(small, ME).call("POST", "/identities", ticket).refusal
    analyst.ok("POST", "/identities", ticket)
    assert finish(small, callback).json["user"] == analyst.name
    assert sign_in(small, provider, "1", preferred_username="root").json["user"] == analyst.name


@pytest.mark.full
@pytest.mark.isolated
def test_a_trusted_name_is_never_a_system_account_an_admin_or_one_that_is_linked(
    small, provider, analyst, student
):
    use_provider(small, provider.issuer, f"{TRUSTED}admins = {student.name}")
    cookie = sign_in(small, provider, "1", preferred_username=analyst.name).cookie
    assert whoami(small, cookie).json["user"] == analyst.name
    for name, cause in {
        "root": "system account",
        "daemon": "system account",
        "nobody": "system account",
        "0": "cannot be the name",
        "../root": "cannot be the name",
        f"{student.name}@elsewhere.example": "is not in `oidc_domain`",
        analyst.name: "linked to another subject",
        "stranger": "no account 'stranger'",
        None: "no claim `preferred_username`",
    }.items():
        assert_refused(small, sign_in(small, provider, "2", preferred_username=name), cause)
    assert sign_in(small, provider, "2", preferred_username=student.name).json["user"] is None
    assert "system account" in small.refusal("berth", "sign-in", "link", "root", "2")
    small.berth("sign-in", "link", student.name, "2")
    assert whoami(small, sign_in(small, provider, "2").cookie).json["admin"]
    assert [each["user"] for each in small.json("sign-in", "list")] == [analyst.name, student.name]
    small.berth("sign-in", "unlink", analyst.name)
    assert whoami(small, cookie).status == 401


@pytest.mark.full
@pytest.mark.isolated
def test_an_address_counts_only_if_it_is_verified_and_in_the_domain(small, provider):
    ana = Person(small, "ana")
    keys = TRUSTED + "oidc_user_claim = email\noidc_domain = uni.example"
    use_provider(small, provider.issuer, keys)
    address = f"{ana.name.title()}@Uni.example"
    assert_refused(small, sign_in(small, provider, "1", email=address), "verified")
    for other in (f"{ana.name}@uni.example.org", f"{ana.name}@x@uni.example"):
        reply = sign_in(small, provider, "1", email=other, email_verified=True)
        assert_refused(small, reply, "`oidc_domain`")
    assert sign_in(small, provider, "1", email=address).json["user"] == ana.name


@pytest.mark.full
def test_a_link_does_not_pass_to_the_next_holder_of_a_name(small, provider):
    use_provider(small, provider.issuer)
    small.berth("user", "add", "maria")
    small.berth("sign-in", "link", "maria", "1")
    assert sign_in(small, provider, "1").json["user"] == "maria"
    small.berth("user", "remove", "maria")
    small.berth("user", "add", "maria")
    assert sign_in(small, provider, "1").json["user"] is None


@pytest.mark.full
def test_new_keys_count_at_once_unless_they_are_weak(small, provider):
    use_provider(small, provider.issuer, GUESTS)
    keys = {"RS256": rsa_key("first"), "PS256": rsa_key("second"), "ES256": ec_key()}
    for provider.algorithm, provider.key in keys.items():
        provider.kid = provider.algorithm
        assert sign_in(small, provider, "1", preferred_username="maria").json["user"] == "maria"
    provider.algorithm, provider.key = "RS256", rsa_key("weak", 1024)
    assert_refused(small, sign_in(small, provider, "1"), "2048 bits")


@pytest.mark.full
@pytest.mark.parametrize("only_user_info", [False, True])
def test_groups_give_admission_accounts_and_admin_rights_while_they_last(
    small, provider, only_user_info
):
    provider.only_user_info = only_user_info
    keys = "oidc_groups_claim = realm.roles\noidc_groups = hpc\noidc_admin_groups = ops\n"
    lab = "[account vision]\nusers = @oidc:lab"
    use_provider(small, provider.issuer, GUESTS + QUICK + keys + lab)
    reply = sign_in(small, provider, "1", preferred_username="maria")
    assert_refused(small, reply, "`realm.roles` is missing")
    assert_refused(small, sign_in(small, provider, "1", realm={"roles": []}), "no groups")
    assert_refused(small, sign_in(small, provider, "1", realm={"roles": ["x"]}), "but in x")
    cookie = sign_in(small, provider, "1", realm={"roles": ["hpc", "ops", "lab"]}).cookie

    def has_account():
        job = {"command": ["true"], "bundle": "0" * 64, "account": "vision"}
        return "throwaway_ids" in as_portal(small, "POST", "/dry-runs", job, cookie).refusal

    assert whoami(small, cookie).json["admin"] and has_account()
    assert not Caller(small, "maria").ok("GET", "/cluster")["admin"]
    provider.people["1"]["realm"] = {"roles": ["hpc"]}
    eventually(lambda: not whoami(small, cookie).json["admin"])
    assert not has_account()
    provider.people["1"]["realm"] = {"roles": []}
    eventually(lambda: whoami(small, cookie).status == 401)


@pytest.mark.full
def test_a_login_and_all_that_came_from_it_end_when_the_provider_drops_her(small, provider):
    use_provider(small, provider.issuer, GUESTS + QUICK)
    cookie = sign_in(small, provider, "1", preferred_username="maria").cookie
    token = as_portal(small, "POST", "/tokens", {}, cookie).json["secret"]
    link = as_portal(small, "POST", "/login-links", {}, cookie).json["secret"]
    linked = log_in(small, link=link).cookie
    password = {"password": "a way back in"}
    assert as_portal(small, "PATCH", "/users/maria", password, cookie).status == 403

    def statuses():
        by_token = fetch(
            "GET", about(small)["url"] + "/api/v1/jobs", Authorization=f"Bearer {token}"
        )
        return {whoami(small, cookie).status, whoami(small, linked).status, by_token.status}

    eventually(lambda: provider.refreshes >= 2)
    assert statuses() == {200}
    del provider.people["1"]
    eventually(lambda: statuses() == {401})
    eventually(lambda: small.json("token", "list") == [])


@pytest.mark.full
def test_while_the_provider_is_down_admins_get_in_and_logins_last_for_a_time(small, provider):
    use_provider(small, provider.issuer, GUESTS + QUICK)
    small.berth("user", "add", "operator-1", "--admin", "--password", input="the right one\n")
    cookie = sign_in(small, provider, "1", preferred_username="maria").cookie
    provider.is_down = True
    eventually(lambda: provider.refused_while_down >= 2)
    small.kill("berthd")
    assert whoami(small.up(), cookie).status == 200
    assert as_portal(small, "POST", "/sign-ins").status == 503
    assert "status 503" in small.run("berth", "sign-in", "check", status=1).stderr
    admin = log_in(small, user="operator-1", password="the right one").cookie
    assert whoami(small, admin).json["admin"]
    provider.is_down = False
    small.configure("[cluster]\noidc_login_time = 5s\n")
    cookie = sign_in(small, provider, "1").cookie
    provider.is_down = True
    eventually(lambda: whoami(small, cookie).status == 401)


@pytest.mark.full
def test_the_check_finds_a_wrong_secret_and_the_want_of_an_admin(small, provider):
    for key in (["oidc_client_id", CLIENT], ["oidc_issuer", provider.issuer]):
        small.berth("config", "set", "cluster", *key)
    small.berth("sign-in", "secret", input="c4nary, but wrong")
    said = small.run("berth", "sign-in", "check", status=1)
    assert "refuses the client (status 401, 'invalid_client')" in said.stderr
    assert "nobody is in `admins`" in said.stderr and "answers" not in said.stdout
    small.berth("sign-in", "secret", input=SECRET)
    small.berth("config", "set", "cluster", "admins", "ana")
    said = small.run("berth", "sign-in", "check")
    assert "does not refuse the client" in said.stdout and not said.stderr
    small.berth("config", "unset", "cluster", "oidc_issuer")
    assert as_portal(small, "GET", "/sign-in").json["title"] is None


@pytest.mark.full
def test_a_missing_claim_of_groups_is_named_with_those_that_came(small, provider):
    use_provider(small, provider.issuer, GUESTS + QUICK + "oidc_groups = hpc")
    claims = {"preferred_username": "maria", "groups": ["hpc"], "realm": {"roles": ["x"]}}
    cookie = sign_in(small, provider, "1", **claims).cookie
    small.berth("config", "set", "cluster", "oidc_groups_claim", "gruops")
    eventually(lambda: whoami(small, cookie).status == 401)
    said = small.berth("sign-in", "check")
    assert "maria has lost her groups: the claim `gruops` is missing" in said
    assert "sent preferred_username, groups, realm.roles" in said


@pytest.mark.full
def test_no_browser_is_sent_to_a_provider_that_has_gone_down(small, provider):
    use_provider(small, provider.issuer)
    assert as_portal(small, "POST", "/sign-ins").status == 201
    provider.is_down = True
    eventually(lambda: as_portal(small, "POST", "/sign-ins").status == 503)
    assert "nobody can sign in" in latest_problem(small)


@pytest.mark.full
def test_nobody_can_read_the_secret_and_no_other_provider_gets_it(small, provider):
    use_provider(small, provider.issuer, GUESTS, secret="c4nary, but wrong")
    assert_refused(small, sign_in(small, provider, "1"), "berth sign-in secret")
    small.berth("sign-in", "secret", input=SECRET)
    assert sign_in(small, provider, "1", preferred_username="maria").status == 200
    routes = "config", "config/history", "audit", "sign-in/status", "identities", "tokens"
    shown = [json.dumps(small.api("GET", f"/api/v1/{route}")) for route in routes]
    shown += [log.read_text() for log in small.state.glob("**/*.log")]
    assert "c4nary" not in "".join(shown)
    small.configure(f"[cluster]\noidc_issuer = {provider.issuer}/\n")
    said = small.run("berth", "sign-in", "check", status=1)
    assert "not set for this client" in said.stdout
    assert f"the provider's issuer is '{provider.issuer}'" in said.stderr


@pytest.mark.full
def test_a_provider_needs_https_and_a_certificate_that_the_controller_trusts(cluster):
    make_certificate(cluster, "127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.work / "127.0.0.1.crt", cluster.work / "127.0.0.1.key")
    provider = Provider(tls)
    cluster.up("[node n1]\ncpus = 1\nmemory = 1G\n")
    for keys, cause in {
        "oidc_issuer = http://id.example\noidc_client_id = c": "must start with https://",
        "oidc_issuer = https://id.example": "config set cluster oidc_client_id",
    }.items():
        assert cause in cluster.refusal("berth", "config", "check", "-", input=f"[cluster]\n{keys}")
    use_provider(cluster, provider.issuer, GUESTS)
    assert "certificate" in cluster.run("berth", "sign-in", "check", status=1).stderr
    cluster.kill("berthd")
    cluster.up(env={"SSL_CERT_FILE": str(cluster.work / "127.0.0.1.crt")})
    assert sign_in(cluster, provider, "1", preferred_username="maria").json["user"] == "maria"
    provider.close()


class KeepRedirects(HTTPErrorProcessor):
    def http_response(self, request, response):
        return response


@pytest.mark.full
def test_berth_login_takes_a_link_only_from_the_page_that_it_opened(small):
    laptop = {"HOME": str(small.folder / "laptop"), "BERTH_STATE": None}
    login = small.start("berth", "login", about(small)["url"], env=laptop)
    login.stdout.readline()
    asked = dict(parse_qsl(urlsplit(login.stdout.readline().strip()).query))
    link = quote(small.json("login")["link"], safe="")
    visit = build_opener(ProxyHandler({}), KeepRedirects).open
    assert visit(f"http://127.0.0.1:{asked['port']}/guess?link={link}").status == 404
    reply = visit(f"http://127.0.0.1:{asked['port']}/{asked['state']}?link={link}")
    assert reply.headers["Location"].endswith("/terminal-login?outcome=done")
    assert f"Logged in as {ME}" in login.stdout.read() and login.wait() == 0
    small.berth("token", "revoke", small.json("token", "list")[0]["id"])
    assert "`berth login URL`" in small.refusal("berth", "jobs", env=laptop)


@pytest.mark.full
@pytest.mark.isolated
def test_it_works_when_berth_is_in_a_folder_that_only_root_can_enter(cluster, provider):
    private = cluster.folder / "private"
    private.mkdir(0o700)
    cluster.run("cp", "-a", *(cluster.prefix / name for name in ("bin", "lib", "share")), private)
    cluster.run(private / "bin/berth", "up", "--detach", "--listen", "127.0.0.1:0")
    use_provider(cluster, provider.issuer, GUESTS)
    assert sign_in(cluster, provider, "1", preferred_username="maria").json["user"] == "maria"

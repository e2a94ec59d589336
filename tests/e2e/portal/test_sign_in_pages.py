"""The login page in a browser: a real OpenID Connect provider, and PAM's questions."""

import glewlwyd_rig
import pytest
from harness import eventually
from oidc_rig import CLIENT, use_provider
from pam_rig import oath_line, one_time_code, up_with_login_service
from portal_rig import about, browse

pytestmark = [pytest.mark.full, pytest.mark.isolated]


def test_she_signs_in_at_a_real_provider_and_works_as_her_unix_account(small, analyst):
    if not glewlwyd_rig.ROOT.exists():
        pytest.skip("needs Glewlwyd, which scripts/test --full fetches")
    provider = glewlwyd_rig.Glewlwyd(small, CLIENT, about(small)["url"] + "/sign-in")
    provider.add_user("a.silva", "her password there")
    keys = "oidc_title = Example University\noidc_scopes = openid\noidc_user_claim = name\n"
    keys += "oidc_recheck = 1s\noidc_guests = yes"
    use_provider(small, provider.issuer, keys, glewlwyd_rig.CLIENT_SECRET)
    there = {"name": "a.silva", "password": "her password there"}
    laptop = {"HOME": str(small.folder / "laptop"), "BERTH_STATE": None}
    browse(small, "sign-in", analyst=analyst, there=there, laptop=laptop["HOME"])

    assert "cannot confirm" not in small.berth("sign-in", "check")
    assert small.json("token", "list", env=laptop)[0]["user"] == analyst.name
    provider.call("DELETE", "user/a.silva")
    eventually(lambda: small.run("berth", "jobs", env=laptop, status=None).returncode)
    eventually(lambda: small.json("token", "list") == [])


def test_the_page_asks_for_a_one_time_code_and_a_new_password(cluster, analyst):
    lines = ["auth requisite pam_unix.so nodelay", oath_line(cluster, analyst)]
    lines += ["account required pam_unix.so", "password required pam_unix.so sha512"]
    up_with_login_service(cluster, lines, f"chage --lastday 0 {analyst.name}")
    codes = [one_time_code(cluster, counter) for counter in (0, 1)]
    browse(cluster, "pam-questions", analyst=analyst, codes=codes)

"""The site's name, notice and logo."""

import os

import pytest
from portal_rig import about, browse, fetch

pytestmark = pytest.mark.usefixtures("one_build_unless_full")

NAME, NOTICE = "Institut für <i>Ökologie</i>", "金曜日は停止します <script>alert(1)</script> & more"
SITE = f"[cluster]\nsite_name = {NAME}\nsite_notice = {NOTICE}\n"
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 120 40">'
    '<rect width="120" height="40" fill="teal"/>'
    '<script>document.documentElement.setAttribute("id", "ran")</script></svg>'
)


def shown_to_a_stranger(cluster):
    url = about(cluster)["url"]
    site = fetch("GET", f"{url}/api/v1/site").json
    return site, site["logo"] and fetch("GET", url + site["logo"])


def test_anyone_gets_them_and_a_backup_keeps_them(small):
    assert shown_to_a_stranger(small) == ({"name": None, "notice": None, "logo": None}, None)
    png = b"\x89PNG\r\n\x1a\n".ljust(256 << 10, b"\0")
    small.configure(SITE)
    small.berth("config", "logo", small.write("logo.png", png))
    small.berth("backup", "saved")
    small.berth("config", "logo", "--remove")
    assert shown_to_a_stranger(small)[1] is None
    small.berth("down")
    (small.state / "private").rename(small.state / "lost")
    small.berth("restore", "saved")
    site, logo = shown_to_a_stranger(small.up(None, "--rehearse"))
    assert (site["name"], site["notice"]) == (NAME, NOTICE)
    assert (logo.headers["Content-Type"], logo.body) == ("image/png", png)


def test_what_is_too_large_or_no_image_is_refused_and_the_old_logo_stays(small):
    small.berth("config", "logo", small.write("logo.svg", SVG))
    for contents, words in [
        ("", "not a PNG"),
        (f"<html>{SVG}</html>", "not a PNG"),
        (SVG.ljust((256 << 10) + 1), "256K"),
    ]:
        assert words in small.refusal("berth", "config", "logo", small.write("bad", contents))
    long = f"[cluster]\nsite_notice = {'x' * 2049}\n"
    assert "the most is 2K" in small.refusal("berth", "config", "apply", "-", input=long)
    logo = shown_to_a_stranger(small)[1]
    assert logo.body.decode() == SVG and "sandbox" in logo.headers["Content-Security-Policy"]


@pytest.mark.full
@pytest.mark.isolated
@pytest.mark.parametrize("installed", ["sanitize"], indirect=True)
def test_the_portal_shows_them_as_text_and_the_logo_runs_no_script(own_network, small, analyst):
    small.configure(SITE)
    small.berth("config", "logo", small.write("logo.svg", SVG))
    pictures = os.environ.get("BERTH_PICTURES")
    browse(small, "site", analyst=analyst, name=NAME, notice=NOTICE, pictures=pictures)

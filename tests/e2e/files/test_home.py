"""A user's home folder, and her scripts, through the API."""

import base64
import io
import os
import subprocess
import zipfile

import pytest

pytestmark = pytest.mark.isolated

ODD = b'<b>x\n"\xff & +%41.txt'


def put(person, path, data, **query):
    return person.call("PUT", "/home/content", data, path=path, **{"total": len(data)} | query)


def names(person, **query):
    return [entry["name"] for entry in person.ok("GET", "/home", **query)["entries"]]


def test_files_are_made_listed_moved_and_deleted_as_their_owner(small, analyst):
    assert put(analyst, "data/raw/b10.csv", b"1,2\n").json["complete"]
    made = (analyst.home / "data/raw/b10.csv").stat()
    assert (made.st_uid, made.st_mode & 0o777) == (analyst.uid, 0o644)
    analyst.shell("cd data/raw; touch B9.csv .hidden; mkdir z; ln -s z link")
    assert names(analyst, path="data/raw") == ["link", "z", "B9.csv", "b10.csv"]
    assert names(analyst, path="data/raw", hidden="yes", offset=2, limit=2) == [".hidden", "B9.csv"]
    assert names(analyst, path="data/raw", match="b9") == ["B9.csv"]
    analyst.ok("POST", "/home/folders", path="new")
    analyst.ok("POST", "/home/moves", path="data/raw/b10.csv", to="new/b.csv")
    assert analyst.call("GET", "/home/content", path="new/b.csv", offset=2).body == b"2\n"
    analyst.ok("DELETE", "/home", path="data")
    assert names(analyst) == ["new"]


def test_a_name_of_any_bytes_stays_usable_and_a_download_is_never_a_page(small, analyst):
    put(analyst, b"odd/" + ODD, b"<script>")
    assert names(analyst, path="odd") == [{"base64": base64.b64encode(ODD).decode()}]
    reply = analyst.call("GET", "/home/content", path=b"odd/" + ODD)
    assert reply.body == b"<script>" and "sandbox" in reply.headers["Content-Security-Policy"]
    assert reply.headers["Content-Disposition"] == (
        "attachment; filename*=UTF-8''%3Cb%3Ex%0A%22_%20%26%20%2B%2541.txt"
    )
    put(analyst, "odd/café/é.txt", b"accents")
    packed = zipfile.ZipFile(io.BytesIO(analyst.call("GET", "/home/zip", path="odd").body))
    assert packed.read("odd/café/é.txt") == b"accents" and len(packed.namelist()) == 4


def test_nothing_is_replaced_or_lost_unasked(small, analyst):
    analyst.shell("echo old >a; chmod 750 a; echo other >b; ln -s a link; mkdir d")
    opened = analyst.ok("GET", "/home", match="a")["entries"][0]["modified_ms"]
    for reply, status, words in [
        (put(analyst, "a", b"new"), 412, "has that name already"),
        (put(analyst, "a", b"new", if_modified_ms=opened - 1), 409, "has changed"),
        (put(analyst, "d", b"new", replace="yes"), 400, "not a plain file"),
        (analyst.call("POST", "/home/moves", path="b", to="a"), 412, "has that name already"),
        (analyst.call("POST", "/home/moves", path="d", to="d/e"), 400, "into itself"),
        (analyst.call("DELETE", "/home", path=""), 400, "no file or folder"),
        (analyst.call("DELETE", "/home", path="d/.."), 400, "straight down"),
        (analyst.call("GET", "/home/content", path="gone"), 404, "No such file"),
    ]:
        assert reply.status == status and words in reply.refusal
    assert put(analyst, "link", b"new", if_modified_ms=opened).json["complete"]
    assert analyst.shell("cat a b; stat -c %a a; readlink link") == "newother\n750\na\n"


def test_an_upload_goes_on_from_where_it_was_cut(small, analyst):
    data = os.urandom(3 << 20)

    def piece(start, end, tag="first"):
        return put(analyst, "big", data[start:end], offset=start, total=len(data), tag=tag).json

    piece(0, 1 << 20)
    small.kill("berthd", "n1")
    small.up()
    assert piece(0, 0)["size_bytes"] == piece(2 << 20, None)["size_bytes"] == 1 << 20
    assert not (analyst.home / "big").exists() and piece(0, 0, "another")["size_bytes"] == 0
    assert piece(1 << 20, None)["complete"] and (analyst.home / "big").read_bytes() == data


def test_a_piece_that_is_refused_before_it_is_read_gets_the_reason(small, analyst):
    analyst.shell("mkdir -m 500 closed")
    reply = put(analyst, "closed/big", bytes(8 << 20))
    assert reply.status == 403 and "Permission denied" in reply.refusal


def test_links_lead_only_where_her_own_rights_do(small, analyst, student):
    analyst.shell("echo private >secret")
    student.shell(f"ln -s {analyst.home} theirs; ln -s /etc/shadow shadow; mkfifo pipe")
    for reply in [
        student.call("GET", "/home", path="theirs"),
        student.call("GET", "/home/content", path="theirs/secret"),
        student.call("GET", "/home/content", path="shadow"),
        student.call("GET", "/home/zip", path="theirs"),
        student.call("DELETE", "/home", path="theirs/secret"),
        put(student, "theirs/planted", b"x"),
    ]:
        assert reply.status == 403 and "Permission denied" in reply.refusal
    assert student.call("GET", "/home/content", path=analyst.home / "secret").status == 400
    assert "not a plain file" in student.call("GET", "/home/content", path="pipe").refusal


def test_a_folders_zip_names_what_it_could_not_read(small, analyst):
    analyst.shell("mkdir d; echo 1 >d/a; echo 2 >d/b; echo 3 >d/c; chmod 0 d/b; ln -s gone link")
    packed = zipfile.ZipFile(io.BytesIO(analyst.call("GET", "/home/zip", path="d").body))
    assert packed.namelist() == ["d/", "d/a", "d/c", "LEFT-OUT.txt"]
    assert b"cannot read d/b" in packed.read("LEFT-OUT.txt")
    assert "leads nowhere" in put(analyst, "link", b"x", replace="yes").refusal


def test_a_full_home_says_so_keeps_the_old_file_and_lets_her_delete(small, analyst):
    options = f"size=1m,uid={analyst.uid},mode=700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "home", analyst.home], check=True)
    try:
        analyst.shell("echo kept >notes; cat /dev/zero >filler 2>/dev/null || :")
        refused = put(analyst, "notes", b"x" * 9000, replace="yes")
        assert refused.status == 507 and "home folder is full; delete" in refused.refusal
        assert (names(analyst), analyst.shell("cat notes")) == (["filler", "notes"], "kept\n")
        assert "home folder is full" in analyst.launch("failed")["message"]
        analyst.launch(app="terminal")
        analyst.ok("DELETE", "/home", path="filler")
        assert put(analyst, "notes", b"x" * 9000, replace="yes").json["complete"]
    finally:
        subprocess.run(["umount", "--lazy", analyst.home], check=True)


def test_a_script_in_any_dialect_becomes_a_job_that_can_be_run_again(lab, analyst, student):
    script = (
        "\ufeff#!/bin/sh\r\n#SBATCH --gres=gpu:v100:1 -J réglé\r\necho $SLURM_JOB_NAME $HOME\r\n"
    )
    body = analyst.ok("POST", "/drafts", {"script": script})["job"]
    first = lab.ended(analyst.ok("POST", "/jobs", body)["id"])
    assert (first["gpu_type"], first["folder"]) == ("v100", str(analyst.home))
    again = analyst.ok("POST", "/jobs", analyst.ok("GET", f"/jobs/{first['id']}/draft")["job"])
    lab.ended(again["id"])
    assert analyst.shell(f"cat slurm-{again['id']}.out") == f"réglé {analyst.home}\n"
    assert student.call("GET", f"/jobs/{first['id']}/draft").status == 403
    wrong = analyst.call("POST", "/drafts", {"script": "#!/bin/sh\n#BERTH --gpu 1\n"})
    assert ":2: " in wrong.refusal and "--gpus" in wrong.refusal
    assert [
        job["id"] for job in student.ok("GET", "/jobs", state="all", search="RéGLé")["jobs"]
    ] == [2, 1]


def test_a_save_keeps_hard_links_and_notices_a_rename(small, analyst):
    analyst.shell("echo a long first line >a; ln a twin; echo 1 >b")
    opened = {
        entry["name"]: entry["modified_ms"] for entry in analyst.ok("GET", "/home")["entries"]
    }
    analyst.shell("mv b c")
    refused = put(analyst, "b", b"2", replace="yes", if_modified_ms=opened["b"])
    assert refused.status == 409 and "renamed, moved or deleted" in refused.refusal
    saved = put(analyst, "a", b"short", if_modified_ms=opened["a"]).json
    assert analyst.shell("cat twin") == "short"
    assert put(analyst, "a", b"x" * 300_000, if_modified_ms=saved["modified_ms"]).json["complete"]
    assert (analyst.home / "twin").read_bytes() == b"x" * 300_000
    put(analyst, "big", b"half", total=8, tag="t")
    assert len(names(analyst)) == 4
    analyst.ok("DELETE", "/home/uploads", path="big", total=8, tag="t")
    assert names(analyst) == ["a", "c", "twin"]


def test_shared_folders_are_reached_with_her_own_rights_and_copies_are_whole(small, analyst):
    data, closed = small.folder / "data", small.folder / "closed"
    small.run("sh", "-ec", f"mkdir -m 777 {data}; mkdir -m 700 {closed}; mkdir {data}2")
    small.run("sh", "-ec", f"cd {data}; mkdir set; echo 1 >set/a; echo 2 >ours; chmod 666 ours")
    small.configure(f"[cluster]\nshared_folders = {data}/, {closed}\n")
    assert analyst.ok("GET", "/home/places")["shared"] == [str(data)]
    assert names(analyst, path=data) == ["set", "ours"]
    analyst.ok("POST", "/home/copies", path=data / "set", to="mine")
    assert put(analyst, data / "ours", b"3", replace="yes").json["complete"]
    assert ((data / "ours").read_text(), (data / "ours").stat().st_uid) == ("3", 0)
    analyst.shell("mkdir d; touch d/a d/b e; chmod 0 d/b")
    for reply, status, words in [
        (analyst.call("GET", "/home", path=closed), 403, "Permission denied"),
        (analyst.call("GET", "/home", path=f"{data}2"), 400, "straight down"),
        (analyst.call("GET", "/home", path=data / ".."), 400, "straight down"),
        (analyst.call("GET", "/home/zip", names="e/.."), 400, "straight down"),
        (analyst.call("DELETE", "/home", path=f"{data}/"), 403, "only what is in it"),
        (analyst.call("POST", "/home/copies", path="e", to="mine/a"), 412, "has that name"),
        (analyst.call("POST", "/home/copies", path="d", to="d/d"), 400, "into itself"),
        (analyst.call("POST", "/home/copies", path="d", to="half"), 400, "nothing was copied"),
    ]:
        assert reply.status == status and words in reply.refusal
    assert names(analyst) == ["d", "mine", "e"] and analyst.shell("cat mine/a") == "1\n"
    packed = zipfile.ZipFile(io.BytesIO(analyst.call("GET", "/home/zip", names="mine/e").body))
    assert packed.namelist() == ["mine/", "mine/a", "e"]

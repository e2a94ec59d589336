"""The HTTP API, as a program would use it."""

import http.client
import json
import re
import socket
import ssl
import subprocess

import jsonschema
import pytest
from harness import GATE


def operations(cluster):
    document = cluster.api("GET", "/api/v1")[1]
    return {
        (method.upper(), path): each
        for path, item in document["paths"].items()
        for method, each in item.items()
    }


def test_replies_match_the_openapi_document(lab):
    components = lab.api("GET", "/api/v1")[1]["components"]
    routes = operations(lab)

    def check(method, path, part="", body=None):
        status, reply = lab.api(method, re.sub(r"\{\w+\}", str(part), path), body)
        if status < 400:
            response = routes[method, path.partition("?")[0]]["responses"][str(status)]
            schema = response["content"]["application/json"]["schema"]
            assert set(reply) <= set(schema["properties"]), path
        else:
            schema = components["schemas"]["Refusal"]
        jsonschema.Draft202012Validator({**schema, "components": components}).validate(reply)
        return status

    running = lab.submit(GATE, "--gpus", 2, "--on", "n1", "--time", "1h")
    waiting, ended = lab.submit("true", "--gpus", "a100:1"), lab.submit("true")
    array = lab.submit("true", "--array", "1-3", "--hold")
    lab.started(running)
    lab.ended(ended)
    lab.berth("reserve", "add", "r", "--from", "9d", "--for", "1h")
    lab.run("scrontab", input="@yearly true\n")
    assert check("POST", "/api/v1/tokens", body={}) == 201
    assert check("POST", "/api/v1/users", body={"name": "visitor"}) == 201
    assert check("POST", "/api/v1/dry-runs", body={"command": ["true"], "gpus": 2}) == 200
    assert check("PUT", "/api/v1/config", body={"text": "", "check_only": True}) == 200
    assert check("PATCH", "/api/v1/jobs/{job}", waiting, {"name": None}) == 200
    assert check("GET", "/api/v1/jobs?fields=id&sparse=true") == 200
    assert check("POST", "/api/v1/jobs", body={"command": "true"}) == 400
    assert check("GET", "/api/v1/jobs/{job}", "seven") == 400
    checked = 0
    need_more = ("/api/v1/home", "/api/v1/sessions/", "/api/v1/sign-in/status")
    for (method, path), operation in routes.items():
        content = operation["responses"].get("200", {}).get("content")
        if method != "GET" or not content or path.startswith(need_more):
            continue
        name = "r" if "/reservations/" in path else "0" * 64
        parts = (running, waiting, ended) if "{job}" in path else [name]
        for part in parts:
            assert check(method, path, part) == 200
        checked += 1
    assert checked >= 12
    assert lab.api("GET", f"/api/v1/jobs/{ended}/ranks") == (200, {"ranks": []})
    assert check("GET", "/api/v1/jobs/{job}", array) == 200


def test_berthd_prints_the_document_that_it_serves(small):
    printed = subprocess.check_output([small.prefix / "bin/berthd", "--openapi"])
    assert json.loads(printed) == small.api("GET", "/api/v1/openapi.json")[1]


def test_over_tls_every_route_that_is_not_for_anyone_wants_a_credential(small):
    host, port = small.api("GET", "/api/v1/cluster")[1]["listen"].split(":")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(host, port, context=context)
    open_to_all = set()
    for (method, path), operation in operations(small).items():
        connection.request(
            method, path.replace("{", "").replace("}", ""), headers={"Berth-Node": "n1"}
        )
        reply = connection.getresponse()
        reply.read()
        if operation["x-audience"] != "anyone":
            assert reply.status == 401, path
        elif reply.status < 400:
            open_to_all.add(path)
    # The script is there only if the build has a tarball.
    assert open_to_all - {"/api/v1/join.sh"} == {
        "/api/v1",
        "/api/v1/openapi.json",
        "/api/v1/sign-in",
        "/api/v1/site",
        "/healthz",
    }


def test_a_job_needs_only_a_command(small):
    body = {"command": ["sh", "-c", "command -v berth"], "folder": str(small.work)}
    status, receipt = small.api("POST", "/api/v1/jobs", body)
    assert (status, small.ended(receipt["id"])["name"]) == (201, "sh")
    assert small.berth("logs", receipt["id"]) == f"{small.prefix}/bin/berth\n"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/api/v1/jobs", {"command": ["true"], "cpu": 2}, 400, "did you mean 'cpus'?"),
        ("POST", "/api/v1/jobs", {"command": "true"}, 400, "command: expected a list"),
        ("POST", "/api/v1/jobs", {"command": ["true"], "cpus": 99}, 422, "99 CPUs"),
        ("POST", "/api/v1/jobs", {"command": ["true"], "name": "x" * 2000}, 413, "too long"),
        ("POST", "/api/v1/jobs", [], 400, "object"),
        ("GET", "/api/v1/jobs/7", None, 404, "no job 7"),
        ("GET", "/api/v1/jobs/seven", None, 400, "not a job id"),
        ("GET", "/api/v1/jobs?usr=x", None, 400, "did you mean 'user'?"),
        ("GET", "/api/v1/jobs?where=1%2B", None, 400, "where"),
        ("DELETE", "/api/v1/jobs", None, 405, "does not take"),
        ("GET", "/nowhere", None, 404, "/api/v1"),
    ],
)
def test_a_refusal_has_a_status_and_a_cause(small, method, path, body, status, words):
    got, reply = small.api(method, path, body)
    assert got == status
    assert words in f"{reply['error']['message']} {reply['error']['hint']}"


def test_an_idempotency_key_stands_for_one_body_even_after_a_crash(small):
    def submit(word):
        body = {"command": [word], "hold": True}
        return small.api("POST", "/api/v1/jobs", body, {"Idempotency-Key": "k"})

    for _ in range(2):
        assert submit("true") == submit("true") == (201, {"id": 1, "messages": []})
        assert submit("false")[0] == 422
        small.kill("berthd")
        small.up()


def exchange(cluster, request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(cluster.state / "berth.sock"))
        connection.sendall(request)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))


@pytest.mark.parametrize(
    ("request_text", "status"),
    [
        (b"nonsense\r\n\r\n", b"400"),
        (b"GET /healthz HTTP/1.1\r\nA: b\r\n c\r\n\r\n", b"400"),
        (
            b"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
            b"400",
        ),
        (b"POST /api/v1/jobs HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", b"413"),
        (b"GET /healthz HTTP/1.1\r\n" + b"A: b\r\n" * 200 + b"\r\n", b"431"),
    ],
    ids=["nonsense", "folded", "two lengths", "huge body", "many headers"],
)
def test_malformed_http_is_refused_at_once(small, request_text, status):
    assert exchange(small, request_text).split()[1] == status


def test_pipelined_and_chunked_requests_are_answered_in_order(small):
    body = b'{"command":["true"],"hold":true}'
    post = (
        b"POST /api/v1/jobs HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n"
        % (len(body), body)
    )
    replies = exchange(small, post + b"GET /api/v1/jobs/1 HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert replies.index(b"201 Created") < replies.index(b'"held":true')


def test_a_sparse_listing_leaves_out_only_what_has_no_value(small):
    job = small.submit("true", "--hold")
    query = "/api/v1/jobs?fields=id,held,paused,started_ms"
    whole = {"id": job, "held": True, "paused": False, "started_ms": None}
    assert small.api("GET", query)[1]["jobs"] == [whole]
    assert small.api("GET", f"{query}&sparse=true")[1]["jobs"] == [{"id": job, "held": True}]


def test_pages_of_a_listing_hold_each_job_once(small):
    small.ended(small.submit("true", "--array", "1-7", "-o", "/dev/null"))
    for _ in range(3):
        small.submit("true", "--hold")
        small.ended(small.submit("true"))
    everything = [job["ref"] for job in reversed(small.json("jobs", "--all"))]
    assert len(everything) == 13
    for limit in (1, 2, 5):
        seen, before = [], 0
        while before is not None:
            page = small.api(
                "GET", f"/api/v1/jobs?state=all&fields=ref&limit={limit}&before={before}"
            )[1]
            assert len(page["jobs"]) <= limit
            seen, before = seen + [job["ref"] for job in page["jobs"]], page["next"]
        assert seen == everything

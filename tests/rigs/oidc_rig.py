"""A stand-in for an OpenID Connect provider, which can be made to misbehave, and a browser's calls
as it signs in. glewlwyd_rig.py has a real provider."""

import base64
import functools
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from portal_rig import about, fetch

CLIENT, SECRET = "the-cluster", "c4nary +secret/%"


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@functools.cache
def rsa_key(name, bits=2048):
    return rsa.generate_private_key(65537, bits)


def ec_key():
    return ec.generate_private_key(ec.SECP256R1())


def as_jwk(key):
    if isinstance(key, rsa.RSAPrivateKey):
        return json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key()))
    point = key.public_key().public_numbers()
    place = {name: base64url(getattr(point, name).to_bytes(32, "big")) for name in "xy"}
    return {"kty": "EC", "crv": "P-256"} | place


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()))
        status, reply = self.server.provider.serve(self.path, form, self.headers["Authorization"])
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *words):
        pass


class Provider:
    def __init__(self, tls=None):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.provider = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.issuer = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_port}/realm"
        self.key, self.algorithm, self.kid = rsa_key("first"), "RS256", "1"
        self.people = {}  # the claims of each subject
        self.codes, self.refresh_tokens = {}, {}
        self.forge = None  # makes an ID token from the right claims, in place of sign()
        self.is_down, self.forgets_codes, self.only_user_info = False, True, False
        self.refreshes = self.refused_while_down = 0
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def sign(self, claims, key=None, algorithm=None):
        return jwt.encode(claims, key or self.key, algorithm or self.algorithm, {"kid": self.kid})

    def authorize(self, url, subject):
        """Returns the parameters with which the browser is sent back."""
        asked = dict(parse_qsl(urlsplit(url).query))
        assert url.startswith(f"{self.issuer}/authorize?") and "openid" in asked["scope"].split()
        assert (asked["client_id"], asked["code_challenge_method"]) == (CLIENT, "S256")
        code = secrets.token_urlsafe()
        self.codes[code] = asked | {"sub": subject}
        return {"code": code, "state": asked["state"]}

    def serve(self, path, form, authorization):
        if self.is_down:
            self.refused_while_down += 1
            return 503, {}
        match path.removeprefix("/realm"):
            case "/.well-known/openid-configuration":
                names = "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri"
                paths = "authorize", "token", "userinfo", "keys"
                urls = {n: f"{self.issuer}/{p}" for n, p in zip(names, paths, strict=True)}
                return 200, urls | {"issuer": self.issuer}
            case "/keys":
                return 200, {"keys": [as_jwk(self.key) | {"kid": self.kid}]}
            case "/userinfo":
                subject = authorization.removeprefix("Bearer for ")
                return 200, {"sub": subject} | self.people[subject]
            case "/token":
                return self.grant(form, authorization or "")
        return 404, {}

    def grant(self, form, authorization):
        pair = base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":")
        if list(map(unquote, pair)) != [CLIENT, SECRET]:
            return 401, {"error": "invalid_client", "error_description": repr(pair)}
        if form["grant_type"] == "refresh_token":
            asked = {"sub": self.refresh_tokens.pop(form["refresh_token"], None)}
            self.refreshes += 1
        else:
            asked = (self.codes.pop if self.forgets_codes else self.codes.get)(form["code"], {})
            challenge = base64url(hashlib.sha256(form["code_verifier"].encode()).digest())
            given = {"code_challenge": challenge, "redirect_uri": form["redirect_uri"]}
            if not given.items() <= asked.items():
                asked = {"sub": None}
        if (subject := asked["sub"]) not in self.people:
            return 400, {"error": "invalid_grant", "error_description": "Not valid"}
        now, token = int(time.time()), f"c4nary-{secrets.token_urlsafe()}"
        self.refresh_tokens[token] = subject
        claims = {"iss": self.issuer, "aud": CLIENT, "sub": subject, "iat": now, "exp": now + 300}
        claims |= {"nonce": asked["nonce"]} if "nonce" in asked else {}
        claims |= {} if self.only_user_info else self.people[subject]
        id_token = (self.forge or self.sign)(claims)
        return 200, {"access_token": f"for {subject}", "id_token": id_token, "refresh_token": token}


def use_provider(cluster, issuer, keys="", secret=SECRET):
    cluster.configure(f"[cluster]\noidc_issuer = {issuer}\noidc_client_id = {CLIENT}\n{keys}\n")
    cluster.berth("sign-in", "secret", input=f"\ufeff{secret}\r\n")


def as_portal(cluster, method, route, body=None, cookie=None):
    headers = {"Berth_Portal": "1"} | ({"Cookie": cookie} if cookie else {})
    return fetch(method, f"{about(cluster)['url']}/api/v1{route}", body, **headers)


def come_back(cluster, provider, subject, **claims):
    """What the portal has in hand when the provider has sent the browser back."""
    provider.people[subject] = provider.people.get(subject, {}) | claims
    departure = as_portal(cluster, "POST", "/sign-ins").json
    return {"ticket": departure["ticket"]} | provider.authorize(departure["url"], subject)


def finish(cluster, callback):
    return as_portal(cluster, "POST", "/browser-sign-in", callback)


def sign_in(cluster, provider, subject, **claims):
    return finish(cluster, come_back(cluster, provider, subject, **claims))


def latest_problem(cluster):
    return cluster.api("GET", "/api/v1/sign-in/status")[1]["recent"][-1]["message"]

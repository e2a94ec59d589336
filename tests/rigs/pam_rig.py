"""A real sshd with berth's PAM module."""

import socket


def with_service(cluster, name, lines):
    """The words that run a command for which this is the only PAM service."""
    folder = cluster.folder / "pam.d"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join(lines) + "\n")
    mount = f'mount --bind {folder} /etc/pam.d && exec "$@"'
    return "unshare", "--mount", "sh", "-c", mount, "sh"


class Sshd:
    def __init__(self, cluster, options=""):
        self.cluster, self.key = cluster, cluster.folder / "key"
        cluster.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        module = f"{cluster.prefix}/lib/pam_berth.so state={cluster.state} {options}"
        lines = "auth required pam_permit.so", f"account required {module}"
        inside = with_service(cluster, "sshd", [*lines, f"session required {module}"])
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "UsePAM": "yes",
            "StrictModes": "no",
            "PidFile": "none",
            "AuthorizedKeysFile": f"{self.key}.pub",
        }
        sshd = f"/usr/sbin/sshd -D -e -f /dev/null -h {self.key} " + " ".join(
            f"-o {name}={value}" for name, value in settings.items()
        )
        server = cluster.start(
            *inside, "sh", "-c", f"mount -t tmpfs -o mode=755 t /run; mkdir /run/sshd; exec {sshd}"
        )
        assert "listening" in server.stderr.readline()

    def words(self, user, line):
        options = "BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null"
        client = "ssh", "-F", "/dev/null", "-i", self.key, "-p", self.port
        return *client, *(f"-o{each}" for each in options), f"{user}@127.0.0.1", line

    def run(self, user, line, **options):
        return self.cluster.run(*self.words(user, line), **options)


OATH_KEY = "3132333435363738393031323334353637383930"


def up_with_login_service(cluster, lines, before="true"):
    """A cluster with a copy of /etc, so that PAM can change passwords there. `before` is a shell
    command that is run on that copy."""
    etc = cluster.folder / "etc"
    cluster.run("cp", "-a", "/etc", etc)
    (etc / "pam.d/berth").write_text("\n".join(lines) + "\n")
    line = f'mount --bind {etc} /etc && {before} && exec "$@"'
    up = "berth", "up", "--detach", "--listen", "127.0.0.1:0"
    cluster.run("unshare", "--mount", "sh", "-c", line, "sh", *up)


def oath_line(cluster, *people):
    users = cluster.write("oath", "".join(f"HOTP {p.name} - {OATH_KEY}\n" for p in people), 0o600)
    return f"auth requisite pam_oath.so usersfile={users} window=5"


def one_time_code(cluster, counter):
    return cluster.run("oathtool", "--counter", counter, OATH_KEY).stdout.strip()

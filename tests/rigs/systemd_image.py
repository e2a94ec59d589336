"""The disk, kernel and initrd of systemd_guest.py: Debian 13, set up as it comes.

Making them needs root, debootstrap and a network. All checkouts share them. Their folder is named
after the scripts below, so a change here asks for new ones; old folders can be removed.
"""

import fcntl
import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

import fresh_root

CACHE = Path("/var/cache/berth-tests")

PACKAGES = """systemd systemd-sysv dbus dbus-user-session libpam-systemd sudo openssh-server
    openssh-client kmod procps iproute2 python3 ca-certificates curl openssl e2fsprogs cpio xz-utils
    podman crun uidmap catatonit fuse-overlayfs passt docker.io docker-cli docker-registry
    busybox-static
    libevent-2.1-7t64 libevent-core-2.1-7t64 libevent-extra-2.1-7t64 libevent-openssl-2.1-7t64
    libjansson4 libsqlite3-0 libpcre2-8-0 liblua5.4-0 libarchive13t64 libhwloc15 libpq5 libasan8
    libubsan1 libcurl4t64 libcjose0""".split()  # noqa: SIM905

INSTALL = f"""
printf '#!/bin/sh\\nexit 101\\n' | install -m 755 /dev/stdin /usr/sbin/policy-rc.d
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/quick
apt-get update
apt-get install -y --no-install-recommends {" ".join(PACKAGES)}
rm /usr/sbin/policy-rc.d

# Unpacked, since installing it would bring a general initrd, which is slow to boot.
cd /tmp
apt-get download $(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: //p')
dpkg --fsys-tarfile linux-image-*.deb | tar -x --keep-directory-symlink -C /
rm linux-image-*.deb
apt-get clean
"""

# Root may log in as either user. Only ana may use sudo.
CONFIGURE = """
echo guest >/etc/hostname
echo '127.0.0.1 localhost guest' >/etc/hosts
: >/etc/resolv.conf
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
echo "localhost $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts
printf 'ListenAddress 127.0.0.1\\nKexAlgorithms curve25519-sha256\\n' \\
    >/etc/ssh/sshd_config.d/guest.conf
for user in ana ben; do
    useradd -m -s /bin/bash $user
    install -d -m 700 -o $user -g $user /home/$user/.ssh
    install -o $user -g $user /root/.ssh/id_ed25519.pub /home/$user/.ssh/authorized_keys
done
echo 'ana ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/ana
# There is no udev to do this.
printf 'z /dev/fuse 0666\\nz /dev/net/tun 0666\\n' >/etc/tmpfiles.d/devices.conf
systemctl disable docker.service docker.socket containerd docker-registry
systemctl mask getty.target timers.target e2scrub_reap ldconfig systemd-journal-catalog-update \\
    systemd-journal-flush systemd-random-seed systemd-binfmt systemd-pstore \\
    sys-kernel-debug.mount sys-kernel-tracing.mount dev-hugepages.mount modprobe@ \\
    podman podman.socket podman-restart podman-auto-update podman-clean-transient \\
    netavark-dhcp-proxy netavark-dhcp-proxy.socket netavark-firewalld-reload
/usr/lib/systemd/systemd-update-done
"""

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /mod/*; do insmod $module; done
mount -t devtmpfs dev /dev
mount -t ext4 /dev/vda /new
mount -t 9p -o trans=virtio,msize=512000 shared /new/mnt
cp /new/mnt/serve.service /new/etc/systemd/system
exec switch_root /new /sbin/init
"""

INITRD = """
release=$(ls /usr/lib/modules)
depmod $release
cd /initrd
mkdir bin dev mod new
cp /usr/bin/busybox bin
chmod 755 init
modprobe -S $release --show-depends -a virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p \\
    fuse overlay tun | awk '$1 == "insmod" && !seen[$2]++ { print 100 + NR, $2 }' |
    while read -r place module; do xz -dc $module >mod/$place.ko; done
find . | cpio --quiet -o -H newc >/boot/initrd
"""

RECIPE = hashlib.sha256((INSTALL + CONFIGURE + INIT + INITRD).encode()).hexdigest()
IMAGE = CACHE / f"trixie-{RECIPE[:12]}"


def bootstrap(root):
    """From this machine's mirror, with its settings for fetching."""
    listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirror = subprocess.check_output(listing, text=True).split()[0]
    subprocess.check_output(["debootstrap", "--variant=minbase", "trixie", root, mirror])
    settings = subprocess.check_output(["apt-config", "dump", "Acquire"])
    (root / "etc/apt/apt.conf").write_bytes(settings)


def make(draft):
    root, made = draft / "root", draft / "made"
    bootstrap(root)
    fresh_root.inside(root, INSTALL)
    fresh_root.inside(root, CONFIGURE)
    (root / "initrd").mkdir()
    (root / "initrd/init").write_text(INIT)
    fresh_root.inside(root, INITRD)
    made.mkdir()
    (root / "boot/initrd").rename(made / "initrd")
    next(root.glob("boot/vmlinuz-*")).rename(made / "vmlinuz")
    subprocess.run(["mkfs.ext4", "-q", "-d", root, made / "disk", "8G"], check=True)
    return made


def prepare():
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not IMAGE.exists():
            assert "BERTH_TESTS_ISOLATED" not in os.environ, "there is no network to make it from"
            with tempfile.TemporaryDirectory(dir=CACHE) as draft:
                make(Path(draft)).rename(IMAGE)

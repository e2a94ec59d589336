"""Stand-in GPUs for a cluster's own node: a folder that stands for /dev, /sys and /proc, and the
file that drives tests/stand-ins/nvml.c.

    rig = GpuRig(cluster)
    first, second = rig.add_nvidia(minor=1), rig.add_nvidia(minor=0)
    rig.up("[cluster]\\nconfine = yes\\n")
    rig.change(first, busy=90)

No driver is behind the device files, so opening one gives ENXIO where it is allowed and EPERM where
it is denied. For a user who may not make device files, they are plain files.
"""

import os
import shutil
import stat
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from harness import STAND_INS, eventually

# NVML's error numbers.
NOT_SUPPORTED, NO_DRIVER, TIMEOUT, LOST, MISMATCH, UNKNOWN = 3, 9, 10, 15, 18, 999
# NVML's fields.
UNCORRECTED_ERRORS, RETIREMENT_PENDING, REMAPPING_FAILED, RECOVERY_ACTION = 4, 93, 145, 230


@dataclass
class Slice:
    uuid: str
    profile: str
    instance: int
    files: list[Path]  # its capabilities


@dataclass
class Card:
    uuid: str
    name: str
    minor: int
    bus: int
    megabytes: int
    file: Path
    busy: int = 0  # percent; -1 where it is not measured
    used_megabytes: int = 0
    reserved_megabytes: int = 0
    error: int = 0
    memory_error: int = 0
    fields: dict[int, int] = field(default_factory=dict)
    present: bool = True
    slices: list[Slice] = field(default_factory=list)


class GpuRig:
    def __init__(self, cluster):
        self.cluster, self.root = cluster, cluster.folder / "gpus"
        self.cards, self.driver = [], 0
        self.xids, self.library = [], None
        self.env = {"BERTH_GPU_ROOT": str(self.root), "LD_LIBRARY_PATH": str(STAND_INS)}
        self.write("nvml.calls", "").chmod(0o666)
        self.publish()

    def up(self, config="", env=None, **options):
        """Starts the cluster, or what is missing of it, with a look every second."""
        text = "[cluster]\nsample_interval = 1s\nkill_grace = 1s\n" + textwrap.dedent(config)
        path = self.cluster.write("berth.conf", text)
        return self.cluster.up(None, "--config", path, env=self.env | (env or {}), **options)

    # Files

    def write(self, name, text):
        path, draft = self.root / name, self.root / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(str(text))
        return draft.rename(path)

    def device(self, name, major, minor):
        path = self.root / "dev" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.mknod(path, stat.S_IFCHR, os.makedev(major, minor))
        except (PermissionError, FileExistsError):
            path.touch()
        path.chmod(0o666)
        return path

    def slot(self, bus, vendor, numa_node=-1):
        """Puts a card on the PCI bus, and returns its folder."""
        folder = f"sys/bus/pci/devices/0000:{bus:02x}:00.0"
        for name, text in {"vendor": vendor, "class": "0x030200", "numa_node": numa_node}.items():
            self.write(f"{folder}/{name}", f"{text}\n")
        return self.root / folder

    # NVIDIA

    def add_nvidia(
        self, name="NVIDIA A100-SXM4-80GB", megabytes=81920, minor=None, bus=None, numa_node=-1
    ):
        """Unless they are given, minor numbers and PCI addresses rise in the order of adding."""
        count = len(self.cards)
        minor, bus = count if minor is None else minor, 0x10 + count if bus is None else bus
        uuid = f"GPU-00000000-0000-0000-0000-{count:012}"
        card = Card(uuid, name, minor, bus, megabytes, self.device(f"nvidia{minor}", 195, minor))
        for number, control in enumerate(("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")):
            self.device(control, 195, 255 - number)
        self.slot(bus, "0x10de", numa_node)
        self.cards.append(card)
        self.publish()
        return card

    def add_slice(self, card, profile="1g.10gb"):
        instance, files = len(card.slices) + 1, []
        folder = f"proc/driver/nvidia/capabilities/gpu{card.minor}/mig/gi{instance}"
        for offset, access in enumerate((f"{folder}/access", f"{folder}/ci0/access")):
            minor = 100 + card.minor * 16 + instance * 2 + offset
            self.write(access, f"DeviceFileMinor: {minor}\nDeviceFileMode: 292\n")
            files.append(self.device(f"nvidia-caps/nvidia-cap{minor}", 195, minor))
        card.slices.append(Slice(f"MIG-{card.uuid[4:]}-{instance}", profile, instance, files))
        self.publish()
        return card.slices[-1]

    def change(self, card, **members):
        """Of an NVIDIA card, such as `busy`, `error`, `fields` or `present`."""
        vars(card).update(members)
        self.publish()

    def set_driver(self, state):
        """0 if it works, an error number, "hangs" or "crashes"."""
        self.driver = state
        self.publish()

    def set_cuda_faults(self, card, *faults):
        """As tests/stand-ins/cuda.c names them. They replace any earlier ones."""
        self.write("cuda", "".join(f"{fault} {card.uuid}\n" for fault in faults))

    def raise_xid(self, card, *numbers):
        self.xids += [f"xid {card.uuid} {number}" for number in numbers]
        self.publish()

    def install_library(self, state):
        """Replaces NVML's file, as an upgrade does. `state` is what a process that loads it gets.
        Call it once before up(), so that the node has a copy of its own."""
        self.library = state
        self.publish()
        draft = self.write("lib/draft", "")
        shutil.copy(STAND_INS / "libnvidia-ml.so.1", draft)
        draft.rename(self.root / "lib/libnvidia-ml.so.1")
        self.env["LD_LIBRARY_PATH"] = str(self.root / "lib")

    def publish(self):
        lines = [f"driver {self.driver}", *self.xids]
        if self.library is not None:
            lines.append(f"library {self.library}")
        for card in (card for card in self.cards if card.present):
            lines.append(
                f"card {card.uuid} {card.minor} {card.bus} {card.megabytes} {card.used_megabytes} "
                f"{card.busy} {card.error} {card.name}"
            )
            lines.append(f"memory {card.memory_error} {card.reserved_megabytes}")
            lines += [f"field {number} {value}" for number, value in card.fields.items()]
            lines += [
                f"slice {part.uuid} {part.instance} 9728 0 {card.name} MIG {part.profile}"
                for part in card.slices
            ]
        self.write("nvml", "\n".join(lines) + "\n")
        for card in self.cards:
            folder = self.root / f"proc/driver/nvidia/gpus/0000:{card.bus:02x}:00.0"
            if card.present:
                folder.mkdir(parents=True, exist_ok=True)
            elif folder.exists():
                folder.rmdir()

    def calls(self):
        """What NVML has been asked so far: ("start" or "count", the caller's pid)."""
        lines = (self.root / "nvml.calls").read_text().splitlines()
        return [(call, int(pid)) for call, pid in map(str.split, lines)]

    def await_look(self):
        """Returns once the node has dealt with a look that began after this call."""
        before = len(self.calls())
        eventually(lambda: len(self.calls()) >= before + 4)

    # AMD

    def add_amd(self, node, minor, serial=0, product=None, megabytes=65536, numa_node=-1):
        """`node` is its place in KFD's topology, after the processor's 0. Returns its folder on the
        PCI bus, which has its readings."""
        topology, bus = "sys/class/kfd/kfd/topology/nodes", minor
        self.write(f"{topology}/0/properties", "cpu_cores_count 8\nsimd_count 0\n")
        device = self.slot(bus, "0x1002", numa_node)
        self.render_node(device, minor)
        self.device("kfd", 195, 252)
        files = {"gpu_busy_percent": 0, "mem_info_vram_used": 0, "product_name": product or ""}
        for name, text in files.items():
            self.write(device / name, f"{text}\n")
        draft = self.root / "node"
        self.write(draft / "mem_banks/0/properties", f"size_in_bytes {megabytes << 20}\n")
        self.write(
            draft / "properties",
            f"cpu_cores_count 0\nsimd_count 416\ngfx_target_version 90010\nlocation_id {bus << 8}\n"
            f"domain 0\ndrm_render_minor {minor}\nunique_id {serial}\n",
        )
        draft.rename(self.root / topology / str(node))
        return device

    def add_built_in_amd(self, node, minor):
        """A Ryzen's graphics. The voltage that tells it from a card is there before it is found."""
        self.write(f"sys/bus/pci/devices/0000:{minor:02x}:00.0/hwmon/hwmon3/in1_label", "vddnb\n")
        return self.add_amd(node, minor, megabytes=512)

    def add_partition(self, first, node, minor, number):
        """A further partition of the card that add_amd() put at the node `first`."""
        topology = self.root / "sys/class/kfd/kfd/topology/nodes"
        lines = (topology / f"{first}/properties").read_text().splitlines()
        properties = dict(map(str.split, lines))
        properties |= {
            "drm_render_minor": minor,
            "location_id": int(properties["location_id"]) | number,
        }
        self.render_node(self.root / f"sys/devices/platform/amdgpu_xcp_{number}", minor)
        shutil.copytree(topology / str(first), topology / str(node))
        text = "".join(f"{key} {value}\n" for key, value in properties.items())
        self.write(topology / f"{node}/properties", text)

    def render_node(self, device, minor):
        """Under NVIDIA's major number, since the host may have a display behind DRM's."""
        name = f"renderD{minor}"
        (device / "drm" / name).mkdir(parents=True)
        (self.root / "sys/class/drm" / name).mkdir(parents=True)
        (self.root / "sys/class/drm" / name / "device").symlink_to(device)
        return self.device(f"dri/{name}", 195, minor + 64)

    def remove_amd(self, node):
        shutil.rmtree(self.root / f"sys/class/kfd/kfd/topology/nodes/{node}")

    # OpenCL

    def set_opencl(self, *devices):
        """Puts tests/stand-ins/opencl.c, which says what a device is, in the loader's place."""
        self.env["LD_LIBRARY_PATH"] = f"{STAND_INS}:{STAND_INS}/opencl"
        self.write("opencl", "".join(f"{device}\n" for device in devices))
        self.write("etc/OpenCL/vendors/stand-in.icd", "")

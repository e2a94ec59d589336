"""A program that holds memory on its GPU, through the stand-in for CUDA or the real driver.

    memory = Memory(megabytes=100)      # in a notebook, or any other Python
    memory.is_intact()                  # waits, as CUDA's calls do, while its job sleeps

As a command, `cuda_program.py MEGABYTES [managed|imported]` prints "ready" and its pid, and then
"intact" or "damaged" for each SIGUSR1.
"""

import ctypes
import os
import signal
import sys


class Memory:
    def __init__(self, megabytes=1, kind="plain"):
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.address, self.pattern = ctypes.c_uint64(), os.urandom(4096)
        self.context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), 0)
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuMemAlloc_v2", ctypes.byref(self.address), ctypes.c_size_t(megabytes << 20))
        self.call("cuMemcpyHtoD_v2", self.address, self.pattern, ctypes.c_size_t(4096))
        other = ctypes.byref(ctypes.c_uint64())
        if kind == "managed":
            self.call("cuMemAllocManaged", other, ctypes.c_size_t(4096), 1)
        if kind == "imported":  # only the stand-in does without a handle
            self.call("cuIpcOpenMemHandle_v2", other)

    def call(self, name, *arguments):
        if status := getattr(self.cuda, name)(*arguments):
            raise RuntimeError(f"{name} failed with {status}")

    def is_intact(self):
        copy = ctypes.create_string_buffer(4096)
        self.call("cuCtxSetCurrent", self.context)
        self.call("cuMemcpyDtoH_v2", copy, self.address, ctypes.c_size_t(4096))
        return copy.raw == self.pattern


if __name__ == "__main__":
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    memory = Memory(int(sys.argv[1]), *sys.argv[2:])
    print("ready", os.getpid(), flush=True)
    while signal.sigwait([signal.SIGUSR1]):
        print("intact" if memory.is_intact() else "damaged", flush=True)

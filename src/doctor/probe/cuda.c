/* The CUDA driver, as a program in a job finds it. The declarations follow NVIDIA's cuda.h, where a
 * device is an int, an address on it has 64 bits, and every other handle is a pointer. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probe.h"

enum { CUDA_SUCCESS = 0, UUID_BYTES = 16, BLOCKS = 256, THREADS = 128, COUNT = BLOCKS * THREADS };

static const char library_name[] = "libcuda.so.1";

static struct cuda {
    int (*cuGetErrorName)(int status, const char **name);
    int (*cuGetErrorString)(int status, const char **text);
    int (*cuDriverGetVersion)(int *version);
    int (*cuInit)(unsigned flags);
    int (*cuDeviceGetCount)(int *count);
    int (*cuDeviceGet)(int *device, int ordinal);
    int (*cuDeviceGetUuid)(unsigned char *uuid, int device);
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuCtxSetCurrent)(void *context);
    int (*cuCtxSynchronize)(void);
    int (*cuMemAlloc_v2)(unsigned long long *address, size_t size);
    int (*cuMemcpyHtoD_v2)(unsigned long long to, const void *from, size_t size);
    int (*cuMemcpyDtoH_v2)(void *to, unsigned long long from, size_t size);
    int (*cuModuleLoadData)(void **module, const void *image);
    int (*cuModuleGetFunction)(void **function, void *module, const char *name);
    int (*cuLaunchKernel)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *stream, void **parameters, void **extra);
} cuda;

/* values[i] = values[i] * values[i] + i. A driver compiles PTX for any card that is as new as its
 * target or newer, so this names the oldest that a driver with cuDeviceGetUuid() knows. */
static const char kernel[] = ".version 6.0\n"
                             ".target sm_30\n"
                             ".address_size 64\n"
                             ".visible .entry square(.param .u64 values)\n"
                             "{\n"
                             "    .reg .u32 %block, %width, %thread, %index, %value;\n"
                             "    .reg .u64 %base, %offset, %address;\n"
                             "    ld.param.u64 %base, [values];\n"
                             "    cvta.to.global.u64 %base, %base;\n"
                             "    mov.u32 %block, %ctaid.x;\n"
                             "    mov.u32 %width, %ntid.x;\n"
                             "    mov.u32 %thread, %tid.x;\n"
                             "    mad.lo.u32 %index, %block, %width, %thread;\n"
                             "    mul.wide.u32 %offset, %index, 4;\n"
                             "    add.u64 %address, %base, %offset;\n"
                             "    ld.global.u32 %value, [%address];\n"
                             "    mad.lo.u32 %value, %value, %value, %index;\n"
                             "    st.global.u32 [%address], %value;\n"
                             "    ret;\n"
                             "}\n";

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        probe_fail(FAULT_DRIVER, "%s is too old: it lacks %s", library_name, name);
    return function;
}

#define FIND(name) (cuda.name = find(library, #name))

/* False if it cannot be loaded, and dlerror() then says why. */
static bool load(void)
{
    probe_tell(ACCOUNT_STEP, "loading %s", library_name);
    void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    FIND(cuGetErrorName);
    FIND(cuGetErrorString);
    FIND(cuDriverGetVersion);
    FIND(cuInit);
    FIND(cuDeviceGetCount);
    FIND(cuDeviceGet);
    FIND(cuDevicePrimaryCtxRetain);
    FIND(cuCtxSetCurrent);
    FIND(cuCtxSynchronize);
    FIND(cuMemAlloc_v2);
    FIND(cuMemcpyHtoD_v2);
    FIND(cuMemcpyDtoH_v2);
    FIND(cuModuleLoadData);
    FIND(cuModuleGetFunction);
    FIND(cuLaunchKernel);
    /* Only the second, which came with CUDA 11.4, tells a MIG slice from its card. */
    FIND(cuDeviceGetUuid);
    cuda.cuDeviceGetUuid = dlsym(library, "cuDeviceGetUuid_v2") ?: cuda.cuDeviceGetUuid;
    return true;
}

static void check(const char *call, int status)
{
    if (status == CUDA_SUCCESS)
        return;
    const char *name = NULL, *text = NULL;
    cuda.cuGetErrorName(status, &name);
    cuda.cuGetErrorString(status, &text);
    probe_fail(FAULT_DRIVER, "%s failed with %s (%d): %s", call, name ?: "an error", status,
               text ?: "the driver has no words for it");
}

#define CALL(name, ...)                                                                            \
    (probe_tell(ACCOUNT_STEP, "calling " #name), check(#name, cuda.name(__VA_ARGS__)))

/* The cards that CUDA shows this job. */
struct sight {
    int count, first;
    char uuids[256]; /* as many as fit, with no "GPU-" or "MIG-" */
};

static void add_uuid(struct sight *sight, int device)
{
    unsigned char bytes[UUID_BYTES];
    char text[40], *end = text;
    CALL(cuDeviceGetUuid, bytes, device);
    for (int i = 0; i < UUID_BYTES; i++)
        end += sprintf(end, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", bytes[i]);
    size_t length = strlen(sight->uuids);
    snprintf(sight->uuids + length, sizeof sight->uuids - length, "%s%s", length ? ", " : "", text);
}

static struct sight look(void)
{
    struct sight sight = { 0 };
    CALL(cuDeviceGetCount, &sight.count);
    for (int ordinal = 0; ordinal < sight.count; ordinal++) {
        int device;
        CALL(cuDeviceGet, &device, ordinal);
        sight.first = ordinal == 0 ? device : sight.first;
        add_uuid(&sight, device);
    }
    return sight;
}

static _Noreturn void fail_sight(const struct sight *sight, const char *given)
{
    probe_fail(FAULT_WRONG_CARD,
               "the job was given %s, but CUDA shows it %d card%s: %s (CUDA_VISIBLE_DEVICES is %s)",
               given, sight->count, sight->count == 1 ? "" : "s", sight->uuids,
               getenv("CUDA_VISIBLE_DEVICES") ?: "not set");
}

/* Every bit of these varies. */
static uint32_t input_at(uint32_t index)
{
    return index * 2654435761U + 1;
}

static void compute(int device)
{
    static uint32_t values[COUNT];
    void *context, *module, *function;
    unsigned long long address;
    for (uint32_t i = 0; i < COUNT; i++)
        values[i] = input_at(i);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, kernel);
    CALL(cuModuleGetFunction, &function, module, "square");
    CALL(cuMemAlloc_v2, &address, sizeof values);
    CALL(cuMemcpyHtoD_v2, address, values, sizeof values);
    CALL(cuLaunchKernel, function, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL, (void *[]){ &address },
         NULL);
    CALL(cuCtxSynchronize);
    CALL(cuMemcpyDtoH_v2, values, address, sizeof values);
    int wrong = 0;
    for (uint32_t i = 0; i < COUNT; i++)
        wrong += values[i] != input_at(i) * input_at(i) + i;
    if (wrong)
        probe_fail(FAULT_WRONG_RESULT, "the card computed %d of %d numbers wrongly", wrong, COUNT);
}

void cuda_expect_card(const char *uuid)
{
    if (!load())
        probe_fail(FAULT_NO_LIBRARY, "the job cannot load the CUDA driver: %s", dlerror());
    int version;
    CALL(cuDriverGetVersion, &version);
    probe_tell(ACCOUNT_CUDA, "%d.%d", version / 1000, version % 1000 / 10);
    CALL(cuInit, 0);
    struct sight sight = look();
    /* NVML writes "GPU-UUID" or "MIG-UUID". Before CUDA 11.4, a slice was "MIG-GPU-UUID/1/0". */
    if (sight.count != 1 || !strstr(uuid, sight.uuids))
        fail_sight(&sight, uuid);
    compute(sight.first);
}

static volatile sig_atomic_t has_woken;

static void note_wake(int signal)
{
    has_woken = true;
}

void cuda_hold(const char *megabytes)
{
    /* The blocks differ in their first word. */
    static uint32_t block[1 << 20], copy[1 << 20];
    size_t count = (strtoul(megabytes, NULL, 10) << 20) / sizeof block;
    unsigned long long address;
    for (uint32_t i = 0; i < sizeof block / sizeof *block; i++)
        block[i] = input_at(i);
    CALL(cuMemAlloc_v2, &address, count * sizeof block);
    for (block[0] = 0; block[0] < count; block[0]++)
        CALL(cuMemcpyHtoD_v2, address + block[0] * sizeof block, block, sizeof block);

    /* The driver's threads would take a signal that only this one blocks, so it has a handler. */
    signal(SIGCONT, note_wake);
    probe_tell(ACCOUNT_STEP, STEP_HOLDING);
    while (!has_woken)
        usleep(10000);

    for (block[0] = 0; block[0] < count; block[0]++) {
        CALL(cuMemcpyDtoH_v2, copy, address + block[0] * sizeof block, sizeof copy);
        if (memcmp(block, copy, sizeof block) != 0)
            probe_fail(FAULT_LOST_MEMORY, "the job's GPU memory changed while it slept");
    }
}

void cuda_expect_nothing(void)
{
    if (!load())
        return;
    probe_tell(ACCOUNT_STEP, "calling cuInit");
    /* The error depends on how the cards are hidden. */
    if (cuda.cuInit(0) != CUDA_SUCCESS)
        return;
    struct sight sight = look();
    if (sight.count)
        fail_sight(&sight, "no GPU");
}

/* A stand-in for NVIDIA's libcuda.so.1. Its cards are those in $BERTH_GPU_ROOT/nvml, which nvml.c
 * describes. Like the real one, it counts only those whose device files it may open, puts the
 * fastest first unless CUDA_DEVICE_ORDER says otherwise, and then picks by CUDA_VISIBLE_DEVICES.
 * A kernel is run by interpreting the few instructions of PTX that integer arithmetic needs.
 *
 * Each line of $BERTH_GPU_ROOT/cuda makes it misbehave:
 *
 *   swaps UUID OTHER     a program that should see the one card sees the other
 *   adds UUID OTHER      it sees both
 *   leaks UUID           a program that should see no card sees this one
 *   miscomputes UUID     one bit of a kernel's results is wrong
 *   hangs UUID           a kernel never ends
 *   fails UUID           no context can be made
 *   predates UUID        the driver is older than its checkpoint calls
 *   unsaveable UUID      a checkpoint is refused
 *   forgets UUID         one bit of a process's memory is wrong after a restore
 *   stalls UUID          a checkpoint or a restore does not return while this line is there
 *
 * The checkpoint calls keep the states and the failures that NVIDIA documents, and what driver 580
 * was seen to do. Managed memory, and a restore that finds no room, damage the process for good.
 * One that has opened another's memory is saved, and cannot be restored. A stopped one does not
 * answer.
 *
 * Each launch adds the card's UUID and the user's id to cuda.calls beside it, and each call that
 * stalls adds its caller's pid to cuda.stalled. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cuda_process.h"
#include "ptx.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)

enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    DEVICE_UNAVAILABLE = 46,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    OPERATING_SYSTEM = 304,
    ILLEGAL_STATE = 401,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    NOT_SUPPORTED = 801,
    MOST_DEVICES = 128,
};

/* Where the one allocation seems to be. A program that took it for the host's would crash. */
static const unsigned long long device_address = 0x7000000000000000;

struct device {
    char uuid[96];
    unsigned minor, bus;
    unsigned long long megabytes;
    const struct device *card; /* of a slice */
    bool sliced, reachable;
};

static struct device devices[MOST_DEVICES];
static const struct device *visible[MOST_DEVICES], *current;
static int device_count, visible_count;
static struct ptx_memory memory = { device_address };
static struct cuda_process *own;

static const char *root(void)
{
    return getenv("BERTH_GPU_ROOT") ?: "/nonexistent";
}

static FILE *open_in_root(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", root(), name);
    return fopen(path, mode);
}

/* No driver is behind the files, so ENXIO is as good as success. */
static bool may_open(const char *name, unsigned minor)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/dev/%s%u", root(), name, minor);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? errno == ENXIO : close(fd) == 0;
}

/* Its two capabilities are numbered as tests/rigs/gpu_rig.py numbers them. */
static bool may_use_slice(const struct device *card, unsigned instance)
{
    unsigned minor = 100 + card->minor * 16 + instance * 2;
    return card->reachable && may_open("nvidia-caps/nvidia-cap", minor) &&
           may_open("nvidia-caps/nvidia-cap", minor + 1);
}

static void read_devices(void)
{
    struct device *card = NULL;
    FILE *file = device_count ? NULL : open_in_root("nvml", "r");
    for (char line[512]; file && device_count < MOST_DEVICES && fgets(line, sizeof line, file);) {
        struct device *it = &devices[device_count];
        unsigned instance;
        if (sscanf(line, "card %95s %u %u %llu", it->uuid, &it->minor, &it->bus, &it->megabytes) ==
            4) {
            it->reachable = may_open("nvidia", it->minor);
            card = &devices[device_count++];
        } else if (card && sscanf(line, "slice %95s %u", it->uuid, &instance) == 2) {
            it->reachable = may_use_slice(card, instance);
            it->card = card;
            card->sliced = true;
            device_count++;
        }
    }
    if (file)
        fclose(file);
}

/* Whether `a` is counted before `b`. Memory stands for speed. */
static bool precedes(const struct device *a, const struct device *b)
{
    bool by_bus = strcmp(getenv("CUDA_DEVICE_ORDER") ?: "", "PCI_BUS_ID") == 0;
    return by_bus || a->megabytes == b->megabytes ? a->bus < b->bus : a->megabytes > b->megabytes;
}

static const struct device *find_by_number(long number)
{
    for (const struct device *it = devices; it < devices + device_count; it++) {
        long before = 0;
        for (const struct device *other = devices; other < devices + device_count; other++)
            before += !other->card && other->reachable && precedes(other, it);
        if (!it->card && it->reachable && before == number)
            return it;
    }
    return NULL;
}

/* Any beginning of it will do, if only one has that. */
static const struct device *find_by_uuid(const char *uuid)
{
    const struct device *found = NULL;
    for (const struct device *it = devices; it < devices + device_count; it++) {
        if (strncmp(it->uuid, uuid, strlen(uuid)) != 0)
            continue;
        if (found)
            return NULL;
        found = it;
    }
    return found;
}

/* A card that is sliced stands for its first slice. False if there is no such device. */
static bool show(const struct device *device)
{
    for (const struct device *it = devices; device && it < devices + device_count; it++) {
        if (it->reachable && (device->sliced ? it->card : it) == device &&
            visible_count < MOST_DEVICES) {
            visible[visible_count++] = it;
            return true;
        }
    }
    return false;
}

/* The list counts up to its first entry that names nothing. */
static void choose_devices(void)
{
    const char *chosen = getenv("CUDA_VISIBLE_DEVICES");
    for (long number = 0; !chosen && show(find_by_number(number)); number++)
        continue;
    char list[4096];
    snprintf(list, sizeof list, "%s", chosen ?: "");
    for (char *rest = list, *entry, *end; (entry = strsep(&rest, ",")) && *entry;) {
        long number = strtol(entry, &end, 10);
        if (!show(*end ? find_by_uuid(entry) : find_by_number(number)))
            break;
    }
}

/* The card that the line for this fault names last; NULL if there is no line about `device`. With
 * no device, a line about any will do. */
static const struct device *find_fault(const char *fault, const struct device *device)
{
    const struct device *found = NULL;
    FILE *file = open_in_root("cuda", "r");
    for (char line[512]; file && fgets(line, sizeof line, file);) {
        char word[32], uuid[96], other[96];
        int count = sscanf(line, "%31s %95s %95s", word, uuid, other);
        if (count >= 2 && strcmp(word, fault) == 0 && (!device || strcmp(uuid, device->uuid) == 0))
            found = find_by_uuid(count == 3 ? other : uuid);
    }
    if (file)
        fclose(file);
    return found;
}

int cuInit(unsigned flags)
{
    if (own)
        return visible_count ? SUCCESS : NO_DEVICE;
    own = cuda_process_begin();
    read_devices();
    choose_devices();
    const struct device *extra =
        visible_count ? find_fault("adds", visible[0]) : find_fault("leaks", NULL);
    if (visible_count)
        visible[0] = find_fault("swaps", visible[0]) ?: visible[0];
    if (extra && visible_count < MOST_DEVICES)
        visible[visible_count++] = extra;
    return visible_count ? SUCCESS : NO_DEVICE;
}

int cuDriverGetVersion(int *version)
{
    read_devices();
    *version = find_fault("predates", NULL) ? 12040 : 12080;
    return SUCCESS;
}

int cuGetErrorName(int status, const char **name)
{
    static const char *const names[] = {
        [DEVICE_UNAVAILABLE] = "CUDA_ERROR_DEVICE_UNAVAILABLE",
        [NO_DEVICE] = "CUDA_ERROR_NO_DEVICE",
        [INVALID_PTX] = "CUDA_ERROR_INVALID_PTX",
        [ILLEGAL_ADDRESS] = "CUDA_ERROR_ILLEGAL_ADDRESS",
        [INVALID_VALUE] = "CUDA_ERROR_INVALID_VALUE",
        [OUT_OF_MEMORY] = "CUDA_ERROR_OUT_OF_MEMORY",
        [ILLEGAL_STATE] = "CUDA_ERROR_ILLEGAL_STATE",
        [NOT_SUPPORTED] = "CUDA_ERROR_NOT_SUPPORTED",
    };
    *name = (size_t)status < sizeof names / sizeof *names ? names[status] : NULL;
    return *name ? SUCCESS : INVALID_VALUE;
}

int cuGetErrorString(int status, const char **text)
{
    *text = "the stand-in refuses";
    return SUCCESS;
}

int cuDeviceGetCount(int *count)
{
    *count = visible_count;
    return visible_count ? SUCCESS : NOT_INITIALIZED;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return ordinal >= 0 && ordinal < visible_count ? SUCCESS : INVALID_DEVICE;
}

static int get_uuid(unsigned char *bytes, const struct device *device)
{
    const char *text = device->uuid + strlen("GPU");
    for (int i = 0; i < 16; i++, text += 2) {
        text += *text == '-';
        if (sscanf(text, "%2hhx", &bytes[i]) != 1)
            return INVALID_VALUE;
    }
    return SUCCESS;
}

int cuDeviceGetUuid(unsigned char *bytes, int device)
{
    return get_uuid(bytes, visible[device]->card ?: visible[device]);
}

int cuDeviceGetUuid_v2(unsigned char *bytes, int device)
{
    return get_uuid(bytes, visible[device]);
}

/* As the real driver maps /dev/nvidia-uvm. `address` may be NULL. */
static void *map_unified_page(void *address)
{
    int fd = memfd_create("nvidia-uvm", MFD_CLOEXEC);
    void *page = mmap(address, 2 << 20, PROT_NONE, MAP_SHARED | (address ? MAP_FIXED : 0), fd, 0);
    close(fd);
    return page;
}

int cuDevicePrimaryCtxRetain(const struct device **context, int device)
{
    *context = visible[device];
    if (find_fault("fails", *context))
        return DEVICE_UNAVAILABLE;
    map_unified_page((void *)0x204a00000);
    snprintf(own->uuid, sizeof own->uuid, "%s", (*context)->uuid);
    own->bytes = CUDA_CONTEXT_BYTES + memory.size;
    return SUCCESS;
}

/* Every call that touches the card begins with this. */
static int await_unlock(void)
{
    if (!current)
        return INVALID_CONTEXT;
    while (own->state == CUDA_LOCKED || own->state == CUDA_CHECKPOINTED)
        usleep(1000);
    return own->state == CUDA_FAILED ? ILLEGAL_STATE : SUCCESS;
}

static bool has_room(const struct device *device, unsigned long long bytes)
{
    return cuda_processes_on(device->uuid, NULL, NULL) + bytes <= device->megabytes << 20;
}

int cuCtxSetCurrent(const struct device *context)
{
    current = context;
    return SUCCESS;
}

int cuMemAlloc_v2(unsigned long long *address, size_t size)
{
    int status = await_unlock();
    if (status != SUCCESS)
        return status;
    if (!current->card && !has_room(current, size))
        return OUT_OF_MEMORY;
    own->bytes = CUDA_CONTEXT_BYTES + size;
    free(memory.bytes);
    memory = (struct ptx_memory){ device_address, calloc(1, size), size };
    *address = device_address;
    return SUCCESS;
}

int cuMemAllocManaged(void **address, size_t size, unsigned flags)
{
    *address = map_unified_page(NULL);
    own->has_managed = true;
    return SUCCESS;
}

/* It leaves no trace that another process could see. */
int cuIpcOpenMemHandle_v2(unsigned long long *address)
{
    *address = device_address;
    own->has_imported = true;
    return SUCCESS;
}

int cuMemcpyHtoD_v2(unsigned long long to, const void *from, size_t size)
{
    void *place = await_unlock() == SUCCESS ? ptx_reach(&memory, to, size) : NULL;
    if (place)
        memcpy(place, from, size);
    return place ? SUCCESS : INVALID_VALUE;
}

int cuMemcpyDtoH_v2(void *to, unsigned long long from, size_t size)
{
    const void *place = await_unlock() == SUCCESS ? ptx_reach(&memory, from, size) : NULL;
    if (place)
        memcpy(to, place, size);
    if (place && own->is_restored && find_fault("forgets", current))
        *(char *)to ^= 1;
    return place ? SUCCESS : INVALID_VALUE;
}

int cuModuleLoadData(struct ptx_kernel **module, const char *text)
{
    if (!current)
        return INVALID_CONTEXT;
    *module = ptx_parse(text);
    return *module ? SUCCESS : INVALID_PTX;
}

int cuModuleGetFunction(struct ptx_kernel **function, struct ptx_kernel *module, const char *name)
{
    *function = module;
    return strcmp(ptx_name(module), name) == 0 ? SUCCESS : NOT_FOUND;
}

int cuLaunchKernel(struct ptx_kernel *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **parameters, void **extra)
{
    if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || block_x > 1024 || extra)
        return INVALID_VALUE;
    FILE *calls = open_in_root("cuda.calls", "a");
    if (calls) {
        fprintf(calls, "%s %d\n", current->uuid, (int)getuid());
        fclose(calls);
    }
    if (!ptx_run(function, grid_x, block_x, *(unsigned long long *)parameters[0], &memory))
        return ILLEGAL_ADDRESS;
    if (find_fault("miscomputes", current))
        memory.bytes[memory.size / 2] ^= 1;
    return SUCCESS;
}

int cuCtxSynchronize(void)
{
    while (current && find_fault("hangs", current))
        pause();
    return current ? SUCCESS : INVALID_CONTEXT;
}

/* The checkpoint calls, which are about another process. */

static int reach(int pid, struct cuda_process **process)
{
    read_devices();
    int problem = cuda_process_find(pid, process);
    while (!problem && cuda_process_is_stopped(pid))
        usleep(1000);
    if (problem)
        return problem == EACCES ? OPERATING_SYSTEM : NOT_INITIALIZED;
    return SUCCESS;
}

/* The change is made even if the caller dies while it waits. */
static int change_state(int pid, enum cuda_state from, enum cuda_state to,
                        int (*try_it)(struct cuda_process *process, const struct device *card))
{
    struct cuda_process *process;
    int status = reach(pid, &process);
    if (status != SUCCESS || process->state != from)
        return status ?: ILLEGAL_STATE;
    const struct device *card = try_it && *process->uuid ? find_by_uuid(process->uuid) : NULL;
    status = card ? try_it(process, card) : SUCCESS;
    if (status == SUCCESS)
        process->state = to;
    FILE *stalled = card && find_fault("stalls", card) ? open_in_root("cuda.stalled", "a") : NULL;
    if (stalled) {
        fprintf(stalled, "%d\n", (int)getpid());
        fclose(stalled);
    }
    while (card && find_fault("stalls", card))
        usleep(1000);
    return status;
}

static int try_checkpoint(struct cuda_process *process, const struct device *card)
{
    if (process->has_managed)
        process->state = CUDA_FAILED;
    return process->has_managed || find_fault("unsaveable", card) ? NOT_SUPPORTED : SUCCESS;
}

static int try_restore(struct cuda_process *process, const struct device *card)
{
    process->is_restored = true;
    if (has_room(card, process->bytes))
        return process->has_imported ? INVALID_VALUE : SUCCESS;
    process->state = CUDA_FAILED;
    return OUT_OF_MEMORY;
}

int cuCheckpointProcessGetState(int pid, int *state)
{
    struct cuda_process *process;
    int status = reach(pid, &process);
    if (status == SUCCESS)
        *state = process->state;
    return status;
}

int cuCheckpointProcessLock(int pid, void *arguments)
{
    return change_state(pid, CUDA_RUNNING, CUDA_LOCKED, NULL);
}

int cuCheckpointProcessCheckpoint(int pid, void *arguments)
{
    return change_state(pid, CUDA_LOCKED, CUDA_CHECKPOINTED, try_checkpoint);
}

int cuCheckpointProcessRestore(int pid, void *arguments)
{
    return change_state(pid, CUDA_CHECKPOINTED, CUDA_LOCKED, try_restore);
}

int cuCheckpointProcessUnlock(int pid, void *arguments)
{
    return change_state(pid, CUDA_LOCKED, CUDA_RUNNING, NULL);
}

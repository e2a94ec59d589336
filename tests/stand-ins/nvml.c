/* A stand-in for NVIDIA's libnvidia-ml.so.1. Whenever it is started or asked for its count, it
 * reads $BERTH_GPU_ROOT/nvml, which tests/rigs/gpu_rig.py writes:
 *
 *   driver STATE                                          an error number, "hangs" or "crashes"
 *   card UUID MINOR BUS MEGABYTES USED BUSY ERROR NAME    a negative BUSY is not measured
 *   slice UUID INSTANCE MEGABYTES USED NAME               of the card above it
 *   field ID VALUE                                        likewise; others are not supported
 *   memory ERROR RESERVED                                 likewise; how it answers for its memory
 *   xid UUID NUMBER                                       an event; they are only ever added
 *   library STATE                                         as `driver`, but only for a new start
 *
 * To USED it adds what processes hold through the stand-in for CUDA.
 * It adds a line to nvml.calls beside it, so that a test can tell when that has happened. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cuda_process.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9,
    TIMEOUT = 10,
    VERSION_MISMATCH = 25,
    MOST_CARDS = 16,
    MOST_FIELDS = 256,
    MOST_XIDS = 64,
    MOST_SLICES = 7,
};

struct device {
    char uuid[96], name[96];
    unsigned minor, bus, instance, slice_count;
    unsigned long long megabytes, used;
    int busy, error, memory_error;
    unsigned long long reserved;
    unsigned fields[MOST_FIELDS]; /* one more than the value */
    struct device *slices;
};

struct pci {
    char short_address[16];
    unsigned domain, bus, device, product, subsystem;
    char address[32];
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct field {
    unsigned id, scope;
    long long timestamp, latency;
    int type, status;
    unsigned long long value;
};

struct event {
    struct device *device;
    unsigned long long type, data;
    unsigned gpu_instance, compute_instance;
};

static struct xid {
    char uuid[96];
    unsigned number;
} xids[MOST_XIDS];
static unsigned xid_count, xids_seen;
/* By card: one more than the Xids that there had been when it was subscribed to. */
static unsigned subscribed[MOST_CARDS];

static struct device cards[MOST_CARDS], slices[MOST_CARDS][MOST_SLICES];
static unsigned card_count;
static int started;

static FILE *open_in_root(const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("BERTH_GPU_ROOT") ?: "/nonexistent", name);
    return fopen(path, mode);
}

static void read_device(const char *line)
{
    struct device it = { .busy = -1 };
    struct device *last = card_count ? &cards[card_count - 1] : NULL;
    if (sscanf(line, "card %95s %u %u %llu %llu %d %d %95[^\n]", it.uuid, &it.minor, &it.bus,
               &it.megabytes, &it.used, &it.busy, &it.error, it.name) == 8 &&
        card_count < MOST_CARDS) {
        it.slices = slices[card_count];
        cards[card_count++] = it;
    } else if (sscanf(line, "slice %95s %u %llu %llu %95[^\n]", it.uuid, &it.instance,
                      &it.megabytes, &it.used, it.name) == 5 &&
               last && last->slice_count < MOST_SLICES)
        last->slices[last->slice_count++] = it;
}

static void read_health(const char *line)
{
    struct device *last = &cards[card_count ? card_count - 1 : 0];
    unsigned id, value;
    if (sscanf(line, "field %u %u", &id, &value) == 2 && id < MOST_FIELDS)
        last->fields[id] = value + 1;
    sscanf(line, "memory %d %llu", &last->memory_error, &last->reserved);
    if (xid_count < MOST_XIDS)
        xid_count +=
            sscanf(line, "xid %95s %u", xids[xid_count].uuid, &xids[xid_count].number) == 2;
}

static int enter(const char *call)
{
    FILE *file = open_in_root("nvml", "r");
    if (!file)
        return DRIVER_NOT_LOADED;
    char line[512], state[32] = "0";
    for (card_count = xid_count = 0; fgets(line, sizeof line, file);) {
        sscanf(line, "driver %31s", state);
        if (!started)
            sscanf(line, "library %31s", state);
        read_device(line);
        read_health(line);
    }
    fclose(file);
    if ((file = open_in_root("nvml.calls", "a"))) {
        fprintf(file, "%s %d\n", call, getpid());
        fclose(file);
    }
    if (strcmp(state, "crashes") == 0)
        raise(SIGKILL);
    while (strcmp(state, "hangs") == 0)
        pause();
    return (int)strtol(state, NULL, 10);
}

int nvmlInit_v2(void)
{
    puts("A banner, as some builds of the real library print.");
    fflush(stdout);
    int status = enter("start");
    started = status == SUCCESS;
    return status;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    int status = started ? enter("count") : UNINITIALIZED;
    *count = status == SUCCESS ? card_count : 0;
    return status;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **card)
{
    if (index >= card_count)
        return INVALID_ARGUMENT;
    *card = &cards[index];
    return cards[index].error;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct device **card)
{
    for (*card = cards; *card < cards + card_count; ++*card)
        if (strcmp((*card)->uuid, uuid) == 0)
            return (*card)->error;
    return NOT_FOUND;
}

struct process_list {
    unsigned room, count;
    struct process {
        unsigned pid;
        unsigned long long bytes;
        unsigned gpu_instance, compute_instance;
    } * items;
};

static void add_process(void *context, int pid, unsigned long long bytes)
{
    struct process_list *list = context;
    if (list->count < list->room)
        list->items[list->count++] = (struct process){ pid, bytes };
}

int nvmlDeviceGetComputeRunningProcesses_v3(const struct device *card, unsigned *count,
                                            struct process *processes)
{
    struct process_list list = { *count, 0, processes };
    cuda_processes_on(card->uuid, add_process, &list);
    *count = list.count;
    return SUCCESS;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const struct device *card, unsigned *count,
                                             struct process *processes)
{
    *count = 0;
    return SUCCESS;
}

static unsigned long long used_bytes(const struct device *device)
{
    return (device->used << 20) + cuda_processes_on(device->uuid, NULL, NULL);
}

int nvmlDeviceGetUUID(const struct device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s", device->uuid);
    return SUCCESS;
}

int nvmlDeviceGetName(const struct device *device, char *text, unsigned size)
{
    snprintf(text, size, "%s", device->name);
    return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(const struct device *card, int *major, int *minor)
{
    *major = strstr(card->name, "H100") ? 9 : 8;
    *minor = strstr(card->name, "RTX") ? 6 : 0;
    return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion(int *version)
{
    *version = 12080;
    return SUCCESS;
}

int nvmlDeviceGetMinorNumber(const struct device *card, unsigned *minor)
{
    *minor = card->minor;
    return SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(const struct device *card, struct pci *pci)
{
    *pci = (struct pci){ .bus = card->bus };
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const struct device *device, unsigned long long total_free_used[3])
{
    total_free_used[0] = device->megabytes << 20;
    total_free_used[2] = used_bytes(device) + (device->reserved << 20);
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return device->memory_error;
}

int nvmlDeviceGetMemoryInfo_v2(const struct device *device, struct memory_v2 *memory)
{
    if (memory->version != 0x02000028)
        return VERSION_MISMATCH;
    if (device->memory_error)
        return device->memory_error;
    memory->total = device->megabytes << 20;
    memory->reserved = device->reserved << 20;
    memory->used = used_bytes(device);
    memory->free = memory->total - memory->reserved - memory->used;
    return SUCCESS;
}

/* As unsigned ints, and so the rest of each value is left undefined. */
int nvmlDeviceGetFieldValues(const struct device *card, int count, struct field *fields)
{
    for (struct field *field = fields; field < fields + count; field++) {
        unsigned stored = field->id < MOST_FIELDS ? card->fields[field->id] : 0;
        field->type = 1;
        field->status = stored ? SUCCESS : NOT_SUPPORTED;
        field->value = 0xffffffff00000000 | (stored - 1);
    }
    return SUCCESS;
}

int nvmlEventSetCreate(void **set)
{
    *set = xids;
    return SUCCESS;
}

int nvmlDeviceRegisterEvents(const struct device *card, unsigned long long types, void *set)
{
    if (types != 8)
        return NOT_SUPPORTED;
    subscribed[card - cards] = xid_count + 1;
    return SUCCESS;
}

int nvmlEventSetWait_v2(void *set, struct event *event, unsigned timeout_ms)
{
    while (xids_seen < xid_count) {
        const struct xid *xid = &xids[xids_seen++];
        for (unsigned i = 0; i < card_count; i++) {
            if (strcmp(cards[i].uuid, xid->uuid) != 0 || !subscribed[i] ||
                subscribed[i] > xids_seen)
                continue;
            *event = (struct event){ &cards[i], 8, xid->number, ~0U, ~0U };
            return SUCCESS;
        }
    }
    return TIMEOUT;
}

int nvmlDeviceGetUtilizationRates(const struct device *device, unsigned cores_memory[2])
{
    if (device->busy < 0)
        return NOT_SUPPORTED;
    cores_memory[0] = device->busy;
    cores_memory[1] = 0;
    return SUCCESS;
}

int nvmlDeviceGetMigMode(const struct device *card, unsigned *current, unsigned *pending)
{
    if (!card->slice_count)
        return NOT_SUPPORTED;
    *current = *pending = 1;
    return SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(const struct device *card, unsigned *count)
{
    *count = MOST_SLICES;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct device *card, unsigned index,
                                        struct device **slice)
{
    if (index >= card->slice_count)
        return NOT_FOUND;
    *slice = &card->slices[index];
    return SUCCESS;
}

int nvmlDeviceGetGpuInstanceId(const struct device *slice, unsigned *id)
{
    *id = slice->instance;
    return SUCCESS;
}

int nvmlDeviceGetComputeInstanceId(const struct device *slice, unsigned *id)
{
    *id = 0;
    return SUCCESS;
}

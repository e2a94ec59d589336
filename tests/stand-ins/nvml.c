/* A stand-in for NVIDIA's libnvidia-ml.so.1. Whenever it is started or asked for its count, it
 * reads $BERTH_GPU_ROOT/nvml, which tests/e2e/gpu_rig.py writes:
 *
 *   driver STATE                                          an error number, "hangs" or "crashes"
 *   card UUID MINOR BUS MEGABYTES USED BUSY ERROR NAME    a negative BUSY is not measured
 *   slice UUID INSTANCE MEGABYTES USED NAME               of the card above it
 *
 * and adds a line to nvml.calls beside it, so that a test can tell when that has happened. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)

enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9,
    MOST_CARDS = 16,
    MOST_SLICES = 7,
};

struct device {
    char uuid[96], name[96];
    unsigned minor, bus, instance, slice_count;
    unsigned long long megabytes, used;
    int busy, error;
    struct device *slices;
};

struct pci {
    char short_address[16];
    unsigned domain, bus, device, product, subsystem;
    char address[32];
};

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

static int enter(const char *call)
{
    FILE *file = open_in_root("nvml", "r");
    if (!file)
        return DRIVER_NOT_LOADED;
    char line[512], state[32] = "0";
    for (card_count = 0; fgets(line, sizeof line, file);)
        if (sscanf(line, "driver %31s", state) != 1)
            read_device(line);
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
    total_free_used[1] = (device->megabytes - device->used) << 20;
    total_free_used[2] = device->used << 20;
    return SUCCESS;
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

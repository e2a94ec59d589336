/* NVIDIA's GPUs, through the library that comes with their driver. It counts them in PCI order. */
#include <dlfcn.h>

#include "base/log.h"
#include "node/system.h"

enum { NVML_SUCCESS = 0, NVML_NO_DRIVER = 9 };

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
    int (*memory)(void *device, struct nvml_memory *memory);
};

/* The library stays loaded: its threads may outlive a shutdown. */
static bool load(struct nvml *nvml)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    return library && (nvml->init = dlsym(library, "nvmlInit_v2")) &&
           (nvml->shutdown = dlsym(library, "nvmlShutdown")) &&
           (nvml->count = dlsym(library, "nvmlDeviceGetCount_v2")) &&
           (nvml->device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
           (nvml->uuid = dlsym(library, "nvmlDeviceGetUUID")) &&
           (nvml->name = dlsym(library, "nvmlDeviceGetName")) &&
           (nvml->memory = dlsym(library, "nvmlDeviceGetMemoryInfo"));
}

static int describe(const struct nvml *nvml, unsigned index, struct gpu *gpu)
{
    void *device;
    char uuid[96], name[96];
    struct nvml_memory memory = { 0 };
    int rc = nvml->device(index, &device) ?: nvml->uuid(device, uuid, sizeof uuid) ?: nvml->name(device, name, sizeof name);
    if (rc != NVML_SUCCESS)
        return rc;
    /* A card that shares the host's memory does not say how much it has. */
    nvml->memory(device, &memory);
    *gpu = (struct gpu){ xstrdup(uuid), gpu_type_from_name(name), xstrdup(name),
                         (int64_t)memory.total };
    return NVML_SUCCESS;
}

void gpus_probe(gpu_list *gpus);
void gpus_probe(gpu_list *gpus)
{
    struct nvml nvml;
    unsigned count = 0;
    if (!load(&nvml))
        return;
    int rc = nvml.init();
    if (rc != NVML_SUCCESS)
        return log_line("no NVIDIA GPUs: %s", rc == NVML_NO_DRIVER
                                                  ? "the driver is not loaded"
                                                  : format_label("NVML error %d", rc).text);
    rc = nvml.count(&count);
    /* Past a card that fails, CUDA's numbers can no longer be told from ours. */
    for (struct gpu gpu; rc == NVML_SUCCESS && gpus->count < count;)
        if ((rc = describe(&nvml, (unsigned)gpus->count, &gpu)) == NVML_SUCCESS)
            VEC_PUSH(gpus, gpu);
    if (rc != NVML_SUCCESS)
        log_line("NVML error %d: GPU %zu and any after it are not offered", rc, gpus->count);
    nvml.shutdown();
}
#include "node/linux/doctor.h"
void gpus_examine(struct doctor *doctor)
{
}

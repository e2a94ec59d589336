#include "node/linux/supervisor/sleep/card_use.h"

#include <limits.h>
#include <unistd.h>

#include "base/units.h"
#include "node/gpu/drivers.h"
#include "node/linux/supervisor/sleep/apart.h"

/* Cards that no process keeps awake can take most of this to start. */
static const unsigned patience_s = 60;

struct nvml_process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

typedef int list_processes(void *device, unsigned *count, struct nvml_process *processes);

static struct nvml {
    int (*init)(void);
    int (*device)(const char *uuid, void **device);
    int (*memory)(void *device, unsigned long long total_free_used[3]);
    list_processes *computing, *drawing;
} nvml;

static const struct gpu_symbol symbols[] = {
    { "nvmlInit_v2", offsetof(struct nvml, init) },
    { "nvmlDeviceGetHandleByUUID", offsetof(struct nvml, device) },
    { "nvmlDeviceGetMemoryInfo", offsetof(struct nvml, memory) },
    { "nvmlDeviceGetComputeRunningProcesses_v3", offsetof(struct nvml, computing) },
    { "nvmlDeviceGetGraphicsRunningProcesses_v3", offsetof(struct nvml, drawing) },
    { 0 },
};

/* In memory that is shared with the child. */
struct answer {
    int rc;
    struct error err;
    struct card_use uses[];
};

static int add_tenants(struct card_use *use, void *device, bool draws)
{
    struct nvml_process processes[MOST_TENANTS / 2];
    unsigned count = COUNT_OF(processes);
    int status = (draws ? nvml.drawing : nvml.computing)(device, &count, processes);
    for (unsigned i = 0; status == 0 && i < count; i++) {
        int64_t bytes = processes[i].bytes == ULLONG_MAX ? NONE : (int64_t)processes[i].bytes;
        use->tenants[use->tenant_count++] =
            (struct tenant){ (pid_t)processes[i].pid, bytes, draws };
    }
    return status;
}

static int read_card(const char *uuid, struct card_use *use)
{
    void *device;
    unsigned long long memory[3] = { 0 };
    int status = nvml.device(uuid, &device) ?: nvml.memory(device, memory);
    use->free_bytes = (int64_t)memory[1];
    use->used_bytes = (int64_t)memory[2];
    return status ?: add_tenants(use, device, false) ?: add_tenants(use, device, true);
}

static int read_cards(const struct strv *uuids, struct card_use *uses, struct error *err)
{
    TRY(gpu_load_library(nvml_library, symbols, &nvml, err));
    int status = nvml.init();
    for (size_t i = 0; status == 0 && i < uuids->count; i++)
        status = read_card(uuids->items[i], &uses[i]);
    return status == 0 ? 0 : fail(err, -EIO, "NVML error %d", status);
}

int card_use_read(const struct strv *uuids, card_use_list *uses, struct error *err)
{
    size_t size = sizeof(struct answer) + uuids->count * sizeof(struct card_use);
    struct answer *answer = apart_share(size);
    pid_t child = apart_fork();
    if (child == 0) {
        alarm(patience_s);
        answer->rc = read_cards(uuids, answer->uses, &answer->err);
        _exit(0);
    }
    int rc = apart_await(child);
    if (rc < 0)
        error_set(err, "the driver does not answer");
    else if ((rc = answer->rc) < 0)
        *err = answer->err;
    for (size_t i = 0; rc == 0 && i < uuids->count; i++)
        VEC_PUSH(uses, answer->uses[i]);
    apart_unshare(answer, size);
    return rc < 0 ? fail_wrap(err, rc, "its node cannot tell what is on its GPU") : 0;
}

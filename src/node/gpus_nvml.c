/* NVIDIA's GPUs, through the management library that comes with their driver. */
#include <inttypes.h>

#include "base/file.h"
#include "node/gpus_drivers.h"

enum {
    NVML_SUCCESS = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_NO_POWER = 8,
    NVML_NO_DRIVER = 9,
    NVML_TIMEOUT = 10,
    NVML_NO_INTERRUPTS = 11,
    NVML_LOST = 15,
    NVML_NEEDS_RESET = 16,
    NVML_MISMATCH = 18,
    NVML_NO_MEMORY = 20,
};

enum { NVML_TEXT_SIZE = 96 };

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_use {
    unsigned cores_percent, memory_percent;
};

struct nvml_pci {
    char short_address[16];
    unsigned domain, bus, device, product, subsystem;
    char address[32];
};

static struct nvml {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
    int (*minor)(void *device, unsigned *minor);
    int (*pci)(void *device, struct nvml_pci *pci);
    int (*memory)(void *device, struct nvml_memory *memory);
    int (*use)(void *device, struct nvml_use *use);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
    int (*most_slices)(void *device, unsigned *count);
    int (*slice)(void *device, unsigned index, void **slice);
    int (*gpu_instance)(void *slice, unsigned *id);
    int (*compute_instance)(void *slice, unsigned *id);
    bool started;
} nvml;

static const struct gpu_symbol symbols[] = {
    { "nvmlInit_v2", offsetof(struct nvml, init) },
    { "nvmlDeviceGetCount_v2", offsetof(struct nvml, count) },
    { "nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, device) },
    { "nvmlDeviceGetUUID", offsetof(struct nvml, uuid) },
    { "nvmlDeviceGetName", offsetof(struct nvml, name) },
    { "nvmlDeviceGetMinorNumber", offsetof(struct nvml, minor) },
    { "nvmlDeviceGetPciInfo_v3", offsetof(struct nvml, pci) },
    { "nvmlDeviceGetMemoryInfo", offsetof(struct nvml, memory) },
    { "nvmlDeviceGetUtilizationRates", offsetof(struct nvml, use) },
    /* These came together. */
    { "nvmlDeviceGetMigMode", offsetof(struct nvml, mig_mode), true },
    { "nvmlDeviceGetMaxMigDeviceCount", offsetof(struct nvml, most_slices), true },
    { "nvmlDeviceGetMigDeviceHandleByIndex", offsetof(struct nvml, slice), true },
    { "nvmlDeviceGetGpuInstanceId", offsetof(struct nvml, gpu_instance), true },
    { "nvmlDeviceGetComputeInstanceId", offsetof(struct nvml, compute_instance), true },
    { 0 },
};

/* A physical card. */
struct board {
    void *device;
    unsigned index, minor;
    bool has_minor, sliced;
    struct nvml_pci pci;
    char name[NVML_TEXT_SIZE];
    int status;
};

static const char *explain(int status)
{
    static const char *const meanings[] = {
        [NVML_NO_PERMISSION] = "permission is denied",
        [NVML_NO_POWER] = "its power cables are not attached",
        [NVML_NO_DRIVER] = "the driver is not loaded",
        [NVML_TIMEOUT] = "the driver timed out",
        [NVML_NO_INTERRUPTS] = "its interrupts do not arrive",
        [NVML_LOST] = "it has fallen off the bus",
        [NVML_NEEDS_RESET] = "it needs a reset",
        [NVML_MISMATCH] = "the library and the loaded driver differ in version",
        [NVML_NO_MEMORY] = "the host is out of memory",
    };
    return ((size_t)status < COUNT_OF(meanings) ? meanings[status] : NULL) ?: "it fails";
}

/* Leaves out the errors by which a card merely declines to tell something. */
static int if_fatal(int status)
{
    return status == NVML_LOST || status == NVML_NEEDS_RESET ? status : NVML_SUCCESS;
}

static bool is_about_the_driver(int status)
{
    return status == NVML_TIMEOUT || status == NVML_MISMATCH || status == NVML_NO_MEMORY;
}

static int identify(struct board *board)
{
    int status = nvml.device(board->index, &board->device);
    status = status ?: nvml.name(board->device, board->name, sizeof board->name);
    if (status != NVML_SUCCESS)
        return status;
    /* Under WSL, and on a board that is part of the processor, there may be neither. */
    int minor = nvml.minor(board->device, &board->minor);
    int pci = nvml.pci(board->device, &board->pci);
    board->has_minor = minor == NVML_SUCCESS;
    unsigned current = 0, pending = 0;
    int mode = nvml.mig_mode ? nvml.mig_mode(board->device, &current, &pending) : NVML_SUCCESS;
    board->sliced = current;
    const int answers[] = { minor, pci, mode };
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (answers[i] != NVML_SUCCESS && answers[i] != NVML_NOT_SUPPORTED)
            return answers[i];
    return NVML_SUCCESS;
}

static void place(struct card *card, const struct board *board)
{
    static const char *const controls[] = { "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools" };
    AUTO(free) char *device = gpu_pci_path(board->pci.domain, board->pci.bus, board->pci.device, 0);
    card->numa_node = gpu_read_number(device, "numa_node", NULL);
    if (!board->has_minor)
        return;
    strv_adopt(&card->files, gpu_path("/dev/nvidia%u", board->minor));
    for (size_t i = 0; i < COUNT_OF(controls); i++)
        strv_adopt(&card->control_files, gpu_path("/dev/%s", controls[i]));
}

/* `device` is the board's own, or one of its slices. */
static int add_card(struct cards *found, const struct board *board, void *device, struct card **ret)
{
    char uuid[NVML_TEXT_SIZE];
    struct nvml_memory memory = { 0 };
    struct nvml_use use = { 0 };
    int memory_status = nvml.memory(device, &memory), use_status = nvml.use(device, &use);
    int status = nvml.uuid(device, uuid, sizeof uuid);
    status = status ?: if_fatal(memory_status) ?: if_fatal(use_status);
    if (status != NVML_SUCCESS)
        return status;
    struct card *card = *ret = cards_add(found, GPU_NVIDIA, uuid);
    gpu_name_card(card, board->name);
    place(card, board);
    card->gpu.memory_bytes = (int64_t)memory.total;
    card->used_bytes = memory_status == NVML_SUCCESS ? (int64_t)memory.used : NONE;
    card->busy_percent = use_status == NVML_SUCCESS ? (int64_t)use.cores_percent : NONE;
    return NVML_SUCCESS;
}

static void add_capability(struct card *card, const struct board *board, const char *instance)
{
    AUTO(free) char *folder =
        gpu_path("/proc/driver/nvidia/capabilities/gpu%u/mig/%s", board->minor, instance);
    int64_t minor = gpu_read_number(folder, "access", "DeviceFileMinor");
    if (minor != NONE)
        strv_adopt(&card->files, gpu_path("/dev/nvidia-caps/nvidia-cap%" PRId64, minor));
}

/* "NVIDIA A100-SXM4-80GB MIG 1g.10gb+me" is "a100-1g.10gb-me". */
static void name_slice(struct card *card, const char *name)
{
    const char *profile = strstr(name, " MIG ");
    AUTO(free) char *type = xasprintf("%s-%s", card->gpu.type, profile ? profile + 5 : "mig");
    for (char *plus; (plus = strchr(type, '+'));)
        *plus = '-';
    str_set(&card->gpu.name, name);
    str_set(&card->gpu.type, str_is_name(type) ? type : "mig");
}

static int add_slice(struct cards *found, const struct board *board, void *slice)
{
    char name[NVML_TEXT_SIZE];
    unsigned outer = 0, inner = 0;
    struct card *card = NULL;
    int status = nvml.name(slice, name, sizeof name);
    status = status ?: nvml.gpu_instance(slice, &outer) ?: nvml.compute_instance(slice, &inner);
    status = status ?: add_card(found, board, slice, &card);
    if (status != NVML_SUCCESS)
        return status;
    card->slice = true;
    name_slice(card, name);
    /* One such as 1c.3g.20gb has its memory in common with others. */
    if (strstr(name, "c."))
        card->used_bytes = NONE;
    add_capability(card, board, format_label("gi%u", outer).text);
    add_capability(card, board, format_label("gi%u/ci%u", outer, inner).text);
    return NVML_SUCCESS;
}

static int add_slices(struct cards *found, const struct board *board)
{
    unsigned most = 0;
    int status = nvml.most_slices(board->device, &most);
    for (unsigned i = 0; status == NVML_SUCCESS && i < most; i++) {
        void *slice;
        status = nvml.slice(board->device, i, &slice) ?: add_slice(found, board, slice);
        status = status == NVML_NOT_FOUND ? NVML_SUCCESS : status;
    }
    return status;
}

/* As CUDA_DEVICE_ORDER=PCI_BUS_ID has them. */
static int compare_boards(const void *a, const void *b)
{
    const struct board *x = a, *y = b;
    int by_bus = COMPARE(x->pci.domain, y->pci.domain) ?: COMPARE(x->pci.bus, y->pci.bus);
    return by_bus ?: COMPARE(x->pci.device, y->pci.device) ?: COMPARE(x->index, y->index);
}

static int survey(struct cards *found, unsigned count, struct error *err)
{
    AUTO(vec) VEC(struct board) boards = { 0 };
    for (unsigned i = 0; i < count; i++) {
        struct board board = { .index = i };
        board.status = identify(&board);
        /* The node itself is confined, and CUDA does not count what it may not open. */
        if (board.status != NVML_NO_PERMISSION)
            VEC_PUSH(&boards, board);
    }
    VEC_SORT(&boards, compare_boards);
    bool countable = true;
    VEC_EACH(board, &boards) {
        struct card *card;
        int status = board->status   ? board->status
                     : board->sliced ? add_slices(found, board)
                                     : add_card(found, board, board->device, &card);
        if (is_about_the_driver(status))
            return fail(err, -EIO, "%s (NVML error %d)", explain(status), status);
        if (status != NVML_SUCCESS && !found->trouble)
            found->trouble = xasprintf("%s (NVML error %d)", explain(status), status);
        countable = countable && status == NVML_SUCCESS && !board->sliced;
    }
    /* How CUDA counts a card that fails, or one that is sliced, differs between its versions. */
    for (size_t i = 0; countable && i < found->list.count; i++)
        found->list.items[i].number = xasprintf("%zu", i);
    return 0;
}

static bool glance(struct buf *signs)
{
    AUTO(free) char *folder = gpu_path("/proc/driver/nvidia/gpus");
    gpu_glance_at(folder, signs);
    /* Where no process has used the cards yet, it is the library that loads their driver. */
    return true;
}

static int look(struct cards *found, struct error *err)
{
    if (!nvml.started) {
        AUTO(free) char *driver = gpu_path("/proc/driver/nvidia");
        int rc = gpu_load_library(nvml_library, symbols, &nvml, err);
        if (rc < 0)
            return rc == -ENOENT && !file_exists(driver) ? 0 : rc;
    }
    unsigned count = 0;
    int status = nvml.started ? NVML_SUCCESS : nvml.init();
    nvml.started = status == NVML_SUCCESS;
    status = status ?: nvml.count(&count);
    if (status == NVML_NO_DRIVER)
        found->trouble = xstrdup(explain(status));
    else if (status != NVML_SUCCESS)
        return fail(err, -EIO, "%s (NVML error %d)", explain(status), status);
    return survey(found, count, err);
}

const struct gpu_driver nvml_driver = { "NVIDIA", glance, look, .has_readings = true };

/* NVIDIA's GPUs, through the management library that comes with their driver. */
#include <inttypes.h>

#include "base/file.h"
#include "node/gpu/drivers.h"
#include "node/gpu/nvml_health.h"
#include "node/system.h"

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
    NVML_UNKNOWN = 999,
};

enum { NVML_TEXT_SIZE = 96 };

struct nvml_memory {
    unsigned long long total, free, used; /* the last includes what the driver reserves */
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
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
    int (*memory_v2)(void *device, struct nvml_memory_v2 *memory);
    int (*use)(void *device, struct nvml_use *use);
    int (*capability)(void *device, int *major, int *minor);
    int (*cuda_version)(int *version);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
    int (*most_slices)(void *device, unsigned *count);
    int (*slice)(void *device, unsigned index, void **slice);
    int (*gpu_instance)(void *slice, unsigned *id);
    int (*compute_instance)(void *slice, unsigned *id);
    bool started;
    struct label stamp; /* of the library, as it was loaded */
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
    { "nvmlDeviceGetMemoryInfo_v2", offsetof(struct nvml, memory_v2), true },
    { "nvmlDeviceGetCudaComputeCapability", offsetof(struct nvml, capability), true },
    { "nvmlSystemGetCudaDriverVersion", offsetof(struct nvml, cuda_version), true },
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
    size_t first_card, card_count; /* among those that are found */
};

typedef VEC(struct board) board_list;

static char *explain(int status)
{
    static const struct {
        const char *meaning, *remedy;
    } errors[] = {
        [NVML_NO_PERMISSION] = { "permission is denied" },
        [NVML_NO_POWER] = { "its power cables are not attached" },
        [NVML_NO_DRIVER] = { "the driver is not loaded" },
        [NVML_TIMEOUT] = { "the driver timed out" },
        [NVML_NO_INTERRUPTS] = { "its interrupts do not arrive" },
        [NVML_LOST] = { "it has fallen off the bus", "reboot the machine" },
        [NVML_NEEDS_RESET] = { "it needs a reset", "reset the card, or reboot" },
        [NVML_MISMATCH] = { "the library and the loaded driver differ in version",
                            "reboot to finish the upgrade" },
        [NVML_NO_MEMORY] = { "the host is out of memory" },
    };
    bool known = (size_t)status < COUNT_OF(errors) && errors[status].meaning;
    const char *remedy = known ? errors[status].remedy : NULL;
    return xasprintf("%s (NVML error %d); %s", known ? errors[status].meaning : "it fails", status,
                     remedy ?: "see what `nvidia-smi` and `dmesg` say");
}

static int fail_with(int status, struct error *err)
{
    AUTO(free) char *why = explain(status);
    return fail(err, -EIO, "%s", why);
}

/* With other errors, a card merely declines to tell something. */
static bool is_fatal(int status)
{
    return status == NVML_LOST || status == NVML_NEEDS_RESET;
}

static bool is_about_the_driver(int status)
{
    return status == NVML_TIMEOUT || status == NVML_MISMATCH || status == NVML_NO_MEMORY;
}

static int identify(struct board *board)
{
    int status = nvml.device(board->index, &board->device);
    if (status == NVML_SUCCESS)
        status = nvml.name(board->device, board->name, sizeof board->name);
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

static int read_memory(void *device, struct nvml_memory *memory)
{
    struct nvml_memory_v2 exact = { .version = sizeof exact | 2U << 24 };
    if (!nvml.memory_v2 || nvml.memory_v2(device, &exact) != NVML_SUCCESS)
        return nvml.memory(device, memory);
    *memory = (struct nvml_memory){ exact.total, exact.free, exact.used };
    return NVML_SUCCESS;
}

static int64_t host_memory_bytes(void)
{
    struct hardware host = { 0 };
    hardware_probe(&host);
    int64_t bytes = host.memory_bytes;
    record_clear(&hardware_type, &host);
    return bytes;
}

static void note_cuda_support(struct gpu *gpu, const struct board *board)
{
    int major, minor, version;
    if (nvml.capability && nvml.capability(board->device, &major, &minor) == NVML_SUCCESS)
        gpu->capability_milli = major * INT64_C(1000) + minor * INT64_C(100);
    if (nvml.cuda_version && nvml.cuda_version(&version) == NVML_SUCCESS)
        gpu->cuda_version = version;
}

/* `device` is the board's own, or one of its slices. */
static int add_card(struct cards *found, const struct board *board, void *device, struct card **ret)
{
    char uuid[NVML_TEXT_SIZE];
    struct nvml_memory memory = { 0 };
    struct nvml_use use = { 0 };
    int memory_status = read_memory(device, &memory), use_status = nvml.use(device, &use);
    int status = nvml.uuid(device, uuid, sizeof uuid);
    if (status != NVML_SUCCESS)
        return status;
    if (is_fatal(memory_status))
        return memory_status;
    if (is_fatal(use_status))
        return use_status;
    struct card *card = *ret = cards_add(found, GPU_NVIDIA, uuid);
    gpu_name_card(card, board->name);
    place(card, board);
    note_cuda_support(&card->gpu, board);
    /* One that is part of the processor, as in GB10, has no memory but the host's. */
    bool unified = memory_status == NVML_NOT_SUPPORTED && !board->sliced;
    card->gpu.memory_bytes = unified ? host_memory_bytes() : (int64_t)memory.total;
    if (memory_status == NVML_UNKNOWN)
        card->gpu.fault = explain(memory_status);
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
    if (status == NVML_SUCCESS)
        status = nvml.gpu_instance(slice, &outer);
    if (status == NVML_SUCCESS)
        status = nvml.compute_instance(slice, &inner);
    if (status == NVML_SUCCESS)
        status = add_card(found, board, slice, &card);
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
        status = nvml.slice(board->device, i, &slice);
        if (status == NVML_SUCCESS)
            status = add_slice(found, board, slice);
        /* Not every place for a slice has one. */
        if (status == NVML_NOT_FOUND)
            status = NVML_SUCCESS;
    }
    return status;
}

/* As CUDA_DEVICE_ORDER=PCI_BUS_ID has them. */
static int compare_boards(const void *a, const void *b)
{
    const struct board *x = a, *y = b;
    if (x->pci.domain != y->pci.domain)
        return COMPARE(x->pci.domain, y->pci.domain);
    if (x->pci.bus != y->pci.bus)
        return COMPARE(x->pci.bus, y->pci.bus);
    if (x->pci.device != y->pci.device)
        return COMPARE(x->pci.device, y->pci.device);
    return COMPARE(x->index, y->index);
}

static int add_board(struct cards *found, struct board *board)
{
    if (board->status != NVML_SUCCESS)
        return board->status;
    struct card *card;
    nvml_health_watch(board->device, board->index);
    board->first_card = found->list.count;
    int status =
        board->sliced ? add_slices(found, board) : add_card(found, board, board->device, &card);
    board->card_count = found->list.count - board->first_card;
    if (board->card_count)
        nvml_health_examine(board->device, &found->list.items[board->first_card],
                            board->card_count);
    return status;
}

/* Each takes a reset of the whole board, and so concerns all of its slices. */
static void add_incidents(struct cards *found, const board_list *boards)
{
    void *device;
    for (char *incident; (incident = nvml_health_next_incident(&device)); free(incident)) {
        VEC_EACH(board, boards) {
            for (size_t i = 0; board->device == device && i < board->card_count; i++) {
                struct card *card = &found->list.items[board->first_card + i];
                if (!card->incident)
                    card->incident = xstrdup(incident);
            }
        }
    }
}

static int survey(struct cards *found, unsigned count, struct error *err)
{
    AUTO(vec) board_list boards = { 0 };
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
        int status = add_board(found, board);
        if (is_about_the_driver(status))
            return fail_with(status, err);
        if (status != NVML_SUCCESS && !found->trouble)
            found->trouble = explain(status);
        countable = countable && status == NVML_SUCCESS && !board->sliced;
    }
    add_incidents(found, &boards);
    /* How CUDA counts a card that fails, or one that is sliced, differs between its versions. */
    for (size_t i = 0; countable && i < found->list.count; i++)
        found->list.items[i].number = xasprintf("%zu", i);
    return 0;
}

static bool may_have_cards(struct buf *fingerprint)
{
    AUTO(free) char *folder = gpu_path("/proc/driver/nvidia/gpus");
    gpu_add_listing(folder, fingerprint);
    /* Where no process has used the cards yet, it is the library that loads their driver. */
    return true;
}

static int query(struct cards *found, struct error *err)
{
    if (!nvml.started) {
        AUTO(free) char *driver = gpu_path("/proc/driver/nvidia");
        int rc = gpu_load_library(nvml_library, symbols, &nvml, err);
        if (rc < 0)
            return rc == -ENOENT && !file_exists(driver) ? 0 : rc;
        TRY(nvml_health_load(err));
        nvml.stamp = gpu_library_stamp(nvml_library);
    }
    /* After an upgrade this process still has the library that matches the driver; jobs do not. */
    found->outdated = !str_equal(nvml.stamp.text, gpu_library_stamp(nvml_library).text);
    unsigned count = 0;
    bool starting = !nvml.started;
    int status = starting ? nvml.init() : NVML_SUCCESS;
    nvml.started = status == NVML_SUCCESS;
    if (status == NVML_SUCCESS)
        status = nvml.count(&count);
    if (status != NVML_SUCCESS && status != NVML_NO_DRIVER)
        return fail_with(status, err);
    /* Machines that share a system image have the library whether or not they have a card. */
    if (status == NVML_NO_DRIVER && gpu_count_on_bus(PCI_VENDOR_NVIDIA))
        found->trouble = explain(status);
    if (starting && count)
        nvml_make_device_files();
    return survey(found, count, err);
}

const struct gpu_driver nvml_driver = { "NVIDIA", may_have_cards, query, .has_readings = true };

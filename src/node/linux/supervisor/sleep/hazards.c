#include "node/linux/supervisor/sleep/hazards.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/sleep/job_processes.h"

/* Each context maps one page of this size from /dev/nvidia-uvm, low in the address space. Managed
 * memory is any other mapping of that file. */
static const uint64_t context_page_bytes = 2 * MIB, context_pages_end = 64 * GIB;

/* What a process's mappings show. */
struct mappings {
    bool has_library, has_context, has_managed;
    bool has_ipc_file; /* in which PyTorch, NCCL or the driver keeps track of shared GPU memory */
};

static bool is_ipc_file(const char *line)
{
    /* Those that PyTorch has removed hold tensors in the host's memory, as from a DataLoader. */
    return (strstr(line, "/dev/shm/torch_") && !strstr(line, "(deleted)")) ||
           strstr(line, "/dev/shm/nccl-") || strstr(line, "/dev/shm/cuda.shm");
}

static struct mappings read_mappings(pid_t pid)
{
    struct mappings found = { 0 };
    FILE *file = fopen(format_label("/proc/%d/maps", pid).text, "re");
    AUTO(free) char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
        found.has_library |= strstr(line, "/libcuda.so") != NULL;
        found.has_ipc_file |= is_ipc_file(line);
        if (!strstr(line, "nvidia-uvm"))
            continue;
        char *dash;
        uint64_t start = strtoull(line, &dash, 16), end = strtoull(dash + 1, NULL, 16);
        found.has_context = true;
        found.has_managed |= end > context_pages_end || end - start != context_page_bytes;
    }
    if (file)
        fclose(file);
    return found;
}

bool hazards_has_context(pid_t pid)
{
    return read_mappings(pid).has_context;
}

/* A container has device files of its own, which lead to the same devices. */
static bool is_same_file(const struct stat *a, const struct stat *b)
{
    if (S_ISCHR(a->st_mode) && S_ISCHR(b->st_mode))
        return a->st_rdev == b->st_rdev;
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool has_open(pid_t pid, const struct strv *paths)
{
    AUTO(strv) struct strv descriptors = { 0 };
    folder_list(format_label("/proc/%d/fd", pid).text, &descriptors);
    VEC_EACH(path, paths) {
        struct stat wanted, open;
        if (stat(*path, &wanted) < 0)
            continue;
        VEC_EACH(descriptor, &descriptors)
            if (stat(format_label("/proc/%d/fd/%s", pid, *descriptor).text, &open) == 0 &&
                is_same_file(&wanted, &open))
                return true;
    }
    return false;
}

int hazards_find_candidates(const pid_list *processes, const struct card *card,
                            pid_list *candidates, struct error *err)
{
    VEC_EACH(pid, processes) {
        bool is_nvidia = card->kind == GPU_NVIDIA;
        struct mappings mappings = is_nvidia ? read_mappings(*pid) : (struct mappings){ 0 };
        bool uses_card = mappings.has_context || has_open(*pid, &card->files);
        /* Without a device file to go by, as under WSL, the library is the only sign. */
        if (!uses_card && !(mappings.has_library && !card->files.count))
            continue;
        if (!is_nvidia || card->slice)
            return fail(err, -ENOTSUP,
                        "%s uses %s, and GPU state can be saved only on a whole NVIDIA card",
                        process_describe(*pid).text, card->gpu.name ?: "its GPU");
        if (process_is_stopped(*pid))
            return fail(err, -EBUSY, "%s uses a GPU and is stopped, as by Ctrl-Z or a debugger",
                        process_describe(*pid).text);
        if (!pid_list_has(candidates, *pid))
            VEC_PUSH(candidates, *pid);
    }
    return 0;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
    while (pid > 1 && pid != ancestor)
        pid = (pid_t)proc_read_number(pid, PROC_PARENT);
    return pid == ancestor;
}

/* Whether a launcher such as torchrun, mpirun or srun has started it as one of several. */
static bool is_one_of_several(pid_t pid)
{
    static const char *const counts[] = { "WORLD_SIZE=", "OMPI_COMM_WORLD_SIZE=", "PMI_SIZE=",
                                          "BERTH_PROCESSES=" };
    AUTO(buf) struct buf env = { 0 };
    proc_read(format_label("%d", pid).text, "environ", &env);
    for (size_t at = 0; at < env.length; at += strlen(env.data + at) + 1)
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            if (strtol(str_after(env.data + at, counts[i]) ?: "", NULL, 10) > 1)
                return true;
    return false;
}

/* Nothing outside a process shows that it has opened another's memory. So two count as apart only
 * if they were started apart, as a notebook's kernels or a shell's commands are. */
static bool may_share_memory(pid_t a, pid_t b)
{
    return proc_read_number(a, PROC_GROUP) == proc_read_number(b, PROC_GROUP) ||
           descends_from(a, b) || is_one_of_several(a) || read_mappings(a).has_ipc_file;
}

int hazards_check(const pid_list *users, struct error *err)
{
    AUTO(vec) pid_list with_context = { 0 };
    VEC_EACH(pid, users) {
        struct mappings mappings = read_mappings(*pid);
        if (mappings.has_managed)
            return fail(err, -ENOTSUP,
                        "%s uses managed (unified) GPU memory, which NVIDIA's driver cannot save",
                        process_describe(*pid).text);
        if (mappings.has_context)
            VEC_PUSH(&with_context, *pid);
    }
    VEC_EACH(a, &with_context)
        VEC_EACH(b, &with_context)
            if (a != b && may_share_memory(*a, *b))
                return fail(err, -ENOTSUP,
                            "%s and %s work together and may share GPU memory, which NVIDIA's "
                            "driver cannot restore",
                            process_describe(*a).text, process_describe(*b).text);
    return 0;
}

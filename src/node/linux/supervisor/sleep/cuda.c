#include "node/linux/supervisor/sleep/cuda.h"

#include <grp.h>
#include <unistd.h>

#include "node/gpu/drivers.h"
#include "node/linux/supervisor/proc.h"
#include "node/linux/supervisor/sleep/apart.h"
#include "node/linux/supervisor/sleep/job_processes.h"

enum { CUDA_SUCCESS = 0, CUDA_NOT_INITIALIZED = 3 };
enum { STATE_RUNNING, STATE_LOCKED, STATE_CHECKPOINTED, STATE_FAILED };

/* For an answer that should be immediate; and for the CUDA calls that a process is in to return. */
static const unsigned answer_patience_s = 20, lock_patience_s = 10;

/* Every call's arguments have this size. Only those of Lock have a member that berth uses. */
struct arguments {
    unsigned timeout_ms;
    _Alignas(8) char reserved[56];
};

static struct cuda {
    int (*version)(int *version);
    int (*error_name)(int status, const char **name);
    int (*get_state)(int pid, int *state);
    int (*lock)(int pid, struct arguments *arguments);
    int (*checkpoint)(int pid, struct arguments *arguments);
    int (*restore)(int pid, struct arguments *arguments);
    int (*unlock)(int pid, struct arguments *arguments);
} cuda;

static const struct gpu_symbol symbols[] = {
    { "cuDriverGetVersion", offsetof(struct cuda, version) },
    { "cuGetErrorName", offsetof(struct cuda, error_name) },
    { "cuCheckpointProcessGetState", offsetof(struct cuda, get_state) },
    { "cuCheckpointProcessLock", offsetof(struct cuda, lock) },
    { "cuCheckpointProcessCheckpoint", offsetof(struct cuda, checkpoint) },
    { "cuCheckpointProcessRestore", offsetof(struct cuda, restore) },
    { "cuCheckpointProcessUnlock", offsetof(struct cuda, unlock) },
    { 0 },
};

int cuda_load(struct error *err)
{
    int version = 0, rc = gpu_load_library("libcuda.so.1", symbols, &cuda, err);
    if (rc == -ENOENT)
        return fail_wrap(err, rc, "its node cannot load NVIDIA's driver");
    if (rc < 0 || cuda.version(&version) != CUDA_SUCCESS || version < CUDA_THAT_SAVES)
        return fail(err, -ENOSYS,
                    "saving GPU state takes NVIDIA's driver 570 or later, and its node has an "
                    "older one");
    return 0;
}

/* One process's part, in memory that is shared with the child that makes the calls. */
struct call {
    pid_t pid;
    int status, state;
};

typedef VEC(struct call) call_list;

/* The driver talks to a thread of the other process, which its owner controls. So the calls are
 * made with no more rights than that process has. */
static bool become_owner_of(pid_t pid)
{
    uid_t uid;
    gid_t gid;
    if (geteuid() != 0)
        return true;
    return proc_read_ids(pid, &uid, &gid) && chdir("/") == 0 && setgroups(0, NULL) == 0 &&
           setresgid(gid, gid, gid) == 0 && setresuid(uid, uid, uid) == 0;
}

/* Adds a call for each process that is still there afterwards. A `patience_s` of 0 has no end. */
static int call_each(const pid_list *pids, void (*work)(struct call *call), unsigned patience_s,
                     call_list *done, struct error *err)
{
    size_t size = MAX(pids->count, 1) * sizeof(struct call);
    struct call *calls = apart_share(size);
    AUTO(vec) pid_list children = { 0 };
    pid_t parent = getpid();
    for (size_t i = 0; i < pids->count; i++) {
        calls[i].pid = pids->items[i];
        pid_t child = apart_fork();
        if (child == 0) {
            if (!become_owner_of(calls[i].pid))
                _exit(EXIT_FAILURE);
            apart_die_with(parent);
            alarm(patience_s);
            work(&calls[i]);
            _exit(0);
        }
        VEC_PUSH(&children, child);
    }
    int rc = 0;
    for (size_t i = 0; i < pids->count; i++) {
        int child_rc = apart_await(children.items[i]);
        pid_t pid = pids->items[i];
        if (!process_is_alive(pid))
            continue;
        if (child_rc < 0)
            rc = fail(err, child_rc, "%s does not answer NVIDIA's driver",
                      process_describe(pid).text);
        VEC_PUSH(done, (struct call){ pid, calls[i].status, calls[i].state });
    }
    apart_unshare(calls, size);
    return rc;
}

static struct label name_of(int status)
{
    const char *name = NULL;
    cuda.error_name(status, &name);
    return name ? format_label("%s", name) : format_label("error %d", status);
}

static int check_all(const call_list *calls, const char *verb, struct error *err)
{
    VEC_EACH(call, calls)
        if (call->status != CUDA_SUCCESS)
            return fail(err, -EIO, "NVIDIA's driver could not %s %s: %s", verb,
                        process_describe(call->pid).text, name_of(call->status).text);
    return 0;
}

static void get_state(struct call *call)
{
    call->status = cuda.get_state(call->pid, &call->state);
}

int cuda_find_users(const pid_list *candidates, pid_list *users, struct error *err)
{
    AUTO(vec) call_list calls = { 0 };
    TRY(call_each(candidates, get_state, answer_patience_s, &calls, err));
    VEC_EACH(call, &calls) {
        /* Such as the fork of one that has, with its files and none of its GPU state. */
        if (call->status == CUDA_NOT_INITIALIZED)
            continue;
        TRY(check_all(&(call_list){ call, 1 }, "examine", err));
        if (call->state != STATE_RUNNING)
            return fail(err, -EBUSY, "the GPU state of %s is already locked, saved or damaged",
                        process_describe(call->pid).text);
        VEC_PUSH(users, call->pid);
    }
    return 0;
}

static void lock(struct call *call)
{
    call->status = cuda.lock(call->pid, &(struct arguments){ lock_patience_s * 1000 });
}

int cuda_lock(const pid_list *users, struct error *err)
{
    AUTO(vec) call_list calls = { 0 };
    TRY(call_each(users, lock, lock_patience_s + answer_patience_s, &calls, err));
    return check_all(&calls, "pause", err);
}

static void checkpoint(struct call *call)
{
    call->status = cuda.checkpoint(call->pid, &(struct arguments){ 0 });
}

int cuda_checkpoint(const pid_list *users, struct error *err)
{
    AUTO(vec) call_list calls = { 0 };
    TRY(call_each(users, checkpoint, 0, &calls, err));
    return check_all(&calls, "save", err);
}

static void revive(struct call *call)
{
    get_state(call);
    if (call->status == CUDA_SUCCESS && call->state == STATE_CHECKPOINTED) {
        call->status = cuda.restore(call->pid, &(struct arguments){ 0 });
        call->state = STATE_LOCKED;
    }
    if (call->status == CUDA_SUCCESS && call->state == STATE_LOCKED) {
        call->status = cuda.unlock(call->pid, &(struct arguments){ 0 });
        call->state = STATE_RUNNING;
    }
}

int cuda_revive(const pid_list *users, struct error *err)
{
    AUTO(vec) call_list calls = { 0 };
    TRY(call_each(users, revive, 0, &calls, err));
    VEC_EACH(call, &calls) {
        /* The second is a process that has run another program since it was examined. */
        if (call->status == CUDA_SUCCESS ? call->state == STATE_RUNNING
                                         : call->status == CUDA_NOT_INITIALIZED)
            continue;
        return fail(err, -ENOTRECOVERABLE,
                    "NVIDIA's driver could not restore the GPU state of %s (%s), so that process "
                    "cannot use CUDA again and has to be restarted",
                    process_describe(call->pid).text,
                    call->status == CUDA_SUCCESS ? "it is damaged" : name_of(call->status).text);
    }
    return 0;
}

#include "node/linux/supervisor/sleep/transition.h"

#include <unistd.h>

#include "base/file.h"
#include "node/gpu/job_gpus.h"
#include "node/gpu/record.h"
#include "node/linux/supervisor/attempt/meter.h"
#include "node/linux/supervisor/sleep/card_use.h"
#include "node/linux/supervisor/sleep/cuda.h"
#include "node/linux/supervisor/sleep/hazards.h"
#include "node/linux/supervisor/sleep/job_processes.h"
#include "node/system.h"

/* What a card's figures may be off by: the driver's own needs vary by a few megabytes. */
static const int64_t slack_bytes = 64 * MIB;

struct saved_card {
    char *uuid;
    int64_t bytes;        /* that the job has on it */
    int64_t others_bytes; /* that are on it without the job, such as a desktop's */
};

/* The file SPOOL_SAVED. */
struct saved {
    VEC(struct saved_card) cards; /* none unless it has GPU state */
    struct strv users, stopped;   /* pids: of CUDA, and those that their owner had stopped */
};

#define RECORD struct saved_card
static const struct member saved_card_members[] = {
    { MEMBER("uuid", TEXT, uuid) },
    { MEMBER("bytes", SIZE, bytes) },
    { MEMBER("others_bytes", SIZE, others_bytes) },
    { 0 },
};
static const struct record_type saved_card_type = { sizeof(RECORD), saved_card_members };
#undef RECORD

#define RECORD struct saved
static const struct member saved_members[] = {
    { MEMBER("cards", RECORDS, cards), .of = &saved_card_type },
    { MEMBER("users", TEXTS, users) },
    { MEMBER("stopped", TEXTS, stopped) },
    { 0 },
};
static const struct record_type saved_type = { sizeof(RECORD), saved_members };
#undef RECORD

static void saved_cleanup(struct saved *saved)
{
    record_clear(&saved_type, saved);
}

static int saved_write(const struct supervisor *self, const struct saved *saved, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &saved_type, saved);
    if (!spool_replace(self->name, SPOOL_SAVED, json.data))
        return fail(err, -EIO, "its node cannot write its spool");
    return 0;
}

static int saved_read(const struct supervisor *self, struct saved *saved, struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    TRY(file_read(spool_file(self->name, SPOOL_SAVED).text, 16 * MIB, &json, err));
    return record_parse(&saved_type, saved, buf_text(&json), err);
}

static int64_t saved_total_bytes(const struct saved *saved)
{
    int64_t bytes = 0;
    VEC_EACH(card, &saved->cards)
        bytes += card->bytes;
    return bytes;
}

static void add_pid(struct strv *texts, pid_t pid)
{
    strv_add(texts, format_label("%d", pid).text);
}

/* Adds those of the job's `processes` that are among the `texts`. */
static void pick_pids(const pid_list *processes, const struct strv *texts, pid_list *picked)
{
    VEC_EACH(pid, processes)
        if (strv_contains(texts, format_label("%d", *pid).text))
            VEC_PUSH(picked, *pid);
}

bool transition_has_begun(const char *name)
{
    return file_exists(spool_file(name, SPOOL_SAVED).text);
}

void transition_forget(const char *name)
{
    unlink(spool_file(name, SPOOL_ASLEEP).text);
    unlink(spool_file(name, SPOOL_SAVED).text);
}

static int read_uses(const struct saved *saved, card_use_list *uses, struct error *err)
{
    AUTO(strv) struct strv uuids = { 0 };
    VEC_EACH(card, &saved->cards)
        strv_add(&uuids, card->uuid);
    return uuids.count ? card_use_read(&uuids, uses, err) : 0;
}

/* Waking. */

/* A program that computes could fill the card at any moment, which a desktop will not. */
static int check_card(const struct saved_card *card, const struct card_use *use, bool is_shared,
                      struct error *err)
{
    const struct tenant *rival = NULL;
    for (const struct tenant *it = use->tenants; it < use->tenants + use->tenant_count; it++)
        if (!it->draws && (!rival || it->bytes > rival->bytes))
            rival = it;
    bool is_as_left = use->used_bytes <= card->others_bytes;
    bool has_room = use->free_bytes >= card->bytes + slack_bytes;
    if (!card->bytes || is_as_left || (has_room && (is_shared || !rival)))
        return 0;
    /* No figure is given, since each change of the text is a report. */
    if (!rival)
        return fail(err, -EAGAIN, "the memory of its GPU is still in use");
    return fail(err, -EAGAIN, "%s is still using its GPU", process_describe(rival->pid).text);
}

/* A restore that finds no room fails for good. */
static int check_cards(const struct supervisor *self, const struct saved *saved, struct error *err)
{
    AUTO(vec) card_use_list uses = { 0 };
    bool is_shared = false;
    VEC_EACH(gpu, &launch_share(&self->launch)->gpus)
        is_shared = is_shared || gpu->milli < WHOLE_GPU;
    TRY(read_uses(saved, &uses, err));
    for (size_t i = 0; i < MIN(uses.count, saved->cards.count); i++)
        TRY(check_card(&saved->cards.items[i], &uses.items[i], is_shared, err));
    return 0;
}

static int prepare_waking(const struct supervisor *self, struct saved *saved, struct error *err)
{
    TRY(saved_read(self, saved, err));
    if (saved->users.count)
        TRY(cuda_load(err));
    if (!spool_is_asleep(self->name))
        return 0;
    TRY(check_cards(self, saved, err));
    job_cgroup_reclaim_cores(self->cgroup, self->name,
                             job_gpus_numa_node(self->gpus, launch_share(&self->launch)));
    unlink(spool_file(self->name, SPOOL_ASLEEP).text);
    return 0;
}

int transition_wake(const struct supervisor *self, struct error *err)
{
    AUTO(saved) struct saved saved = { 0 };
    AUTO(vec) pid_list processes = { 0 }, users = { 0 }, stopped = { 0 };
    if (!transition_has_begun(self->name))
        return 0;
    if (prepare_waking(self, &saved, err) < 0)
        return spool_is_asleep(self->name) ? -EAGAIN : -EINTR;
    job_processes_list(self, &processes);
    pick_pids(&processes, &saved.users, &users);
    pick_pids(&processes, &saved.stopped, &stopped);
    /* The processes restore themselves, and their calls to CUDA wait until they have. */
    job_processes_thaw(self, &stopped);
    int rc = cuda_revive(&users, err);
    if (rc != -EINTR)
        transition_forget(self->name);
    return rc;
}

/* Falling asleep. */

static int find_cuda_users(const struct supervisor *self, pid_list *users, struct saved *saved,
                           struct error *err)
{
    AUTO(vec) pid_list processes = { 0 }, candidates = { 0 };
    job_processes_list(self, &processes);
    const struct card *card;
    for (size_t i = 0; (card = job_gpus_card(self->gpus, i)); i++)
        TRY(hazards_find_candidates(&processes, card, &candidates, err));
    VEC_EACH(pid, &processes)
        if (process_is_stopped(*pid))
            add_pid(&saved->stopped, *pid);
    if (!candidates.count)
        return 0;
    for (size_t i = 0; (card = job_gpus_card(self->gpus, i)); i++)
        if (card->kind == GPU_NVIDIA)
            VEC_PUSH(&saved->cards, (struct saved_card){ xstrdup(card->gpu.uuid) });
    TRY(cuda_load(err));
    TRY(cuda_find_users(&candidates, users, err));
    VEC_EACH(pid, users)
        add_pid(&saved->users, *pid);
    return 0;
}

/* Sets what the job has on a card. Fails if any of that is not CUDA's. */
static int measure_card(struct saved_card *card, const struct card_use *use,
                        const pid_list *processes, const pid_list *users, struct error *err)
{
    bool is_known = true;
    card->bytes = 0;
    for (const struct tenant *it = use->tenants; it < use->tenants + use->tenant_count; it++) {
        bool is_ours = pid_list_has(processes, it->pid);
        if (is_ours && (it->draws || !pid_list_has(users, it->pid)))
            return fail(err, -ENOTSUP,
                        "%s uses its GPU by other means than CUDA, so that cannot be saved",
                        process_describe(it->pid).text);
        is_known = is_known && it->bytes != NONE && process_is_alive(it->pid);
        card->bytes += is_ours ? MAX(it->bytes, 0) : 0;
    }
    /* Where the driver does not tell whose the memory is, all of it may be this job's. */
    if (!is_known)
        card->bytes = use->used_bytes;
    return 0;
}

static int measure_cards(const struct supervisor *self, const pid_list *users, struct saved *saved,
                         struct error *err)
{
    AUTO(vec) card_use_list uses = { 0 };
    AUTO(vec) pid_list processes = { 0 };
    TRY(read_uses(saved, &uses, err));
    job_processes_list(self, &processes);
    for (size_t i = 0; i < MIN(uses.count, saved->cards.count); i++) {
        struct saved_card *card = &saved->cards.items[i];
        TRY(measure_card(card, &uses.items[i], &processes, users, err));
    }
    return 0;
}

/* The copy is made in the processes' own memory, where passing the job's limit would kill them. */
static int check_room(const struct supervisor *self, int64_t copy_bytes, struct error *err)
{
    if (!copy_bytes)
        return 0;
    int64_t needed_bytes = copy_bytes + copy_bytes / 100 + slack_bytes;
    int64_t limit_bytes = launch_share(&self->launch)->memory_bytes;
    int64_t used_bytes = meter_memory_bytes(self), free_bytes = hardware_read().memory_free_bytes;
    if (limit_bytes > 0 && used_bytes + needed_bytes > limit_bytes)
        return fail(err, -ENOMEM,
                    "its %s of GPU memory does not fit in its own memory, where it uses %s of %s; "
                    "free some GPU memory, or ask for %s of memory next time",
                    format_size(copy_bytes).text, format_size(used_bytes).text,
                    format_size(limit_bytes).text,
                    format_size((used_bytes + needed_bytes + GIB - 1) / GIB * GIB).text);
    if (free_bytes != NONE && needed_bytes > free_bytes)
        return fail(err, -ENOMEM,
                    "its %s of GPU memory does not fit in its node's memory, of which %s is free",
                    format_size(copy_bytes).text, format_size(free_bytes).text);
    return 0;
}

/* For a process that began to use a GPU while the others were being saved. */
static int check_none_missed(const struct supervisor *self, const pid_list *users,
                             struct error *err)
{
    AUTO(vec) pid_list processes = { 0 };
    if (!job_gpus_are_nvidia(self->gpus))
        return 0;
    job_processes_list(self, &processes);
    VEC_EACH(pid, &processes)
        if (!pid_list_has(users, *pid) && hazards_has_context(*pid))
            return fail(err, -EBUSY, "%s has just begun to use a GPU", process_describe(*pid).text);
    return 0;
}

/* Notes what is left on the cards, which is what they must be back to before a restore. */
static int note_emptied_cards(struct saved *saved, struct error *err)
{
    AUTO(vec) card_use_list uses = { 0 };
    TRY(read_uses(saved, &uses, err));
    for (size_t i = 0; i < MIN(uses.count, saved->cards.count); i++)
        saved->cards.items[i].others_bytes = uses.items[i].used_bytes;
    return 0;
}

/* Once they are locked, the processes cannot change what is checked. */
static int save_and_freeze(const struct supervisor *self, const pid_list *users,
                           struct saved *saved, struct error *err)
{
    TRY(cuda_lock(users, err));
    TRY(hazards_check(users, err));
    TRY(measure_cards(self, users, saved, err));
    TRY(check_room(self, saved_total_bytes(saved), err));
    TRY(cuda_checkpoint(users, err));
    job_processes_freeze(self);
    TRY(check_none_missed(self, users, err));
    TRY(note_emptied_cards(saved, err));
    TRY(saved_write(self, saved, err));
    if (!spool_replace(self->name, SPOOL_ASLEEP, ""))
        return fail(err, -EIO, "its node cannot write its spool");
    return 0;
}

int transition_fall_asleep(const struct supervisor *self, int64_t *saved_bytes, struct error *err)
{
    AUTO(saved) struct saved saved = { 0 };
    AUTO(vec) pid_list users = { 0 };
    if (spool_is_asleep(self->name)) {
        if (saved_read(self, &saved, err) == 0)
            *saved_bytes = saved_total_bytes(&saved);
        return 0;
    }
    /* What an earlier worker left half done is undone first. */
    TRY(transition_wake(self, err));
    TRY(find_cuda_users(self, &users, &saved, err));
    TRY(hazards_check(&users, err));
    TRY(saved_write(self, &saved, err));
    int rc = save_and_freeze(self, &users, &saved, err);
    if (rc == 0) {
        *saved_bytes = saved_total_bytes(&saved);
        return 0;
    }
    struct error refusal = *err;
    TRY(transition_wake(self, err));
    *err = refusal;
    return rc;
}

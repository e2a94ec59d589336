#include "controller/jobs/restores.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "backup/backup.h"
#include "base/file.h"
#include "base/log.h"
#include "controller/jobs/jobs.h"
#include "model/launch.h"
#include "store/read.h"

/* These files are beside the store and not in it, so they are newer than any backup. */
#define STOPPED_BACKUP_FILE "stopped-backup"
#define REACHED_ID_FILE "reached-id"

#define FIRST_ID_KIND "first_id"

/* A restore skips at least a million ids, and more for each second of the backup's age. The upper
 * limit keeps ids within the 32 bits that other schedulers' tools read. */
static const int64_t least_skipped_ids = 1000000, skipped_ids_per_s = 100,
                     most_skipped_ids = 1000000000;
/* Step numbers are skipped too. Otherwise a new step could be taken for one that started after the
 * backup, and that its node still has. */
static const int64_t skipped_steps = 100000;
/* How often the id that has been reached is written down. It is well below the number that is
 * always skipped, and rare enough to cost submissions nothing. */
static const int64_t ids_between_notes = 100000;

static int64_t read_number(const char *path)
{
    AUTO(buf) struct buf text = { 0 };
    struct error err;
    int64_t number;
    if (file_read_text(path, KIB, &text, &err) < 0 ||
        parse_int(buf_text(&text), 0, INT64_MAX / 2, &number, &err) < 0)
        return 0;
    return number;
}

static void write_number(const char *path, int64_t number)
{
    struct error err;
    if (file_replace(path, format_label("%" PRId64, number).text, 0600, &err) < 0)
        log_line("%s", err.message);
}

void restores_note_stopped_backup(int64_t made_ms)
{
    write_number(STOPPED_BACKUP_FILE, made_ms);
}

int64_t restores_latest_stopped_backup(void)
{
    return read_number(STOPPED_BACKUP_FILE);
}

static int outdate_stopped_backup(struct error *err)
{
    if (!file_exists(STOPPED_BACKUP_FILE))
        return 0;
    AUTO(fd) int folder = open(".", O_RDONLY | O_CLOEXEC);
    if (unlink(STOPPED_BACKUP_FILE) < 0 || fsync(folder) < 0)
        return fail_errno(err, "cannot remove " STOPPED_BACKUP_FILE);
    return 0;
}

void restores_note_ids(struct controller *ctl)
{
    if (jobs_next_id(ctl) < ctl->reached_id + ids_between_notes)
        return;
    ctl->reached_id = jobs_next_id(ctl);
    write_number(REACHED_ID_FILE, ctl->reached_id);
}

static void skip_ids(struct controller *ctl, int64_t age_s)
{
    int64_t for_age = MIN(MAX(age_s, 0) * skipped_ids_per_s, most_skipped_ids);
    int64_t first = MAX(jobs_next_id(ctl), ctl->reached_id) + least_skipped_ids + for_age;
    jobs_skip_to_id(ctl, first);
    store_put_object(ctl->store, FIRST_ID_KIND, "latest",
                     format_label("{\"id\":%" PRId64 "}", first).text);
    log_line("a backup has been restored, so new jobs are numbered from %" PRId64, first);
}

static void hold(struct controller *ctl, struct job *job)
{
    job_hold(ctl, job, HELD_ON_REQUEST, BACKUP_HOLD_NOTE, 0);
}

static bool can_start_by_itself(const struct job *job)
{
    if (job->state != JOB_PENDING)
        return false;
    return !job->held ||
           (job_program(job).rules.release && !str_equal(job->held_for, HELD_ON_REQUEST));
}

static void hold_waiting(struct controller *ctl)
{
    int64_t after_id = 0;
    for (struct job *job; (job = jobs_next(ctl, NULL, &after_id));)
        if (can_start_by_itself(job))
            hold(ctl, job);
}

static void mark_running_as_restored(struct controller *ctl, int64_t started_until_ms)
{
    HASH_EACH(job, jobs_running(ctl)) {
        if (job->attempt->started_ms > started_until_ms)
            continue;
        job_begin_change(ctl, job);
        job->skipped_steps = (restores_predate(job) ? job->skipped_steps : 0) + skipped_steps;
        job->restored_attempt = job->attempt->number;
        job_end_change(ctl, job);
    }
}

/* All that it changes is committed together with the mark's removal. */
static int take_mark(void *context, const char *name, const char *text, struct error *err)
{
    struct controller *ctl = context;
    AUTO(json) json_t *mark = NULL;
    TRY(json_parse_object(text, strlen(text), &mark, err));
    if (json_has(mark, "age_s"))
        skip_ids(ctl, MIN(json_get_int(mark, "age_s"), INT32_MAX));
    mark_running_as_restored(ctl, json_get_int(mark, "at_ms"));
    ctl->was_restored = true;
    if (json_get_bool(mark, "hold"))
        hold_waiting(ctl);
    store_put_object(ctl->store, BACKUP_RESTORED, name, NULL);
    return 0;
}

static int take_first_id(void *ctl, const char *name, const char *text, struct error *err)
{
    AUTO(json) json_t *json = NULL;
    TRY(json_parse_object(text, strlen(text), &json, err));
    jobs_skip_to_id(ctl, MIN(json_get_int(json, "id"), INT64_MAX / 2));
    return 0;
}

int restores_load(struct controller *ctl, struct error *err)
{
    TRY(outdate_stopped_backup(err));
    ctl->reached_id = read_number(REACHED_ID_FILE);
    TRY(read_objects(store_reader(ctl->store), FIRST_ID_KIND, take_first_id, ctl, err));
    TRY(read_objects(store_reader(ctl->store), BACKUP_RESTORED, take_mark, ctl, err));
    restores_note_ids(ctl);
    return 0;
}

bool restores_predate(const struct job *job)
{
    return job->restored_attempt == job->attempt->number;
}

bool restores_hold(const struct job *job)
{
    return job->held && str_equal(job->hold_note, BACKUP_HOLD_NOTE);
}

/* If the node was seen running this attempt, no later attempt can have started. The exception is a
 * lost attempt, which may only have seemed to run while its node cleaned up after it. */
void restores_note_requeue(struct controller *ctl, struct job *job)
{
    bool was_the_latest = job->seen_running && !str_equal(job->attempt->outcome, OUTCOME_LOST);
    if (restores_predate(job) && !was_the_latest && can_start_by_itself(job))
        hold(ctl, job);
}

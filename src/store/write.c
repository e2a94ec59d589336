/* Records as statements. Each may be run twice: a commit that reported failure may have happened.
 */
#include "model/view.h"
#include "store/attempt_rows.h"
#include "store/batch.h"
#include "store/item_rows.h"
#include "store/nap_rows.h"
#include "store/workflows.h"

void store_put_object(struct store *store, const char *kind, const char *name, const char *json)
{
    if (!json)
        return store_write(store, SQL("DELETE FROM objects WHERE kind = $1 AND name = $2",
                                      DB_TEXT(kind), DB_TEXT(name)));
    store_write(store, SQL("INSERT INTO objects VALUES ($1, $2, $3) "
                           "ON CONFLICT (kind, name) DO UPDATE SET detail = excluded.detail",
                           DB_TEXT(kind), DB_TEXT(name), DB_TEXT(json)));
}

void store_put_revision(struct store *store, int64_t revision, const char *json)
{
    store_write(store, SQL("INSERT INTO revisions VALUES ($1, $2) ON CONFLICT DO NOTHING",
                           DB_INT(revision), DB_TEXT(json)));
}

void store_put_blob(struct store *store, const struct blob *blob)
{
    store_write(store, SQL("INSERT INTO blobs VALUES ($1, $2) ON CONFLICT DO NOTHING",
                           DB_TEXT(blob->hash), DB_TEXT(blob->json)));
}

void store_put_submission(struct store *store, const struct submission *submission,
                          const char *retry_key)
{
    AUTO(buf) struct buf detail = { 0 };
    json_open(&detail, NULL, '{');
    record_put_members(&detail, &submission_type, submission);
    const struct request request = submission_request(submission);
    const struct program program = submission_program(submission);
    record_put(&detail, "request", &request_type, &request);
    record_put(&detail, "program", &program_type, &program);
    json_close(&detail, '}');
    const char *script = submission->script ? submission->script->hash : NULL;
    const char *environment = submission->environment ? submission->environment->hash : NULL;
    store_write(store,
                SQL("INSERT INTO submissions VALUES ($1, $2, $3, $4, $5, $6, $7, $8) "
                    "ON CONFLICT (id) DO UPDATE SET detail = $8",
                    DB_INT(submission->id), DB_INT(submission_last_id(submission)),
                    DB_TEXT(submission->user), DB_INT(submission->submitted_ms), DB_TEXT(retry_key),
                    DB_TEXT(script), DB_TEXT(environment), DB_TEXT(detail.data)));
}

void store_put_job(struct store *store, const struct job *job)
{
    AUTO(buf) struct buf detail = { 0 };
    json_open(&detail, NULL, '{');
    record_put_members(&detail, &job_type, job);
    if (job->updated)
        record_put(&detail, "request", &request_type, job->updated);
    if (job->program)
        record_put(&detail, "program", &program_type, job->program);
    if (job->attempt)
        record_put(&detail, "attempt", &attempt_type, job->attempt);
    json_close(&detail, '}');
    struct summary summary = SUMMARY_EMPTY;
    summary_add(&summary, job, 1);
    const char *state = job_state_name(job->state);
    store_write(store, SQL("INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) "
                           "ON CONFLICT (id) DO UPDATE SET live = $3, state = $4, tasks = $5, "
                           "exit_code = $6, started_ms = $7, ended_ms = $8, detail = $9",
                           DB_INT(job->id), DB_INT(job->submission->id),
                           DB_INT(!job_state_is_final(job->state)), DB_TEXT(state),
                           DB_INT(job_task_count(job)), db_int_or_null(summary.exit_code),
                           db_int_or_null(summary.started_ms), db_int_or_null(summary.ended_ms),
                           DB_TEXT(detail.data)));
}

void store_put_attempt(struct store *store, const struct job *job)
{
    const struct attempt *attempt = job->attempt;
    const struct request request = job_request(job);
    AUTO(buf) struct buf detail = { 0 };
    AUTO(vec) log_part_list parts = { 0 };
    VEC_EACH(part, &job->log_parts)
        if (part->attempt == attempt->number)
            VEC_PUSH(&parts, *part);
    json_open(&detail, NULL, '{');
    record_put_members(&detail, &attempt_type, attempt);
    record_put_members(&detail, &log_part_list_type, &parts);
    json_close(&detail, '}');
    AUTO(free) char *gpu_types = attempt_gpu_types(attempt);
    store_write(store,
                SQL("INSERT INTO attempts VALUES "
                    "($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) "
                    "ON CONFLICT DO NOTHING",
                    DB_INT(job->id), DB_INT(attempt->number), DB_TEXT(job->submission->user),
                    DB_TEXT(request.account), DB_TEXT(attempt->queue), DB_INT(request.preemptible),
                    DB_INT(attempt->started_ms), DB_INT(attempt->ended_ms),
                    DB_INT(allocation_cpus(&attempt->shares)),
                    DB_INT(allocation_gpus_milli(&attempt->shares)), DB_TEXT(detail.data),
                    DB_TEXT(gpu_types), db_int_or_null(attempt->cpu_ms),
                    db_int_or_null(attempt->gpu_percent), db_int_or_null(attempt->waited_ms)));
    store_put_naps(store, job);
}

void store_put_step(struct store *store, const struct step *step, const char *progress)
{
    AUTO(buf) struct buf detail = { 0 };
    record_put(&detail, NULL, &step_type, step);
    store_write(store,
                SQL("INSERT INTO steps VALUES ($1, $2, $3, $4, $5) "
                    "ON CONFLICT (job, attempt, number) DO UPDATE SET detail = $4, progress = $5",
                    DB_INT(step->job), DB_INT(step->attempt), DB_INT(step->number),
                    DB_TEXT(detail.data), DB_TEXT(progress)));
}

void store_delete_merged_tasks(struct store *store, const struct job *block)
{
    const struct submission *submission = block->submission;
    AUTO(ranges) struct ranges pieces = { 0 };
    VEC_EACH(run, &block->indices) {
        for (int64_t index = run->first; index <= run->last; index += run->step) {
            int64_t id = submission->id + 1 + ranges_rank(&submission->indices, index);
            VEC_PUSH(&pieces, (struct run){ id, id, 1 });
        }
    }
    AUTO(ranges) struct ranges ids = ranges_unite(&pieces);
    VEC_EACH(run, &ids)
        store_write(store, SQL("DELETE FROM jobs WHERE id BETWEEN $1 AND $2 AND (id - $1) % $3 = 0",
                               DB_INT(run->first), DB_INT(run->last), DB_INT(run->step)));
}

void store_delete_jobs(struct store *store, int64_t first_id, int64_t last_id)
{
    struct db_value first = DB_INT(first_id), last = DB_INT(last_id);
    store_delete_naps(store, first_id, last_id);
    store_write(store, SQL("DELETE FROM steps WHERE job BETWEEN $1 AND $2", first, last));
    store_write(store, SQL("DELETE FROM attempts WHERE job BETWEEN $1 AND $2", first, last));
    store_write(store, SQL("DELETE FROM jobs WHERE id BETWEEN $1 AND $2", first, last));
}

void store_delete_submission(struct store *store, int64_t id, const char *script,
                             const char *environment)
{
    store_write(store, SQL("DELETE FROM submissions WHERE id = $1", DB_INT(id)));
    store_delete_items(store, id);
    store_delete_workflow(store, id);
    const char *hashes[] = { script, environment };
    for (size_t i = 0; i < COUNT_OF(hashes); i++)
        store_write(store, SQL("DELETE FROM blobs WHERE hash = $1 "
                               "AND NOT EXISTS (SELECT 1 FROM submissions WHERE script = $1) "
                               "AND NOT EXISTS (SELECT 1 FROM submissions WHERE environment = $1)",
                               DB_TEXT(hashes[i])));
}

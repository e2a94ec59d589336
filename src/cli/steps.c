#include "cli/steps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

int step_read(struct step *step, const json_t *json, struct error *err)
{
    step_cleanup(step);
    return record_read(&step_type, step, json, err);
}

void step_await_controller(struct api *api)
{
    if (!getenv("BERTH_JOB_ID"))
        return;
    api->reached = true;
    api->patience_ms = UNLIMITED;
}

int step_create(struct api *api, const char *job, const struct step_request *request,
                const struct draft *draft, const char *key, int64_t deadline_ms, struct step *ret,
                struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    AUTO(free) char *path = api_path("jobs", job, "steps");
    AUTO(json) json_t *reply = NULL;
    json_open(&body, NULL, '{');
    record_put_members(&body, &step_request_type, request);
    record_put_members(&body, &program_type, &draft->program);
    record_put_members(&body, &payload_type, &draft->payload);
    json_close(&body, '}');
    int64_t patience_ms = api->patience_ms;
    api->patience_ms = UNLIMITED;
    api->deadline_ms = deadline_ms;
    int rc = api_call(api, &(struct api_call){ "POST", path, body.data, key }, &reply, err);
    api->patience_ms = patience_ms;
    api->deadline_ms = UNLIMITED;
    TRY(rc);
    return step_read(ret, reply, err);
}

char *step_find_program(const struct program *program)
{
    const char *name = program->command.items[0];
    AUTO(strv) struct strv folders = { 0 };
    strv_split(&folders, strchr(name, '/') ? "" : getenv("PATH") ?: "", ":");
    strv_add(&folders, program->folder);
    VEC_EACH(folder, &folders) {
        AUTO(free) char *path = path_join(*folder, name);
        struct stat info;
        if (stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

/* The names of a program's libraries lie near its start. Open MPI's have had the number 40 since
 * version 3, and MPICH's have 12. */
const char *step_default_pmix(const struct program *program)
{
    static const char *const libraries[] = { "libmpi.so.40", "libmpi_mpifh.so.40" };
    AUTO(free) char *path = program->image ? NULL : step_find_program(program);
    AUTO(fd) int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    AUTO(buf) struct buf head = { 0 };
    ssize_t got = fd < 0 ? 0 : read(fd, buf_reserve(&head, 512 * KIB), 512 * KIB);
    for (size_t i = 0; got > 0 && i < COUNT_OF(libraries); i++)
        if (memmem(head.data, got, libraries[i], strlen(libraries[i]) + 1))
            return PMIX_WHEN_POSSIBLE;
    return PMIX_WHEN_USUAL;
}

void step_reader_cleanup(struct step_reader *reader)
{
    strv_cleanup(&reader->jobs);
    step_cleanup(&reader->step);
    buf_cleanup(&reader->text);
}

/* The API's limits on one call. */
enum { JOBS_AT_ONCE = 1000, FULL_PAGE = 10000 };

/* Moves past the jobs that the last page finished. Returns the number of the step to resume at. */
static int64_t leave_page(struct step_reader *reader)
{
    size_t end = reader->jobs_done + reader->jobs_asked;
    reader->jobs_asked = 0;
    if (reader->steps_on_page < FULL_PAGE) {
        reader->jobs_done = end;
        return 0;
    }
    struct label last_job = format_label("%" PRId64, reader->step.job);
    while (reader->jobs_done < end &&
           !str_equal(reader->jobs.items[reader->jobs_done], last_job.text))
        reader->jobs_done++;
    return reader->step.number + 1;
}

static int fetch_page(struct step_reader *reader, int64_t from, struct error *err)
{
    AUTO(buf) struct buf path = { 0 }, ids = { 0 };
    reader->jobs_asked = MIN(reader->jobs.count - reader->jobs_done, JOBS_AT_ONCE);
    reader->steps_on_page = 0;
    strv_join(&ids, &(struct strv){ reader->jobs.items + reader->jobs_done, reader->jobs_asked },
              ",");
    buf_printf(&path, "/steps?job=%s&from=%" PRId64, ids.data, from);
    buf_cleanup(&reader->text);
    TRY(api_call(reader->api, &(struct api_call){ "GET", path.data, .text = &reader->text }, NULL,
                 err));
    return json_walk_begin(&reader->walk, json_find(json_span_of(reader->text.data), "steps"), '[',
                           err);
}

int step_reader_next(struct step_reader *reader, struct error *err)
{
    for (;;) {
        int found = reader->jobs_asked ? json_walk_next(&reader->walk, err) : 0;
        TRY(found);
        if (found)
            break;
        int64_t from = leave_page(reader);
        if (reader->jobs_done == reader->jobs.count)
            return 0;
        TRY(fetch_page(reader, from, err));
    }
    reader->steps_on_page++;
    step_cleanup(&reader->step);
    TRY(record_scan(&step_type, &reader->step, reader->walk.value, err));
    return 1;
}

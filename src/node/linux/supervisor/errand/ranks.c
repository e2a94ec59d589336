/* Reads from /proc what each rank of a running step or job is using. */
#include <unistd.h>

#include "base/file.h"
#include "model/rank_use.h"
#include "model/step.h"
#include "node/linux/descendants.h"
#include "node/linux/supervisor/errand/errand.h"
#include "node/linux/supervisor/proc.h"
#include "node/spool.h"

/* Among the fields that proc_read_stat() gives. */
enum { PARENT = 1, FAULTS = 9, CHILDRENS_FAULTS, FIRST_TIME, LAST_TIME = 14, VIRTUAL = 20, PAGES };

typedef VEC(struct rank_use) rank_list;

static int64_t number_after(const struct buf *text, const char *key)
{
    const char *found = memmem(buf_text(text), text->length, key, strlen(key));
    return found ? MAX(strtoll(found + strlen(key), NULL, 10), 0) : 0;
}

static int64_t rank_in_environment(const char *pid)
{
    AUTO(buf) struct buf variables = { 0 };
    proc_read(pid, "environ", &variables);
    return number_after(&variables, "BERTH_RANK=");
}

/* A process has the rank of its parent, which comes before it. */
static struct rank_use *find_rank(rank_list *ranks, const char *pid, const char *parent,
                                  bool is_step)
{
    VEC_EACH(use, ranks)
        if (strv_contains(&use->pids, parent))
            return use;
    int64_t rank = is_step ? rank_in_environment(pid) : 0;
    VEC_EACH(use, ranks)
        if (use->rank == rank)
            return use;
    VEC_PUSH(ranks, (struct rank_use){ rank });
    return &ranks->items[ranks->count - 1];
}

static void add_process(rank_list *ranks, const char *pid, bool is_step)
{
    AUTO(strv) struct strv fields = { 0 };
    AUTO(buf) struct buf status = { 0 }, io = { 0 };
    proc_read_stat(pid, &fields);
    if (fields.count <= PAGES)
        return;
    int64_t numbers[PAGES + 1];
    for (size_t i = 0; i <= PAGES; i++)
        numbers[i] = strtoll(fields.items[i], NULL, 10);
    proc_read(pid, "status", &status);
    proc_read(pid, "io", &io);
    struct rank_use *use = find_rank(ranks, pid, fields.items[PARENT], is_step);
    strv_add(&use->pids, pid);
    for (size_t i = FIRST_TIME; i <= LAST_TIME; i++)
        use->cpu_ms += numbers[i] * 1000 / sysconf(_SC_CLK_TCK);
    use->major_faults += numbers[FAULTS] + numbers[CHILDRENS_FAULTS];
    use->read_bytes += number_after(&io, "rchar:");
    use->written_bytes += number_after(&io, "wchar:");
    use->virtual_bytes += numbers[VIRTUAL];
    use->memory_bytes += numbers[PAGES] * sysconf(_SC_PAGESIZE);
    int64_t own_peak_bytes = number_after(&status, "\nVmHWM:") * KIB;
    use->peak_memory_bytes = MAX(use->peak_memory_bytes, MAX(use->memory_bytes, own_peak_bytes));
}

int ranks_send(const struct errand *errand, struct error *err)
{
    const char *name = json_get_string(errand->request, "name");
    bool is_step = json_has(errand->request, "step");
    struct label of_step = { "" };
    int64_t job, attempt;
    if (is_step && attempt_name_parse(name, &job, &attempt))
        of_step = step_name(job, attempt, json_get_int(errand->request, "step"));
    name = is_step ? of_step.text : name;

    /* Once its supervisor has gone, the pid may be another's. */
    AUTO(fd) int control = spool_open_control(name);
    AUTO(progress) struct progress progress = spool_progress(name);
    AUTO(vec) pid_list pids = { 0 };
    bool runs = control >= 0 && progress.pid && !progress.result;
    /* A step's is that of its watcher, and a job's that of its own program. */
    if (runs && !is_step)
        VEC_PUSH(&pids, (pid_t)progress.pid);
    if (runs)
        descendants_list((pid_t)progress.pid, &pids);
    AUTO(vec) rank_list ranks = { 0 };
    VEC_EACH(pid, &pids)
        add_process(&ranks, format_label("%d", *pid).text, is_step);

    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_open(&json, "ranks", '[');
    VEC_EACH(use, &ranks) {
        record_put_chosen(&json, NULL, &rank_use_type, use, RECORD_ALL);
        rank_use_cleanup(use);
    }
    json_close(&json, ']');
    json_close(&json, '}');
    errand_send(errand, FRAME_STDOUT, json.data, json.length);
    return 0;
}

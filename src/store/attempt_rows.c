#include "store/attempt_rows.h"

#include <inttypes.h>

#include "store/nap_rows.h"
#include "store/read.h"

/* PostgreSQL refuses an entry of an index beyond 2,700 bytes, and a type's name can have 64. */
enum { MOST_TYPES = 24 };

struct types_held {
    struct type_held items[MOST_TYPES];
    size_t count;
};

static void add_type(struct types_held *types, const char *type, int64_t milli)
{
    size_t at = 0;
    while (at < types->count && !str_equal(types->items[at].type, type))
        at++;
    if (at == MOST_TYPES)
        types->items[--at].type = "other";
    else if (at == types->count)
        types->items[types->count++] = (struct type_held){ type };
    types->items[at].milli += milli;
}

static bool is_listable(const char *type)
{
    return type && str_is_site_name(type) && !strchr(type, ':');
}

static void add_types_of(struct types_held *types, const struct attempt *attempt)
{
    VEC_EACH(share, &attempt->shares)
        VEC_EACH(gpu, &share->gpus)
            add_type(types, is_listable(gpu->type) ? gpu->type : "gpu", gpu->milli);
}

char *attempt_gpu_types(const struct attempt *attempt)
{
    struct types_held types = { .count = 0 };
    struct buf text = { 0 };
    add_types_of(&types, attempt);
    for (size_t i = 0; i < types.count; i++)
        buf_printf(&text, "%s%s:%" PRId64, i ? "," : "", types.items[i].type, types.items[i].milli);
    return text.data;
}

/* The names stay in `text`, which is cut up. */
static void parse_types(char *text, struct types_held *types)
{
    for (char *entry; (entry = strsep(&text, ","));) {
        const char *type = strsep(&entry, ":"), *amount = entry;
        int64_t milli;
        if (amount && scan_digits(&amount, &milli))
            add_type(types, type, milli);
    }
}

void past_attempt_of_job(const struct job *job, int64_t ended_ms, past_attempt_each *each,
                         void *context)
{
    const struct attempt *attempt = job->attempt;
    struct types_held types = { .count = 0 };
    add_types_of(&types, attempt);
    AUTO(vec) nap_list naps = attempt_list_naps(attempt, ended_ms);
    struct past_attempt past = {
        .job = job->id,
        .number = attempt->number,
        .user = job->submission->user,
        .account = job_request(job).account,
        .queue = attempt->queue,
        .started_ms = attempt->started_ms,
        .ended_ms = ended_ms,
        .cpus = allocation_cpus(&attempt->shares),
        .gpus_milli = allocation_gpus_milli(&attempt->shares),
        .waited_ms = attempt->waited_ms,
        .cpu_ms = attempt->cpu_ms,
        .gpu_percent = attempt->gpu_percent,
        .types = { types.items, types.count },
        .naps = naps,
    };
    each(context, &past);
}

struct attempt_reader {
    past_attempt_each *each;
    void *context;
    const past_sleeper_list *sleepers;
    struct buf names;
    struct types_held types;
};

static int on_attempt(void *context, const struct db_row *row, struct error *err)
{
    enum { JOB, NUMBER, USER, ACCOUNT, QUEUE, STARTED, ENDED, CPUS, GPUS, WAITED, CPU, GPU, TYPES };
    struct attempt_reader *reader = context;
    struct past_attempt past = {
        .job = db_int(row, JOB),
        .number = db_int(row, NUMBER),
        .user = db_text(row, USER),
        .account = db_text(row, ACCOUNT),
        .queue = db_text(row, QUEUE),
        .started_ms = db_int(row, STARTED),
        .ended_ms = db_int(row, ENDED),
        .cpus = db_int(row, CPUS),
        .gpus_milli = db_int(row, GPUS),
        .waited_ms = db_int(row, WAITED),
        .cpu_ms = db_int(row, CPU),
        .gpu_percent = db_int(row, GPU),
    };
    const char *types = db_text(row, TYPES);
    if (types) {
        buf_truncate(&reader->names, 0);
        buf_puts(&reader->names, types);
        reader->types.count = 0;
        parse_types(reader->names.data, &reader->types);
        past.types.items = reader->types.items;
        past.types.count = reader->types.count;
    }
    const struct past_sleeper *sleeper = past_sleeper_find(reader->sleepers, past.job, past.number);
    if (sleeper)
        past.naps = sleeper->naps;
    reader->each(reader->context, &past);
    return 0;
}

int read_past_attempts(struct db *db, int64_t from_ms, int64_t to_ms, past_attempt_each *each,
                       void *context, struct error *err)
{
    AUTO(past_sleeper_list) past_sleeper_list sleepers = { 0 };
    TRY(read_past_sleepers(db, from_ms, &sleepers, err));
    struct attempt_reader reader = { each, context, &sleepers };
    int rc = db_run(db,
                    SQL("SELECT job, number, owner, account, queue, started_ms, ended_ms, cpus, "
                        "       gpus_milli, waited_ms, cpu_ms, gpu_percent, gpu_types "
                        "FROM attempts WHERE ended_ms >= $1 AND started_ms < $2",
                        DB_INT(from_ms), DB_INT(to_ms)),
                    on_attempt, &reader, err);
    buf_cleanup(&reader.names);
    return rc;
}

/* The members that have columns. The samples, which are most of a record, are passed over. */
#define RECORD struct attempt
static const struct member column_members[] = {
    { MEMBER("allocation", RECORDS, shares), .of = &share_type },
    { MEMBER("cpu_ms", INT, cpu_ms), .nullable = true },
    { MEMBER("gpu_percent", INT, gpu_percent), .nullable = true },
    { 0 },
};
static const struct record_type columns_type = { sizeof(RECORD), column_members };

static int fill_row(void *db, const struct db_row *row, struct error *err)
{
    AUTO(attempt) struct attempt *attempt = attempt_new();
    /* What a damaged record held is in its other columns, and still counts. */
    if (record_parse(&columns_type, attempt, db_text(row, 2), err) < 0)
        return 0;
    AUTO(free) char *types = attempt_gpu_types(attempt);
    return db_queue(db,
                    SQL("UPDATE attempts SET gpu_types = $3, cpu_ms = $4, gpu_percent = $5 "
                        "WHERE job = $1 AND number = $2",
                        DB_INT(db_int(row, 0)), DB_INT(db_int(row, 1)), DB_TEXT(types),
                        db_int_or_null(attempt->cpu_ms), db_int_or_null(attempt->gpu_percent)),
                    err);
}

int attempt_rows_fill(struct db *db, struct error *err)
{
    return db_run(db, SQL("SELECT job, number, detail FROM attempts"), fill_row, db, err);
}

#include "dialect/htcondor/parallel/plan.h"

#include "base/file.h"
#include "model/transfer/names.h"

#define RECORD struct parallel_plan
static const struct member members[] = {
    { MEMBER("nodes", INT, nodes) },
    { MEMBER("processes", INT, processes) },
    { MEMBER("cpus_per_process", INT, cpus_per_process) },
    { MEMBER("gpus_per_process", INT, gpus_per_process) },
    { MEMBER("waits_for_all", FLAG, waits_for_all) },
    { MEMBER("input", TEXT, input) },
    { MEMBER("output", TEXT, output) },
    { MEMBER("error", TEXT, error) },
    { MEMBER("appends", FLAG, appends) },
    { MEMBER("folder", TEXT, folder) },
    { MEMBER("copies", FLAG, copies) },
    { MEMBER("outputs", TEXTS, outputs) },
    { MEMBER("only_listed", FLAG, only_listed) },
    { 0 },
};
const struct record_type parallel_plan_type = { sizeof(RECORD), members };

void parallel_plan_cleanup(struct parallel_plan *plan)
{
    record_clear(&parallel_plan_type, plan);
}

bool has_node_mark(const char *text)
{
    return text && strstr(text, NODE_MARK);
}

char *node_mark_fill(const char *text, int64_t rank)
{
    struct buf filled = { 0 };
    for (const char *mark; (mark = strstr(text, NODE_MARK)); text = mark + strlen(NODE_MARK)) {
        buf_put(&filled, text, mark - text);
        buf_put_int(&filled, rank);
    }
    buf_puts(&filled, text);
    return buf_take(&filled);
}

/* What the file of the rank's output or error is called until it has been transferred. */
static const char *stream_name(char *const streams[3], int stream)
{
    if (stream == 1 || str_equal(streams[1], streams[2]))
        return RANK_STREAM_PREFIX "out." NODE_MARK;
    return RANK_STREAM_PREFIX "err." NODE_MARK;
}

static void expand_for_ranks(struct strv *list, int64_t ranks)
{
    AUTO(strv) struct strv marked = *list;
    *list = (struct strv){ 0 };
    VEC_EACH(text, &marked)
        for (int64_t rank = 0; rank < (strstr(*text, NODE_MARK) ? ranks : 1); rank++)
            strv_adopt(list, node_mark_fill(*text, rank));
}

static void route_streams(struct transfer *transfer, const char *name, const char *path,
                          int64_t ranks)
{
    for (int64_t rank = 1; rank < ranks; rank++) {
        AUTO(free) char *own_name = node_mark_fill(name, rank),
                        *own_path = node_mark_fill(path, rank);
        strv_adopt(&transfer->renames,
                   xasprintf("%s=%s", own_name, transfer_stream_path(transfer, own_path)));
        if (transfer->only_listed)
            strv_add(&transfer->outputs, own_name);
    }
}

void parallel_fill_transfer(struct launch *launch, char *const streams[3])
{
    struct transfer *transfer = &launch->program.transfer;
    int64_t ranks = request_min_processes(&launch->request);
    if (has_node_mark(streams[0]))
        strv_add(&transfer->inputs, streams[0]);
    expand_for_ranks(&transfer->inputs, ranks);
    expand_for_ranks(&transfer->outputs, ranks);
    expand_for_ranks(&transfer->renames, ranks);
    if (has_node_mark(streams[1]))
        route_streams(transfer, stream_name(streams, 1), streams[1], ranks);
    if (has_node_mark(streams[2]) && !str_equal(streams[1], streams[2]))
        route_streams(transfer, stream_name(streams, 2), streams[2], ranks);
}

static char *input_on_node(const struct launch *launch, const char *input)
{
    if (!launch->transfers || !input || str_equal(input, "/dev/null"))
        return (char *)input;
    bool keeps_path = has_node_mark(input) && launch->program.transfer.keep_paths;
    return (char *)transfer_landing_name(input, keeps_path);
}

static char *output_on_node(const struct launch *launch, char *const streams[3], int stream)
{
    if (!has_node_mark(streams[stream]))
        return NULL;
    return launch->transfers ? (char *)stream_name(streams, stream) : streams[stream];
}

void parallel_wrap_command(struct launch *launch, char *const streams[3], const char *folder,
                           bool waits_for_all)
{
    struct program *program = &launch->program;
    const struct parallel_plan plan = {
        .nodes = (int64_t)launch->attempt.shares.count,
        .processes = request_min_processes(&launch->request),
        .cpus_per_process = launch->request.cpus_per_process,
        .gpus_per_process = launch->request.gpus_per_process,
        .waits_for_all = waits_for_all,
        .input = input_on_node(launch, streams[0]),
        .output = output_on_node(launch, streams, 1),
        .error = output_on_node(launch, streams, 2),
        /* A folder of its own has them only if the job is resuming. */
        .appends = launch->transfers || (launch->attempt.number > 1 && !program->overwrite),
        .folder = (char *)folder,
        .copies = launch->transfers,
        .outputs = program->transfer.outputs,
        .only_listed = program->transfer.only_listed,
    };
    AUTO(buf) struct buf json = { 0 };
    AUTO(strv) struct strv words = program->command;
    record_put(&json, NULL, &parallel_plan_type, &plan);
    program->command = (struct strv){ 0 };
    ADD_WORDS(&program->command, PARALLEL_PROGRAM, "lead", json.data);
    size_t copied = launch->transfers && program->transfer.program;
    if (copied)
        strv_adopt(&program->command, xasprintf("./%s", path_name(words.items[0])));
    if (words.count)
        strv_add_all(&program->command, words.items + copied, words.count - copied);
    program->transfer.program = false;
}

void parallel_locate_program(struct strv *command, const char *prefix)
{
    if (!command->count || !str_equal(command->items[0], PARALLEL_PROGRAM))
        return;
    free(command->items[0]);
    command->items[0] = path_join(prefix, PARALLEL_PROGRAM);
}

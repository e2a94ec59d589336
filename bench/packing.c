/* How much of a cluster's GPUs the scheduler manages to give out, on Alibaba's 2023 GPU trace.
 *
 *     packing openb_node_list_gpu_node.csv openb_pod_list_default.csv [FIRST_SEED]
 *
 * The experiment is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023): the tasks are
 * shuffled, topped up with random draws to 130% of the GPUs, and offered one by one. None ever
 * ends, and one that does not start at once is withdrawn. The scheduler learns of a task only when
 * it is offered.
 *
 * The trace counts thousandths of a CPU. Each is one CPU here, on nodes and in requests alike, so
 * nothing is rounded. */
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "sched/sched.h"

enum { SEEDS = 10, COLUMNS = 4 };

static const int64_t demands_percent[] = { 100, 130 };
enum { DEMANDS = COUNT_OF(demands_percent) };

/* A node or a task. */
struct size {
    int64_t cpus_milli, memory_bytes, gpus_milli;
};

typedef VEC(struct size) sizes;

/* After a name, both files give CPUs, MiB and GPUs. A task then gives its part of each GPU. */
static int read_row(const char *line, bool is_task, struct size *ret, struct error *err)
{
    AUTO(strv) struct strv cells = { 0 };
    strv_split(&cells, line, ",");
    if (cells.count <= COLUMNS)
        return fail(err, -EINVAL, "there are too few columns");
    int64_t values[COLUMNS] = { [3] = WHOLE_GPU };
    const int64_t most[COLUMNS] = { INT32_MAX, INT32_MAX, MAX_GPUS_PER_NODE, WHOLE_GPU };
    for (int i = 0; i < (is_task ? COLUMNS : COLUMNS - 1); i++)
        TRY(parse_int(cells.items[i + 1], 0, most[i], &values[i], err));
    /* To berth, no memory means the default amount. */
    *ret = (struct size){ values[0], MAX(values[1] * MIB, 1), values[2] * values[3] };
    return 0;
}

static int64_t total_gpus_milli(const sizes *list)
{
    int64_t milli = 0;
    VEC_EACH(size, list)
        milli += size->gpus_milli;
    return milli;
}

static int read_table(const char *path, bool of_tasks, sizes *rows, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, 64 * MIB, &text, err));
    char *rest = text.data, *line;
    text_next_line(&rest);
    for (int number = 2; (line = text_next_line(&rest)); number++) {
        struct size row;
        int rc = read_row(line, of_tasks, &row, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s:%d", path, number);
        VEC_PUSH(rows, row);
    }
    return total_gpus_milli(rows) ? 0 : fail(err, -EINVAL, "%s lists no GPUs", path);
}

static struct cluster *cluster_of(const sizes *nodes)
{
    struct config *config;
    struct error err;
    if (config_parse("", "defaults", &config, &err) < 0)
        abort();
    struct cluster *cluster = cluster_new(config);
    VEC_EACH(size, nodes) {
        struct node *node = cluster_join(cluster, format_label("n%td", size - nodes->items).text);
        node->connected = true;
        node->hardware = (struct hardware){ size->cpus_milli, size->memory_bytes };
        for (int64_t i = 0; i < size->gpus_milli / WHOLE_GPU; i++)
            VEC_PUSH(&node->hardware.gpus, (struct gpu){ 0 });
    }
    return cluster;
}

static void draw_arrivals(const sizes *tasks, int64_t demand_milli, long seed, sizes *arrivals)
{
    srand48(seed);
    VEC_EACH(task, tasks) {
        VEC_PUSH(arrivals, *task);
        struct size *other = &arrivals->items[(size_t)lrand48() % arrivals->count];
        arrivals->items[arrivals->count - 1] = *other;
        *other = *task;
    }
    for (int64_t milli = total_gpus_milli(tasks); milli < demand_milli;) {
        VEC_PUSH(arrivals, tasks->items[(size_t)lrand48() % tasks->count]);
        milli += arrivals->items[arrivals->count - 1].gpus_milli;
    }
}

/* Returns the thousandths of a GPU that the task was given. */
static int64_t offer(struct sched *sched, struct submission *submission, const struct size *task)
{
    struct request request = { .cpus = task->cpus_milli,
                               .memory_bytes = task->memory_bytes,
                               .gpus_milli = task->gpus_milli };
    struct job *job = job_new(submission);
    job_set_request(job, &request);
    sched_learn_request(sched, &request);
    sched_add(sched, job);
    AUTO(plan) struct plan plan = { 0 };
    sched_pass(sched, &plan);
    if (plan.starts.count)
        return allocation_gpus_milli(&sched_start(sched, plan.starts.items)->attempt->shares);
    sched_remove(sched, job);
    return 0;
}

/* The percentage of GPUs given out, over the arrivals at which demand rounds to each mark. */
static void run(const sizes *nodes, const sizes *tasks, long seed, double allocated[DEMANDS])
{
    int64_t capacity = total_gpus_milli(nodes), offered = 0, placed = 0, samples[DEMANDS] = { 0 };
    AUTO(vec) sizes arrivals = { 0 };
    draw_arrivals(tasks, capacity * demands_percent[DEMANDS - 1] / 100, seed, &arrivals);
    AUTO(cluster) struct cluster *cluster = cluster_of(nodes);
    AUTO(submission) struct submission *submission = submission_new();
    submission->user = xstrdup("trace");
    AUTO(sched) struct sched *sched = sched_new(cluster);
    VEC_EACH(task, &arrivals) {
        offered += task->gpus_milli;
        placed += offer(sched, submission, task);
        for (size_t i = 0; i < DEMANDS; i++)
            if ((offered * 100 + capacity / 2) / capacity == demands_percent[i])
                allocated[i] +=
                    (100 * (double)placed / (double)capacity - allocated[i]) / (double)++samples[i];
    }
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4) {
        fputs("usage: packing NODES.csv TASKS.csv [FIRST_SEED]\n", stderr);
        return 2;
    }
    AUTO(vec) sizes nodes = { 0 }, tasks = { 0 };
    int64_t first_seed = 1;
    struct error err = { 0 };
    if (read_table(argv[1], false, &nodes, &err) < 0 ||
        read_table(argv[2], true, &tasks, &err) < 0 ||
        (argc > 3 && parse_int(argv[3], 0, INT32_MAX, &first_seed, &err) < 0)) {
        error_print("packing", &err);
        return 1;
    }
    double sums[DEMANDS] = { 0 };
    printf("seed  at %" PRId64 "%%  at %" PRId64 "%%\n", demands_percent[0], demands_percent[1]);
    for (long seed = first_seed; seed < first_seed + SEEDS; seed++) {
        double allocated[DEMANDS] = { 0 };
        run(&nodes, &tasks, seed, allocated);
        printf("%4ld  %7.2f  %7.2f\n", seed, allocated[0], allocated[1]);
        for (size_t i = 0; i < DEMANDS; i++)
            sums[i] += allocated[i];
    }
    printf("mean  %7.2f  %7.2f\n", sums[0] / SEEDS, sums[1] / SEEDS);
    return 0;
}

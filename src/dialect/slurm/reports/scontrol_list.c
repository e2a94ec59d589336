/* scontrol listjobs, liststeps, listpids and completing. Slurm's first three ask the daemons of the
 * machine that they run on. These ask the controller, so they can be about any node. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/system.h"
#include "cli/jobs.h"
#include "dialect/slurm/filters.h"
#include "dialect/slurm/json/document.h"
#include "dialect/slurm/reports/figures.h"
#include "dialect/slurm/reports/use.h"
#include "dialect/slurm/scontrol.h"
#include "dialect/slurm/values.h"

struct node_listing {
    struct scontrol *scontrol;
    const char *node;
    const char *named; /* "12" or "12.0"; NULL for all */
    row_visitor *add_part;
    struct buf lines;
    int rc;
    struct error *err;
};

static void node_listing_cleanup(struct node_listing *listing)
{
    buf_cleanup(&listing->lines);
}

static struct label step_label(const struct job_row *row)
{
    return row->step ? format_label("%" PRId64, row->step->number) : format_label("batch");
}

static void add_job(void *context, const struct job_row *row)
{
    buf_printf(&((struct node_listing *)context)->lines, "%-8" PRId64 "\n", row->job.id);
}

static void add_step(void *context, const struct job_row *row)
{
    buf_printf(&((struct node_listing *)context)->lines, "%-8" PRId64 " %-8s\n", row->job.id,
               step_label(row).text);
}

static int64_t local_rank(const struct job_row *row, const char *node, int64_t rank)
{
    if (!row->step)
        return 0;
    size_t position = allocation_position(&row->step->shares, node);
    int64_t local = row->step->shares.items[position].processes - 1;
    while (local > 0 && step_rank(row->step, position, local) != rank)
        local--;
    return local;
}

/* Only a rank's first process has its numbers. */
static void add_pids(void *context, const struct job_row *row)
{
    struct node_listing *listing = context;
    AUTO(placed_ranks) placed_ranks ranks = { 0 };
    int rc = use_fetch_ranks(&listing->scontrol->api, row, listing->node, &ranks, listing->err);
    /* Of all jobs, it lists those that the caller may look into. */
    if (listing->named || (rc != -EPERM && rc != -EACCES))
        listing->rc = rc;
    VEC_EACH(each, &ranks) {
        struct label local = format_label("%" PRId64, local_rank(row, each->node, each->use.rank)),
                     global = format_label("%" PRId64, each->use.rank);
        VEC_EACH(pid, &each->use.pids) {
            bool is_first = pid == each->use.pids.items;
            buf_printf(&listing->lines, "%-8s %-8" PRId64 " %-8s %-7s %-8s \n", *pid, row->job.id,
                       step_label(row).text, is_first ? local.text : "-",
                       is_first ? global.text : "-");
        }
    }
}

static void add_part_if_here(void *context, const struct job_row *row)
{
    struct node_listing *listing = context;
    allocation shares = job_row_shares(row);
    const char *dot = listing->named ? strchr(listing->named, '.') : NULL;
    if (listing->rc == 0 && job_row_ended_ms(row) == NONE &&
        allocation_position(&shares, listing->node) != NONE &&
        (!dot || str_equal(dot + 1, step_label(row).text)))
        listing->add_part(listing, row);
}

static void add_parts(void *listing, const struct job_row *row)
{
    job_row_each_part(row, add_part_if_here, listing);
}

/* The word at `node_at` may name the node. With no `add_part`, it lists jobs. */
static int list_node(struct scontrol *self, const char *heading, const char *named, size_t node_at,
                     row_visitor *add_part, struct error *err)
{
    if (self->words.count > node_at + 1)
        return fail(err, -EINVAL, "'%.80s' is one word too many", self->words.items[node_at + 1]);
    if (document_is_wanted(self->args)) {
        error_set(err, "this listing has no JSON");
        return fail_hint(err, -ENOTSUP, "use `squeue --json --nodelist NODE`");
    }
    AUTO(free) char *host = system_host_name();
    const char *node =
        self->words.count > node_at ? self->words.items[node_at] : getenv("BERTH_NODE") ?: host;
    AUTO(node_listing) struct node_listing listing = { self, node, named, add_part, .err = err };
    AUTO(buf) struct buf path = { 0 };
    buf_puts(&path, "/jobs?state=running,stopping,yielding");
    api_put_query(&path, "node", node);
    if (named) {
        AUTO(free) char *job = xstrndup(named, strcspn(named, "."));
        TRY(slurm_put_jobs(&path, job, err));
    }
    AUTO(job_pages) struct job_pages pages = { &self->api, path.data };
    AUTO(job_row) struct job_row row = { 0 };
    TRY(slurm_each_row(&pages, add_part, &row, add_part ? add_parts : add_job, &listing, err));
    TRY(listing.rc);
    if (listing.lines.length)
        return printf("%s\n%s", heading, listing.lines.data) < 0;
    if (named)
        return fail(err, -ENOENT, "%s=%.80s does not exist on node %.80s.",
                    strchr(named, '.') ? "StepId" : "JobId", named, node);
    return fail(err, -ENOENT, "No job steps exist on node %.80s.", node);
}

int scontrol_list_jobs(struct scontrol *self, struct error *err)
{
    return list_node(self, "JOBID   ", NULL, 0, NULL, err);
}

int scontrol_list_steps(struct scontrol *self, struct error *err)
{
    return list_node(self, "JOBID    STEPID  ", NULL, 0, add_step, err);
}

int scontrol_list_pids(struct scontrol *self, struct error *err)
{
    bool is_all = !self->words.count || str_equal(self->words.items[0], "*");
    return list_node(self, "PID      JOBID    STEPID   LOCALID GLOBALID",
                     is_all ? NULL : self->words.items[0], 1, add_pids, err);
}

static void print_completing(void *context, const struct job_row *row)
{
    const struct job_view *job = &row->job;
    printf("JobId=%" PRId64 " EndTime=%s CompletingTime=%s Nodes(COMPLETING)=%s \n", job->id,
           slurm_format_moment(job->changed_ms, "Unknown").text,
           slurm_format_clock(MAX(clock_wall_ms() - job->changed_ms, 0) / 1000).text,
           job->nodes ?: "");
}

int scontrol_completing(struct scontrol *self, struct error *err)
{
    if (self->words.count)
        return fail(err, -EINVAL, "'%.80s' is one word too many", self->words.items[0]);
    AUTO(job_pages) struct job_pages pages = { &self->api, "/jobs?state=stopping,yielding" };
    AUTO(job_row) struct job_row row = { 0 };
    return slurm_each_row(&pages, false, &row, print_completing, NULL, err);
}

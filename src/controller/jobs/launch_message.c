#include "controller/jobs/launch_message.h"

#include "controller/jobs/blobs.h"
#include "controller/jobs/job_files.h"
#include "controller/jobs/jobs.h"
#include "controller/nodes/node_link.h"
#include "model/ad.h"
#include "model/item_words.h"
#include "net/link.h"

static struct prolog_epilog prolog_epilog_of(const struct controller *ctl, const struct job *job,
                                             const struct cluster_config *site)
{
    const struct queue *queue = cluster_queue(ctl->cluster, job->attempt->queue);
    const struct prolog_epilog *own = queue ? &queue->config->prolog_epilog : NULL;
    return own && (own->prolog || own->epilog) ? *own : site->prolog_epilog;
}

static struct idle_rule idle_rule_of(const struct controller *ctl, const struct job *job)
{
    const struct queue *queue = cluster_queue(ctl->cluster, job->attempt->queue);
    const struct idle_rule *own = queue ? &queue->config->idle : NULL;
    return own && (own->warning_s || own->limit_s) ? *own : controller_config(ctl)->idle;
}

/* The program for a node other than the job's first, where it runs only steps. It keeps the image,
 * because steps run in that. The result borrows from `program`. */
static struct program part_of(const struct program *program)
{
    return (struct program){ .folder = program->folder,
                             .group = program->group,
                             .submit_host = program->submit_host,
                             .umask = program->umask,
                             .idle = true,
                             .image = program->image,
                             .image_file = program->image_file,
                             .build = program->build,
                             .bundle = program_has_image(program) ? program->bundle : NULL,
                             .in_top_folder = program->in_top_folder,
                             .mounts = program->mounts,
                             .image_hides_home = program->image_hides_home,
                             .image_overrides = program->image_overrides,
                             .dialect = program->dialect,
                             .dialect_data = program->dialect_data };
}

void launch_add_site_mounts(struct strv *mounts, const struct controller *ctl,
                            const struct node *node)
{
    const struct cluster_config *site = node_site_config(ctl, node);
    strv_add_all(mounts, site->mounts.items, site->mounts.count);
    strv_add_all(mounts, node->config->mounts.items, node->config->mounts.count);
}

void launch_message_put(struct buf *out, struct controller *ctl, const struct job *job,
                        size_t position)
{
    const struct submission *submission = job->submission;
    const struct share *share = &job->attempt->shares.items[position];
    struct node *node = node_link_join(ctl, share->node);
    const struct cluster_config *config = controller_config(ctl);
    const struct cluster_config *site = node_site_config(ctl, node);
    const struct queue *queue = cluster_queue(ctl->cluster, job->attempt->queue);
    struct program program = job_program(job);
    AUTO(program) struct program filled = { 0 };
    if (job->item) {
        record_copy(&program_type, &filled, &program);
        item_fill_program(&filled, submission->script, job->item);
        program = filled;
    }
    /* If the store has lost its item, it gets nothing to run, and its node says so. */
    bool lacks_item = program.items_are && !job->item;
    if (lacks_item)
        program = PROGRAM_UNSET;
    AUTO(free) char *dialect_data = job_dialect_data(job);
    program.dialect_data = dialect_data;
    AUTO(free) char *input = job_expand_path(job, program.input);
    AUTO(free) char *output = job_output_path(job), *error = job_error_path(job);
    AUTO(strv) struct strv attributes = { 0 };
    if (program.reads_node)
        node_list_attributes(node, &attributes);
    AUTO(strv) struct strv mounts = { 0 };
    if (program_has_image(&program))
        launch_add_site_mounts(&mounts, ctl, node);
    struct launch launch = {
        .job = job->id,
        .array_id = job->indices.count ? submission->id : 0,
        .index = MAX(job_index(job), 0),
        .position = (int64_t)position,
        .array = submission->indices,
        .cluster = config->name,
        .user = submission->user,
        .input = input,
        .output = output,
        .error = error,
        .kill_grace_s = config->kill_grace_s,
        .node_has_gpus = node->gpus.count || node->hardware.gpus.count,
        .transfers = !position && transfer_is_needed(ctl, job),
        .node_attributes = attributes,
        .prolog_epilog = prolog_epilog_of(ctl, job, site),
        .scratch = node->config->scratch ?: site->scratch,
        .mounts = mounts,
        .pam_service = site->pam_service,
        .shell = queue ? queue->config->shell : NULL,
        .ignore_shebang = queue && queue->config->ignore_shebang,
        .login_shells = config->login_shells,
        .throwaway_ids = node->config->throwaway_ids,
        .max_processes = MIN(config->max_processes_per_cpu * share->cpus, 4000000),
        .max_unpacked_bytes = config->max_unpacked_bytes,
        .sample_interval_s = config->sample_interval_s,
        .idle = position ? (struct idle_rule){ 0 } : idle_rule_of(ctl, job),
        .reports_quiet =
            !position && (program_is_interactive(&program) || job_request(job).takes_turns),
    };
    struct attempt attempt = *job->attempt;
    if (position)
        program = part_of(&program);
    attempt.incarnation = (char *)node_link_incarnation(node);
    record_put(out, "launch", &launch_type, &launch);
    record_put(out, "attempt", &attempt_type, &attempt);
    /* A node has no use for the list of jobs that this one waited for, which may be very long. */
    struct request request = job_request(job);
    request.after = (struct strv){ 0 };
    record_put(out, "request", &request_type, &request);
    record_put(out, "program", &program_type, &program);
    json_open(out, "payload", '{');
    if (!position && !lacks_item)
        jobs_put_payload(out, ctl, submission);
    /* Every node pulls the image, and the job's variables may name its proxy or its login. */
    else if (program_has_image(&program) && submission->environment)
        blob_put(out, "environment", ctl, submission->environment);
    json_close(out, '}');
}

void launch_message_send(struct controller *ctl, const struct job *job, size_t position)
{
    struct buf message = { 0 };
    link_begin(&message, position ? "part" : "launch");
    json_put_text(&message, "name", attempt_name(job->id, job->attempt->number).text);
    launch_message_put(&message, ctl, job, position);
    node_link_send(ctl, node_link_join(ctl, job->attempt->shares.items[position].node), &message);
}

#include "controller/jobs/job_files.h"

#include "base/wording/files.h"
#include "controller/nodes/access_nodes.h"
#include "dialect/table/table.h"
#include "model/transfer/names.h"

const char *job_files_ordinary_node(const struct controller *ctl, const struct job *job)
{
    const struct request request = job_request(job);
    if (!request.reach)
        return NULL;
    const struct node *origin = cluster_node(ctl->cluster, request.through), *access = NULL;
    /* An access node that is down is still given, and that is enough here. */
    access_node_find(ctl, job->submission->user, &access, &(struct error){ 0 });
    /* A pilot that shares its user's home uses the access node's files. It may be gone by the time
     * that the job runs, and it is her own process anyway. */
    bool is_pilot_at_home = origin && origin->provider && str_equal(request.reach, REACH_HOME);
    bool is_alike = origin && access && nodes_share_files(ctl->cluster, origin, access);
    return is_pilot_at_home || is_alike ? NULL : request.through;
}

int job_files_find_node_like(const struct controller *ctl, const char *user, const char *ordinary,
                             const char *host, const struct node **ret, struct error *err)
{
    if (!ordinary)
        return access_node_prefer(ctl, user, host, ret, err);
    const struct node *origin = cluster_node(ctl->cluster, ordinary);
    if (!origin || !(origin->joined || origin->provider))
        return fail_as(err, file_node_removed, .node = ordinary);
    *ret = origin;
    HASH_EACH(node, ctl->cluster->nodes) {
        bool can_stand_in = node->connected && !node_has_no_accounts(node) &&
                            str_equal(node->hardware.only_user ?: user, user) &&
                            nodes_share_files(ctl->cluster, origin, node);
        if (!(*ret)->connected && can_stand_in)
            *ret = node;
    }
    if (!(*ret)->connected)
        return fail_as(err, file_node_down, .node = ordinary);
    return 0;
}

int job_files_find_node(const struct controller *ctl, const struct job *job,
                        const struct node **ret, struct error *err)
{
    return job_files_find_node_like(ctl, job->submission->user, job_files_ordinary_node(ctl, job),
                                    job_program(job).submit_host, ret, err);
}

static bool share_files(const struct controller *ctl, const struct node *a, const struct node *b)
{
    if (node_file_domain(ctl->cluster, a) || node_file_domain(ctl->cluster, b))
        return nodes_share_files(ctl->cluster, a, b);
    /* Only a controller's own machine has nodes without a key. */
    return a == b || (!ctl->peers.count && !a->key_hash && !b->key_hash);
}

bool transfer_is_needed(const struct controller *ctl, const struct job *job)
{
    const struct program program = job_program(job);
    if (!str_equal(program.transfer.when, TRANSFER_IF_NEEDED) ||
        transfer_needs_own_folder(&program.transfer))
        return program.transfer.when;
    const allocation *shares = &job->attempt->shares;
    const struct node *home = NULL;
    /* A node that is down is still given. If there is none, the transfer will report that. */
    job_files_find_node(ctl, job, &home, &(struct error){ 0 });
    size_t count = dialect_named(program.dialect)->needs_files_on_every_node ? shares->count : 1;
    for (size_t i = 0; i < count; i++) {
        const struct node *worker = cluster_node(ctl->cluster, shares->items[i].node);
        if (!worker || !home || node_has_no_accounts(worker) || !share_files(ctl, worker, home))
            return true;
    }
    return false;
}

/* The proposal is laid over a copy of the nodes, and a scheduler of that copy is asked whether it
 * would admit each job that waits. */
#include "controller/features/impact.h"

#include <inttypes.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "base/wording/configuration.h"
#include "base/wording/jobs.h"
#include "base/wording/remarks.h"
#include "base/wording/requests.h"
#include "controller/auth/guests.h"
#include "controller/features/gpu_types.h"
#include "controller/jobs/jobs.h"
#include "controller/nodes/node_link.h"

/* Enough to show what is wrong. The jobs that are stranded for other reasons are only counted. */
static const size_t most_reasons = 10;
static const int most_jobs_per_step = 256;

/* What becomes of the jobs of one shape, of which there may be a million. */
struct fate {
    char *key;           /* their owner and their shape */
    struct strv queues;  /* empty if they keep their own */
    char *stranded;      /* why they could no longer run */
    char *cut_short;     /* how their time limit falls */
    char *account, *qos; /* that they are to have */
    bool is_unaccounted; /* they will escape the limits on accounts */
    UT_hash_handle hh;
};

/* The waiting jobs of which one thing is to be said. */
struct group {
    char *text;
    int64_t first_id, tasks;
};

typedef VEC(struct group) group_list;

/* A job that gets other queues, another account or another level. */
struct job_move {
    struct job *job;
    const struct fate *fate;
};

struct trial {
    struct controller *ctl;
    struct cluster *cluster;
    struct sched *sched;
    struct fate *fates;
    group_list moved, stranded, cut_short, charged, unaccounted;
    int64_t after_id; /* the last job that has been tried */
    VEC(struct job_move) moves;
    size_t moves_done;
};

static void group_list_cleanup(group_list *groups)
{
    VEC_EACH(group, groups)
        free(group->text);
    free(groups->items);
}

static void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    HASH_EACH(fate, trial->fates) {
        HASH_DEL(trial->fates, fate);
        free(fate->key);
        strv_cleanup(&fate->queues);
        free(fate->stranded);
        free(fate->cut_short);
        free(fate->account);
        free(fate->qos);
        free(fate);
    }
    group_list_cleanup(&trial->moved);
    group_list_cleanup(&trial->stranded);
    group_list_cleanup(&trial->cut_short);
    group_list_cleanup(&trial->charged);
    group_list_cleanup(&trial->unaccounted);
    sched_free(trial->sched);
    cluster_free(trial->cluster);
    free(trial->moves.items);
    free(trial);
}

void impact_cleanup(struct impact *impact)
{
    strv_cleanup(&impact->harms);
    strv_cleanup(&impact->warnings);
    strv_cleanup(&impact->notes);
    trial_free(TAKE(impact->trial));
}

/* A job that is willing to wait for the impossible is judged like any other. */
static int admit(struct sched *sched, const struct job *job, struct strv queues, struct error *err)
{
    struct request request = job_request(job);
    request.queues = queues;
    request.wait_if_impossible = false;
    return sched_admit(sched, job->submission->user, &request, err);
}

static void keep_existing(const struct cluster *cluster, const struct strv *names, struct strv *ret)
{
    VEC_EACH(name, names)
        if (cluster_queue(cluster, *name))
            strv_add(ret, *name);
}

static bool could_run_before(const struct trial *trial, const struct job *job)
{
    AUTO(strv) struct strv queues = { 0 };
    const struct strv asked = job_request(job).queues;
    keep_existing(trial->ctl->cluster, &asked, &queues);
    return queues.count && admit(trial->ctl->sched, job, queues, &(struct error){ 0 }) == 0;
}

static int try_queue(const struct trial *trial, const struct job *job, const struct queue *queue,
                     struct error *err)
{
    const char *user = job->submission->user;
    if (!may_use_queue(queue->config, cluster_applicant(trial->cluster, user)))
        return fail_as(err, queue_no_longer_for_user, .queue = queue->name, .user = user);
    return admit(trial->sched, job, (struct strv){ (char **)&queue->name, 1 }, err);
}

/* A job that names no time limit has its queue's. */
static int64_t limit_in(const struct queue *queue, const struct job *job)
{
    int64_t limit_s = config_time_limit_s(queue->config, job_request(job).time_limit_s);
    return limit_s == NONE ? UNLIMITED : limit_s;
}

/* The default queue, or else the first that takes the job and gives it that long; or NULL. */
static const struct queue *find_queue(const struct trial *trial, const struct job *job,
                                      int64_t least_s)
{
    const struct queue *usual = cluster_queue(trial->cluster, NULL), *found = NULL;
    VEC_EACH(queue, &trial->cluster->queues)
        if ((!found || queue == usual) && limit_in(queue, job) >= least_s &&
            try_queue(trial, job, queue, &(struct error){ 0 }) == 0)
            found = queue;
    return found;
}

/* The error is the default queue's. */
static int find_other_queue(const struct trial *trial, const struct job *job, struct fate *fate,
                            struct error *err)
{
    const char *removed = job_request(job).queues.items[0];
    const struct queue *former = cluster_queue(trial->ctl->cluster, removed);
    int64_t former_s = former ? limit_in(former, job) : 0;
    const struct queue *found = find_queue(trial, job, former_s) ?: find_queue(trial, job, 0);
    if (!found) {
        int rc = try_queue(trial, job, cluster_queue(trial->cluster, NULL), err);
        return fail_wrap_as(err, rc, in_removed_queue, .queue = removed);
    }
    strv_add(&fate->queues, found->name);
    if (limit_in(found, job) < former_s)
        fate->cut_short = xasprintf("queue '%s' is removed, and '%s' allows only %s", removed,
                                    found->name, format_duration(limit_in(found, job)).text);
    return 0;
}

static void judge(const struct trial *trial, const struct job *job, struct fate *fate)
{
    struct error err;
    AUTO(request) struct request request = { 0 };
    job_copy_request(job, &request);
    const struct config *earlier = trial->ctl->cluster->config;
    bool had_escaped =
        earlier->limits_accounts && !config_find(earlier, SECTION_ACCOUNT, request.account);
    const struct applicant who = cluster_applicant(trial->cluster, job->submission->user);
    fate->is_unaccounted =
        entitlement_readmit(trial->cluster->config, earlier, who, &request, &err) < 0 &&
        !had_escaped;
    fate->account = xstrdup(request.account);
    fate->qos = xstrdup(request.qos);
    struct job readmitted = *job;
    readmitted.updated = &request;

    AUTO(strv) struct strv kept = { 0 };
    keep_existing(trial->cluster, &request.queues, &kept);
    int rc = kept.count || !request.queues.count ? admit(trial->sched, &readmitted, kept, &err)
                                                 : find_other_queue(trial, &readmitted, fate, &err);
    if (kept.count < request.queues.count)
        strv_add_all(&fate->queues, kept.items, kept.count);
    if (rc < 0 && could_run_before(trial, job))
        fate->stranded = xstrdup(err.message);
}

static const struct fate *fate_of(struct trial *trial, const struct job *job)
{
    AUTO(buf) struct buf key = { 0 };
    struct fate *fate;
    buf_printf(&key, "%s\n", job->submission->user);
    const struct request request = job_request(job);
    request_put_shape(&key, &request);
    HASH_FIND_STR(trial->fates, key.data, fate);
    if (fate)
        return fate;
    fate = NEW(struct fate);
    fate->key = buf_take(&key);
    judge(trial, job, fate);
    HASH_ADD_KEYPTR(hh, trial->fates, fate->key, strlen(fate->key), fate);
    return fate;
}

static void count_in(group_list *groups, const char *text, const struct job *job)
{
    size_t at = 0;
    while (at < MIN(groups->count, most_reasons) && !str_equal(groups->items[at].text, text))
        at++;
    if (at == groups->count)
        VEC_PUSH(
            groups,
            (struct group){ xstrdup(at < most_reasons ? text : words_of(other_reasons)), job->id });
    groups->items[at].tasks += job_task_count(job);
}

static struct phrase name_jobs(const struct group *group)
{
    if (group->tasks == 1)
        return phrase_of(in_job, .job = format_label("%" PRId64, group->first_id).text);
    return phrase_of(job_and_others, .job = group->first_id, .more = group->tasks - 1);
}

/* A running job stays where it is, but it is given new queues too, in case it is requeued. */
static void try_job(struct trial *trial, struct job *job, const struct fate *fate)
{
    if (fate->stranded && job->state == JOB_PENDING)
        count_in(&trial->stranded, fate->stranded, job);
    if (fate->cut_short && job->state == JOB_PENDING)
        count_in(&trial->cut_short, fate->cut_short, job);
    if (fate->is_unaccounted && job->state == JOB_PENDING && !job->workflow)
        count_in(&trial->unaccounted, job->submission->user, job);
    const struct request asked = job_request(job);
    bool has_new_account = !str_equal(fate->account, asked.account);
    if (has_new_account && fate->account)
        count_in(&trial->charged, fate->account, job);
    if (fate->queues.count || has_new_account || !str_equal(fate->qos, asked.qos))
        VEC_PUSH(&trial->moves, (struct job_move){ job, fate });
    if (fate->queues.count && job->state == JOB_PENDING &&
        !strv_contains(&asked.queues, fate->queues.items[0]))
        count_in(&trial->moved, fate->queues.items[0], job);
}

static void report_jobs(struct impact *impact, const struct trial *trial)
{
    VEC_EACH(group, &trial->stranded)
        strv_add(&impact->harms,
                 phrase_of(impact_stranded, .jobs = name_jobs(group), .detail = group->text).text);
    VEC_EACH(group, &trial->cut_short)
        strv_add(&impact->harms,
                 phrase_of(impact_cut_short, .jobs = name_jobs(group), .detail = group->text).text);
    VEC_EACH(group, &trial->unaccounted)
        strv_add(&impact->harms,
                 phrase_of(impact_unaccounted, .jobs = name_jobs(group), .user = group->text).text);
    VEC_EACH(group, &trial->charged)
        strv_add(&impact->notes,
                 phrase_of(impact_charged, .jobs = name_jobs(group), .account = group->text).text);
    VEC_EACH(group, &trial->moved)
        strv_add(&impact->notes,
                 phrase_of(impact_moved, .jobs = name_jobs(group), .queue = group->text).text);
}

/* The list may be longer than a phrase can hold, so it is put after the words. */
static void say_of_nodes(struct strv *list, struct phrase words, struct strv *names)
{
    if (!names->count)
        return;
    AUTO(buf) struct buf hosts = { 0 };
    strv_sort_natural(names);
    hostlist_format(&hosts, names);
    strv_adopt(list, xasprintf("%s%s", words.text, hosts.data));
}

static void check_caller(struct impact *impact, const struct call *call,
                         const struct cluster_config *proposed)
{
    const char *user = call->caller.user;
    const struct guest *guest = guest_find(call->ctl, user);
    if (!str_equal(user, call->ctl->owner) && !(guest && guest->admin) &&
        !strv_contains(&proposed->admins, user))
        strv_add(&impact->harms, phrase_of(impact_not_admin, .user = user).text);
    const struct http_peer *peer = call->request->peer;
    if (!peer->local && !peer->relay_node && !access_allows_address(proposed, peer->address))
        strv_add(&impact->harms, phrase_of(impact_own_address, .address = peer->address).text);
}

static void check_nodes(struct impact *impact, const struct trial *trial)
{
    const struct config *before = trial->ctl->cluster->config, *after = trial->cluster->config;
    AUTO(strv) struct strv shut_out = { 0 }, unknown = { 0 };
    HASH_EACH(node, trial->ctl->cluster->nodes) {
        const char *address = node_link_address(node);
        if (address && access_allows_address(&before->cluster, address) &&
            !access_allows_address(&after->cluster, address))
            strv_add(&shut_out, node->name);
    }
    HASH_EACH(node, trial->cluster->nodes)
        if (!node->provider && !cluster_node(trial->ctl->cluster, node->name))
            strv_add(&unknown, node->name);
    say_of_nodes(&impact->harms, phrase_of(impact_nodes_shut_out, .nodes = ""), &shut_out);
    say_of_nodes(&impact->notes, phrase_of(impact_nodes_unknown, .nodes = ""), &unknown);
}

/* A node runs either ordinary jobs or those of people with no Unix account, and never both. */
static void check_kinds_of_node(struct impact *impact, const struct trial *trial)
{
    const struct cluster *before = trial->ctl->cluster, *after = trial->cluster;
    if (trial->ctl->guests && cluster_has_node_for(before, NULL, true) &&
        !cluster_has_node_for(after, NULL, true))
        strv_add(&impact->warnings, words_of(impact_no_throwaway_node));
    if (!cluster_has_node_for(before, NULL, false) || !cluster_has_node_for(after, NULL, true))
        return;
    if (!cluster_has_node_for(after, NULL, false))
        return strv_add(&impact->warnings, words_of(impact_no_ordinary_node));
    VEC_EACH(queue, &after->queues) {
        /* Jobs that name no queue go to the default one, whichever that was. */
        const struct queue *former =
            cluster_queue(before, queue == cluster_queue(after, NULL) ? NULL : queue->name);
        if (!former || !cluster_has_node_for(before, former, false) ||
            cluster_has_node_for(after, queue, false) || !cluster_has_node_for(after, queue, true))
            continue;
        strv_add(&impact->warnings,
                 phrase_of(impact_no_ordinary_node_in_queue, .queue = queue->name).text);
    }
}

void impact_begin(struct impact *impact, const struct call *call, struct config *proposed)
{
    struct trial *trial = impact->trial = NEW(struct trial);
    *trial = (struct trial){ call->ctl, cluster_copy(call->ctl->cluster, proposed) };
    trial->sched = sched_new(trial->cluster);
    sched_set_time(trial->sched, controller_now_ms(call->ctl));
    check_caller(impact, call, &proposed->cluster);
    check_nodes(impact, trial);
    cluster_refresh(call->ctl->cluster);
    cluster_refresh(trial->cluster);
    check_kinds_of_node(impact, trial);
    gpu_types_check(trial->cluster, &impact->warnings);
}

/* A step takes a run of jobs of one shape. The scheduler may free a shape between steps. */
bool impact_find_more(struct impact *impact)
{
    struct trial *trial = impact->trial;
    struct job_walk walk = job_walk_from(jobs_by_id(trial->ctl, NULL), trial->after_id + 1, false);
    const struct shape *shape = NULL;
    const struct fate *fate = NULL;
    cluster_refresh(trial->ctl->cluster);
    for (int left = most_jobs_per_step; left; left--) {
        struct job *job = job_walk_next(&walk);
        if (!job) {
            report_jobs(impact, trial);
            return false;
        }
        if (shape && job->shape != shape)
            break;
        trial->after_id = job->id;
        shape = job->shape;
        if (!shape)
            continue;
        fate = fate ?: fate_of(trial, job);
        try_job(trial, job, fate);
    }
    return true;
}

bool impact_move_next_job(struct impact *impact)
{
    struct trial *trial = impact->trial;
    if (trial->moves_done == trial->moves.count)
        return false;
    const struct job_move *move = &trial->moves.items[trial->moves_done++];
    if (job_state_is_final(move->job->state))
        return true;
    AUTO(request) struct request request = { 0 };
    job_copy_request(move->job, &request);
    if (move->fate->queues.count)
        strv_cleanup(&request.queues);
    strv_add_all(&request.queues, move->fate->queues.items, move->fate->queues.count);
    str_set(&request.account, move->fate->account);
    str_set(&request.qos, move->fate->qos);
    job_begin_change(trial->ctl, move->job);
    job_set_request(move->job, &request);
    job_end_change(trial->ctl, move->job);
    return true;
}

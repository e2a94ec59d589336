/* Reading and replacing the configuration. */
#include <grp.h>
#include <inttypes.h>

#include "base/wording/configuration.h"
#include "base/wording/general.h"
#include "controller/admission/hook_worker.h"
#include "controller/admission/memberships.h"
#include "controller/api/api.h"
#include "controller/auth/certificate.h"
#include "controller/auth/guests.h"
#include "controller/auth/oidc_client.h"
#include "controller/core/revision.h"
#include "controller/features/gpu_types.h"
#include "controller/features/impact.h"
#include "controller/features/proxy.h"
#include "controller/features/reconfigure.h"
#include "controller/http/forked_call.h"
#include "controller/http/sliced_call.h"
#include "hook/hook.h"
#include "model/config_changes.h"
#include "model/config_people.h"
#include "model/hook/files.h"
#include "net/child.h"
#include "net/url.h"
#include "store/read.h"

/* About a hundred warnings, which is more than anyone reads. */
static const size_t most_warning_bytes = 8 * KIB;

struct proposal {
    char *text, *source, *hook, *hook_files;
    int64_t base;
    bool check_only, check_people, force;
};

#define RECORD struct proposal
static const struct member proposal_members[] = {
    { MEMBER("text", TEXT, text), "The whole configuration", .max = MAX_CONFIG_BYTES },
    { MEMBER("source", TEXT, source), "The name of its file, for errors", .max = 4 * KIB },
    { MEMBER("hook", TEXT, hook), "The text of the file that `submit_hook` names",
      .max = MAX_HOOK_BYTES },
    { MEMBER("hook_files", OBJECT, hook_files),
      "What the hook may read: `files`, with the text of each by its full path, and the hook's own "
      "`folder`. If this is absent and `submit_hook` is as before, the files are kept",
      .max = 2 * MAX_HOOK_FILES_BYTES },
    { MEMBER("base_revision", INT, base),
      "Refuse the change unless this revision is still in force", .nullable = true },
    { MEMBER("check_only", FLAG, check_only), "Change nothing" },
    { MEMBER("check_people", FLAG, check_people), "Look up the users and groups that it names" },
    { MEMBER("force", FLAG, force), "Put it in force even if it would do harm" },
    { 0 },
};
static const struct record_type proposal_type = { sizeof(RECORD), proposal_members };
#undef RECORD

struct verdict {
    struct revision in_force;
    struct strv harms, notes, warnings;
};

#define RECORD struct verdict
static const struct member verdict_members[] = {
    REVISION_MEMBERS(in_force.),
    { MEMBER("harms", TEXTS, harms), "What the proposal does that takes `force`" },
    { MEMBER("notes", TEXTS, notes), "What else the admin should know of it" },
    { MEMBER("warnings", TEXTS, warnings),
      "What is likely a mistake; with `check_people`, also the names that were not found" },
    { 0 },
};
static const struct record_type verdict_type = { sizeof(RECORD), verdict_members };
#undef RECORD

struct history_query {
    int64_t from, limit;
};

#define RECORD struct history_query
static const struct member history_members[] = {
    { MEMBER("from", INT, from), "The newest revision to give" },
    { MEMBER("limit", INT, limit), "How many; 20 if absent", .min = 1, .max = 100 },
    { 0 },
};
static const struct record_type history_type = { sizeof(RECORD), history_members };

static void put_revision(struct call *call, const struct revision *revision)
{
    AUTO(revision) struct revision copy = { 0 };
    record_copy(&revision_type, &copy, revision);
    if (!call->caller.admin)
        revision_redact(&copy);
    record_put_chosen(&call->reply, NULL, &revision_type, &copy, RECORD_ALL);
}

static int get_config(struct call *call, struct error *err)
{
    put_revision(call, call->ctl->revision);
    return call_reply(call);
}

static int read_history_page(struct db *db, void *context, struct error *err)
{
    const struct call *call = context;
    const struct history_query *query = call->query;
    return read_revisions(db, query->from ?: INT64_MAX, query->limit ?: 20, call->state, err);
}

static void on_history_read(void *context, int rc, const struct error *err)
{
    struct call *call = context;
    if (rc < 0)
        return call_fail(call, rc, err);
    int64_t oldest = 0;
    call_open_list(call);
    VEC_EACH(json, (struct strv *)call->state) {
        AUTO(revision) struct revision revision = { 0 };
        if (record_parse(&revision_type, &revision, *json, &(struct error){ 0 }) < 0)
            continue;
        put_revision(call, &revision);
        oldest = revision.number;
    }
    call_close_page(call, oldest - 1);
    call_reply(call);
}

static void release_history(void *jsons)
{
    strv_cleanup(jsons);
}

static int get_history(struct call *call, struct error *err)
{
    call_keep(call, sizeof(struct strv), release_history);
    store_read(call->ctl->store, read_history_page, on_history_read, call);
    return 0;
}

struct change {
    struct config *config;
    struct child *check;
    struct impact impact;
    struct strv warnings;
    bool is_in_force;
};

static void release_change(void *state)
{
    struct change *change = state;
    config_free(change->config);
    child_cancel(change->check);
    impact_cleanup(&change->impact);
    strv_cleanup(&change->warnings);
}

static int refuse_harms(const struct strv *harms, struct error *err)
{
    AUTO(buf) struct buf all = { 0 };
    strv_join(&all, harms, "; ");
    return fail_as(err, configuration_harmful, .harms = all.data);
}

static const char *proposed_hook(const struct call *call)
{
    const struct change *change = call->state;
    return change->config->cluster.submit_hook ? ((struct proposal *)call->body)->hook : NULL;
}

static const char *proposed_hook_files(const struct call *call)
{
    const struct config *config = ((struct change *)call->state)->config;
    const char *files = ((struct proposal *)call->body)->hook_files;
    if (!files && str_equal(config->cluster.submit_hook, controller_config(call->ctl)->submit_hook))
        return call->ctl->revision->hook_files;
    return proposed_hook(call) && !str_equal(files, "{}") ? files : NULL;
}

static int reply_with_verdict(struct call *call)
{
    const struct change *change = call->state;
    AUTO(strv) struct strv warnings = { 0 };
    strv_add_all(&warnings, change->impact.warnings.items, change->impact.warnings.count);
    strv_add_all(&warnings, change->warnings.items, change->warnings.count);
    struct verdict verdict = { *call->ctl->revision, change->impact.harms, change->impact.notes,
                               warnings };
    record_put_chosen(&call->reply, NULL, &verdict_type, &verdict, RECORD_ALL);
    return call_reply_after_commit(call);
}

static int begin_trial(struct call *call, struct error *err)
{
    const struct proposal *proposal = call->body;
    const struct revision *current = call->ctl->revision;
    call->takes_admin = false;
    if (str_equal(current->text, proposal->text) && str_equal(current->hook, proposed_hook(call)) &&
        str_equal(current->hook_files, proposed_hook_files(call))) {
        gpu_types_check(call->ctl->cluster, &((struct change *)call->state)->warnings);
        return reply_with_verdict(call);
    }
    if (proposal->base != NONE && proposal->base != current->number)
        return fail_as(err, configuration_changed, .user = current->user ?: "someone",
                       .revision = proposal->base);
    struct config *copy;
    TRY(config_parse(proposal->text, "text", &copy, err));
    impact_begin(&((struct change *)call->state)->impact, call, copy);
    return CALL_GOES_ON;
}

static void note_changes(struct call *call)
{
    const struct revision *old = call->ctl->revision;
    const struct change *change = call->state;
    strv_adopt(&call->changes,
               xasprintf("revision: %" PRId64 " -> %" PRId64, old->number, old->number + 1));
    if (!str_equal(old->hook, proposed_hook(call)))
        strv_add(&call->changes, "the text of the submit hook");
    if (!str_equal(old->hook_files, proposed_hook_files(call)))
        strv_add(&call->changes, "the files of the submit hook");
    config_list_changes(call->ctl->cluster->config, change->config, &call->changes);
}

static int put_in_force(struct call *call, struct error *err)
{
    const struct proposal *proposal = call->body;
    struct change *change = call->state;
    const char *hook = proposed_hook(call);
    AUTO(free) char *hook_files = xstrdup(proposed_hook_files(call));
    if (change->impact.harms.count && !proposal->force)
        return refuse_harms(&change->impact.harms, err);
    call->takes_admin = true;
    TRY(proxy_listen(call->ctl, &change->config->cluster, err));
    note_changes(call);
    reconfigure(call->ctl, TAKE(change->config), proposal->text, hook, hook_files,
                call->caller.user);
    certificate_cover_names(call->ctl);
    change->is_in_force = true;
    return CALL_GOES_ON;
}

static int take_step(struct call *call, void *context, struct error *err)
{
    struct change *change = call->state;
    if (change->is_in_force)
        return impact_move_next_job(&change->impact) ? CALL_GOES_ON : reply_with_verdict(call);
    if (call->ctl->closing)
        return fail_as(err, controller_stopping);
    if (!change->impact.trial)
        return begin_trial(call, err);
    if (impact_find_more(&change->impact))
        return CALL_GOES_ON;
    if (((struct proposal *)call->body)->check_only)
        return reply_with_verdict(call);
    return put_in_force(call, err);
}

/* No job may be submitted or changed between a trial and the configuration that it lets in. */
static int apply(struct call *call)
{
    bool check_only = ((struct proposal *)call->body)->check_only;
    return call_in_slices(call, check_only ? WORK_BACKGROUND : WORK_CHANGE, take_step, NULL, NULL);
}

static int check_hook(void *context)
{
    const struct call *call = context;
    const struct config *config = ((struct change *)call->state)->config;
    return hook_worker_check(&(struct hook_source){
        proposed_hook(call), config->cluster.submit_hook, proposed_hook_files(call), config });
}

static void on_hook_checked(void *context, const struct child_result *result)
{
    struct call *call = context;
    ((struct change *)call->state)->check = NULL;
    call->request->abandoned = NULL;
    if (!result->exit_code)
        return (void)apply(call);
    struct error err;
    int rc = result->timed_out ? fail_as(&err, hook_too_slow)
                               : fail_as(&err, hook_broken, .detail = buf_text(&result->output));
    call_fail(call, rc, &err);
}

static int check_webhook(const char *text, struct error *err)
{
    AUTO(url) struct url url = { 0 };
    int rc = text ? url_parse(text, &url, err) : 0;
    return rc < 0 ? fail_wrap_as(err, rc, in_webhook_url) : 0;
}

static int check_hook_and_apply(struct call *call, struct error *err)
{
    struct change *change = call->state;
    if (!change->config->cluster.submit_hook)
        return apply(call);
    if (!((struct proposal *)call->body)->hook)
        return fail_as(err, hook_text_missing);
    struct child_task task = { check_hook, .timeout_ms = 2000, .done = on_hook_checked,
                               .context = call };
    change->check = child_start(call->ctl->loop, &task, err);
    call_end_if_abandoned(call);
    return change->check ? 0 : -EAGAIN;
}

static int look_up_groups(struct call *call, struct buf *out, struct error *err)
{
    return memberships_survey(call->ctl, ((struct change *)call->state)->config,
                              ((struct proposal *)call->body)->source ?: "text", out, err);
}

static int on_groups_looked_up(struct call *call, const struct buf *answer, struct error *err)
{
    memberships_note(call->ctl, buf_text(answer));
    return check_hook_and_apply(call, err);
}

static int check_groups_and_apply(struct call *call, struct error *err)
{
    if (!memberships_bear_on(((struct change *)call->state)->config))
        return check_hook_and_apply(call, err);
    return call_in_child(call, look_up_groups, on_groups_looked_up, err);
}

/* Writes a warning on each line. This asks the directory service, so it runs in a child. */
static int look_up_people(struct call *call, struct buf *out, struct error *err)
{
    AUTO(strv) struct strv users = { 0 }, groups = { 0 };
    config_list_people(((struct change *)call->state)->config, &users, &groups);
    VEC_EACH(user, &users)
        if (out->length < most_warning_bytes && !guest_or_unix_user_exists(call->ctl, *user))
            buf_printf(out,
                       "it names the user '%s', who has no Unix account on the controller's "
                       "machine\n",
                       *user);
    VEC_EACH(group, &groups)
        if (out->length < most_warning_bytes && !str_after(*group, PROVIDER_GROUP) &&
            !getgrnam(*group))
            buf_printf(out,
                       "it names the group '%s', which the controller's machine does not have\n",
                       *group);
    if (out->length >= most_warning_bytes)
        buf_puts(out, "there may be more, which `berth config check` lists\n");
    return 0;
}

static int on_people_looked_up(struct call *call, const struct buf *lines, struct error *err)
{
    strv_split(&((struct change *)call->state)->warnings, buf_text(lines), "\n");
    return check_groups_and_apply(call, err);
}

static int put_config(struct call *call, struct error *err)
{
    const struct proposal *proposal = call->body;
    struct change *change = call_keep(call, sizeof *change, release_change);
    if (!proposal->text)
        return fail_as(err, configuration_missing);
    TRY(config_parse(proposal->text, proposal->source ?: "text", &change->config, err));
    strv_add_all(&change->warnings, change->config->warnings.items, change->config->warnings.count);
    TRY(check_webhook(change->config->cluster.webhook, err));
    TRY(oidc_client_check_config(&change->config->cluster.oidc, err));
    if (proposal->check_people)
        return call_in_child(call, look_up_people, on_people_looked_up, err);
    return check_groups_and_apply(call, err);
}

const struct route config_routes[] = {
    { "GET", "/api/v1/config", FOR_USERS, get_config, "The configuration in force",
      .reply = &revision_type },
    { "PUT", "/api/v1/config", FOR_ADMINS, put_config, "Check a configuration, and put it in force",
      .body = { &proposal_type }, .reply = &verdict_type,
      .body_limit = 3 * MAX_CONFIG_BYTES + 2 * MAX_HOOK_FILES_BYTES },
    { "GET", "/api/v1/config/history", FOR_USERS, get_history,
      "Its revisions, newest first. Unless it is null, `next` is the `from` of the following page",
      .query = &history_type, .reply = &revision_type, .list = "revisions", .paged = true },
    { 0 },
};

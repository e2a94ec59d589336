/* A question and its answer are made of lines that hold a user's name and then some groups, with
 * tabs between. A question has the groups that matter, so that an answer is not used again once the
 * configuration names others. An answer has those that she is in. */
#include "controller/admission/memberships.h"

#include <grp.h>

#include "base/system.h"
#include "base/wording/policy.h"
#include "controller/auth/lookups.h"
#include "controller/http/reload_ended.h"

static void put_line(struct buf *out, const char *user, const struct strv *groups)
{
    buf_printf(out, "%s\t", user);
    strv_join(out, groups, "\t");
    buf_putc(out, '\n');
}

static struct strv after_first(const struct strv *words)
{
    return (struct strv){ words->items + 1, words->count - 1 };
}

static void put_groups_of(struct buf *out, const char *user, const struct strv *groups)
{
    AUTO(strv) struct strv own = { 0 };
    system_find_groups(user, groups, &own);
    put_line(out, user, &own);
}

static void answer_question(const char *question, struct buf *answer)
{
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, question, "\t\n");
    const struct strv groups = after_first(&words);
    put_groups_of(answer, words.items[0], &groups);
}

void memberships_note(struct controller *ctl, const char *answer)
{
    AUTO(strv) struct strv lines = { 0 };
    strv_split(&lines, answer, "\n");
    VEC_EACH(line, &lines) {
        AUTO(strv) struct strv words = { 0 };
        strv_split(&words, *line, "\t");
        if (!words.count)
            continue;
        const struct strv groups = after_first(&words);
        cluster_set_groups(ctl->cluster, words.items[0], &groups);
    }
}

static void on_found(void *context, const char *answer, const struct error *err)
{
    struct call *call = context;
    if (!answer)
        return call_fail(call, -EAGAIN, err);
    memberships_note(call->ctl, answer);
    call_restart(call);
}

/* NULL if no group bears on what she may use. */
static char *question_about(struct controller *ctl, const char *user)
{
    AUTO(strv) struct strv groups = { 0 };
    entitlement_list_groups(ctl->cluster->config, user, &groups);
    if (!groups.count)
        return NULL;
    if (!ctl->memberships)
        ctl->memberships = lookups_new(ctl->loop, answer_question);
    struct buf question = { 0 };
    put_line(&question, user, &groups);
    return buf_take(&question);
}

bool memberships_defer(struct call *call, const char *user)
{
    struct controller *ctl = call->ctl;
    AUTO(free) char *question = question_about(ctl, user);
    const char *answer = question ? lookups_recent(ctl->memberships, question) : "";
    if (answer) {
        memberships_note(ctl, answer);
        return false;
    }
    struct error err;
    int rc = lookups_ask(ctl->memberships, question, on_found, call, &err);
    if (rc < 0)
        call_fail(call, rc, &err);
    return true;
}

static void on_refreshed(void *ctl, const char *answer, const struct error *err)
{
    if (answer)
        memberships_note(ctl, answer);
}

bool memberships_are_known(struct controller *ctl, const char *user)
{
    AUTO(free) char *question = question_about(ctl, user);
    if (!question)
        return true;
    struct error ignored; /* the next call asks again */
    if (!lookups_recent(ctl->memberships, question))
        lookups_ask(ctl->memberships, question, on_refreshed, ctl, &ignored);
    const char *answer = lookups_latest(ctl->memberships, question);
    if (answer)
        memberships_note(ctl, answer);
    return answer;
}

bool memberships_defer_for_stored(struct call *call)
{
    const char *last = NULL;
    for (size_t i = 0; i < call_stored_count(call); i++) {
        const char *user = call_stored_jobs(call, i)->user;
        if (!str_equal(user, last) && memberships_defer(call, user))
            return true;
        last = user;
    }
    return false;
}

void memberships_look_up(struct controller *ctl, const char *user)
{
    AUTO(strv) struct strv groups = { 0 }, own = { 0 };
    entitlement_list_groups(ctl->cluster->config, user, &groups);
    system_find_groups(user, &groups, &own);
    cluster_set_groups(ctl->cluster, user, &own);
}

bool memberships_bear_on(const struct config *proposed)
{
    AUTO(strv) struct strv groups = { 0 };
    entitlement_list_groups(proposed, NULL, &groups);
    return groups.count;
}

int memberships_survey(struct controller *ctl, const struct config *proposed, const char *source,
                       struct buf *out, struct error *err)
{
    VEC_EACH(group, &proposed->groups) {
        if (str_after(group->name, PROVIDER_GROUP) || getgrnam(group->name))
            continue;
        int rc = fail_as(err, no_such_unix_group, .group = group->name);
        return fail_wrap(err, rc, "%s:%d", source, group->line);
    }
    /* The answer has to serve the present configuration too, since the proposal may be refused. */
    AUTO(strv) struct strv groups = { 0 }, owners = { 0 };
    entitlement_list_groups(proposed, NULL, &groups);
    entitlement_list_groups(ctl->cluster->config, NULL, &groups);
    sched_list_owners(ctl->sched, &owners);
    VEC_EACH(user, &owners)
        put_groups_of(out, *user, &groups);
    return 0;
}

void memberships_close(struct controller *ctl)
{
    lookups_free(TAKE(ctl->memberships));
}

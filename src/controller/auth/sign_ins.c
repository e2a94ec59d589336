#include "controller/auth/sign_ins.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "controller/auth/access.h"
#include "controller/auth/guests.h"
#include "controller/auth/identities.h"
#include "controller/auth/oidc_client.h"
#include "net/child.h"

static const int64_t usual_recheck_s = 5 * MINUTE_S, usual_login_time_s = 12 * HOUR_S;
static const int64_t review_every_ms = 1000;
/* One child asks about many sign-ins, since a fork of a large controller is slow. It starts no
 * request after `batch_ms`, so that it is never killed while it holds a new refresh token. */
static const size_t most_in_batch = 100;
static const int64_t batch_ms = 10000, child_timeout_ms = 60000;

struct sign_ins {
    struct trigger *review;
    struct child *child;
    struct strv asked; /* the hashes of the sign-ins that the child has */
};

static int64_t login_time_s(const struct controller *ctl)
{
    return controller_config(ctl)->oidc.login_time_s ?: usual_login_time_s;
}

bool sign_in_is_optional(const struct controller *ctl, const char *user)
{
    const struct oidc_config *config = &controller_config(ctl)->oidc;
    if (!config->issuer || config->passwords)
        return true;
    const struct guest *guest = guest_find(ctl, user);
    return str_equal(user, ctl->owner) || access_lists_as_admin(ctl, user) ||
           (guest && (guest->admin || !identity_of_user(ctl, user)));
}

int sign_in_begin(struct controller *ctl, const char *user, const struct oidc_claims *claims,
                  const struct credential **ret, struct error *err)
{
    const struct credential model = { .kind = CREDENTIAL_SIGN_IN,
                                      .user = (char *)user,
                                      .refresh_token = claims->refresh_token };
    AUTO(free) char *secret = NULL;
    TRY(credential_issue(ctl, &model, login_time_s(ctl), ret, &secret, err));
    credential_find_stored(ctl, (*ret)->hash)->checked_ms = clock_steady_ms();
    if (claims->why_no_groups)
        oidc_client_note_problem(ctl, "%s has signed in with no groups: %s", user,
                                 claims->why_no_groups);
    identity_note_claims(ctl, identity_of_user(ctl, user), claims->name, &claims->groups);
    return 0;
}

static void put_outcome(int output, int rc, const struct oidc_claims *claims,
                        const struct error *err)
{
    AUTO(buf) struct buf line = { 0 };
    json_open(&line, NULL, '{');
    json_put_int(&line, "errno", -rc);
    json_put_text(&line, "problem", rc < 0 ? err->message : NULL);
    record_put_members(&line, &oidc_claims_type, claims);
    buf_puts(&line, "}\n");
    /* If this fails, the controller has gone. */
    fd_write_all(output, line.data, line.length);
}

/* Runs in the child. It writes a line of JSON for each sign-in that it gets to, in order. */
static int ask_provider(void *context)
{
    struct controller *ctl = context;
    int output = child_reserve_output();
    int64_t began_ms = clock_steady_ms();
    const struct oidc_client client = oidc_client_of(ctl);
    const struct oidc_module *module;
    struct oidc_provider *provider = NULL;
    struct error err;
    if (oidc_load(&module, &err) == 0)
        module->open(&client, &provider, &err);
    VEC_EACH(hash, &ctl->sign_ins->asked) {
        if (provider && clock_steady_ms() - began_ms > batch_ms)
            break;
        const struct credential *sign_in = credential_find_stored(ctl, *hash);
        const struct identity *identity = identity_of_user(ctl, sign_in->user);
        AUTO(oidc_claims) struct oidc_claims claims = { 0 };
        record_copy(&oidc_claims_type, &claims,
                    &(struct oidc_claims){ identity->subject, NULL, identity->groups,
                                           sign_in->refresh_token });
        int rc = provider ? module->refresh(provider, &claims, &err) : -EAGAIN;
        put_outcome(output, rc, &claims, &err);
    }
    return 0;
}

static void end(struct controller *ctl, const struct credential *sign_in, const char *reason)
{
    log_line("a sign-in of %s has ended: %s", sign_in->user, reason);
    credential_revoke(ctl, sign_in);
}

static void take_outcome(struct controller *ctl, struct credential *sign_in, const char *line)
{
    struct identity *identity = identity_of_user(ctl, sign_in->user);
    AUTO(json) json_t *outcome = NULL;
    AUTO(oidc_claims) struct oidc_claims claims = { 0 };
    struct error err;
    if (!identity || json_parse_object(line, strlen(line), &outcome, &err) < 0 ||
        record_read(&oidc_claims_type, &claims, outcome, &err) < 0)
        return;
    AUTO(free) char *problem = json_dup_text(outcome, "problem");
    if (json_get_int(outcome, "errno") == EACCES)
        return end(ctl, sign_in, problem);
    if (problem) {
        oidc_client_note_problem(ctl, "cannot confirm sign-ins: %s", problem);
    } else {
        sign_in->expires_ms = controller_now_ms(ctl) + login_time_s(ctl) * 1000;
        bool had_groups = identity->groups.count;
        identity_note_claims(ctl, identity, NULL, &claims.groups);
        /* Some providers leave the claim out for a person who is in no group. */
        if (claims.why_no_groups && had_groups)
            oidc_client_note_problem(ctl, "%s has lost her groups: %s", sign_in->user,
                                     claims.why_no_groups);
        if (claims.why_no_groups && !groups_are_admitted(ctl, &claims.groups))
            return end(ctl, sign_in, claims.why_no_groups);
    }
    str_set(&sign_in->refresh_token, claims.refresh_token);
    credential_save(ctl, sign_in);
}

static void on_answered(void *context, const struct child_result *result)
{
    struct controller *ctl = context;
    struct sign_ins *sign_ins = ctl->sign_ins;
    AUTO(strv) struct strv lines = { 0 };
    strv_split(&lines, buf_text(&result->output), "\n");
    sign_ins->child = NULL;
    if (result->exit_code)
        oidc_client_note_problem(ctl, "cannot confirm sign-ins: the process ended with status %d",
                                 result->exit_code);
    for (size_t i = 0; i < sign_ins->asked.count; i++) {
        struct credential *sign_in = credential_find_stored(ctl, sign_ins->asked.items[i]);
        /* Those that it had no time for are still due, unless it would only fail again. */
        if (sign_in && (i < lines.count || result->exit_code))
            sign_in->checked_ms = clock_steady_ms();
        if (sign_in && i < lines.count)
            take_outcome(ctl, sign_in, lines.items[i]);
    }
    strv_cleanup(&sign_ins->asked);
}

static bool is_due(const struct controller *ctl, const struct credential *sign_in)
{
    int64_t every_s = controller_config(ctl)->oidc.recheck_s ?: usual_recheck_s;
    int64_t every_ms = MIN(every_s * 1000, login_time_s(ctl) * 1000 / 3);
    return sign_in->refresh_token &&
           (!sign_in->checked_ms || clock_steady_ms() - sign_in->checked_ms >= every_ms);
}

static int by_last_check(const void *a, const void *b)
{
    return COMPARE((*(struct credential *const *)a)->checked_ms,
                   (*(struct credential *const *)b)->checked_ms);
}

static void end_password_logins(struct controller *ctl)
{
    HASH_EACH(login, ctl->credentials) {
        if (!login->by_password || sign_in_is_optional(ctl, login->user))
            continue;
        log_line("a login of %s has ended: she must now sign in through the provider", login->user);
        credential_revoke(ctl, login);
    }
}

static void review(void *context)
{
    struct controller *ctl = context;
    struct sign_ins *sign_ins = ctl->sign_ins;
    trigger_after(sign_ins->review, review_every_ms);
    end_password_logins(ctl);
    credentials_drop_loose_ends(ctl);
    AUTO(vec) VEC(struct credential *) due = { 0 };
    HASH_EACH(sign_in, ctl->credentials) {
        if (!str_equal(sign_in->kind, CREDENTIAL_SIGN_IN))
            continue;
        const struct identity *identity = identity_of_user(ctl, sign_in->user);
        if (!identity)
            end(ctl, sign_in, "the configuration no longer names its provider");
        else if (!groups_are_admitted(ctl, &identity->groups))
            end(ctl, sign_in, "she is in none of `oidc_groups`");
        else if (is_due(ctl, sign_in))
            VEC_PUSH(&due, sign_in);
    }
    if (sign_ins->child || !due.count)
        return;
    VEC_SORT(&due, by_last_check);
    for (size_t i = 0; i < MIN(due.count, most_in_batch); i++)
        strv_add(&sign_ins->asked, due.items[i]->hash);
    struct child_task task = { ask_provider, .timeout_ms = child_timeout_ms, .done = on_answered,
                               .context = ctl };
    struct error ignored; /* the next review tries again */
    sign_ins->child = child_start(ctl->loop, &task, &ignored);
    if (!sign_ins->child)
        strv_cleanup(&sign_ins->asked);
}

void sign_ins_open(struct controller *ctl)
{
    ctl->sign_ins = NEW(struct sign_ins);
    ctl->sign_ins->review = trigger_new(ctl->loop, review, ctl);
    trigger_after(ctl->sign_ins->review, review_every_ms);
}

void sign_ins_close(struct controller *ctl)
{
    AUTO(free) struct sign_ins *sign_ins = TAKE(ctl->sign_ins);
    if (!sign_ins)
        return;
    trigger_free(sign_ins->review);
    child_cancel(sign_ins->child);
    strv_cleanup(&sign_ins->asked);
}

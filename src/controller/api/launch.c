/* Starting a session. It is submitted as any job is, so the same limits and hook apply. */
#include "base/text.h"
#include "base/wording/sessions.h"
#include "controller/admission/memberships.h"
#include "controller/api/api.h"
#include "controller/auth/guests.h"
#include "controller/features/apps.h"
#include "controller/features/environments.h"
#include "controller/features/sessions.h"
#include "model/scope.h"
#include "sched/why.h"

static const int64_t usual_time_s = 4 * HOUR_S;
/* The limit for one user. Each session is a job, and a card on her page in the portal. */
static const int most_unended = 100;
/* Enough for the longest value in every field that an app may have. */
enum { BODY_LIMIT = 256 * 1024 };

static const struct app *find_app(const app_list *apps, const char *name, struct error *err)
{
    struct suggestion meant = { .word = name ?: "" };
    VEC_EACH(app, apps) {
        if (!app->problem && (!name || str_equal_nocase(app->name, name)))
            return app;
        if (str_equal_nocase(app->name, name)) {
            error_set_as(err, app_broken, .detail = app->problem);
            return NULL;
        }
        suggest(&meant, app->name);
    }
    if (name)
        error_set_as(err, no_such_app, .app = name);
    else
        error_set_as(err, no_apps);
    error_hint_as(err, hint_list_offers);
    fail_suggest(err, -ERANGE, "", &meant);
    return NULL;
}

/* If `name` is NULL, this finds the first environment that offers `app`. If that is NULL too, any
 * will do. */
static int find_environment(const struct config *config, const char *name, const char *app,
                            const struct environment_config **ret, struct error *err)
{
    struct suggestion meant = { .word = name ?: "" };
    *ret = &environment_bare;
    if (!name && !config->sections[SECTION_ENVIRONMENT])
        return 0;
    HASH_EACH(section, config->sections[SECTION_ENVIRONMENT]) {
        *ret = (const void *)section;
        bool fits = !app || environment_has_app(*ret, app);
        if (name ? str_equal(section->name, name) : fits)
            return fits ? 0 : fail_as(err, environment_lacks_app, .environment = name, .app = app);
        suggest(&meant, section->name);
    }
    if (!name)
        return fail_as(err, no_environment_with_app, .app = app);
    error_set_as(err, no_such_environment, .environment = name);
    error_hint_as(err, hint_list_offers);
    return fail_suggest(err, -ERANGE, "", &meant);
}

static int check_user(const struct call *call, struct error *err)
{
    int count = 0;
    HASH_EACH(session, call->ctl->sessions)
        count += session->ended_ms == NONE && str_equal(session->user, call->caller.user);
    if (count >= most_unended)
        return fail_as(err, too_many_sessions, .count = count);
    return guest_find(call->ctl, call->caller.user) ? fail_as(err, session_needs_home) : 0;
}

static void put_program(struct buf *body, const struct call *call, const struct choices *choices,
                        const struct app *app, const struct environment_config *environment,
                        const struct strv *field_variables)
{
    AUTO(free) char *script = app_compose_script(call->ctl, app, environment->setup);
    AUTO(strv) struct strv variables = { 0 };
    if (choices->path)
        env_set(&variables, "PATH", "%s", choices->path);
    /* The log's name includes the pin, because several clusters may share a home folder, and each
     * numbers its jobs from 1. */
    struct label log = format_label(SESSION_LOGS "%%j-%.6s.log", call->ctl->pin.text);
    struct program program = {
        .output = log.text,
        .umask = NONE,
        .login_environment = true,
        .image = environment->image,
        .app = app->name,
        .app_environment = environment->section.name,
        .app_listens = app->listens,
        .app_folder = choices->folder,
        .app_path = choices->path,
        .app_strips_prefix = app->strips_prefix,
        .variables = *field_variables,
    };
    record_put_members(body, &program_type, &program);
    record_put_members(body, &payload_type, &(struct payload){ script, variables });
}

static void choices_cleanup(struct choices *choices)
{
    record_clear(&choices_type, choices);
}

static int post_session(struct call *call, struct error *err)
{
    const struct config *config = call->ctl->cluster->config;
    AUTO(choices) struct choices choices = { 0 };
    AUTO(app_list) app_list apps = { 0 };
    const struct environment_config *environment;
    TRY(record_read(&choices_type, &choices, call->json, err));
    TRY(check_user(call, err));
    if (memberships_defer(call, call->caller.user))
        return 0;
    apps_list(call->ctl, &apps);
    const struct app *app = find_app(&apps, choices.app, err);
    if (!app)
        return -ERANGE;
    TRY(find_environment(config, choices.environment, app->name, &environment, err));
    /* A form asks when its session would start before its fields have been filled in. */
    AUTO(strv) struct strv field_variables = { 0 };
    if (call->route->creates || choices.fields)
        TRY(app_fields_fill(&app->fields, json_object_get(call->json, "fields"), &field_variables,
                            err));

    AUTO(strv) struct strv queues = { 0 };
    int64_t longest_s = environment_queues(call->ctl, environment, call->caller.user, &queues);
    if (!queues.count)
        return fail_as(err, no_queue_for_session);
    const char *user = call->caller.user;
    const char *account =
        choices.account ?: default_account(config, cluster_applicant(call->ctl->cluster, user));
    const struct payer payer = { user, account,
                                 choices.qos ?: default_level(config, user, account) };
    longest_s = MIN(longest_s, payer_max_time(config, payer).most);
    struct request request = { .name = app->title,
                               .account = choices.account,
                               .qos = choices.qos,
                               .queues = queues,
                               .cpus = choices.cpus,
                               .memory_bytes = choices.memory_bytes,
                               .gpus_milli = choices.gpus_milli,
                               .gpu_type = choices.gpu_type,
                               .gpu_memory_bytes = choices.gpu_memory_bytes,
                               .time_limit_s =
                                   choices.time_limit_s ?: MIN(usual_time_s, longest_s) };
    AUTO(buf) struct buf body = { 0 };
    json_open(&body, NULL, '{');
    record_put_members(&body, &request_type, &request);
    put_program(&body, call, &choices, app, environment, &field_variables);
    json_close(&body, '}');
    json_decref(TAKE(call->json));
    TRY(json_parse_object(body.data, body.length, &call->json, err));
    return submit_json(call, err);
}

const struct route launch_routes[] = {
    { "POST", "/api/v1/sessions", FOR_PEOPLE, post_session, "Start a session",
      .body = { &choices_type }, .reply = &receipt_type, .body_limit = BODY_LIMIT,
      .creates = true },
    { "POST", "/api/v1/session-dry-runs", FOR_PEOPLE, post_session,
      "Say when a session would start, and start nothing", .body = { &choices_type },
      .reply = &why_type, .body_limit = BODY_LIMIT },
    { 0 },
};

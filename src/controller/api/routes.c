#include "controller/api/routes.h"

#include "base/encoding.h"
#include "base/wording/general.h"
#include "base/wording/values.h"
#include "controller/api/api.h"
#include "controller/auth/people.h"
#include "controller/core/leadership.h"
#include "controller/features/portal.h"
#include "controller/http/account_checks.h"
#include "controller/http/audit.h"
#include "controller/http/openapi.h"
#include "controller/http/rate_limit.h"
#include "controller/http/shared_homes.h"
#include "controller/jobs/jobs.h"

static int get_openapi(struct call *call, struct error *err)
{
    openapi_put(&call->reply, route_tables);
    return call_reply(call);
}

static int check_store(const struct controller *ctl, struct error *err)
{
    if (!store_failure(ctl->store))
        return 0;
    return fail_as(err, store_unwritable, .detail = store_failure(ctl->store));
}

static int get_health(struct call *call, struct error *err)
{
    TRY(check_store(call->ctl, err));
    return call_reply(call);
}

static const struct route own_routes[] = {
    { "GET", "/api/v1", FOR_ANYONE, get_openapi, "This document" },
    { "GET", "/api/v1/openapi.json", FOR_ANYONE, get_openapi, "This document, by its usual name" },
    { "GET", "/healthz", FOR_ANYONE, get_health, "Whether the controller can take jobs" },
    { 0 },
};

const struct route *const route_tables[] = {
    submit_routes,
    list_routes,
    show_routes,
    why_routes,
    change_routes,
    update_routes,
    stream_routes,
    node_routes,
    occupancy_routes,
    entitlement_routes,
    config_routes,
    reservation_routes,
    usage_routes,
    import_routes,
    access_routes,
    file_routes,
    attempt_routes,
    advice_routes,
    dial_back_routes,
    draft_routes,
    session_routes,
    launch_routes,
    offer_routes,
    extend_routes,
    terminal_routes,
    home_routes,
    event_routes,
    login_routes,
    sign_in_routes,
    identity_routes,
    user_routes,
    certificate_routes,
    site_routes,
    metric_routes,
    activity_routes,
    rank_routes,
    step_routes,
    event_log_routes,
    transfer_routes,
    kept_routes,
    standing_routes,
    audit_routes,
    backup_routes,
    controller_routes,
    installer_routes,
    rerun_routes,
    recurring_submit_routes,
    recurring_routes,
    failure_routes,
    script_routes,
    code_routes,
    item_routes,
    bundle_start_routes,
    workflow_submit_routes,
    workflow_show_routes,
    own_routes,
    NULL,
};

/* On a match, `*argument` is what stands for the pattern's {part}, still escaped. */
static bool matches(const char *pattern, const char *path, char **argument)
{
    size_t head = strcspn(pattern, "{");
    if (!pattern[head])
        return str_equal(pattern, path);
    if (strncmp(pattern, path, head) != 0)
        return false;
    size_t length = strcspn(path + head, "/");
    if (!length || !str_equal(strchr(pattern, '}') + 1, path + head + length))
        return false;
    free(*argument);
    *argument = xstrndup(path + head, length);
    return true;
}

static int find_route(const struct http_request *request, const struct route **ret, char **argument,
                      struct error *err)
{
    bool other_method = false;
    for (const struct route *const *table = route_tables; *table; table++) {
        for (const struct route *route = *table; route->path; route++) {
            if (!matches(route->path, request->path, argument))
                continue;
            other_method = true;
            if (!str_equal(route->method, request->method))
                continue;
            *ret = route;
            if (*argument && !url_decode(*argument))
                return fail_as(err, path_malformed);
            return 0;
        }
    }
    if (other_method)
        return fail_as(err, method_not_allowed, .path = request->path, .method = request->method);
    return fail_as(err, no_such_route, .path = request->path);
}

static void *record_new(const struct record_type *type)
{
    void *record = xcalloc(1, type->size);
    record_clear(type, record);
    return record;
}

static int read_query(struct call *call, struct error *err)
{
    const struct record_type *type = call->route->query;
    call->query = type ? record_new(type) : NULL;
    VEC_EACH(entry, &call->request->query) {
        AUTO(free) char *name = xstrndup(*entry, strcspn(*entry, "="));
        const struct member *member = type ? record_member(type, name) : NULL;
        if (!member) {
            error_set_as(err, unknown_parameter, .name = name);
            return record_suggest((const struct record_type *[]){ type, NULL }, name, err);
        }
        int rc =
            record_set(member, call->query, str_after(*entry + strlen(name), "=") ?: "yes", err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s", name);
    }
    return 0;
}

static int read_body(struct call *call, struct error *err)
{
    const struct route *route = call->route;
    const struct buf *text = &call->request->body;
    if (call->request->too_large)
        return fail_as(err, request_too_large,
                       .most_bytes = MAX(route->body_limit, HTTP_SMALL_BODY));
    if (route->raw || route->reads_own_body)
        return 0;
    TRY(json_parse_object(text->length ? text->data : "{}", text->length ?: 2, &call->json, err));
    TRY(record_check_keys(route->body, call->json, err));
    if (!route->body[0] || route->body[1])
        return 0;
    call->body = record_new(route->body[0]);
    return record_read(route->body[0], call->body, call->json, err);
}

static int admit(struct call *call, struct error *err)
{
    TRY(find_route(call->request, &call->route, &call->argument, err));
    return access_admit(call->ctl, call->request, call->route->audience, &call->caller, err);
}

/* Most calls that come through an ordinary node start steps in a job that runs there, and those
 * need no test. */
static bool needs_shared_home_test(const struct call *call)
{
    if (!call->caller.through || !call->route->reaches_files)
        return false;
    const char *text = call->argument;
    int64_t id;
    if (!text || !scan_digits(&text, &id) || str_equal(call->route->method, "PATCH"))
        return true;
    const struct job *job = jobs_find_running(call->ctl, id);
    return !job || allocation_position(&job->attempt->shares, call->caller.through) == NONE;
}

static int dispatch(struct call *call, struct error *err)
{
    struct controller *ctl = call->ctl;
    if (call->caller.user)
        TRY(people_check_open(ctl, call->caller.user, err));
    call->takes_admin = call->route->audience == FOR_ADMINS;
    if (call->caller.credential && ctl->peers.count) {
        AUTO(buf) struct buf peers = { 0 };
        strv_join(&peers, &ctl->peers, ",");
        http_add_header(call->request, "Berth-Controllers", "%s", peers.data);
    }
    TRY(read_query(call, err));
    TRY(read_body(call, err));
    if (!str_equal(call->route->method, "GET"))
        TRY(check_store(ctl, err));
    cluster_refresh(ctl->cluster);
    if (needs_shared_home_test(call) && shared_home_test_defers(call))
        return 0;
    controller_now_ms(ctl);
    return call->route->handle(call, err);
}

static void handle(void *context, struct http_request *request)
{
    struct controller *ctl = context;
    struct error err;
    int rc = access_check_address(ctl, request->peer, &err);
    if (rc == 0 && !leadership_holds(ctl))
        return leadership_refuse(ctl->leadership, request);
    if (rc == 0 && portal_serve(ctl, request))
        return;
    struct call *call = NEW(struct call);
    *call = (struct call){ ctl, .request = request, .handle_request = handle };
    if (rc == 0)
        rc = admit(call, &err);
    if (rc == 0 && (account_check_defers_caller(call) || rate_limit_defers(call)))
        return;
    AUTO(free) char *user = xstrdup(call->caller.user);
    bool is_upload = rc == 0 && call->route->raw;
    int64_t cpu_before_ms = rate_limit_cpu_ms();
    if (rc == 0)
        rc = dispatch(call, &err);
    if (rc < 0)
        call_fail(call, rc, &err);
    if (is_upload)
        rate_limit_charge_upload(ctl, user, cpu_before_ms);
    else
        rate_limit_charge(ctl, user, cpu_before_ms);
}

/* Only an admitted caller may send a large body, so that a stranger cannot fill the memory. */
static size_t body_limit(void *ctl, const struct http_request *request)
{
    const struct route *route = NULL;
    AUTO(free) char *argument = NULL;
    AUTO(caller) struct caller caller = { 0 };
    struct error err;
    bool admitted = access_check_address(ctl, request->peer, &err) == 0 &&
                    find_route(request, &route, &argument, &err) == 0 &&
                    access_admit(ctl, request, route->audience, &caller, &err) == 0;
    return admitted ? route->body_limit : 0;
}

/* The server keeps room for this many more connections. After a restart all nodes connect at once,
 * and closing one's connection would only make it start again. */
static size_t count_absent_nodes(void *context)
{
    const struct controller *ctl = context;
    return HASH_COUNT(ctl->cluster->nodes) - ctl->link_count;
}

const struct http_handler route_handler = { handle, body_limit, count_absent_nodes };

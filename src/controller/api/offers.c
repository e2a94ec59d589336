/* What a user can be offered for a session. Each figure is the scheduler's own answer. */
#include "base/wording/sessions.h"
#include "controller/admission/admission.h"
#include "controller/admission/memberships.h"
#include "controller/api/api.h"
#include "controller/auth/guests.h"
#include "controller/features/apps.h"
#include "controller/features/environments.h"
#include "controller/http/forked_call.h"

struct size {
    char *gpu_type;
    int64_t gpus, gpu_memory_bytes, cpus, memory_bytes, time_s;
};

#define RECORD struct size
static const struct member size_members[] = {
    { MEMBER("gpu_type", TEXT, gpu_type), "With GPUs of this type; null for any, or for none" },
    { MEMBER("max_gpus", INT, gpus), "The most of them; 0 in the row for no GPU" },
    { MEMBER("max_gpu_memory_bytes", SIZE, gpu_memory_bytes),
      "The memory of the largest of them; 0 if that is not known" },
    { MEMBER("max_cpus", INT, cpus), "The most CPUs" },
    { MEMBER("max_memory_bytes", SIZE, memory_bytes), "The most memory" },
    { MEMBER("max_time_s", DURATION, time_s), "The longest time" },
    { 0 },
};
static const struct record_type size_type = { sizeof(RECORD), size_members };
#undef RECORD

struct offer {
    char *name, *title, *image;
    struct strv apps;
    VEC(struct size) sizes;
};

#define RECORD struct offer
static const struct member environment_members[] = {
    { MEMBER("name", TEXT, name), "Null where the configuration has no environments" },
    { MEMBER("title", TEXT, title), "What to call it", .always = true },
    { MEMBER("image", TEXT, image), "The image that it runs in" },
    { MEMBER("apps", TEXTS, apps), "The apps that it has" },
    { MEMBER("sizes", RECORDS, sizes), "What the caller can get in it", .of = &size_type },
    { 0 },
};
static const struct record_type environment_type = { sizeof(RECORD), environment_members };
#undef RECORD

struct offers {
    app_list apps;
    VEC(struct offer) environments;
    struct strv obstacles;
};

#define RECORD struct offers
static const struct member offer_members[] = {
    { MEMBER("apps", RECORDS, apps), "The apps", .of = &app_type },
    { MEMBER("environments", RECORDS, environments), "Those that the caller can use",
      .of = &environment_type },
    { MEMBER("obstacles", TEXTS, obstacles), "Why the caller can use no other environment" },
    { 0 },
};
static const struct record_type offers_type = { sizeof(RECORD), offer_members };
#undef RECORD

struct offer_query {
    char *account, *qos;
};

#define RECORD struct offer_query
static const struct member query_members[] = {
    { MEMBER("account", SITE_NAME, account),
      "For a session in this account; her default if absent" },
    { MEMBER("qos", SITE_NAME, qos), "And at this service level" },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), query_members };

/* The largest multiple of `unit` that the scheduler admits in one member of a request, or 0. */
static int64_t find_most(const struct call *call, struct request *request, int64_t *member,
                         int64_t unit, int64_t limit)
{
    int64_t before = *member, low = 0, high = limit / unit;
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        *member = middle * unit;
        if (request_admit(call->ctl, call->caller.user, request, &(struct error){ 0 }) == 0)
            low = middle;
        else
            high = middle - 1;
    }
    *member = before;
    return low * unit;
}

static void add_size(struct offer *offer, const struct call *call, struct request *request,
                     int64_t longest_s)
{
    struct size size = { request->gpu_type };
    if (request->gpus_milli) {
        size.gpus = find_most(call, request, &request->gpus_milli, WHOLE_GPU,
                              MAX_GPUS_PER_NODE * WHOLE_GPU) /
                    WHOLE_GPU;
        size.gpu_memory_bytes = find_most(call, request, &request->gpu_memory_bytes, GIB, TIB);
    }
    size.cpus = find_most(call, request, &request->cpus, 1, 4096);
    if (!size.cpus)
        return;
    size.memory_bytes = find_most(call, request, &request->memory_bytes, MIB, 64 * TIB);
    size.time_s = find_most(call, request, &request->time_limit_s, 1, longest_s);
    VEC_PUSH(&offer->sizes, size);
}

static void add_obstacle(struct offers *offers, const struct error *cause)
{
    char *text = xasprintf("%s%s%s", cause->message, *cause->hint ? ": " : "", cause->hint);
    if (!strv_contains(&offers->obstacles, text))
        strv_add(&offers->obstacles, text);
    free(text);
}

static void add_environment(struct offers *offers, const struct call *call,
                            const struct environment_config *environment,
                            const struct strv *gpu_types)
{
    char *title = environment->title ?: environment->section.name;
    struct offer offer = { environment->section.name, title ?: "The cluster's own software",
                           environment->image };
    const struct offer_query *query = call->query;
    struct request request = { .account = xstrdup(query->account),
                               .qos = xstrdup(query->qos),
                               .cpus = 1,
                               .memory_bytes = MIB,
                               .time_limit_s = 1,
                               .runtime = environment->image ? "any" : NULL,
                               .portable = environment->image };
    int64_t longest_s =
        environment_queues(call->ctl, environment, call->caller.user, &request.queues);
    if (!request.queues.count)
        return add_obstacle(offers, error_of(no_queue_for_sessions));
    struct error refusal;
    if (request_admit(call->ctl, call->caller.user, &request, &refusal) < 0)
        return add_obstacle(offers, &refusal);
    VEC_EACH(app, &offers->apps)
        if (!app->problem && environment_has_app(environment, app->name))
            strv_add(&offer.apps, app->name);
    add_size(&offer, call, &request, longest_s);
    request.gpus_milli = WHOLE_GPU;
    add_size(&offer, call, &request, longest_s);
    VEC_EACH(type, gpu_types) {
        request.gpu_type = *type;
        add_size(&offer, call, &request, longest_s);
    }
    if (!offer.apps.count)
        add_obstacle(offers, error_of(no_apps));
    else if (offer.sizes.count)
        VEC_PUSH(&offers->environments, offer);
}

/* Where she may not use what is asked for, she gets the offers of something that she may, so that a
 * form can still be shown. It fails only if there is nothing. */
static int settle_query(const struct call *call, struct error *err)
{
    const struct config *config = call->ctl->cluster->config;
    const struct applicant who = cluster_applicant(call->ctl->cluster, call->caller.user);
    struct offer_query *query = call->query;
    AUTO(request) struct request request = { .account = TAKE(query->account),
                                             .qos = TAKE(query->qos) };
    AUTO(strv) struct strv accounts = { 0 };
    list_usable_accounts(config, who, &accounts);
    if (entitlement_admit(config, who, &request, err) < 0) {
        str_set(&request.account, default_account(config, who)
                                      ?: accounts.count ? accounts.items[0]
                                                        : NULL);
        AUTO(strv) struct strv levels = { 0 };
        list_usable_levels(config, who, request.account, &levels);
        bool has_default =
            strv_contains(&levels, default_level(config, who.user, request.account) ?: "");
        str_set(&request.qos, has_default || !levels.count ? NULL : levels.items[0]);
        TRY(entitlement_admit(config, who, &request, err));
    }
    *query = (struct offer_query){ TAKE(request.account), TAKE(request.qos) };
    return 0;
}

/* This asks the scheduler hundreds of questions, so it runs in a child process, and frees
 * nothing. */
static int work_out_offers(struct call *call, struct buf *out, struct error *err)
{
    const struct cluster *cluster = call->ctl->cluster;
    struct offers offers = { 0 };
    struct strv types = { 0 };
    TRY(settle_query(call, err));
    apps_list(call->ctl, &offers.apps);
    VEC_EACH(node, &cluster->order)
        VEC_EACH(gpu, &(*node)->gpus)
            if (gpu->type && !strv_contains_nocase(&types, gpu->type))
                strv_add(&types, gpu->type);
    strv_sort_natural(&types);
    if (guest_find(call->ctl, call->caller.user)) {
        add_obstacle(&offers, error_of(session_needs_unix_login));
    } else {
        HASH_EACH(section, cluster->config->sections[SECTION_ENVIRONMENT])
            add_environment(&offers, call, (const void *)section, &types);
        if (!cluster->config->sections[SECTION_ENVIRONMENT])
            add_environment(&offers, call, &environment_bare, &types);
    }
    record_put_chosen(out, NULL, &offers_type, &offers, RECORD_ALL);
    return 0;
}

static int get_offers(struct call *call, struct error *err)
{
    if (memberships_defer(call, call->caller.user))
        return 0;
    return call_in_child(call, work_out_offers, NULL, err);
}

const struct route offer_routes[] = {
    { "GET", "/api/v1/session-offers", FOR_PEOPLE, get_offers,
      "The apps, environments and sizes that the caller can get", .query = &query_type,
      .reply = &offers_type },
    { 0 },
};

#include "controller/auth/oidc_client.h"

#include "base/log.h"
#include "base/wording/access.h"
#include "store/read.h"

static const size_t most_problems = 20;

struct oidc_state {
    char *issuer, *client_id, *secret;
    struct lookups *endpoints;
    oidc_problem_list problems;
};

#define RECORD struct oidc_state
static const struct member secret_members[] = {
    { MEMBER("issuer", TEXT, issuer) },
    { MEMBER("client_id", TEXT, client_id) },
    { MEMBER("secret", TEXT, secret) },
    { 0 },
};
static const struct record_type secret_type = { sizeof(RECORD), secret_members };

int oidc_client_check_config(const struct oidc_config *config, struct error *err)
{
    if (config->issuer && !config->client_id)
        return fail_as(err, provider_incomplete);
    int rc = config->issuer ? oidc_check_url(config->issuer, err) : 0;
    return rc < 0 ? fail_wrap(err, rc, "oidc_issuer") : 0;
}

/* Without this test, a provider would be asked for UserInfo that nothing reads. */
static bool uses_groups(const struct config *config)
{
    const struct oidc_config *oidc = &config->cluster.oidc;
    AUTO(strv) struct strv named = { 0 };
    entitlement_list_groups(config, NULL, &named);
    VEC_EACH(group, &named)
        if (str_after(*group, PROVIDER_GROUP))
            return true;
    return oidc->groups_claim || oidc->groups.count || oidc->admin_groups.count;
}

struct oidc_client oidc_client_of(const struct controller *ctl)
{
    const struct oidc_config *config = &controller_config(ctl)->oidc;
    const struct oidc_state *state = ctl->oidc;
    bool is_ours =
        str_equal(state->issuer, config->issuer) && str_equal(state->client_id, config->client_id);
    const char *groups_claim = config->groups_claim ?: "groups";
    return (struct oidc_client){ config->issuer, config->client_id, is_ours ? state->secret : NULL,
                                 config->user_claim ?: "preferred_username",
                                 uses_groups(ctl->cluster->config) ? groups_claim : NULL };
}

void oidc_client_set_secret(struct controller *ctl, const char *secret)
{
    const struct oidc_config *config = &controller_config(ctl)->oidc;
    struct oidc_state *state = ctl->oidc;
    str_set(&state->issuer, config->issuer);
    str_set(&state->client_id, config->client_id);
    str_set(&state->secret, secret);
    controller_save(ctl, "oidc_secret", "client", &secret_type, secret ? state : NULL);
}

static void find_endpoint(const char *issuer, struct buf *answer)
{
    const struct oidc_client client = { issuer };
    const struct oidc_module *module;
    struct oidc_provider *provider;
    struct error err;
    if (oidc_load(&module, &err) < 0 || module->open(&client, &provider, &err) < 0)
        return buf_printf(answer, "-%s", err.message);
    buf_printf(answer, "+%s", module->authorization_endpoint(provider));
    module->close(provider);
}

struct lookups *oidc_client_endpoints(struct controller *ctl)
{
    if (!ctl->oidc->endpoints)
        ctl->oidc->endpoints = lookups_new(ctl->loop, find_endpoint);
    return ctl->oidc->endpoints;
}

void oidc_client_note_problem(struct controller *ctl, const char *format, ...)
{
    oidc_problem_list *problems = &ctl->oidc->problems;
    AUTO(buf) struct buf message = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    /* While a provider is down, the same problem comes again and again. */
    struct oidc_problem *last = problems->count ? &problems->items[problems->count - 1] : NULL;
    if (last && str_equal(last->message, message.data)) {
        last->at_ms = controller_now_ms(ctl);
        return;
    }
    log_line("%s", message.data);
    if (last && problems->count == most_problems) {
        free(problems->items[0].message);
        memmove(problems->items, problems->items + 1, --problems->count * sizeof *last);
    }
    VEC_PUSH(problems, ((struct oidc_problem){ controller_now_ms(ctl), buf_take(&message) }));
}

const oidc_problem_list *oidc_client_problems(const struct controller *ctl)
{
    return &ctl->oidc->problems;
}

static int load_secret(void *state, const char *name, const char *json, struct error *err)
{
    return record_parse(&secret_type, state, json, err);
}

int oidc_client_load(struct controller *ctl, struct error *err)
{
    ctl->oidc = NEW(struct oidc_state);
    return read_objects(store_reader(ctl->store), "oidc_secret", load_secret, ctl->oidc, err);
}

void oidc_client_close(struct controller *ctl)
{
    if (!ctl->oidc)
        return;
    lookups_free(ctl->oidc->endpoints);
    AUTO(free) struct oidc_state *state = TAKE(ctl->oidc);
    record_clear(&secret_type, state);
    VEC_EACH(problem, &state->problems)
        free(problem->message);
    free(state->problems.items);
}

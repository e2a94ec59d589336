/* berth sign-in. */
#include "client/commands.h"

static int run_secret(const struct cli_args *args, struct error *err)
{
    AUTO(buf) struct buf secret = { 0 }, body = { 0 };
    json_open(&body, NULL, '{');
    if (!cli_flag(args, "remove")) {
        TRY(read_secret("Client secret: ", &secret, err));
        AUTO(free) char *copy = xstrdup(buf_text(&secret));
        const char *text = str_trim(copy);
        if (!*text)
            return fail(err, -EINVAL, "the secret is empty; to remove it, give --remove");
        json_put_text(&body, "secret", text);
    }
    json_close(&body, '}');
    return call_api(&(struct api_call){ "PUT", "/sign-in/secret", body.data }, NULL, err);
}

static void print_status(const json_t *status)
{
    cli_say("Issuer:        %s", json_get_string(status, "issuer"));
    cli_say("Client id:     %s", json_get_string(status, "client_id"));
    cli_say("Secret:        %s", json_get_bool(status, "has_secret")
                                     ? "set"
                                     : "not set for this client; run `berth sign-in secret`");
    cli_say("Redirect URI:  %s", json_get_string(status, "redirect_uri"));
    if (json_get_bool(status, "client_accepted"))
        cli_say("The provider answers, and does not refuse the client.");
    else if (!json_has(status, "problem"))
        cli_say("The provider answers. Only a sign-in can show whether it accepts the secret.");
    JSON_EACH(warning, json_object_get(status, "warnings"))
        cli_warn("%s", json_string_value(warning) ?: "");
    JSON_EACH(problem, json_object_get(status, "recent")) {
        AUTO(free) char *message = json_dup_text(problem, "message");
        cli_say("%s  %s", format_moment(json_get_int(problem, "at_ms")).text, message);
    }
}

static int run_check(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *status = NULL;
    TRY(call_api(&(struct api_call){ "GET", "/sign-in/status" }, &status, err));
    if (cli_flag(args, "json"))
        print_json(status);
    else
        print_status(status);
    AUTO(free) char *problem = json_dup_text(status, "problem");
    return problem ? fail(err, -EIO, "%s", problem) : 0;
}

static int run_list(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *identities = NULL;
    int rc = fetch_list(args, "/identities", "identities", &identities, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = { "USER|NAME|SUBJECT|LINKED|GROUPS?" };
    JSON_EACH(identity, identities) {
        AUTO(strv) struct strv groups = { 0 };
        AUTO(buf) struct buf list = { 0 };
        json_read_list(json_object_get(identity, "groups"), &groups);
        strv_join(&list, &groups, ",");
        table_add_text(&table, json_get_string(identity, "user"), PLAIN);
        table_add_text(&table, json_get_string(identity, "name"), PLAIN);
        table_add_text(&table, json_get_string(identity, "subject"), PLAIN);
        table_add_text(&table, format_moment(json_get_int(identity, "linked_ms")).text, PLAIN);
        table_add_text(&table, list.data, PLAIN);
    }
    table_print(&table);
    return 0;
}

static int run_link(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("identities", args->words.items[0], NULL);
    AUTO(buf) struct buf body = { 0 };
    json_open(&body, NULL, '{');
    json_put_text(&body, "subject", args->words.items[1]);
    json_close(&body, '}');
    return call_api(&(struct api_call){ "PUT", path, body.data, .once = true }, NULL, err);
}

static int run_unlink(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("identities", args->words.items[0], NULL);
    return call_api(&(struct api_call){ "DELETE", path, .once = true }, NULL, err);
}

static const struct cli_option secret_options[] = {
    { "remove", .help = "Forget it" },
    { 0 },
};

static const struct command secret_command = {
    .name = "secret",
    .summary = "Ask for the client's secret, or read it from standard input",
    .details = "Nobody can read it back. Set it again after a change of issuer or of client id.",
    .examples = "berth sign-in secret <secret.txt",
    .options = { secret_options },
    .run = run_secret,
};
static const struct command check = {
    .name = "check",
    .summary = "Try the provider, and say why people have been refused",
    .examples = "berth sign-in check",
    .options = { json_options },
    .run = run_check,
};
static const struct command list = {
    .name = "list",
    .summary = "List the users who are linked to people at the provider",
    .examples = "berth sign-in list",
    .options = { json_options },
    .run = run_list,
};
static const struct command link_command = {
    .name = "link",
    .summary = "Let a person at the provider sign in as a user",
    .usage = "USER SUBJECT",
    .details = "SUBJECT is her `sub` claim. `berth sign-in check` shows it once she has tried.",
    .examples = "berth sign-in link ana 248289761001",
    .min_words = 2,
    .max_words = 2,
    .run = run_link,
};
static const struct command unlink_command = {
    .name = "unlink",
    .summary = "Undo that, and end the logins that came by it",
    .usage = "USER",
    .examples = "berth sign-in unlink ana",
    .min_words = 1,
    .max_words = 1,
    .run = run_unlink,
};

const struct command sign_in_command = {
    .name = "sign-in",
    .summary = "Manage sign-in with OpenID Connect",
    .examples = "berth sign-in check",
    .subcommands = (const struct command *const[]){ &secret_command, &check, &list, &link_command,
                                                    &unlink_command, NULL },
};

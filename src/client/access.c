/* berth login, and berth token. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "client/browser_login.h"
#include "client/commands.h"

static const struct cli_option grant_options[] = {
    { "user", 'u', "NAME", "For someone else (admins only)" },
    { "lifetime", 0, "DURATION", "How long it is good for" },
    CLI_JSON,
    { 0 },
};

static int ask_for(const char *path, const struct cli_args *args, const char *name, json_t **ret,
                   struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    int64_t lifetime_s = NONE;
    TRY(cli_duration(args, "lifetime", &lifetime_s, err));
    json_open(&body, NULL, '{');
    json_put_text(&body, "name", name);
    json_put_text(&body, "user", cli_text(args, "user"));
    if (lifetime_s != NONE)
        json_put_int(&body, "lifetime_s", lifetime_s);
    json_close(&body, '}');
    return call_api(&(struct api_call){ "POST", path, body.data, .once = true }, ret, err);
}

static int use_link(const char *link, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    if (ticket_parse(link, &api.addresses, &api.token, err) < 0 || !secret_pin(api.token) ||
        strpbrk(api.token, " \t\r\n")) {
        error_set(err, "that is not a login link");
        return fail_hint(err, -EINVAL,
                         "give the portal's address, with https://, or the line that "
                         "`berth login` prints on the cluster");
    }
    AUTO(free) char *path = api_login_path(), *folder = path_parent(path),
                    *host = system_host_name();
    AUTO(free) char *name = xasprintf("login on %s", host);
    AUTO(buf) struct buf body = { 0 };
    AUTO(json) json_t *token = NULL;
    json_open(&body, NULL, '{');
    json_put_text(&body, "name", name);
    json_close(&body, '}');
    TRY(folder_make(folder, 0700, err));
    TRY(api_call(&api, &(struct api_call){ "POST", "/logins", body.data, .once = true }, &token,
                 err));
    TRY(api_login_write(path, &api.addresses, json_get_string(token, "secret"), err));
    cli_say("Logged in as %s. To log out, delete %s.", json_get_string(token, "user"), path);
    return 0;
}

static bool is_portal_address(const char *text)
{
    AUTO(strv) struct strv addresses = { 0 };
    AUTO(free) char *secret = NULL;
    struct error ignored; /* use_link() reports it */
    return str_after(text, "https://") && !strstr(text, "/login/") && !strpbrk(text, " \t\r\n") &&
           ticket_parse(text, &addresses, &secret, &ignored) == 0 &&
           !(secret && secret_pin(secret));
}

static int run_login(const struct cli_args *args, struct error *err)
{
    if (args->words.count && is_portal_address(args->words.items[0]))
        return browser_login(args->words.items[0], use_link, err);
    if (args->words.count)
        return use_link(args->words.items[0], err);
    AUTO(json) json_t *link = NULL;
    TRY(ask_for("/login-links", args, NULL, &link, err));
    if (cli_flag(args, "json")) {
        print_json(link);
        return 0;
    }
    if (isatty(STDOUT_FILENO))
        cli_note("open this in a browser before %s, or give it to `berth login` on another "
                 "machine; it works once",
                 format_moment(json_get_int(link, "expires_ms")).text);
    cli_say("%s", json_get_string(link, "link"));
    return 0;
}

const struct command login_command = {
    .name = "login",
    .summary = "Get into the portal, or use the cluster from another machine",
    .usage = "[URL|LINK]",
    .details =
        "On the cluster, it prints a link that logs a browser in, once. Given that link on another "
        "machine, it keeps a token there, which every later command uses. Given the portal's "
        "address instead, it has you log in with your browser.",
    .examples = "berth login https://berth.example.org\nberth login \"$(ssh head berth login)\"",
    .options = { grant_options },
    .max_words = 1,
    .run = run_login,
};

static int run_create(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *token = NULL;
    TRY(ask_for("/tokens", args, args->words.count ? args->words.items[0] : NULL, &token, err));
    if (cli_flag(args, "json")) {
        print_json(token);
        return 0;
    }
    if (isatty(STDOUT_FILENO))
        cli_note("it is shown only now. Set it as BERTH_TOKEN, with BERTH_URL=%s",
                 json_get_string(token, "url"));
    cli_say("%s", json_get_string(token, "secret"));
    return 0;
}

static int run_list(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *tokens = NULL;
    int rc = fetch_list(args, "/tokens", "tokens", &tokens, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = { "ID|USER|NAME?|MADE|EXPIRES" };
    JSON_EACH(token, tokens) {
        table_add_text(&table, json_get_string(token, "id"), PLAIN);
        table_add_text(&table, json_get_string(token, "user"), PLAIN);
        table_add_text(&table, json_get_string(token, "name"), PLAIN);
        table_add_text(&table, format_moment(json_get_int(token, "created_ms")).text, PLAIN);
        table_add_text(&table, format_moment(json_get_int(token, "expires_ms") ?: NONE).text,
                       PLAIN);
    }
    table_print(&table);
    return 0;
}

static int run_revoke(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("tokens", args->words.items[0], NULL);
    return call_api(&(struct api_call){ "DELETE", path, .once = true }, NULL, err);
}

static const struct command create = {
    .name = "create",
    .summary = "Make a token, and print it",
    .usage = "[NAME]",
    .details = "It acts as you, for a year unless you say otherwise.",
    .examples = "berth token create nightly --lifetime 30d",
    .options = { grant_options },
    .max_words = 1,
    .run = run_create,
};
static const struct command list = {
    .name = "list",
    .summary = "List your tokens; for an admin, everyone's",
    .examples = "berth token list",
    .options = { json_options },
    .run = run_list,
};
static const struct command revoke_command = {
    .name = "revoke",
    .summary = "End a token at once",
    .usage = "ID",
    .examples = "berth token revoke 3f9a1c07be42",
    .min_words = 1,
    .max_words = 1,
    .run = run_revoke,
};

const struct command token_command = {
    .name = "token",
    .summary = "Manage tokens for scripts and the API",
    .examples = "BERTH_URL=https://head:7420 BERTH_TOKEN=$(berth token create) berth jobs",
    .subcommands = (const struct command *const[]){ &create, &list, &revoke_command, NULL },
};

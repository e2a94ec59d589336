/* berth user. */
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "client/commands.h"

int read_secret(const char *prompt, struct buf *out, struct error *err)
{
    struct termios before, quiet;
    if (tcgetattr(STDIN_FILENO, &before) < 0) {
        TRY(file_read_text("-", 4 * KIB, out, err));
    } else {
        quiet = before;
        quiet.c_lflag = (quiet.c_lflag & ~ECHO) | ECHONL;
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
        fd_write_all(STDERR_FILENO, prompt, strlen(prompt));
        ssize_t got = read(STDIN_FILENO, buf_reserve(out, 4 * KIB), 4 * KIB);
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &before);
        buf_truncate(out, MAX(got, 0));
    }
    buf_truncate(out, strcspn(buf_text(out), "\n"));
    return 0;
}

static int put_password(struct buf *body, struct error *err)
{
    AUTO(buf) struct buf password = { 0 }, again = { 0 };
    TRY(read_secret("New password: ", &password, err));
    if (isatty(STDIN_FILENO)) {
        TRY(read_secret("Again: ", &again, err));
        if (!str_equal(buf_text(&password), buf_text(&again)))
            return fail(err, -EINVAL, "the two differ, so nothing is changed");
    }
    json_put_text(body, "password", buf_text(&password));
    return 0;
}

static int send_account(const struct cli_args *args, const char *method, const char *path,
                        const char *name, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    json_open(&body, NULL, '{');
    if (name)
        json_put_text(&body, "name", name);
    if (cli_text(args, "admin"))
        json_put_bool(&body, "admin", cli_flag(args, "admin"));
    if (cli_flag(args, "password"))
        TRY(put_password(&body, err));
    json_close(&body, '}');
    AUTO(json) json_t *account = NULL;
    TRY(call_api(&(struct api_call){ method, path, body.data, .once = true }, &account, err));
    if (cli_text(args, "admin") && !cli_flag(args, "admin") && json_get_bool(account, "in_admins"))
        cli_warn("%s is still an admin, because `admins` in the configuration names the account",
                 args->words.items[0]);
    return 0;
}

static int print_link(const char *name, struct error *err)
{
    AUTO(buf) struct buf body = { 0 };
    AUTO(json) json_t *link = NULL;
    json_open(&body, NULL, '{');
    json_put_text(&body, "user", name);
    json_put_int(&body, "lifetime_s", 7 * DAY_S);
    json_close(&body, '}');
    TRY(call_api(&(struct api_call){ "POST", "/login-links", body.data }, &link, err));
    if (isatty(STDOUT_FILENO))
        cli_note("send %s this link; it works once, within a week, and a password is then chosen "
                 "in the portal",
                 name);
    if (json_get_bool(link, "link_is_local"))
        cli_warn("the link works only on the controller's machine; for others to reach it, run "
                 "`berth up --detach --listen 0.0.0.0`, and then `berth login --user %s`",
                 name);
    cli_say("%s", json_get_string(link, "link"));
    return 0;
}

static int run_add(const struct cli_args *args, struct error *err)
{
    const char *name = args->words.items[0];
    TRY(send_account(args, "POST", "/users", name, err));
    AUTO(json) json_t *all = NULL;
    TRY(call_api(&(struct api_call){ "GET", "/users" }, &all, err));
    if (json_is_false(json_object_get(all, "has_nodes")))
        cli_warn("no node can run the jobs of %s yet: give some nodes throwaway_ids, and keep "
                 "others for ordinary jobs and sessions",
                 name);
    return cli_flag(args, "password") ? 0 : print_link(name, err);
}

static int run_reset(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("users", args->words.items[0], "reset");
    TRY(call_api(&(struct api_call){ "POST", path }, NULL, err));
    return print_link(args->words.items[0], err);
}

static int run_change(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("users", args->words.items[0], NULL);
    if (!args->values.count)
        return fail(err, -EINVAL, "no change is given; there are --password and --admin");
    return send_account(args, "PATCH", path, NULL, err);
}

static int run_list(const struct cli_args *args, struct error *err)
{
    AUTO(json) json_t *users = NULL;
    int rc = fetch_list(args, "/users", "users", &users, err);
    if (rc)
        return MIN(rc, 0);
    AUTO(table) struct table table = { "NAME|ROLE|PASSWORD|MADE" };
    JSON_EACH(user, users) {
        table_add_text(&table, json_get_string(user, "name"), PLAIN);
        table_add_text(&table, json_get_bool(user, "admin") ? "admin" : "user", PLAIN);
        table_add_text(&table, json_get_bool(user, "has_password") ? "set" : "not yet", PLAIN);
        table_add_text(&table, format_moment(json_get_int(user, "created_ms")).text, PLAIN);
    }
    table_print(&table);
    return 0;
}

static int run_remove(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("users", args->words.items[0], NULL);
    return call_api(&(struct api_call){ "DELETE", path, .once = true }, NULL, err);
}

static int run_logout(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("users", args->words.items[0], "credentials");
    return call_api(&(struct api_call){ "DELETE", path, .once = true }, NULL, err);
}

static int run_inherit(const struct cli_args *args, struct error *err)
{
    AUTO(free) char *path = api_path("users", args->words.items[0], "inherit");
    return call_api(&(struct api_call){ "POST", path }, NULL, err);
}

static const struct cli_option account_options[] = {
    { "password", .help = "Ask for a password, or read it from standard input" },
    { "admin", .help = "Make it an admin; --admin=no undoes that" },
    { 0 },
};

static const struct command add = {
    .name = "add",
    .summary = "Make an account, and print a link that logs it in",
    .usage = "NAME",
    .details = "Its jobs bring a bundle or an image, and run on nodes that have throwaway_ids.",
    .examples = "berth user add visitor\nberth user add operator --admin --password",
    .options = { account_options },
    .min_words = 1,
    .max_words = 1,
    .run = run_add,
};
static const struct command change = {
    .name = "change",
    .summary = "Set its password or its role",
    .usage = "NAME",
    .examples = "berth user change visitor --password",
    .options = { account_options },
    .min_words = 1,
    .max_words = 1,
    .run = run_change,
};
static const struct command reset = {
    .name = "reset",
    .summary = "Forget its password, end its logins and tokens, and print a new link",
    .usage = "NAME",
    .examples = "berth user reset visitor",
    .min_words = 1,
    .max_words = 1,
    .run = run_reset,
};
static const struct command list = {
    .name = "list",
    .summary = "List them",
    .examples = "berth user list",
    .options = { json_options },
    .run = run_list,
};
static const struct command remove_command = {
    .name = "remove",
    .summary = "Remove one, with its tokens and logins; its jobs are stopped and held",
    .usage = "NAME",
    .examples = "berth user remove visitor",
    .min_words = 1,
    .max_words = 1,
    .run = run_remove,
};

static const struct command logout = {
    .name = "logout",
    .summary = "End the tokens and logins of anyone, Unix users included",
    .usage = "NAME",
    .examples = "berth user logout visitor",
    .min_words = 1,
    .max_words = 1,
    .run = run_logout,
};

static const struct command inherit = {
    .name = "inherit",
    .summary = "Give anyone the jobs and rights of the earlier accounts that had her name",
    .usage = "NAME",
    .details = "An account that is made again, or gets another uid, is a new person to berth. Use "
               "this if she is the same one. Her jobs that were held for that reason are released.",
    .examples = "berth user inherit visitor",
    .min_words = 1,
    .max_words = 1,
    .run = run_inherit,
};

const struct command user_command = {
    .name = "user",
    .summary = "Manage accounts for people who have no Unix login",
    .examples = "berth user add visitor",
    .subcommands = (const struct command *const[]){ &add, &change, &reset, &list, &remove_command,
                                                    &logout, &inherit, NULL },
};

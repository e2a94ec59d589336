#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/jobs.h"
#include "client/ssh/ssh.h"

/* Each connection has a new host key. What vouches for the job is the controller, whose own key
 * `berth ssh --proxy` checks. A job that sleeps answers no keepalive, and must not lose its shells
 * for that. */
static char *const fixed_settings[] = {
    "StrictHostKeyChecking no",
    "UserKnownHostsFile /dev/null",
    "LogLevel ERROR",
    "ServerAliveInterval 30",
    "ServerAliveCountMax 100000",
    "PreferredAuthentications publickey",
};

static int fail_to_run(const char *program, struct error *err)
{
    int rc = fail_errno(err, "cannot run %s", program);
    return fail_hint(err, rc, "install OpenSSH's client; Debian calls it openssh-client");
}

/* Two commands may do this at once, and then the first key stays. */
static int make_key(const char *path, struct error *err)
{
    AUTO(free) char *folder = path_parent(path);
    AUTO(free) char *draft = xasprintf("%s.%.8s", path, system_random_id().text);
    AUTO(free) char *public = xasprintf("%s.pub", draft);
    TRY(folder_make(folder, 0700, err));
    char *words[] = { "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", draft, NULL };
    pid_t pid;
    int status = 1;
    errno = posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
    if (errno)
        return fail_to_run(words[0], err);
    if (waitpid(pid, &status, 0) < 0 || status)
        return fail(err, -EIO, "ssh-keygen could not make %s", path);
    int rc = link(draft, path) < 0 && errno != EEXIST ? fail_errno(err, "cannot make %s", path) : 0;
    unlink(draft);
    unlink(public);
    return rc;
}

/* ssh reads a % in a command or a path as the start of a token. */
static void put_without_tokens(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '%')
            buf_putc(out, '%');
        buf_putc(out, *text);
    }
}

static void add_quoted(struct strv *settings, const char *name, const char *value)
{
    AUTO(buf) struct buf line = { 0 };
    buf_printf(&line, "%s \"", name);
    for (; *value; value++) {
        if (strchr("\"\\", *value))
            buf_putc(&line, '\\');
        buf_putc(&line, *value);
    }
    buf_putc(&line, '"');
    strv_add(settings, line.data);
}

/* sshd wants some key, and takes any. This one spares a user from having or unlocking her own. */
static int add_key(struct strv *settings, struct error *err)
{
    AUTO(free) char *login = api_login_path(), *folder = path_parent(login);
    AUTO(free) char *path = path_join(folder, "ssh_key");
    if (!file_exists(path))
        TRY(make_key(path, err));
    AUTO(buf) struct buf value = { 0 };
    put_without_tokens(&value, path);
    add_quoted(settings, "IdentityFile", buf_text(&value));
    strv_add(settings, "IdentitiesOnly yes");
    return 0;
}

/* With `via`, two shells read the word in turn. */
static void put_word(struct buf *line, const char *word, const char *via)
{
    AUTO(buf) struct buf once = { 0 }, twice = { 0 };
    text_put_quoted(&once, word);
    text_put_quoted(&twice, once.data);
    buf_putc(line, ' ');
    put_without_tokens(line, via ? twice.data : once.data);
}

/* An editor that is started from a desktop may not have berth on its PATH. */
static void add_proxy(struct strv *settings, const struct strv *options, const char *via)
{
    AUTO(free) char *berth = system_installed_path("bin/berth");
    AUTO(buf) struct buf line = { 0 };
    buf_puts(&line, "ProxyCommand");
    if (via) {
        buf_puts(&line, " ssh -T");
        put_word(&line, via, NULL);
    }
    put_word(&line, berth, via);
    buf_puts(&line, " ssh --proxy");
    VEC_EACH(option, options)
        put_word(&line, *option, via);
    buf_puts(&line, " %n");
    strv_add(settings, line.data);
}

int ssh_settings_make(struct strv *settings, struct api *api, const struct strv *options,
                      const char *via, struct error *err)
{
    AUTO(free) char *user = NULL;
    TRY(caller_name(api, &user, err));
    add_proxy(settings, options, via);
    add_quoted(settings, "User", user ?: "");
    if (!via)
        TRY(add_key(settings, err));
    strv_add_all(settings, fixed_settings, COUNT_OF(fixed_settings));
    VEC_EACH(line, settings)
        if (strpbrk(*line, "\r\n"))
            return fail(err, -EINVAL, "ssh's settings cannot hold a line break, as in '%.200s'",
                        *line);
    return 0;
}

int ssh_execute(struct api *api, const char *job, const struct strv *options,
                const struct strv *command, struct error *err)
{
    AUTO(strv) struct strv settings = { 0 }, words = { 0 };
    TRY(ssh_settings_make(&settings, api, &(struct strv){ 0 }, NULL, err));
    /* A connection that the user's own settings share might be to another cluster's job. */
    ADD_WORDS(&words, "ssh", "-o", "ControlPath none");
    VEC_EACH(line, &settings)
        ADD_WORDS(&words, "-o", *line);
    strv_add_all(&words, options->items, options->count);
    strv_add(&words, "--");
    strv_adopt(&words, xasprintf("%s" SSH_HOST_SUFFIX, job));
    strv_add_all(&words, command->items, command->count);
    execvp(words.items[0], words.items);
    return fail_to_run(words.items[0], err);
}

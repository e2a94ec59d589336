/* Which controller a command talks to. */
#include "api/api.h"
#include "base/file.h"
#include "base/state.h"
#include "base/units.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

char *api_login_path(void)
{
    AUTO(free) char *folder = state_user_folder("XDG_CONFIG_HOME", ".config");
    return path_join(folder, "login");
}

int api_login_write(const char *path, const struct strv *addresses, const char *token,
                    struct error *err)
{
    AUTO(buf) struct buf ticket = { 0 };
    buf_puts(&ticket, "https://");
    strv_join(&ticket, addresses, ",");
    buf_printf(&ticket, "/%s\n", token);
    return file_replace(path, ticket.data, 0600, err);
}

static int use_remote(struct api *api, const char *ticket, const char *token, struct error *err)
{
    TRY(ticket_parse(ticket, &api->addresses, &api->token, err));
    if (token)
        str_set(&api->token, token);
    /* It goes into a header. */
    for (const char *at = api->token ?: ""; *at; at++)
        if (*at <= ' ' || *at > '~')
            return fail(err, -EINVAL, "the token holds a blank or a character that no token has");
    return 0;
}

static int use_login(struct api *api, const char *path, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, 64 * KIB, &text, err));
    buf_putc(&text, '\n');
    api->login_path = xstrdup(path);
    int rc = use_remote(api, str_trim(text.data), NULL, err);
    return rc < 0 ? fail_wrap(err, rc, "%s", path) : 0;
}

int api_discover(struct api *api, struct error *err)
{
    if (variable("BERTH_URL")) {
        int rc = use_remote(api, variable("BERTH_URL"), variable("BERTH_TOKEN"), err);
        return rc < 0 ? fail_wrap(err, rc, "BERTH_URL") : 0;
    }
    api->socket_path = xstrdup(variable("BERTH_SOCKET"));
    if (api->socket_path)
        return 0;
    AUTO(free) char *folder = state_folder();
    AUTO(free) char *own = path_join(folder, STATE_SOCKET);
    if (!variable("BERTH_STATE") && !file_exists(own)) {
        AUTO(free) char *login = api_login_path();
        if (file_exists(login))
            return use_login(api, login, err);
        if (file_exists(STATE_OF_MACHINE "/" STATE_SOCKET))
            str_set(&own, STATE_OF_MACHINE "/" STATE_SOCKET);
    }
    AUTO(free) char *state = path_parent(own);
    api->detour_path = path_join(state, STATE_DETOUR);
    api->socket_path = TAKE(own);
    return 0;
}

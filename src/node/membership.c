#include "node/membership.h"

#include <stdio.h>
#include <unistd.h>

#include "api/api.h"
#include "base/file.h"
#include "base/state.h"
#include "net/tls.h"

#define RECORD struct membership
static const struct member members[] = {
    { MEMBER("addresses", TEXTS, addresses) },
    { MEMBER("key", TEXT, key) },
    { MEMBER("controllers", TEXTS, controllers) },
    { 0 },
};
static const struct record_type membership_type = { sizeof(RECORD), members };

void membership_cleanup(struct membership *membership)
{
    record_clear(&membership_type, membership);
}

bool membership_exists(const char *folder)
{
    AUTO(free) char *path = path_join(folder, STATE_NODE_KEY);
    return file_exists(path);
}

int membership_load(const char *folder, struct membership *membership, struct error *err)
{
    AUTO(free) char *path = path_join(folder, STATE_NODE_KEY);
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read_text(path, 64 * KIB, &text, err));
    if (record_parse(&membership_type, membership, buf_text(&text), err) == 0 && membership->key &&
        membership->addresses.count)
        return 0;
    error_set(err, "%s is damaged", path);
    return fail_hint(err, -EINVAL, "remove the node from the cluster, and join again");
}

int membership_save(const char *folder, const struct membership *membership, struct error *err)
{
    AUTO(free) char *path = path_join(folder, STATE_NODE_KEY);
    AUTO(buf) struct buf text = { 0 };
    record_put(&text, NULL, &membership_type, membership);
    return file_replace(path, text.data, 0600, err);
}

int membership_join(const char *folder, const char *name, const char *invitation, struct error *err)
{
    AUTO(api) struct api api = API_CLOSED;
    if (ticket_parse(invitation, &api.addresses, &api.token, err) < 0 || !secret_pin(api.token) ||
        strpbrk(api.token, " \t\r\n")) {
        error_set(err, "that is not an invitation");
        return fail_hint(err, -EINVAL, "paste the whole line that `berth node invite` prints");
    }
    AUTO(free) char *key = xasprintf("%s.%s", tls_secret().text, secret_pin(api.token));
    AUTO(free) char *path = path_join(folder, STATE_NODE_KEY), *draft = xasprintf("%s.new", path);
    AUTO(buf) struct buf text = { 0 }, body = { 0 };
    record_put(&text, NULL, &membership_type, &(struct membership){ api.addresses, key });
    json_open(&body, NULL, '{');
    json_put_text(&body, "name", name);
    json_put_text(&body, "key_hash", tls_hash(key, strlen(key)).text);
    json_close(&body, '}');

    /* The key is on disk before the invitation is spent on it. */
    TRY(file_replace(draft, text.data, 0600, err));
    int rc = api_call(&api, &(struct api_call){ "POST", "/nodes", body.data }, NULL, err);
    if (rc == 0 && rename(draft, path) < 0)
        rc = fail_errno(err, "cannot write %s", path);
    unlink(draft);
    return rc;
}

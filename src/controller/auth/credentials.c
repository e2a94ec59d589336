#include "controller/auth/credentials.h"

#include "base/log.h"
#include "base/system.h"
#include "base/wording/access.h"
#include "controller/auth/people.h"
#include "controller/core/events.h"
#include "net/tls.h"
#include "store/read.h"

/* Enough to invite every node of a large cluster at once. */
static const size_t most_per_user = 20000;

#define RECORD struct credential
static const struct member members[] = {
    { MEMBER("id", TEXT, id) },
    { MEMBER("kind", TEXT, kind) },
    { MEMBER("name", TEXT, name) },
    { MEMBER("user", TEXT, user) },
    { MEMBER("created_ms", INT, created_ms) },
    { MEMBER("expires_ms", INT, expires_ms), .nullable = true },
    { MEMBER("access", FLAG, access) },
    { MEMBER("is_login", FLAG, is_login) },
    { MEMBER("by_password", FLAG, by_password) },
    { MEMBER("parent", TEXT, parent) },
    { MEMBER("refresh_token", TEXT, refresh_token) },
    { 0 },
};
static const struct record_type credential_type = { sizeof(RECORD), members };

static struct credential *credential_add(struct controller *ctl, const char *hash)
{
    struct credential *credential = NEW(struct credential);
    record_clear(&credential_type, credential);
    credential->hash = xstrdup(hash);
    HASH_ADD_KEYPTR(hh, ctl->credentials, credential->hash, strlen(hash), credential);
    return credential;
}

static void credential_free(struct controller *ctl, struct credential *credential)
{
    HASH_DEL(ctl->credentials, credential);
    record_clear(&credential_type, credential);
    free(credential->hash);
    free(credential);
}

void credentials_review(struct controller *ctl, const char *user)
{
    trigger_after(ctl->stream_review, 0);
    /* This makes her open pages call the API, and so find out whether they have been logged out. */
    events_note(ctl, TOPIC_SESSIONS, user);
}

void credential_revoke(struct controller *ctl, const struct credential *credential)
{
    controller_save(ctl, "credential", credential->hash, NULL, NULL);
    credentials_review(ctl, credential->user);
    credential_free(ctl, (struct credential *)credential);
}

void credential_note_language(const struct credential *login, const char *tag)
{
    if (tag && str_is_name(tag) && strlen(tag) < sizeof login->language)
        memcpy(((struct credential *)login)->language, tag, strlen(tag) + 1);
}

bool credentials_held_by(const struct controller *ctl, const char *user)
{
    HASH_EACH(credential, ctl->credentials)
        if (str_equal(credential->user, user))
            return true;
    return false;
}

void credentials_revoke_all(struct controller *ctl, const char *user)
{
    HASH_EACH(credential, ctl->credentials)
        if (str_equal(credential->user, user))
            credential_revoke(ctl, credential);
}

void credentials_end_logins(struct controller *ctl, const char *user, const char *kept)
{
    HASH_EACH(credential, ctl->credentials) {
        bool is_login = credential->is_login || str_equal(credential->kind, CREDENTIAL_BROWSER) ||
                        str_equal(credential->kind, CREDENTIAL_LOGIN);
        if (is_login && str_equal(credential->user, user) && !str_equal(credential->hash, kept))
            credential_revoke(ctl, credential);
    }
}

static bool has_expired(const struct credential *credential, int64_t now_ms)
{
    return credential->expires_ms != NONE && credential->expires_ms <= now_ms;
}

void credential_save(struct controller *ctl, const struct credential *credential)
{
    controller_save(ctl, "credential", credential->hash, &credential_type, credential);
}

int credential_issue(struct controller *ctl, const struct credential *model, int64_t lifetime_s,
                     const struct credential **ret, char **secret, struct error *err)
{
    int64_t now_ms = controller_now_ms(ctl);
    size_t held = 0;
    TRY(people_check_open(ctl, model->user, err));
    HASH_EACH(other, ctl->credentials) {
        if (has_expired(other, now_ms))
            credential_revoke(ctl, other);
        else
            held += str_equal(other->user, model->user);
    }
    if (held >= most_per_user)
        return fail_as(err, too_many_tokens, .user = model->user, .count = held);
    *secret = xasprintf("%s.%s", tls_secret().text, ctl->pin.text);
    struct credential *credential = credential_add(ctl, tls_hash(*secret, strlen(*secret)).text);
    record_copy(&credential_type, credential, model);
    credential->id = xstrndup(system_random_id().text, 12);
    credential->created_ms = now_ms;
    credential->expires_ms = lifetime_s == NONE ? NONE : now_ms + lifetime_s * 1000;
    credential_save(ctl, credential);
    *ret = credential;
    return 0;
}

struct credential *credential_find_stored(const struct controller *ctl, const char *hash)
{
    struct credential *credential = NULL;
    if (hash)
        HASH_FIND_STR(ctl->credentials, hash, credential);
    return credential;
}

static const struct credential *find_unexpired(struct controller *ctl, const char *hash)
{
    const struct credential *credential = credential_find_stored(ctl, hash);
    bool good = credential && !has_expired(credential, controller_now_ms(ctl)) &&
                (!credential->parent || find_unexpired(ctl, credential->parent));
    return good ? credential : NULL;
}

void credentials_drop_loose_ends(struct controller *ctl)
{
    HASH_EACH(credential, ctl->credentials) {
        if (!credential->parent)
            continue;
        if (find_unexpired(ctl, credential->hash))
            credential_find_stored(ctl, credential->parent)->has_child = true;
        else
            credential_revoke(ctl, credential);
    }
    HASH_EACH(credential, ctl->credentials) {
        if (!credential->has_child && str_equal(credential->kind, CREDENTIAL_SIGN_IN))
            credential_revoke(ctl, credential);
        else
            credential->has_child = false;
    }
}

const struct credential *credential_find(struct controller *ctl, const char *hash)
{
    const struct credential *credential = find_unexpired(ctl, hash);
    bool is_open =
        credential && people_check_open(ctl, credential->user, &(struct error){ 0 }) == 0;
    return is_open ? credential : NULL;
}

int credential_check(struct controller *ctl, const char *secret, const char *kind,
                     const struct credential **ret, struct error *err)
{
    struct label hash = tls_hash(secret ?: "", strlen(secret ?: ""));
    const struct credential *credential = find_unexpired(ctl, hash.text);
    if (credential && str_equal(credential->kind, kind)) {
        *ret = credential;
        return 0;
    }
    if (str_equal(kind, CREDENTIAL_TOKEN))
        return fail_as(err, token_invalid);
    if (str_equal(kind, CREDENTIAL_INVITATION))
        return fail_as(err, invitation_invalid);
    if (str_equal(kind, CREDENTIAL_LOGIN))
        return fail_as(err, login_link_invalid);
    return fail_as(err, login_invalid);
}

static int load_credential(void *ctl, const char *hash, const char *json, struct error *err)
{
    struct credential *credential = credential_add(ctl, hash);
    int rc = record_parse(&credential_type, credential, json, err);
    if (rc < 0 || !credential->user)
        credential_free(ctl, credential);
    return rc;
}

int identity_open(const char *json, SSL_CTX **tls, struct label *pin, char **machine_key,
                  struct error *err)
{
    AUTO(json) json_t *identity = NULL;
    TRY(json_parse_object(json, strlen(json), &identity, err));
    const char *pem = json_get_string(identity, "pem") ?: "";
    TRY(tls_server_context(pem, tls, pin, err));
    if (machine_key)
        *machine_key = xasprintf("%s.%s", tls_hash(pem, strlen(pem)).text, pin->text);
    return 0;
}

static int load_identity(void *ret, const char *name, const char *json, struct error *err)
{
    str_set(ret, json);
    return 0;
}

static int make_identity(char **ret, struct error *err)
{
    AUTO(free) char *pem = NULL;
    TRY(tls_make_identity(&pem, err));
    struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_put_text(&json, "pem", pem);
    json_close(&json, '}');
    *ret = json.data;
    return 0;
}

/* A key that cannot be read is not replaced in the store, since every node has pinned it. */
static int take_identity(struct controller *ctl, struct error *err)
{
    AUTO(free) char *identity = NULL, *makeshift = NULL;
    char **machine_key = ctl->leadership ? &ctl->machine_key : NULL;
    TRY(read_objects(store_reader(ctl->store), "identity", load_identity, &identity, err));
    if (!identity) {
        TRY(make_identity(&identity, err));
        store_put_object(ctl->store, "identity", "controller", identity);
    }
    if (identity_open(identity, &ctl->tls, &ctl->pin, machine_key, err) == 0)
        return 0;
    log_line("the record of the controller's key is damaged, so other machines will refuse it "
             "until you restore a backup: %s",
             err->message);
    TRY(make_identity(&makeshift, err));
    return identity_open(makeshift, &ctl->tls, &ctl->pin, machine_key, err);
}

int credentials_load(struct controller *ctl, struct error *err)
{
    TRY(take_identity(ctl, err));
    return read_objects(store_reader(ctl->store), "credential", load_credential, ctl, err);
}

void credentials_close(struct controller *ctl)
{
    HASH_EACH(credential, ctl->credentials)
        credential_free(ctl, credential);
    SSL_CTX_free(ctl->tls);
    free(ctl->machine_key);
}

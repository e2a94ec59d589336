/* Managing the accounts of people who have no Unix login. */
#include <pwd.h>

#include "base/log.h"
#include "base/wording/access.h"
#include "base/wording/general.h"
#include "controller/api/api.h"
#include "controller/auth/account_changes.h"
#include "controller/auth/credentials.h"
#include "controller/auth/guests.h"
#include "controller/auth/people.h"
#include "controller/core/events.h"
#include "controller/http/account_checks.h"
#include "controller/http/forked_call.h"
#include "net/password.h"

static const size_t shortest_password = 8;

struct user {
    char *name, *password;
    bool admin, has_password;
    int64_t created_ms;
    bool is_in_admins;
};

#define RECORD struct user
static const struct member new_user_members[] = {
    { MEMBER("name", NAME, name), "What she logs in as; it must be no Unix account's name" },
    { MEMBER("password", TEXT, password), "At least 8 bytes; with none, only a link logs her in",
      .max = MAX_PASSWORD_BYTES },
    { MEMBER("admin", FLAG, admin), "Whether she is an admin" },
    { 0 },
};
static const struct record_type new_user_type = { sizeof(RECORD), new_user_members };
static const struct record_type change_type = { sizeof(RECORD), new_user_members + 1 };

static const struct member user_members[] = {
    { MEMBER("name", TEXT, name), "What she logs in as", .always = true },
    { MEMBER("admin", FLAG, admin), "Whether she is an admin" },
    { MEMBER("in_admins", FLAG, is_in_admins),
      "Whether the configuration's `admins` makes her one, which no change here undoes" },
    { MEMBER("has_password", FLAG, has_password), "Whether she has a password yet" },
    { MEMBER("created_ms", INT, created_ms), "When the account was made" },
    { 0 },
};
static const struct record_type user_type = { sizeof(RECORD), user_members };
#undef RECORD

struct names {
    struct strv names;
};

#define RECORD struct names
static const struct member unix_admin_members[] = {
    { MEMBER("unix_admins", TEXTS, names),
      "The other admins: the cluster's owner, and then those in `admins`" },
    { "has_nodes", MEMBER_FLAG, .help = "Whether any node can run the jobs of these accounts" },
    { 0 },
};
static const struct record_type unix_admins_type = { sizeof(RECORD), unix_admin_members };

static const struct member name_members[] = {
    { MEMBER("names", TEXTS, names), "Users' names", .max = 4 * KIB },
    { 0 },
};
static const struct record_type names_type = { sizeof(RECORD), name_members };

static void put_user(struct call *call, const struct guest *guest)
{
    bool is_listed = access_lists_as_admin(call->ctl, guest->name);
    struct user user = { .name = guest->name,
                         .admin = guest->admin || is_listed,
                         .has_password = guest->password_hash,
                         .created_ms = guest->created_ms,
                         .is_in_admins = is_listed };
    record_put_chosen(&call->reply, NULL, &user_type, &user, RECORD_ALL);
}

static int by_name(const struct guest *a, const struct guest *b)
{
    return str_compare_natural(a->name, b->name);
}

static void put_unix_admins(struct call *call)
{
    const struct controller *ctl = call->ctl;
    AUTO(strv) struct strv names = { 0 };
    strv_add(&names, ctl->owner);
    VEC_EACH(name, &controller_config(ctl)->admins)
        if (!str_equal(*name, ctl->owner) && !guest_find(ctl, *name) &&
            access_lists_as_admin(ctl, *name))
            strv_add(&names, *name);
    json_put_list(&call->reply, "unix_admins", &names);
}

static int get_users(struct call *call, struct error *err)
{
    HASH_SORT(call->ctl->guests, by_name);
    call_open_list(call);
    HASH_EACH(guest, call->ctl->guests)
        put_user(call, guest);
    json_close(&call->reply, ']');
    put_unix_admins(call);
    cluster_refresh(call->ctl->cluster);
    json_put_bool(&call->reply, "has_nodes", cluster_has_node_for(call->ctl->cluster, NULL, true));
    json_close(&call->reply, '}');
    return call_reply(call);
}

static int find_unknown_users(struct call *call, struct buf *out, struct error *err)
{
    AUTO(strv) struct strv unknown = { 0 };
    VEC_EACH(name, &((struct names *)call->query)->names)
        if (!guest_or_unix_user_exists(call->ctl, *name))
            strv_add(&unknown, *name);
    record_put_chosen(out, NULL, &names_type, &(struct names){ unknown }, RECORD_ALL);
    return 0;
}

static int get_unknown_users(struct call *call, struct error *err)
{
    return call_in_child(call, find_unknown_users, NULL, err);
}

static int find_guest(struct call *call, struct guest **ret, struct error *err)
{
    if (!call_may_act_for(call, call->argument))
        return fail_as(err, changing_other_account);
    if ((*ret = guest_find(call->ctl, call->argument)))
        return 0;
    return fail_as(err, no_such_guest, .user = call->argument);
}

static int check_name(const struct controller *ctl, const char *name, struct error *err)
{
    if (!name || !name[strspn(name, "0123456789")] || *name == '.')
        return fail_as(err, invalid_account_name);
    if (guest_find(ctl, name))
        return fail_as(err, account_exists, .user = name);
    if (HASH_COUNT(ctl->guests) >= MAX_GUESTS)
        return fail_as(err, too_many_accounts, .most = MAX_GUESTS);
    return 0;
}

/* This asks the directory service, so it must not run on the event loop. */
static int check_has_no_login(const char *name, struct error *err)
{
    if (!getpwnam(name))
        return 0;
    return fail_as(err, account_has_unix_login, .user = name);
}

static int check_and_hash(struct call *call, struct buf *out, struct error *err)
{
    const struct user *asked = call->body;
    if (!call->argument) {
        TRY(check_name(call->ctl, asked->name, err));
        TRY(check_has_no_login(asked->name, err));
    }
    if (!asked->password)
        return 0;
    AUTO(free) char *hash = password_hash(asked->password);
    buf_puts(out, hash ?: "");
    return hash ? 0 : fail_as(err, controller_short_of_memory);
}

/* `hash` is empty if the password stays as it is. */
static int save_user(struct call *call, const struct buf *hash, struct error *err)
{
    const struct user *asked = call->body;
    struct guest *guest = NULL;
    if (call->argument)
        TRY(find_guest(call, &guest, err));
    else
        TRY(check_name(call->ctl, asked->name, err));
    if (!guest) {
        people_start_afresh(call->ctl, asked->name);
        guest = guest_add(call->ctl, asked->name);
        guest->created_ms = controller_now_ms(call->ctl);
    }
    /* Whoever knew the old password, or was sent a link in place of one, is logged out. */
    if (hash->length) {
        credentials_end_logins(call->ctl, guest->name, call->caller.credential);
        str_set(&guest->password_hash, hash->data);
    }
    if (json_has(call->json, "admin"))
        guest->admin = asked->admin;
    guest_save(call->ctl, guest);
    /* Her open pages read her role again. */
    events_note(call->ctl, TOPIC_CONFIG, guest->name);
    log_line("%s %s the account %s%s", call->caller.user, call->argument ? "changed" : "made",
             guest->name, guest->admin ? ", an admin" : "");
    put_user(call, guest);
    return call_reply_after_commit(call);
}

static int on_user(struct call *call, struct error *err)
{
    const struct user *asked = call->body;
    if (json_has(call->json, "admin") && !call_use_admin(call))
        return fail_as(err, changing_admins);
    /* With a password, she could go on logging in after the provider had dropped her. */
    if (asked->password && call->caller.sign_in && str_equal(call->argument, call->caller.user))
        return fail_as(err, password_is_providers);
    if (asked->password && strlen(asked->password) < shortest_password)
        return fail_as(err, password_too_short, .least = shortest_password);
    return call_in_child(call, check_and_hash, save_user, err);
}

static int post_reset(struct call *call, struct error *err)
{
    struct guest *guest;
    TRY(find_guest(call, &guest, err));
    if (str_equal(guest->name, call->caller.user))
        return fail_as(err, resetting_own_account);
    str_set(&guest->password_hash, NULL);
    guest_save(call->ctl, guest);
    credentials_revoke_all(call->ctl, guest->name);
    log_line("%s reset the account %s", call->caller.user, guest->name);
    return call_reply_after_commit(call);
}

static int delete_user(struct call *call, struct error *err)
{
    struct guest *guest;
    TRY(find_guest(call, &guest, err));
    person_meet(call->ctl, guest->name);
    people_start_afresh(call->ctl, guest->name);
    guest_remove(call->ctl, guest);
    return call_reply_after_commit(call);
}

static int check_has_login(struct call *call, struct buf *out, struct error *err)
{
    if (getpwnam(call->argument))
        return 0;
    return fail_as(err, no_such_user, .user = call->argument);
}

static int delete_credentials(struct call *call, struct error *err)
{
    if (!guest_find(call->ctl, call->argument) && !credentials_held_by(call->ctl, call->argument))
        return call_in_child(call, check_has_login, NULL, err);
    credentials_revoke_all(call->ctl, call->argument);
    return call_reply_after_commit(call);
}

static int post_inherit(struct call *call, struct error *err)
{
    if (account_check_defers_grant(call, call->argument))
        return 0;
    struct person *person = person_find(call->ctl, call->argument);
    if (!person)
        return fail_as(err, user_never_seen, .user = call->argument);
    person_inherit(call->ctl, person);
    return call_reply_after_commit(call);
}

const struct route user_routes[] = {
    { "GET", "/api/v1/users", FOR_ADMINS, get_users, "The accounts of people with no Unix login",
      .reply = &user_type, .list = "users", .beside = &unix_admins_type },
    { "GET", "/api/v1/unknown-users", FOR_ADMINS, get_unknown_users,
      "Which of some names have no such account, nor a Unix one on the controller's machine",
      .query = &names_type, .reply = &names_type },
    { "POST", "/api/v1/users", FOR_ADMINS, on_user, "Make such an account",
      .body = { &new_user_type }, .reply = &user_type, .creates = true },
    { "PATCH", "/api/v1/users/{name}", FOR_PEOPLE, on_user,
      "Change one's own password; for an admin, anyone's password or role",
      .body = { &change_type }, .reply = &user_type },
    { "DELETE", "/api/v1/users/{name}", FOR_ADMINS, delete_user,
      "Remove an account, with its tokens and logins, and stop and hold its jobs" },
    { "POST", "/api/v1/users/{name}/reset", FOR_ADMINS, post_reset,
      "Forget an account's password, and end its tokens, links and logins" },
    { "POST", "/api/v1/users/{name}/inherit", FOR_ADMINS, post_inherit,
      "Give a user the jobs, and the place in `admins`, of earlier accounts with her name" },
    { "DELETE", "/api/v1/users/{name}/credentials", FOR_ADMINS, delete_credentials,
      "End the tokens, links and logins of any user, Unix ones included" },
    { 0 },
};

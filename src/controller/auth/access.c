#include "controller/auth/access.h"

#include "base/wording/access.h"
#include "controller/auth/browser.h"
#include "controller/auth/credentials.h"
#include "controller/auth/guests.h"
#include "controller/auth/identities.h"
#include "controller/auth/people.h"
#include "controller/jobs/attempt_parts.h"
#include "controller/nodes/node_link.h"
#include "net/tls.h"

void caller_cleanup(struct caller *caller)
{
    free(caller->user);
    free(caller->node);
    free(caller->credential);
    free(caller->through);
    free(caller->pass);
    free(caller->sign_in);
}

const char *access_secret(const struct http_request *request)
{
    const char *header = env_get(&request->headers, "authorization") ?: "";
    return strncasecmp(header, "Bearer ", 7) == 0 ? header + 7 : NULL;
}

/* This compares hashes, so that its timing reveals nothing about the key. */
static bool has_machine_key(const struct controller *ctl, const struct http_request *request)
{
    const char *key = access_secret(request), *own = ctl->machine_key;
    return key && own &&
           str_equal(tls_hash(key, strlen(key)).text, tls_hash(own, strlen(own)).text);
}

/* The pass includes the hash of the node's key, because its name can go to another machine. */
static char *pass_of_node(const struct node *node)
{
    return node && node->key_hash ? xasprintf("%s %s", node->name, node->key_hash) : NULL;
}

bool access_pass_is_good(struct controller *ctl, const char *pass)
{
    if (!strchr(pass, ' '))
        return credential_find(ctl, pass);
    AUTO(free) char *name = xstrndup(pass, strcspn(pass, " "));
    AUTO(free) char *present = pass_of_node(cluster_node(ctl->cluster, name));
    return str_equal(pass, present);
}

/* A node that has joined shows its own key. A node on a controller's machine has none: it comes
 * over the Unix socket as the cluster's owner, or shows the controllers' key. */
static bool is_that_node(const struct controller *ctl, const struct http_request *request,
                         const struct node *node)
{
    const char *key = access_secret(request);
    if (!key)
        return request->peer->local && request->peer->uid == ctl->owner_uid;
    if (!node)
        return false;
    if (!node->key_hash)
        return has_machine_key(ctl, request);
    return str_equal(node->key_hash, tls_hash(key, strlen(key)).text);
}

static int identify_node(struct controller *ctl, const struct http_request *request,
                         struct caller *caller, struct error *err)
{
    const char *name = env_get(&request->headers, "berth-node"), *key = access_secret(request);
    /* A relay that names no user carries the node's own calls. */
    if (request->peer->relay_node && !request->peer->relay_user &&
        cluster_node(ctl->cluster, request->peer->relay_node)) {
        caller->node = xstrdup(request->peer->relay_node);
        caller->pass = pass_of_node(cluster_node(ctl->cluster, caller->node));
        return 0;
    }
    if (!name || !str_is_name(name) || request->peer->relay_node)
        return fail_as(err, only_for_nodes);
    const struct node *node = cluster_node(ctl->cluster, name);
    if (node && node->key_hash && !key)
        return fail_as(err, node_name_of_other_machine, .node = name);
    if (!is_that_node(ctl, request, node))
        return fail_as(err, node_key_unknown, .node = name);
    caller->node = xstrdup(name);
    caller->pass = pass_of_node(node);
    return 0;
}

static int identify_relayed(struct controller *ctl, const struct http_peer *peer,
                            struct caller *caller, struct error *err)
{
    const struct node *node = cluster_node(ctl->cluster, peer->relay_node);
    const char *only_user = node ? node->hardware.only_user : NULL;
    bool runs_a_job = attempt_parts_have_user(ctl, peer->relay_node, peer->relay_user);
    caller->person = node && node->access && (!only_user || str_equal(only_user, peer->relay_user));
    for (const struct job *job = node ? node_link_jobs(node) : NULL; job && !caller->person;
         job = job->next_on_node)
        runs_a_job = runs_a_job || str_equal(job->submission->user, peer->relay_user);
    if (!caller->person && !runs_a_job)
        return fail_as(err, node_cannot_vouch, .node = peer->relay_node);
    caller->user = xstrdup(peer->relay_user);
    caller->through = caller->person ? NULL : xstrdup(peer->relay_node);
    caller->pass = pass_of_node(node);
    return 0;
}

/* A throw-away id has no name, and belongs to a different person from one job to the next. */
static bool is_throwaway(const struct controller *ctl, const char *user)
{
    int64_t id;
    if (!scan_digits(&user, &id) || *user)
        return false;
    HASH_EACH(section, ctl->cluster->config->sections[SECTION_NODE])
        if (ranges_rank(&((struct node_config *)section)->throwaway_ids, id) >= 0)
            return true;
    return false;
}

static bool is_admin_withheld(const struct controller *ctl, const char *user)
{
    const struct person *person = person_find(ctl, user);
    return person && person->admin_withheld;
}

bool access_lists_as_admin(const struct controller *ctl, const char *user)
{
    return strv_contains(&controller_config(ctl)->admins, user) && !is_admin_withheld(ctl, user);
}

static int identify_user(struct controller *ctl, const struct http_request *request,
                         struct caller *caller, struct error *err)
{
    const struct http_peer *peer = request->peer;
    const struct credential *shown = NULL;
    AUTO(free) char *cookie = browser_cookie(ctl, request, COOKIE_PORTAL);
    if (access_secret(request)) {
        TRY(credential_check(ctl, access_secret(request), CREDENTIAL_TOKEN, &shown, err));
    } else if (cookie) {
        TRY(browser_check_api(ctl, request, err));
        if (credential_check(ctl, cookie, CREDENTIAL_BROWSER, &shown, err) < 0)
            return fail_as(err, logged_out);
        credential_note_language(shown, http_header(request, "berth-language"));
    } else if (peer->relay_user) {
        TRY(identify_relayed(ctl, peer, caller, err));
    } else if (peer->local) {
        *caller = (struct caller){ xstrdup(peer->local_user), .person = true };
    } else {
        return fail_as(err, token_missing);
    }
    if (shown)
        *caller = (struct caller){ xstrdup(shown->user), .person = true,
                                   .credential = xstrdup(shown->hash), .pass = xstrdup(shown->hash),
                                   .sign_in = xstrdup(shown->parent) };
    if (is_throwaway(ctl, caller->user))
        return fail_as(err, throwaway_id_refused);
    const struct guest *guest = guest_find(ctl, caller->user);
    if (guest && !shown)
        return fail_as(err, guest_shadows_unix_account, .user = guest->name);
    bool is_listed = access_lists_as_admin(ctl, caller->user) ||
                     (caller->sign_in && identity_is_admin(ctl, caller->user));
    caller->admin = caller->person &&
                    (str_equal(caller->user, ctl->owner) || (guest && guest->admin) || is_listed);
    caller->first_job_id = people_first_job_id(ctl, caller->user);
    return 0;
}

bool access_allows_address(const struct cluster_config *config, const char *address)
{
    const struct strv loopback = { (char *[]){ "127.0.0.0/8", "::1" }, 2 };
    return !config->allow_from.count || networks_contain(&loopback, address) ||
           networks_contain(&config->allow_from, address);
}

int access_check_address(const struct controller *ctl, const struct http_peer *peer,
                         struct error *err)
{
    if (peer->local || peer->relay_node ||
        access_allows_address(controller_config(ctl), peer->address))
        return 0;
    return fail_as(err, address_not_allowed, .address = peer->address);
}

/* A node's name passes from one pilot to the next, but the earlier pilot's connections must not
 * stay valid. */
static int check_relay(const struct controller *ctl, const struct http_peer *peer,
                       struct error *err)
{
    const struct node *node = cluster_node(ctl->cluster, peer->relay_node);
    if (str_equal(peer->relay_key, node ? node->key_hash : NULL))
        return 0;
    return fail_as(err, relay_node_removed, .node = peer->relay_node);
}

int access_admit(struct controller *ctl, const struct http_request *request, enum audience audience,
                 struct caller *caller, struct error *err)
{
    if (request->peer->relay_node)
        TRY(check_relay(ctl, request->peer, err));
    switch (audience) {
    case FOR_ANYONE:
        return 0;
    case FOR_NODES:
        return identify_node(ctl, request, caller, err);
    case FOR_CONTROLLERS:
        return has_machine_key(ctl, request) ? 0 : fail_as(err, only_for_controllers);
    case FOR_USERS:
        return identify_user(ctl, request, caller, err);
    case FOR_PEOPLE:
        TRY(identify_user(ctl, request, caller, err));
        return caller->person ? 0 : fail_as(err, not_for_jobs);
    case FOR_ADMINS:
        TRY(identify_user(ctl, request, caller, err));
        if (caller->admin)
            return 0;
        error_set_as(err, only_for_admins);
        if (is_admin_withheld(ctl, caller->user))
            return fail_hint_as(err, -EPERM, hint_admin_of_earlier_account);
        return fail_hint_as(err, -EPERM, hint_admins, .owner = ctl->owner);
    default:
        return fail_as(err, route_closed);
    }
}

bool caller_owns(const struct caller *caller, const struct submission *submission)
{
    return str_equal(caller->user, submission->user) && submission->id >= caller->first_job_id;
}

bool caller_may_manage(const struct caller *caller, const struct submission *submission)
{
    return caller->admin || caller_owns(caller, submission);
}

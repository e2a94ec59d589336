/* Who is calling. Identity comes from the kernel or from a secret, and never from a claim. */
#pragma once

#include "controller/core/controller.h"

/* Who may call a route. */
enum audience {
    FOR_NOBODY,
    FOR_ANYONE,
    FOR_USERS,  /* a person, or one of her jobs */
    FOR_PEOPLE, /* a person; or her job, but only on an access node */
    FOR_ADMINS,
    FOR_NODES,
    FOR_CONTROLLERS,
};

struct caller {
    char *user; /* one of `user` and `node` is set */
    char *node;
    bool person, admin;
    int64_t first_job_id; /* jobs below this belong to an earlier holder of her name */
    char *credential;     /* the hash of the token or login that was shown, if any */
    char *through;        /* the ordinary node that claims to speak for `user`, if any */
    char *pass;           /* the credential or node that admitted her; her streams end with it */
    char *sign_in;        /* the hash of the sign-in that her credential comes from, if any */
};

void caller_cleanup(struct caller *caller);
/* Refuses an address that `allow_from` does not include. The controller's own machine is always
 * allowed. */
int access_check_address(const struct controller *ctl, const struct http_peer *peer,
                         struct error *err);
/* Identifies the sender of a request, and refuses one who is not in the audience. */
int access_admit(struct controller *ctl, const struct http_request *request, enum audience audience,
                 struct caller *caller, struct error *err);
/* Whether the credential or the node that a caller's `pass` names is still valid. */
bool access_pass_is_good(struct controller *ctl, const char *pass);
/* The secret in the Authorization header, or NULL. */
const char *access_secret(const struct http_request *request);
bool caller_owns(const struct caller *caller, const struct submission *submission);
bool caller_may_manage(const struct caller *caller, const struct submission *submission);
/* Whether `allow_from` lets an address in. */
bool access_allows_address(const struct cluster_config *config, const char *address);
/* Whether the configuration's `admins` makes her one. */
bool access_lists_as_admin(const struct controller *ctl, const char *user);

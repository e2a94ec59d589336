/* Which user each person at the OpenID Connect provider is.
 *
 * A person is known by the provider's issuer and its `sub` claim, which she cannot choose and which
 * is never given to anyone else. Her name at the provider counts at most once, when she is linked.
 */
#pragma once

#include "controller/core/controller.h"

struct identity {
    char *user, *issuer, *subject;
    char *name;         /* what the provider last called her, or NULL */
    struct strv groups; /* as the provider last gave them */
    int64_t linked_ms;
    UT_hash_handle hh;
};

extern const struct record_type identity_type;

int identities_load(struct controller *ctl, struct error *err);
void identities_close(struct controller *ctl);

/* These find only identities at the provider that the configuration names now. */
struct identity *identity_of_user(const struct controller *ctl, const char *user);
struct identity *identity_of_subject(const struct controller *ctl, const char *subject);

/* Refuses a user or a subject that is linked already. */
int identity_link(struct controller *ctl, const char *user, const char *subject,
                  struct identity **ret, struct error *err);
/* Ends the logins that came by it, too. False if she has none, at any provider. */
bool identity_unlink(struct controller *ctl, const char *user);
void identity_note_claims(struct controller *ctl, struct identity *identity, const char *name,
                          const struct strv *groups);
/* Call when the configuration has changed. */
void identities_configure(struct controller *ctl);

/* Whether someone in these groups may sign in. */
bool groups_are_admitted(const struct controller *ctl, const struct strv *groups);
bool identity_is_admin(const struct controller *ctl, const char *user);

/* Tokens, invitations, links and the logins of browsers. Only the hash of each secret is kept. */
#pragma once

#include "controller/core/controller.h"

#define CREDENTIAL_TOKEN "token"
#define CREDENTIAL_INVITATION "invitation"
#define CREDENTIAL_LOGIN "login link"
#define CREDENTIAL_BROWSER "login"
#define CREDENTIAL_SIGN_IN "sign-in"
#define CREDENTIAL_APP_LINK "link to a session"
#define CREDENTIAL_APP_PASS "login to sessions"

struct credential {
    char *id, *kind, *name, *user;
    int64_t created_ms, expires_ms; /* the latter is NONE for never */
    bool access;                    /* for an invitation: it makes an access node */
    bool is_login;                  /* for a token: `berth login` made it from a link */
    bool by_password;               /* for a browser's login */
    char *parent;                   /* the hash of a credential with which this one ends */
    char *refresh_token;            /* for a sign-in: the provider's, or NULL */
    int64_t checked_ms;             /* and when that was last tried; it is not stored */
    bool has_child;                 /* only for credentials_drop_loose_ends() */
    char *hash;
    char language[12]; /* of the portal that uses this login, or empty; it is not stored */
    UT_hash_handle hh;
};

/* Reads the cluster's own key from its stored JSON object. `machine_key` may be NULL. */
int identity_open(const char *json, SSL_CTX **tls, struct label *pin, char **machine_key,
                  struct error *err);

int credentials_load(struct controller *ctl, struct error *err);
void credentials_close(struct controller *ctl);

/* Stores a new credential like `model`. Gives the credential in `*ret`, and its secret in
 * `*secret`. */
int credential_issue(struct controller *ctl, const struct credential *model, int64_t lifetime_s,
                     const struct credential **ret, char **secret, struct error *err);
/* -EACCES unless the secret is that of a credential of this kind that is still good. */
int credential_check(struct controller *ctl, const char *secret, const char *kind,
                     const struct credential **ret, struct error *err);
/* `tag` is as in pt-BR. Anything else is ignored. */
void credential_note_language(const struct credential *login, const char *tag);
void credential_revoke(struct controller *ctl, const struct credential *credential);
/* Finds a credential by its hash, which may be NULL. Returns NULL if it has expired, or if its
 * user's account is closed. */
const struct credential *credential_find(struct controller *ctl, const char *hash);
/* Finds it whether or not it is still good. Call credential_save() after changing it. */
struct credential *credential_find_stored(const struct controller *ctl, const char *hash);
void credential_save(struct controller *ctl, const struct credential *credential);
/* Revokes the credentials whose parent has ended, and the sign-ins that have expired or that
 * nothing depends on. */
void credentials_drop_loose_ends(struct controller *ctl);
bool credentials_held_by(const struct controller *ctl, const char *user);
void credentials_revoke_all(struct controller *ctl, const char *user);
/* Revokes a user's logins and unused login links, except the one whose hash is `kept`, if any. */
void credentials_end_logins(struct controller *ctl, const char *user, const char *kept);
/* Closes the streams that a user has open on credentials that are no longer valid. */
void credentials_review(struct controller *ctl, const char *user);

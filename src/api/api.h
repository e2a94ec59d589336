/* The API client. It blocks, keeps its connection, and rides out a restart of the controller or a
 * takeover by another.
 *
 * A refusal comes back as the errno that the controller had, with its message and hint. */
#pragma once

#include "api/wire.h"
#include "base/json.h"
#include "base/json_walk.h"

struct api {
    char *socket_path;     /* or else: */
    struct strv addresses; /* tried in turn */
    char *token;
    char *detour_path,
        *login_path; /* a socket to try after the first, and where the rest came from */
    size_t way;      /* which of the sockets or addresses is in use */
    struct wire wire;
    struct buf input; /* read, and not yet used */
    bool reached;     /* it has connected at least once */
    /* How long to keep trying once `reached`; UNLIMITED for a call that waits for a job. */
    int64_t patience_ms;
    volatile int64_t
        deadline_ms; /* on the steady clock: a call that waits fails with -ETIME then */
    struct early_call *early;
};

#define API_CLOSED ((struct api){ .wire.fd = -1, .patience_ms = 30000, .deadline_ms = UNLIMITED })
void api_cleanup(struct api *api);

/* discover.c: sets where the controller is, by the rules in docs/reference/api.md. It does not
 * connect. */
int api_discover(struct api *api, struct error *err);
/* Where `berth login` keeps its address and token. */
char *api_login_path(void);
int api_login_write(const char *path, const struct strv *addresses, const char *token,
                    struct error *err);

struct api_call {
    const char *method, *path; /* the path is under /api/v1 */
    const char *body;
    const char *retry_key;
    bool raw; /* the body is not JSON, and has this many bytes: */
    size_t length;
    bool once; /* it could take effect twice, so it is not sent again */
    /* If set, it gets the body of a success as it arrives. The call is then never sent again. */
    int (*sink)(void *context, const char *data, size_t length, struct error *err);
    void *context;
    bool upgrade; /* on success, `wire` and `input` are the caller's to use until wire_close() */
    struct buf *text; /* if set, it must be empty, and gets the body of a success */
};

/* `ret` may be NULL. -ECONNRESET if the controller went away and patience ran out. */
int api_call(struct api *api, const struct api_call *call, json_t **ret, struct error *err);
int api_get(struct api *api, const char *path, json_t **ret, struct error *err);
/* Sends a GET now, so that the controller works on it while the caller does something else. Other
 * calls may come before the api_get_text() that takes its reply. */
void api_ask_early(struct api *api, const char *path);
/* `text` must be empty. */
int api_get_text(struct api *api, const char *path, struct buf *text, struct error *err);

/* Appends ?NAME=VALUE or &NAME=VALUE to a path, unless the value is NULL. */
void api_put_query(struct buf *path, const char *name, const char *value);
/* "/COLLECTION/NAME/ACTION", with the name escaped. `action` may be NULL. */
char *api_path(const char *collection, const char *name, const char *action);

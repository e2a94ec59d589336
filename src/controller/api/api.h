/* The tables of routes, and the helpers that the files of this folder share. Each table stands
 * beside its handlers, and routes.c lists them all. */
#pragma once

#include "controller/job_api/job_api.h"

extern const struct route access_routes[];
extern const struct route activity_routes[];
extern const struct route audit_routes[];
extern const struct route backup_routes[];
extern const struct route certificate_routes[];
extern const struct route code_routes[], config_routes[];
extern const struct route controller_routes[];
extern const struct route dial_back_routes[];
extern const struct route event_routes[];
extern const struct route extend_routes[];
extern const struct route home_routes[];
extern const struct route installer_routes[];
extern const struct route launch_routes[];
extern const struct route login_routes[];
extern const struct route metric_routes[];
extern const struct route node_routes[];
extern const struct route occupancy_routes[];
extern const struct route offer_routes[];
extern const struct route reservation_routes[];
extern const struct route session_routes[];
extern const struct route site_routes[];
extern const struct route sign_in_routes[], identity_routes[];
extern const struct route standing_routes[];
extern const struct route entitlement_routes[];
extern const struct route terminal_routes[];
extern const struct route usage_routes[], import_routes[];
extern const struct route user_routes[];

/* sessions.c: the caller's own session that is in the call's path. */
int call_find_session(const struct call *call, struct session **ret, struct error *err);

/* login.c: ends the call with a cookie for `user`. `sign_in` is the hash of the sign-in that the
 * login is to end with, or NULL. */
int login_admit_browser(struct call *call, const char *user, const char *sign_in,
                        struct error *err);
struct label login_client_address(const struct http_request *request);

/* sign_in.c */
int sign_in_require_provider(const struct call *call, struct error *err);
char *sign_in_redirect_uri(const struct call *call);

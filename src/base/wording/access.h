/* Errors about who the caller is, and what she may do.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_WITH_HINT(token_invalid, 401, EACCES,
                "the token has expired, has been revoked, or is not one of this cluster",
                "log in again with `berth login URL`, or get a new one with `berth token create`");
ERROR_WITH_HINT(invitation_invalid, 401, EACCES,
                "the invitation has expired, has been used, or is not one of this cluster",
                "get a new one on the controller's machine");
ERROR_WITH_HINT(login_link_invalid, 401, EACCES,
                "the login link has expired, has been used, or is not one of this cluster",
                "get a new one on the controller's machine");
ERROR_CODE(login_invalid, 401, EACCES,
           "the login has expired, has been ended, or is not one of this cluster");
ERROR_CODE(login_ended_during_call, 401, EACCES,
           "the login or the node that this call came by is no longer good");
ERROR_WITH_HINT(unix_account_expired, 403, EPERM,
                "the Unix account of {user} has expired on {node}", "ask an admin of that machine",
                text(user), text(node));
ERROR_WITH_HINT(unix_account_removed, 403, EPERM,
                "the Unix account of {user} has been removed on {node}",
                "ask an admin of that machine", text(user), text(node));
ERROR_WITH_HINT(unix_account_not_found, 403, EPERM,
                "the Unix account of {user} cannot be found on {node}",
                "ask an admin of that machine", text(user), text(node));
ERROR_CODE(token_for_other_user, 403, EPERM, "only an admin may make a token for someone else");
ERROR_CODE(login_link_for_other_user, 403, EPERM,
           "only an admin may make a login link for someone else");
ERROR_CODE(directory_silent, 503, EAGAIN,
           "the controller's machine gets no answer about accounts; an admin should check its "
           "directory service, with `id USER` there");
ERROR_CODE(too_many_tokens, 409, EBUSY, "{user} already has {count} tokens; revoke some",
           text(user), count(count));
ERROR_CODE(only_for_nodes, 401, EACCES, "only a node may call this");
ERROR_CODE(node_name_of_other_machine, 403, EPERM,
           "the name '{node}' belongs to a node on another machine", text(node));
ERROR_CODE(node_key_unknown, 401, EACCES,
           "the cluster has no node '{node}' with this key; join it again", text(node));
ERROR_WITH_HINT(node_cannot_vouch, 403, EPERM,
                "node '{node}' speaks only for users who have a job running on it",
                "use `berth login`, or have an admin invite this machine with --access",
                text(node));
ERROR_CODE(logged_out, 401, EACCES, "you have been logged out");
ERROR_WITH_HINT(token_missing, 401, EACCES, "this needs a token",
                "get one with `berth token create`, or use `berth login`");
ERROR_CODE(throwaway_id_refused, 403, EPERM,
           "a job that runs under a throw-away id cannot use berth's commands");
ERROR_WITH_HINT(guest_shadows_unix_account, 403, EPERM,
                "berth has an account of its own named {user}, beside your Unix one",
                "an admin can run `berth user remove {user}`", text(user));
ERROR_WITH_HINT(address_not_allowed, 403, EPERM, "this cluster takes no connections from {address}",
                "an admin can add your network to `allow_from`", text(address));
ERROR_CODE(relay_node_removed, 401, EACCES,
           "node '{node}' has left the cluster since it made this connection", text(node));
ERROR_CODE(only_for_controllers, 401, EACCES, "only a controller may call this");
ERROR_CODE(not_for_jobs, 403, EPERM, "a job may not do this for its owner");
ERROR_CODE(only_for_admins, 403, EPERM, "only an admin may do this");
PHRASE(hint_admin_of_earlier_account, "`admins` has your name for an earlier account; an admin can "
                                      "take it off that list and put it back");
PHRASE(hint_admins, "the admins are {owner} and those that the configuration lists", text(owner));
ERROR_CODE(route_closed, 403, EPERM, "nobody may call this");
ERROR_WITH_HINT(logins_throttled, 429, EUSERS,
                "there have been too many wrong passwords; try again in {wait_s}",
                "a link from `berth login` works meanwhile", duration(wait_s));
ERROR_CODE(too_many_directory_lookups, 503, EAGAIN,
           "{count} of your calls wait for the directory service already", count(count));
ERROR_WITH_HINT(cross_site_request, 403, EPERM, "this request comes from a page of another site",
                "behind a proxy, set `{key}` in the configuration", text(key));
ERROR_CODE(portal_header_missing, 403, EPERM,
           "a request with a cookie needs the header Berth-Portal");
ERROR_CODE(too_many_node_requests, 429, EUSERS,
           "you have {count} other requests under way on nodes", count(count));
ERROR_CODE(no_access_node, 403, EPERM, "no machine of this cluster can act as {user}", text(user));
ERROR_CODE(access_node_down, 503, EAGAIN, "the access node, {node}, is down", text(node));
ERROR_CODE(too_many_pages, 429, EUSERS, "you have {count} other pages open", count(count));
ERROR_CODE(wrong_password, 401, EACCES, "the name or the password is wrong");
ERROR_CODE(password_missing, 400, EINVAL, "give a name and a password");
ERROR_CODE(logins_busy, 429, EUSERS, "many people are logging in; try again in a moment");
ERROR_CODE(not_a_browser_login, 400, EINVAL, "this request was not made with a browser's login");
ERROR_CODE(changing_other_account, 403, EPERM, "only an admin may change another's account");
ERROR_WITH_HINT(resetting_own_account, 409, EBUSY, "resetting your own account would lock you out",
                "set a new password instead");
ERROR_WITH_HINT(no_such_guest, 404, ENOENT, "berth has no account '{user}' of its own",
                "a Unix account is changed with the system's own tools, and `berth user logout` "
                "ends its logins",
                text(user));
ERROR_CODE(invalid_account_name, 400, EINVAL,
           "an account needs a name that is no number, and starts with no dot");
ERROR_CODE(account_exists, 409, EBUSY, "there is an account '{user}' already", text(user));
ERROR_CODE(too_many_accounts, 413, E2BIG, "there are {most} accounts already", count(most));
ERROR_WITH_HINT(account_has_unix_login, 409, EBUSY,
                "{user} has a Unix login, and needs no other account",
                "its password opens the portal, as does `berth login --user {user}`", text(user));
ERROR_CODE(changing_admins, 403, EPERM, "only an admin may change who is one");
ERROR_CODE(password_too_short, 400, EINVAL, "a password needs at least {least} characters",
           count(least));
ERROR_CODE(no_such_user, 404, ENOENT, "there is no user '{user}'", text(user));
ERROR_CODE(user_never_seen, 404, ENOENT, "nobody named '{user}' has used this cluster", text(user));
ERROR_WITH_HINT(no_such_token, 404, ENOENT, "you have no token '{id}'",
                "`berth token list` shows the ids", text(id));
ERROR_CODE(user_missing, 400, EINVAL, "a user must be named");
ERROR_CODE(pam_unavailable, 503, EAGAIN, "the access node cannot load PAM: {detail}", text(detail));
ERROR_CODE(pam_service_unusable, 503, EAGAIN,
           "the access node cannot use the PAM service '{service}'", text(service));
ERROR_CODE(wrong_answer, 401, EACCES, "the name, the password or the code is wrong");
ERROR_CODE(conversation_lapsed, 401, EACCES, "the login has taken too long; start again");
ERROR_CODE(password_not_changed, 403, EPERM,
           "the password has expired, and was not changed: {detail}", text(detail));
ERROR_CODE(account_refused_by_pam, 403, EPERM, "the account has expired, or may not log in here");
ERROR_CODE(provider_url_unsafe, 400, EINVAL,
           "the provider's URL must start with https://, and must hold no password");
ERROR_WITH_HINT(provider_incomplete, 400, EINVAL, "`oidc_issuer` needs `oidc_client_id`",
                "run `berth config set cluster oidc_client_id ID` first; to turn sign-in off, "
                "unset `oidc_issuer`");
ERROR_WITH_HINT(password_not_enough, 403, EPERM,
                "you must sign in through your institution, and not with a password",
                "use the button at the top of the login page");
ERROR_WITH_HINT(no_provider_for_sign_in, 409, EBUSY, "this cluster has no provider to sign in with",
                "an admin can set `oidc_issuer` and `oidc_client_id`");
ERROR_WITH_HINT(provider_unavailable, 503, EAGAIN, "signing in is not possible just now",
                "try again later; an admin can see why with `berth sign-in check`");
ERROR_WITH_HINT(sign_in_refused, 403, EPERM, "you could not be signed in",
                "an admin can see why with `berth sign-in check`");
ERROR_CODE(sign_in_lapsed, 409, EBUSY,
           "this sign-in has expired, or was started in another browser");
ERROR_WITH_HINT(already_linked, 409, EBUSY, "{user} is linked to a person at the provider already",
                "an admin can run `berth sign-in unlink {user}`", text(user));
ERROR_CODE(not_linked, 404, ENOENT, "{user} is linked to nobody at the provider", text(user));
ERROR_CODE(system_account_link, 422, ERANGE,
           "{user} is a system account, which nobody can sign in as", text(user));
ERROR_CODE(subject_missing, 400, EINVAL, "a subject must be given");
ERROR_CODE(password_is_providers, 403, EPERM,
           "you sign in through the provider, so you can have no password here");

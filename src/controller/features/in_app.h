/* Warnings inside a session's app. The proxy adds a script to each of the app's pages, which asks
 * for the session's status and shows a banner. It can also say that the page is in use, and wake
 * the session, neither of which gives an app anything that it could not get by keeping busy. To
 * extend the session, the banner opens the portal. The script is portal/src/in-app/main.ts. */
#pragma once

#include "controller/core/controller.h"
#include "model/session.h"

/* Paths on the apps' origin. */
#define IN_APP_FILES "/berth/in-app"     /* how those of the script and its parts begin */
#define IN_APP_STATUS "/berth/sessions/" /* followed by a session's id */
#define IN_APP_CODES "/berth/codes"

#define IN_APP_TAG "<script async type=\"module\" src=\"" IN_APP_FILES ".js\"></script>\n"
/* Has a page that stands in for a sleeping app show the wait, and load the app once it is awake. */
#define IN_APP_WAITING_TAG                                                                         \
    "<script async data-waiting type=\"module\" src=\"" IN_APP_FILES ".js\"></script>\n"

/* Whether a browser asks for this to show it as the page of a tab. */
bool in_app_wants_page(const struct http_request *request);
/* The `suffix_for` of such a request; see net/forward.h. */
const char *in_app_suffix_for(const struct http_head *reply, struct buf *headers);
/* Replies with the session's status. A POST first does what its query says: `used` or `wake`.
 * `language` is that of her portal, or empty. */
void in_app_answer(struct controller *ctl, struct http_request *request, struct session *session,
                   const char *language);
/* The table of wording, by which the script translates the messages in a status. */
void in_app_reply_codes(struct http_request *request);

#include "controller/features/in_app.h"

#include "base/wording_list.h"
#include "controller/auth/browser.h"
#include "controller/features/idleness.h"
#include "controller/features/sessions.h"
#include "controller/jobs/jobs.h"

bool in_app_wants_page(const struct http_request *request)
{
    return str_equal(http_header(request, "sec-fetch-dest"), "document");
}

static bool header_has(const struct http_head *reply, const char *name, const char *word)
{
    const char *value = env_get(&reply->fields, name);
    return value && strcasestr(value, word);
}

/* A user's file must reach her unchanged, even if it is HTML. A server says when a file was
 * modified, sends it as an attachment, or puts it in a sandbox. */
static bool is_file(const struct http_head *reply)
{
    return env_get(&reply->fields, "last-modified") ||
           env_get(&reply->fields, "content-disposition") ||
           header_has(reply, "content-security-policy", "sandbox");
}

/* Browsers take what follows </html> as the end of the body, so the page need not be parsed. */
const char *in_app_suffix_for(const struct http_head *reply, struct buf *headers)
{
    if (reply->status != 200 || !header_has(reply, "content-type", "text/html") ||
        env_get(&reply->fields, "content-encoding") || is_file(reply))
        return NULL;
    buf_puts(headers, "Vary: Sec-Fetch-Dest\r\n");
    return IN_APP_TAG;
}

static bool asks(const struct http_request *request, const char *action)
{
    return str_equal(request->method, "POST") && env_get(&request->query, action);
}

void in_app_answer(struct controller *ctl, struct http_request *request, struct session *session,
                   const char *language)
{
    struct job *job = jobs_find_running(ctl, session->id);
    if (job)
        idleness_note_page(ctl, job, asks(request, "used"));
    if (job && asks(request, "wake"))
        idleness_note_input(ctl, job);
    AUTO(free) char *portal = browser_portal_origin(ctl, request);
    AUTO(buf) struct buf json = { 0 };
    session_refresh(ctl, session);
    json_open(&json, NULL, '{');
    json_put_int(&json, "now_ms", controller_now_ms(ctl));
    json_put_text(&json, "portal", portal);
    if (*language)
        json_put_text(&json, "language", language);
    record_put_chosen(&json, "session", &session_type, session, RECORD_ALL);
    json_close(&json, '}');
    http_reply(request, 200, "application/json", json.data, json.length);
}

void in_app_reply_codes(struct http_request *request)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '[');
    wording_put_rows(&json, "");
    json_close(&json, ']');
    http_reply(request, 200, "application/json", json.data, json.length);
}

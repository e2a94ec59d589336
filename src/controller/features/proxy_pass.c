/* Handles a request to the apps' origin: identifies its sender, and forwards it to her session.
 *
 * A browser that is not known here gets a nonce and is sent to the portal. The portal sends it back
 * with a link that is valid only with that nonce. So nobody can log another person's browser in as
 * herself. */
#include <inttypes.h>

#include "base/encoding.h"
#include "base/error_json.h"
#include "base/wording/sessions.h"
#include "base/wording/sleep.h"
#include "controller/auth/access.h"
#include "controller/auth/browser.h"
#include "controller/auth/credentials.h"
#include "controller/auth/people.h"
#include "controller/features/idleness.h"
#include "controller/features/in_app.h"
#include "controller/features/input_taps.h"
#include "controller/features/portal.h"
#include "controller/features/proxy.h"
#include "controller/features/sessions.h"
#include "controller/features/wake_waits.h"
#include "controller/jobs/jobs.h"
#include "controller/nodes/dial_back.h"
#include "model/sleep/view.h"
#include "net/forward.h"
#include "net/tls.h"

/* A request that wakes a session is answered by its app if the wake takes no longer than this. */
static const int64_t wake_patience_ms = 2000;
/* A wake often comes well before its bound, so a program is told to try again this soon. */
static const int retry_after_s = 5;

struct proxied {
    struct controller *ctl;
    struct http_request *request;
    struct label prefix; /* with no slash at its end */
    bool strips_prefix;
    struct label credential;
    int64_t session;
    struct label attempt;
    struct dial_back *back; /* NULL if a connection was kept */
};

static void put_html(struct buf *out, const char *text)
{
    for (; *text; text++)
        buf_printf(out, strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
}

static int identify(struct controller *ctl, struct http_request *request,
                    const struct credential **ret, struct error *err)
{
    const char *token = access_secret(request);
    AUTO(free) char *cookie = browser_cookie(ctl, request, COOKIE_APPS);
    if (credential_check(ctl, token ?: cookie, token ? CREDENTIAL_TOKEN : CREDENTIAL_APP_PASS, ret,
                         err) < 0)
        return fail_as(err, app_login_missing);
    return people_check_open(ctl, (*ret)->user, err);
}

/* That of the sender's portal, or "" if it is not known. */
static const char *language_of(struct controller *ctl, struct http_request *request)
{
    const struct credential *shown, *login = NULL;
    if (identify(ctl, request, &shown, &(struct error){ 0 }) == 0)
        login = credential_find(ctl, shown->parent);
    return login ? login->language : "";
}

static void refuse(struct controller *ctl, struct http_request *request, int rc,
                   const struct error *err)
{
    AUTO(free) char *portal = browser_portal_origin(ctl, request);
    AUTO(buf) struct buf page = { 0 }, refusal = { 0 };
    buf_puts(&page, "<!doctype html><html lang=en><meta charset=utf-8><title>berth</title>"
                    "<meta name=viewport content='width=device-width'>"
                    "<style>:root{color-scheme:light dark;font:1rem/1.5 system-ui,sans-serif}"
                    "main{max-width:32rem;margin:20vh auto;padding:1rem}h1{font-size:1.25rem}"
                    "h1::first-letter{text-transform:uppercase}</style>"
                    "<main data-berth-refusal=\"");
    error_put_refusal(&refusal, err, rc, false);
    put_html(&page, refusal.data);
    buf_puts(&page, "\" data-language=\"");
    put_html(&page, language_of(ctl, request));
    buf_puts(&page, "\"><h1>");
    put_html(&page, err->message);
    buf_puts(&page, "</h1><p><a href=\"");
    put_html(&page, portal);
    buf_puts(&page, "/sessions\">Go to your sessions</a></main>\n");
    buf_puts(&page, error_is(err, session_asleep) ? IN_APP_WAITING_TAG : IN_APP_TAG);
    http_reply(request, error_status(err, rc), "text/html; charset=utf-8", page.data, page.length);
}

static int redirect(struct http_request *request, const char *location)
{
    http_add_header(request, "Location", "%s", location);
    http_reply(request, 302, "text/plain", "", 0);
    return 0;
}

static int send_to_portal(const struct controller *ctl, struct http_request *request)
{
    /* An existing nonce is reused, because several tabs may be logging in at once. */
    AUTO(free) char *nonce =
        browser_cookie(ctl, request, COOKIE_NONCE) ?: xstrdup(tls_secret().text);
    AUTO(free) char *portal = browser_portal_origin(ctl, request);
    AUTO(buf) struct buf location = { 0 };
    browser_set_cookie(ctl, request, COOKIE_NONCE, nonce);
    buf_printf(&location, "%s/connect?nonce=%s&to=", portal, tls_hash(nonce, strlen(nonce)).text);
    url_encode(&location, request->target);
    return redirect(request, location.data);
}

static void redirect_to_session(void *request)
{
    redirect(request, env_get(&((struct http_request *)request)->query, "to"));
}

static int enter(struct controller *ctl, struct http_request *request, const char *secret,
                 struct error *err)
{
    const struct credential *link, *pass;
    AUTO(free) char *nonce = browser_cookie(ctl, request, COOKIE_NONCE), *cookie = NULL;
    TRY(credential_check(ctl, secret, CREDENTIAL_APP_LINK, &link, err));
    if (!nonce || !str_equal(link->name, tls_hash(nonce, strlen(nonce)).text) ||
        !str_after(env_get(&request->query, "to") ?: "", "/s/"))
        return fail_as(err, link_for_other_browser);
    AUTO(free) char *user = xstrdup(link->user), *parent = xstrdup(link->parent);
    credential_revoke(ctl, link);
    struct credential model = { .kind = CREDENTIAL_APP_PASS, .user = user, .parent = parent };
    TRY(credential_issue(ctl, &model, BROWSER_LOGIN_S, &pass, &cookie, err));
    browser_set_cookie(ctl, request, COOKIE_APPS, cookie);
    controller_after_commit(ctl, redirect_to_session, request);
    return 0;
}

static void pass_cookies(struct strv *headers, const char *text)
{
    AUTO(strv) struct strv cookies = { 0 };
    AUTO(buf) struct buf kept = { 0 };
    strv_split(&cookies, text, ";");
    VEC_EACH(cookie, &cookies) {
        if (strcasestr(*cookie, COOKIE_PREFIX))
            continue;
        buf_separate(&kept, "; ");
        buf_puts(&kept, str_trim(*cookie));
    }
    if (kept.length)
        strv_adopt(headers, xasprintf("cookie=%s", kept.data));
}

/* The app gets none of berth's secrets, and a Host that agrees with the Origin that was checked. */
static void pass_headers(struct strv *headers, const struct proxied *proxied)
{
    const struct http_request *request = proxied->request;
    const char *origin = http_header(request, "origin") ?: controller_config(proxied->ctl)->app_url;
    VEC_EACH(header, &request->headers) {
        if (str_after(*header, "cookie="))
            pass_cookies(headers, str_after(*header, "cookie="));
        else if (!str_after(*header, "x-forwarded-") && !str_after(*header, "forwarded=") &&
                 !(str_after(*header, "authorization=") && access_secret(request)))
            strv_add(headers, *header);
    }
    if (origin)
        env_set(headers, "host", "%s", str_after(origin, "https://"));
    /* Nothing can be added to a page that is compressed. */
    if (in_app_wants_page(request))
        env_set(headers, "accept-encoding", "identity");
    env_set(headers, "x-forwarded-proto", "https");
    env_set(headers, "x-forwarded-prefix", "%s", proxied->prefix.text);
}

static bool leaves_session(const char *location, const char *prefix)
{
    const char *rest = str_after(location, prefix);
    return location[0] == '/' && location[1] != '/' && !(rest && strchr("/?#", *rest));
}

/* Rewrites or drops the response headers that would affect more than the session: the portal on the
 * same host, or other apps. Returns false to drop the header. */
static bool review(const char *prefix, struct buf *header)
{
    const char *text = buf_text(header);
    AUTO(free) char *location = xstrdup(str_after(text, "location="));
    if (location && leaves_session(location, prefix)) {
        buf_truncate(header, 0);
        buf_printf(header, "location=%s%s", prefix, location);
        return true;
    }
    if (str_after(text, "service-worker-allowed=")) {
        buf_truncate(header, 0);
        buf_printf(header, "service-worker-allowed=%s/", prefix);
        return true;
    }
    return !(str_after(text, "set-cookie=") && strcasestr(text, COOKIE_PREFIX)) &&
           !str_after(text, "clear-site-data=") && !str_after(text, "strict-transport-security=") &&
           !str_after(text, "alt-svc=");
}

static void serve(struct controller *ctl, struct http_request *request, bool may_wait);

static void serve_again(void *ctl, struct http_request *request)
{
    serve(ctl, request, false);
}

static void on_dialled(void *context, struct bufferevent *stream)
{
    AUTO(free) struct proxied *proxied = context;
    struct http_request *request = proxied->request;
    if (!stream)
        return refuse(proxied->ctl, request, -EAGAIN, error_of(session_node_silent));
    AUTO(strv) struct strv headers = { 0 };
    pass_headers(&headers, proxied);
    size_t skipped = proxied->strips_prefix ? strlen(proxied->prefix.text) : 0;
    struct forward_plan plan = {
        .server = proxied->ctl->proxy,
        .target = request->target + skipped,
        .headers = &headers,
        .review = review,
        .context = proxied->prefix.text,
        .pass = proxied->credential.text,
        .suffix_for = in_app_wants_page(request) ? in_app_suffix_for : NULL,
        .tap = input_tap_new(proxied->ctl, proxied->session, INPUT_IN_WEBSOCKET,
                             !access_secret(request)),
        .upstream_name = proxied->attempt.text,
        .retry = proxied->back ? NULL : serve_again,
        .retry_context = proxied->ctl,
    };
    forward_start(request, stream, &plan);
}

static void on_abandoned(void *context)
{
    dial_back_cancel(((struct proxied *)context)->back);
    on_dialled(context, NULL);
}

static bool is_visit(const struct http_request *request)
{
    return str_equal(request->method, "GET") &&
           strstr(http_header(request, "accept") ?: "", "text/html");
}

static int tell_status(struct controller *ctl, struct http_request *request, const char *id,
                       struct error *err)
{
    const struct credential *shown;
    struct session *session;
    TRY(identify(ctl, request, &shown, err));
    TRY(session_find(ctl, id, shown->user, &session, err));
    in_app_answer(ctl, request, session, language_of(ctl, request));
    return 0;
}

static int tell_codes(struct controller *ctl, struct http_request *request, struct error *err)
{
    const struct credential *shown;
    TRY(identify(ctl, request, &shown, err));
    in_app_reply_codes(request);
    return 0;
}

/* A page or a program's WebSocket that is opened is input, and a poll is not. Apps also send other
 * requests by themselves, so those count only if their page does not say that it is unused. */
static bool is_input(const struct controller *ctl, const struct http_request *request,
                     const struct job *job)
{
    if (str_equal(request->method, "GET") || str_equal(request->method, "OPTIONS"))
        return is_visit(request) || (access_secret(request) && http_header(request, "upgrade"));
    /* Jupyter saves a file only if it has changed, and its layout every few seconds. */
    if (strstr(request->path, "/api/contents/"))
        return true;
    if (strstr(request->path, "/api/workspaces/"))
        return false;
    return access_secret(request) || !idleness_page_is_unused(ctl, job);
}

struct held_request {
    struct controller *ctl;
    struct http_request *request;
    struct wake_waiter *waiter;
};

static void release_held(void *context)
{
    AUTO(free) struct held_request *held = context;
    held->request->abandoned = NULL;
    serve(held->ctl, held->request, false);
}

static void on_held_abandoned(void *context)
{
    AUTO(free) struct held_request *held = context;
    wake_wait_cancel(held->waiter);
    http_reply(held->request, 503, "text/plain", "", 0);
}

static int hold_until_awake(struct controller *ctl, struct http_request *request,
                            const struct job *job)
{
    struct held_request *held = NEW(struct held_request);
    *held =
        (struct held_request){ ctl, request,
                               wake_wait_start(ctl, job, wake_patience_ms, release_held, held) };
    request->abandoned = on_held_abandoned;
    request->context = held;
    return 0;
}

/* With any status but 503, Jupyter would take its kernel for dead. */
static int refuse_asleep(struct http_request *request, const struct job *job, struct error *err)
{
    int rc = fail_as(err, session_asleep, .session = job->id);
    http_add_header(request, "Retry-After", "%d", retry_after_s);
    if (!access_secret(request))
        return rc;
    AUTO(free) char *sleep = sleep_view_of(job, true);
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_open(&json, "error", '{');
    error_put_members(&json, err, rc);
    json_close(&json, '}');
    json_put_raw(&json, "sleep", sleep ?: "null");
    json_close(&json, '}');
    http_reply(request, error_status(err, rc), "application/json", json.data, json.length);
    return 0;
}

static int pass(struct controller *ctl, struct http_request *request, bool may_wait,
                struct error *err)
{
    const char *rest = str_after(request->path, "/s/");
    const struct credential *shown;
    TRY(browser_check_app(ctl, request, err));
    if (str_after(request->path, "/enter/"))
        return enter(ctl, request, str_after(request->path, "/enter/"), err);
    if (str_after(request->path, IN_APP_STATUS))
        return tell_status(ctl, request, str_after(request->path, IN_APP_STATUS), err);
    if (str_equal(request->path, IN_APP_CODES))
        return tell_codes(ctl, request, err);
    if (str_after(request->path, IN_APP_FILES) &&
        portal_serve_file(ctl, request, str_after(request->path, "/berth/")))
        return 0;
    if (!rest || strcspn(rest, "/") > 18)
        return fail_as(err, no_app_here);
    AUTO(free) char *id = xstrndup(rest, strcspn(rest, "/"));
    int rc = identify(ctl, request, &shown, err);
    if (rc < 0)
        return is_visit(request) && !access_secret(request) ? send_to_portal(ctl, request) : rc;

    struct session *session;
    const struct node *node;
    AUTO(buf) struct buf message = { 0 };
    TRY(session_find(ctl, id, shown->user, &session, err));
    if (str_equal(session->listens, APP_ON_TERMINAL))
        return fail_as(err, terminal_not_an_app);
    if (!strchr(rest, '/'))
        return redirect(request, format_label("/s/%s/", id).text);
    if (request->unread == NONE)
        return fail_as(err, app_request_without_length);
    TRY(session_address_app(ctl, session, &message, &node, err));
    struct job *job = jobs_find_running(ctl, session->id);
    if (may_wait && is_input(ctl, request, job)) {
        idleness_note_input(ctl, job);
        if (attempt_sleeps(job->attempt))
            return hold_until_awake(ctl, request, job);
    }
    if (attempt_sleeps(job->attempt))
        return refuse_asleep(request, job, err);
    struct proxied *proxied = NEW(struct proxied);
    *proxied =
        (struct proxied){ ctl,
                          request,
                          format_label("/s/%s", id),
                          submission_program(jobs_submission(ctl, session->id)).app_strips_prefix,
                          format_label("%s", shown->hash),
                          session->id,
                          format_label("%" PRId64 ".%" PRId64, job->id, job->attempt->number) };
    struct bufferevent *kept = forward_take_kept(request, proxied->attempt.text);
    if (kept) {
        on_dialled(proxied, kept);
        return 0;
    }
    proxied->back = dial_back_ask(ctl, node, &message, on_dialled, proxied);
    request->abandoned = on_abandoned;
    request->context = proxied;
    return 0;
}

static void serve(struct controller *ctl, struct http_request *request, bool may_wait)
{
    struct error err;
    int rc = access_check_address(ctl, request->peer, &err);
    if (rc == 0)
        rc = pass(ctl, request, may_wait, &err);
    if (rc < 0)
        refuse(ctl, request, rc, &err);
}

static void handle(void *ctl, struct http_request *request)
{
    serve(ctl, request, true);
}

const struct http_handler proxy_handler = { handle };

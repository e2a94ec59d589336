/* Logging a browser in and out. */
#include "base/log.h"
#include "base/wording/access.h"
#include "controller/api/api.h"
#include "controller/auth/account_changes.h"
#include "controller/auth/browser.h"
#include "controller/auth/credentials.h"
#include "controller/auth/guests.h"
#include "controller/auth/login_throttle.h"
#include "controller/auth/oidc_client.h"
#include "controller/auth/sign_ins.h"
#include "controller/auth/visitors.h"
#include "controller/http/account_checks.h"
#include "controller/http/errand.h"
#include "controller/http/forked_call.h"
#include "controller/nodes/access_nodes.h"
#include "net/link.h"
#include "net/password.h"
#include "net/tls.h"

/* Each check is a process that a stranger can start, and a wrong password keeps it for seconds. */
static const int most_checks_at_once = 8;

struct login {
    char *user, *password, *link, *conversation, *answer, *ticket;
};

#define RECORD struct login
static const struct member login_members[] = {
    { MEMBER("user", TEXT, user), "With `password`: a Unix account, or one of berth's own",
      .max = 256 },
    { MEMBER("password", TEXT, password), "Its password", .max = MAX_PASSWORD_BYTES },
    { MEMBER("link", TEXT, link), "In place of those: the secret of a login link", .max = 256 },
    { MEMBER("conversation", TEXT, conversation),
      "With `user` and `answer`: from the reply that asked a question", .max = 64 },
    { MEMBER("answer", TEXT, answer), "To that question", .max = MAX_PASSWORD_BYTES },
    { MEMBER("ticket", TEXT, ticket),
      "Of a sign-in that has found no user: prove that the account is hers, and log nobody in",
      .max = 64 },
    { 0 },
};
static const struct record_type login_type = { sizeof(RECORD), login_members };
#undef RECORD

struct question {
    char *conversation, *prompt;
    bool echo;
    struct strv messages;
};

#define RECORD struct question
static const struct member question_members[] = {
    { MEMBER("conversation", TEXT, conversation),
      "If set, the status is 202 and nobody is logged in yet: send this back with an answer" },
    { MEMBER("prompt", TEXT, prompt), "What PAM asks, such as a one-time code or a new password" },
    { MEMBER("echo", FLAG, echo), "Whether the answer may be shown as it is typed" },
    { MEMBER("messages", TEXTS, messages), "What PAM has said before that" },
    { 0 },
};
static const struct record_type question_type = { sizeof(RECORD), question_members };

static void question_cleanup(struct question *question)
{
    record_clear(&question_type, question);
}

struct check {
    struct controller *ctl;
    struct buf password;
    struct label address;
};

static void release(void *state)
{
    struct check *check = state;
    check->ctl->password_checks--;
    explicit_bzero(check->password.data, check->password.length);
    buf_cleanup(&check->password);
}

static int admit(struct call *call, struct credential model, struct error *err)
{
    const struct credential *login;
    AUTO(free) char *secret = NULL,
                    *earlier = browser_cookie(call->ctl, call->request, COOKIE_PORTAL);
    /* End any earlier login, or the browser's cookie for sessions would still be the earlier
     * user's. */
    if (earlier && credential_check(call->ctl, earlier, CREDENTIAL_BROWSER, &login, err) == 0)
        credential_revoke(call->ctl, login);
    model.kind = CREDENTIAL_BROWSER;
    TRY(credential_issue(call->ctl, &model, BROWSER_LOGIN_S, &login, &secret, err));
    browser_set_cookie(call->ctl, call->request, COOKIE_PORTAL, secret);
    return call_reply_after_commit(call);
}

int login_admit_browser(struct call *call, const char *user, const char *sign_in, struct error *err)
{
    return admit(call, (struct credential){ .user = (char *)user, .parent = (char *)sign_in }, err);
}

/* She is linked, and logged in, when she next presents the ticket. */
static int note_proof(struct call *call, const char *ticket, const char *user, struct error *err)
{
    struct visitor *visitor = visitor_find(call->ctl, ticket);
    if (!visitor || visitor->is_spent)
        return fail_as(err, sign_in_lapsed);
    str_set(&visitor->proven_user, user);
    return call_reply_after_commit(call);
}

/* `output` is empty if the password was wrong. Otherwise it has her name, and a second line if she
 * has changed her password. */
static int on_checked(struct call *call, const struct buf *output, struct error *err)
{
    const struct login *login = call->body;
    struct label address = login_client_address(call->request);
    if (!output->length) {
        log_line("a wrong name or password came from %s", address.text);
        return login->conversation ? fail_as(err, wrong_answer) : fail_as(err, wrong_password);
    }
    AUTO(free) char *name = xstrndup(output->data, strcspn(output->data, "\n"));
    if (strchr(output->data, '\n'))
        people_note_new_password(call->ctl, name);
    login_throttle_forgive(call->ctl, login->user, address.text);
    if (login->ticket)
        return note_proof(call, login->ticket, name, err);
    /* An earlier refusal would tell a stranger who the admins are. */
    if (!sign_in_is_optional(call->ctl, name)) {
        oidc_client_note_problem(call->ctl,
                                 "%s was refused from %s: her password is right, but she is not in "
                                 "`admins`, and `oidc_passwords` is not set",
                                 name, address.text);
        return fail_as(err, password_not_enough);
    }
    log_line("%s logged in from %s", name, address.text);
    return admit(call, (struct credential){ .user = name, .by_password = true }, err);
}

/* The name is part of the key, or a right answer could forgive the guesses at another's password.
 */
static struct label conversation_key(const char *secret, const char *user)
{
    AUTO(free) char *text = xasprintf("%s %s", secret, user ?: "");
    return tls_hash(text, strlen(text));
}

static int on_question(struct call *call, const char *json, struct label *key, struct error *err)
{
    AUTO(question) struct question question = { 0 };
    TRY(record_parse(&question_type, &question, json, err));
    str_set(&question.conversation, tls_secret().text);
    *key = conversation_key(question.conversation, ((struct login *)call->body)->user);
    record_put_chosen(&call->reply, NULL, &question_type, &question, RECORD_ALL);
    http_reply(call->request, 202, "application/json", call->reply.data, call->reply.length);
    call_free(call);
    return 0;
}

static int check_guest(struct call *call, struct buf *name, struct error *err)
{
    const struct login *login = call->body;
    if (password_matches(login->password, guest_find(call->ctl, login->user)->password_hash))
        buf_puts(name, login->user);
    return 0;
}

/* The X-Real-IP header is trusted only from a proxy on this machine. */
struct label login_client_address(const struct http_request *request)
{
    struct address peer = { 0 };
    memcpy(peer.host, request->peer->address, sizeof request->peer->address);
    const char *told = address_is_loopback(&peer) ? http_header(request, "x-real-ip") : NULL;
    bool is_address = told && !told[strspn(told, "0123456789abcdefABCDEF.:")];
    if (is_address)
        return format_label("%s", told);
    return format_label("%s", *peer.host ? peer.host : "this machine");
}

static int check_password(struct call *call, struct error *err)
{
    struct controller *ctl = call->ctl;
    const struct login *login = call->body;
    const struct node *node = NULL;
    if (!login->user || !*login->user || !login->password || !*login->password)
        return fail_as(err, password_missing);
    /* The account is checked first. If the controller learnt of a changed password only afterwards,
     * it would end the login that was made with the new one. */
    if (account_check_defers_grant(call, login->user))
        return 0;
    if (ctl->password_checks >= most_checks_at_once)
        return fail_as(err, logins_busy);
    int rc = 0;
    if (!guest_find(ctl, login->user))
        rc = access_node_find(ctl, login->user, &node, err);
    if (rc == -EAGAIN)
        return rc;
    struct check *check = call_keep(call, sizeof *check, release);
    *check = (struct check){ ctl, .address = login_client_address(call->request) };
    buf_puts(&check->password, login->password);
    ctl->password_checks++;
    TRY(login_throttle_admit(ctl, login->user, check->address.text, err));
    /* No node can act as this user. The answer must not reveal that. */
    if (rc < 0)
        return on_checked(call, &(struct buf){ 0 }, err);
    if (!node)
        return call_in_child(call, check_guest, on_checked, err);
    AUTO(buf) struct buf message = { 0 };
    link_begin(&message, "password");
    json_put_text(&message, "user", login->user);
    json_put_text(&message, "address", check->address.text);
    return errand_start(
        call, &(struct errand){ node, &message, &check->password, on_checked, .ask = on_question },
        err);
}

static int post_browser_login(struct call *call, struct error *err)
{
    const struct login *login = call->body;
    const struct credential *link;
    TRY(browser_check_api(call->ctl, call->request, err));
    if (login->conversation) {
        struct label key = conversation_key(login->conversation, login->user);
        return errand_answer(call, &key, login->answer ?: "") ? 0
                                                              : fail_as(err, conversation_lapsed);
    }
    if (!login->link)
        return check_password(call, err);
    TRY(credential_check(call->ctl, login->link, CREDENTIAL_LOGIN, &link, err));
    AUTO(free) char *user = xstrdup(link->user), *sign_in = xstrdup(link->parent);
    credential_revoke(call->ctl, link);
    return login_admit_browser(call, user, sign_in, err);
}

static int delete_browser_login(struct call *call, struct error *err)
{
    const struct credential *login = credential_find(call->ctl, call->caller.credential);
    if (!login || !str_equal(login->kind, CREDENTIAL_BROWSER))
        return fail_as(err, not_a_browser_login);
    credential_revoke(call->ctl, login);
    browser_set_cookie(call->ctl, call->request, COOKIE_PORTAL, NULL);
    return call_reply_after_commit(call);
}

const struct route login_routes[] = {
    { "POST", "/api/v1/browser-login", FOR_ANYONE, post_browser_login,
      "Log a browser in, with a cookie", .body = { &login_type }, .reply = &question_type,
      .creates = true },
    { "DELETE", "/api/v1/browser-login", FOR_PEOPLE, delete_browser_login,
      "Log it out of the portal and of its sessions, which go on running" },
    { 0 },
};

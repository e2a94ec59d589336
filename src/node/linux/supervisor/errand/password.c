/* Checks a password with PAM, and passes on whatever else PAM asks, such as a one-time code or a
 * new password. Without root, only the password of the node's own user can be right. */
#include <dlfcn.h>
#include <poll.h>
#include <pwd.h>
#include <security/pam_appl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/wording/access.h"
#include "node/linux/supervisor/errand/errand.h"

#define PAM(function) ((__typeof__(function) *)dlsym(library, #function))

/* The controller counts a whole conversation as one guess. */
static const int most_questions = 16;
static const size_t most_messages = 16, longest_text = 2 * KIB;
/* The controller gives up sooner, unless it has gone silent. */
static const int patience_ms = 10 * MINUTE_S * 1000;

struct dialogue {
    const struct errand *errand;
    char *password;       /* until PAM has asked for it */
    struct strv messages; /* what PAM has said since its last question */
    int questions;
};

static void dialogue_cleanup(struct dialogue *dialogue)
{
    free(dialogue->password);
    strv_cleanup(&dialogue->messages);
}

/* PAM does not say what a prompt is for. The password goes to the first hidden one, unless that is
 * how a module for a second factor begins. */
static bool asks_for_code(const char *prompt)
{
    static const char *const starts[] = { "One-time", "Verification code", "YubiKey",
                                          "OTP",      "Passcode",          "Token",
                                          "Duo" };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncasecmp(prompt, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* NULL if the controller has gone. */
static char *read_answer(int fd)
{
    AUTO(buf) struct buf input = { 0 };
    struct frame frame;
    int size;
    while ((size = frame_read(buf_text(&input), input.length, &frame)) == 0) {
        if (poll(&(struct pollfd){ fd, POLLIN }, 1, patience_ms) <= 0)
            return NULL;
        ssize_t got = read(fd, buf_reserve(&input, 4 * KIB), 4 * KIB);
        if (got <= 0)
            return NULL;
        buf_truncate(&input, input.length + got);
    }
    return size > 0 && frame.type == FRAME_STDIN ? xstrndup(frame.data, frame.length) : NULL;
}

static char *ask(struct dialogue *dialogue, const char *prompt, bool echo)
{
    if (!echo && dialogue->password && !asks_for_code(prompt))
        return TAKE(dialogue->password);
    if (++dialogue->questions > most_questions)
        return NULL;
    AUTO(buf) struct buf question = { 0 };
    json_open(&question, NULL, '{');
    json_put_text(&question, "prompt", prompt);
    json_put_bool(&question, "echo", echo);
    json_put_list(&question, "messages", &dialogue->messages);
    json_close(&question, '}');
    strv_cleanup(&dialogue->messages);
    errand_send(dialogue->errand, FRAME_QUESTION, question.data, question.length);
    return read_answer(dialogue->errand->fd);
}

static int converse(int count, const struct pam_message **messages, struct pam_response **ret,
                    void *context)
{
    struct dialogue *dialogue = context;
    AUTO(free) struct pam_response *answers = xcalloc(count, sizeof *answers);
    for (int i = 0; i < count; i++) {
        const char *whole = messages[i]->msg ?: "";
        AUTO(free) char *text = xstrndup(whole, strnlen(whole, longest_text));
        int style = messages[i]->msg_style;
        if (style == PAM_ERROR_MSG || style == PAM_TEXT_INFO) {
            if (dialogue->messages.count < most_messages)
                strv_add(&dialogue->messages, text);
            continue;
        }
        if (style == PAM_PROMPT_ECHO_ON || style == PAM_PROMPT_ECHO_OFF)
            answers[i].resp = ask(dialogue, text, style == PAM_PROMPT_ECHO_ON);
        if (answers[i].resp)
            continue;
        while (i-- > 0)
            free(answers[i].resp);
        return PAM_CONV_ERR;
    }
    *ret = TAKE(answers);
    return PAM_SUCCESS;
}

static int change_password(void *library, pam_handle_t *handle, struct dialogue *dialogue,
                           struct error *err)
{
    /* What she typed at first must not be taken for the new one. */
    free(TAKE(dialogue->password));
    int status = PAM(pam_chauthtok)(handle, PAM_CHANGE_EXPIRED_AUTHTOK);
    if (status == PAM_SUCCESS)
        return 0;
    if (!dialogue->messages.count)
        strv_add(&dialogue->messages, PAM(pam_strerror)(handle, status));
    return fail_as(err, password_not_changed,
                   .detail = dialogue->messages.items[dialogue->messages.count - 1]);
}

/* Writes nothing for a wrong password. */
static int check(void *library, pam_handle_t *handle, struct dialogue *dialogue, struct buf *out,
                 struct error *err)
{
    if (PAM(pam_authenticate)(handle, PAM_DISALLOW_NULL_AUTHTOK) != PAM_SUCCESS)
        return 0;
    int status = PAM(pam_acct_mgmt)(handle, PAM_DISALLOW_NULL_AUTHTOK);
    bool has_expired = status == PAM_NEW_AUTHTOK_REQD;
    if (has_expired) {
        TRY(change_password(library, handle, dialogue, err));
        /* Debian's stack stops at an expired password, before the modules that may refuse her. */
        status = PAM(pam_acct_mgmt)(handle, PAM_DISALLOW_NULL_AUTHTOK);
    }
    /* A module may remember the expiry, even though the password has now been changed. */
    if (status != PAM_SUCCESS && status != PAM_NEW_AUTHTOK_REQD)
        return fail_as(err, account_refused_by_pam);
    const void *known_as = NULL;
    PAM(pam_get_item)(handle, PAM_USER, &known_as);
    const struct passwd *account = known_as ? getpwnam(known_as) : NULL;
    if (account)
        buf_printf(out, "%s%s", account->pw_name, has_expired ? "\nchanged" : "");
    return 0;
}

/* Its output is the account's name, which a directory may spell otherwise than was typed, and a
 * second line if the password has been changed. It is empty for a wrong password. */
int password_check(const struct errand *errand, struct error *err)
{
    AUTO(free) char *user = json_dup_text(errand->request, "user");
    AUTO(dialogue) struct dialogue dialogue = { errand, xstrdup(buf_text(&errand->input)) };
    void *library = dlopen("libpam.so.0", RTLD_NOW);
    if (!library)
        return fail_as(err, pam_unavailable, .detail = dlerror());
    const char *service = file_exists("/etc/pam.d/berth") ? "berth" : "login";
    const struct pam_conv conversation = { converse, &dialogue };
    pam_handle_t *handle = NULL;
    if (PAM(pam_start)(service, user ?: "", &conversation, &handle) != PAM_SUCCESS)
        return fail_as(err, pam_service_unusable, .service = service);
    PAM(pam_set_item)(handle, PAM_RHOST, json_get_string(errand->request, "address") ?: "");
    AUTO(buf) struct buf out = { 0 };
    int rc = check(library, handle, &dialogue, &out, err);
    PAM(pam_end)(handle, out.length ? PAM_SUCCESS : PAM_AUTH_ERR);
    TRY(rc);
    errand_send(errand, FRAME_STDOUT, buf_text(&out), out.length);
    return 0;
}

/* A service cannot see a session's keyboard and mouse. So each session that is in use has a sentry,
 * a process that ends once there has been input. Its exit status is the tick of that input. */
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "node/system.h"
#include "node/windows/roles.h"

#include <shlobj.h>
#include <wtsapi32.h>

static const DWORD look_every_ms = 250;
/* While she works, a sentry is replaced only this often. Meanwhile she counts as there. */
static const int64_t rest_ms = 3000;

struct sentry {
    DWORD session, input_tick;
    HANDLE process, family; /* a Job Object cannot span sessions */
    int64_t rested_ms;
    bool has_reported;
};

struct presence {
    VEC(struct sentry) sentries;
    int64_t latest_s;
    bool complained;
};

int be_presence(char **words)
{
    LASTINPUTINFO input = { sizeof input };
    while (GetLastInputInfo(&input) && str_equal(format_label("%lu", input.dwTime).text, words[0]))
        Sleep(look_every_ms);
    return (int)input.dwTime;
}

struct presence *presence_new(void)
{
    return NEW(struct presence);
}

void presence_free(struct presence *presence)
{
    if (!presence)
        return;
    VEC_EACH(sentry, &presence->sentries) {
        handle_cleanup(&sentry->process);
        handle_cleanup(&sentry->family);
    }
    free(presence->sentries.items);
    free(presence);
}

static int post(struct sentry *sentry, struct error *err)
{
    AUTO(handle) HANDLE token = NULL;
    if (!WTSQueryUserToken(sentry->session, &token))
        return fail_windows(err, "cannot find the user of session %lu", sentry->session);
    struct label known = format_label("%lu", sentry->input_tick);
    AUTO(free) char *folder = path_in_known_folder(CSIDL_SYSTEM, "");
    struct spawn spawn = { ROLE_WORDS(ROLE_PRESENCE, sentry->has_reported ? known.text : "none"),
                           .folder = folder, .token = token, .family = sentry->family,
                           .on_desktop = true };
    return process_spawn(&spawn, &sentry->process, err);
}

/* Whether it can vouch that there has been no input since the latest that is known. */
static bool hear(struct presence *presence, struct sentry *sentry)
{
    if (sentry->process && process_has_ended(sentry->process, 0, &sentry->input_tick)) {
        int64_t ago_ms = GetTickCount() - sentry->input_tick;
        presence->latest_s = MAX(presence->latest_s, (clock_wall_ms() - ago_ms) / 1000);
        sentry->rested_ms = clock_steady_ms() + (ago_ms < rest_ms ? rest_ms : 0);
        sentry->has_reported = true;
        handle_cleanup(&sentry->process);
    }
    if (sentry->process || clock_steady_ms() < sentry->rested_ms)
        return sentry->process && sentry->has_reported;
    struct error err;
    if (post(sentry, &err) < 0 && !presence->complained) {
        log_line("cannot tell whether the owner is away: %s", err.message);
        presence->complained = true;
    }
    return false;
}

static struct sentry *sentry_of(struct presence *presence, DWORD session)
{
    VEC_EACH(sentry, &presence->sentries)
        if (sentry->session == session)
            return sentry;
    VEC_PUSH(&presence->sentries, (struct sentry){ session, .family = process_new_family() });
    return &presence->sentries.items[presence->sentries.count - 1];
}

int64_t presence_latest_s(struct presence *presence)
{
    WTS_SESSION_INFOW *sessions = NULL;
    DWORD count = 0;
    bool sure = WTSEnumerateSessionsW(WTS_CURRENT_SERVER_HANDLE, 0, 1, &sessions, &count);
    for (DWORD i = 0; i < count; i++)
        if (sessions[i].State == WTSActive)
            sure = hear(presence, sentry_of(presence, sessions[i].SessionId)) && sure;
    WTSFreeMemory(sessions);
    /* Wine 8 lists no session, though it has one. */
    if (!count && system_is_wine())
        sure = hear(presence, sentry_of(presence, WTSGetActiveConsoleSessionId()));
    return sure ? presence->latest_s : clock_wall_ms() / 1000;
}

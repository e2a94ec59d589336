/* Starting programs. */
#pragma once

#include "base/windows/native.h"

struct spawn {
    /* The first word is a path. A batch file or a PowerShell script gets its interpreter. */
    char *const *words;
    int fds[3]; /* where one is -1, nothing */
    const struct strv
        *environment;   /* NULL for our own. Of names that differ by case, the last counts */
    const char *folder; /* NULL for our own */
    HANDLE token;       /* NULL for our own */
    HANDLE family;      /* a Job Object, or NULL */
    bool on_desktop;    /* of the token's session, where it can inherit no stream */
};

/* It inherits its three streams, and nothing else. */
int process_spawn(const struct spawn *spawn, HANDLE *ret, struct error *err);
/* For a program that the configuration names, and that is to have our own rights. */
int process_check_guarded(const char *program, struct error *err);
/* A Job Object whose processes are killed when it is closed, as it is if this process dies. */
HANDLE process_new_family(void);
#define PROCESS_FAMILY_FLAGS                                                                       \
    (JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION)
bool process_family_is_empty(HANDLE family);
bool process_has_ended(HANDLE process, int64_t patience_ms, DWORD *exit_code);
char *process_own_program(void);
/* The end that reads, and then the one that writes. */
int process_open_pipe(int ends[2], size_t room, struct error *err);
/* A file in the current folder that goes when its last descriptor is closed. */
int process_open_collector(struct error *err);

/* command_line.c: Windows hands a program one string, which each splits in its own way. */
/* For a program that splits it as the C library does. */
void command_line_put(struct buf *line, const char *program, char *const *arguments);
/* For any words of a spawn. Returns the program that is to get it. */
int command_line_make(char *const *words, struct buf *line, char **ret_program, struct error *err);
/* A batch file's line counts on this being in its environment. */
#define PERCENT_VARIABLE "BERTH_PERCENT"

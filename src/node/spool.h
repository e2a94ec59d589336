/* The spool: what a node knows of its attempts, kept in files so that it outlives the daemon.
 *
 * For the attempt 12.1, in the current folder:
 *   12.1      JSON lines: the launch, then what its supervisor notes as it goes
 *   12.1.ctl  a FIFO that the supervisor holds open for as long as it lives, and reads orders from
 *   12.1.sh   its script
 *   12.1.io   where a client attaches
 *   12.1.use  what it has used so far
 *   12.1.d    a folder that holds its uploaded image
 *
 * One that is told to sleep has three more: see linux/supervisor/sleep.
 *
 * A step of it, such as 12.1.0, has the first two of those, and a socket for its client.
 *
 * "started" is noted before anything of the job runs, so an attempt starts at most once. Nothing is
 * synced at launch: after a reboot the node has a new incarnation, and the controller assumes the
 * worst of any attempt that is missing. */
#pragma once

#include "model/launch.h"

#define SPOOL_CONTROL ".ctl"
#define SPOOL_SCRIPT ".sh"
#define SPOOL_ATTACH ".io"
#define SPOOL_USE ".use"
#define SPOOL_IMAGE ".d"
#define SPOOL_SLEEP ".sleep"
#define SPOOL_SAVED ".saved"
#define SPOOL_ASLEEP ".asleep"
/* Starts the names of the files of slots; see linux/supervisor/slot.h. */
#define SPOOL_SLOT_PREFIX "slot-"
/* The FIFO in which supervisors leave their reports on sleep. */
#define SPOOL_SLEEP_REPORTS "sleep.reports"
/* The value of the note "started", from a supervisor that answers wishes to sleep. */
#define SPOOL_STARTED "\"can_sleep\""
/* The note that names a job's cgroup. pam_berth reads it too, so its key cannot change. */
#define SPOOL_NOTE_CGROUP "cage"
/* Where supervisors reach the API, as the node. */
#define SPOOL_SOCKET "node.sock"

struct progress {
    bool started;
    int64_t pid;   /* once the job's own program is running */
    char *result;  /* as JSON, once it has ended */
    json_t *notes; /* all of them, as one object */
};

void progress_cleanup(struct progress *progress);

/* Whether it is the name of an attempt or of a step. */
bool spool_is_name(const char *name);
struct label spool_file(const char *name, const char *suffix);
int spool_create(const char *name, const char *launch, size_t length, struct error *err);
int spool_read_message(const char *name, json_t **ret, struct error *err);
int spool_read_launch(const char *name, struct launch *launch, struct error *err);
/* What is torn or missing reads as not noted. */
struct progress spool_progress(const char *name);
int spool_note(const char *name, const char *key, const char *json, struct error *err);
/* Keeps one attempt's record open for its notes, until this is called with NULL. */
void spool_hold(const char *name);
/* Atomic, but not durable. Returns whether it could. */
bool spool_replace(const char *name, const char *suffix, const char *text);
/* Whether its cards and cores are free for others. */
bool spool_is_asleep(const char *name);
void spool_sync(const char *name);
void spool_remove(const char *name);
/* Where orders are written, which polls as an error or a hang-up once the supervisor has gone; or
 * -1 if it has. Each system's launcher.c has this. */
int spool_open_control(const char *name);

/* The latest time, on the steady clock, at which the controller is known to have heard from us. */
void spool_set_heard_ms(int64_t heard_ms);
int64_t spool_heard_ms(void);
/* Changes when the machine reboots or the spool is made anew. */
int spool_incarnation(char **ret, struct error *err);

/* What a job asks for, and what it runs. Every dialect fills these same two records. */
#pragma once

#include "base/record.h"
#include "base/units.h"

enum { MAX_CPUS = 100000 }; /* of one node */
enum { MAX_THREADS_PER_CORE = 256 };

/* GPUs are counted in thousandths, so that jobs can share one. */
#define WHOLE_GPU INT64_C(1000)

#define MAX_SCRIPT_BYTES (4 * MIB)
/* Bundles, images and results travel in pieces of this size. */
#define FILE_PIECE_BYTES (4 * MIB)
/* The most entries of a submission's `tasks`. Each becomes a record of its own at once, where an
 * item of a list (items.h) waits as one line of text. */
enum { MAX_SEPARATE_TASKS = 20000 };
/* Entries of one job's `after`. */
enum { MAX_DEPENDENCIES = 100000 };
/* How often a job may be resumed: at most, and if its owner names no number. */
enum { MAX_RESUMES = 10000, DEFAULT_RESUMES = 20 };
#define MAX_TIME_LIMIT_S (3650 * DAY_S)
/* A job with this `priority` goes ahead of all others, whatever their levels and queues. */
#define TOP_PRIORITY (INT64_C(1) << 35)

/* A kernel limit on each of a job's processes. A `soft` or `hard` of NONE leaves that one as it
 * is. */
struct ulimit {
    char *name;
    int64_t soft, hard;
    bool scaled; /* times the job's processes on the node */
};

/* Its RLIMIT_ number, or NONE. */
int64_t ulimit_resource(const char *name);

/* What the ordinary node that a job came through can reach: only its own files, or the owner's home
 * folder. */
#define REACH_NODE "node"
#define REACH_HOME "home"

/* The flags on the rows of `request_type` and `program_type`.
 *
 * With no flag, a member of a request matters to the scheduler, and can be changed until the job
 * starts. A member of a program is fixed when the job is submitted. Either may differ between the
 * tasks of an array. */
enum job_member_flag {
    /* For a request: it has no bearing on where the job fits or on its priority, so jobs that
     * differ only in this have one shape, which the scheduler examines once. */
    NOT_IN_SHAPE = 1 << 0,
    /* For a request: an update cannot change it. */
    FIXED_AT_SUBMISSION = 1 << 1,
    /* For a program: an update can change it, for all of the submission's tasks at once. */
    CAN_CHANGE = 1 << 2,
    /* An update can still change it while the job runs. */
    CAN_CHANGE_AFTER_START = 1 << 3,
    /* It changes when the job runs, but not what it does or where. So a call that comes through
     * any node on which its owner has a job may change it. */
    ANY_NODE_CAN_CHANGE = 1 << 4,
    /* An entry of a submission's `tasks` cannot set it. */
    SAME_FOR_ALL_TASKS = 1 << 5,
    /* For a program: an item that is a patch can set it. */
    AN_ITEM_CAN_PATCH = 1 << 6,
};

/* Return the first key of a JSON object that is, or is not, a member of a request or program with
 * that flag; or NULL if there is none. */
const char *job_key_with(const json_t *object, enum job_member_flag flag);
const char *job_key_without(const json_t *object, enum job_member_flag flag);

struct request {
    char *name, *comment, *account, *qos;
    struct strv queues;

    /* On each node. */
    int64_t cpus, memory_bytes, gpus_milli;
    char *gpu_type;
    int64_t gpu_memory_bytes; /* the least that each of those cards has */
    int64_t disk_bytes;       /* of scratch space; with 0 it may use whatever is spare */
    int64_t threads_per_core; /* that it uses; it holds the others too */
    bool exclusive, all_memory;
    /* In total, or for each process or CPU. */
    int64_t nodes, max_nodes, processes, max_processes, processes_per_node;
    int64_t cpus_per_process, gpus_per_process, total_gpus, memory_per_cpu_bytes;
    struct strv consumables, consumables_per_process;

    /* Which nodes. */
    struct strv features;
    char *required_nodes, *excluded_nodes, *require, *rank;
    char *runtime, *reservation, *platform;
    bool portable, guest;
    char *through, *reach; /* the ordinary node that it came through, and a REACH name */
    int64_t workflow;      /* the id of the one that it is a part of, or 0 */

    /* When, and for how long. */
    int64_t time_limit_s, priority, nice, precedence, array_limit, begin_ms;
    struct strv after;
    bool after_any, preemptible, wait_if_impossible, wait_if_dependency_fails;

    /* What happens along the way. */
    bool takes_turns, pause_on_preempt;
    int64_t retries, warn_signal, warn_before_s;
    bool warn_steps, warn_all, rerun_if_lost;
    int64_t stop_signal;
    int64_t max_resumes, resume_exit_code;
    int64_t max_memory_bytes; /* that it may grow to */
    char *next_memory;
    VEC(struct ulimit) ulimits;
    struct strv notify;
    char *notify_to;
    char *dialect_patch;
    struct strv url_programs; /* that its node must have */
    struct strv abilities;    /* likewise; see hardware/abilities.h */
};

extern const struct record_type request_type;

void request_cleanup(struct request *request);
/* Refuses members that contradict each other. */
int request_check(const struct request *request, struct error *err);
int mail_address_check(const char *address, struct error *err);
/* Other schedulers take any text for an address. Returns those in it that mail can be sent to, as
 * `notify_to` holds them, or NULL. The rest are added to `others`. */
char *mail_addresses_pick(const char *text, struct strv *others);
/* Writes the request's shape: text that is equal for any two requests that the scheduler treats
 * alike. */
void request_put_shape(struct buf *out, const struct request *request);

/* Has it ask for that much on each node, in place of whatever it asked for. */
void request_set_memory(struct request *request, int64_t bytes);

/* The fewest nodes, and the fewest CPUs and GPUs in all, that the request could be given. */
int64_t request_min_nodes(const struct request *request);
int64_t request_min_processes(const struct request *request);
int64_t request_min_cpus(const struct request *request);
int64_t request_min_gpus_milli(const struct request *request);

/* Some sites count scratch space in bytes. Sums over all nodes must still fit in 64 bits. */
#define MAX_AMOUNT (16 * TIB)

/* "NAME:COUNT", or a name alone for one: a consumable, or GPUs of a type. */
struct amount {
    char name[65];
    int64_t count;
};

int amount_parse(const char *text, struct amount *ret, struct error *err);
/* The count that a list of amounts gives `name`, or NONE. */
int64_t amount_of(const struct strv *amounts, const char *name);

/* Where a session's app is reached. */
#define APP_ON_SOCKET "socket"
#define APP_ON_PORT "port"
#define APP_ON_TERMINAL "terminal"

int app_listens_check(const char *name, struct error *err);

#define TRANSFER_ALWAYS "always"
#define TRANSFER_IF_NEEDED "if_needed"

/* Files that are copied from where the job was submitted as it starts, and back as it ends. */
struct transfer {
    char *when; /* one of the TRANSFER names, or NULL for never */
    struct strv inputs, outputs, renames;
    bool program, only_listed, keep_paths;
    bool live_log; /* its output and errors are delivered while it runs */

    /* A dialect's own rules, which it sets on the node. */
    bool top_only;        /* unless they are named, folders do not come back */
    bool only_at_exit;    /* nothing but the streams comes back from a job that was stopped */
    bool only_on_success; /* nor from one that exits with any status but: */
    int64_t success_code;
    bool afresh; /* an attempt does not get the files of the one before */
};

/* Expressions over the job's view. */
struct hold_rule {
    char *when, *note, *code;
};

struct rules {
    struct hold_rule hold, exit_hold;
    char *release, *cancel, *rerun;
    bool hold_on_fault, hold_if_unlaunched;
};

/* What the lines of a submission's list are. */
#define ITEMS_ARE_TEXT "text"
#define ITEMS_ARE_PATCHES "patches"

struct program {
    struct strv command; /* with a script: its arguments */
    char *script_path;   /* where the script was read from */
    char *folder, *group, *submit_host, *submit_platform;
    char *input, *output, *error; /* patterns; see job_expand_path() */
    char *items_are;  /* one of the ITEMS_ARE names; NULL with no list, or once it is patched */
    char *items_path; /* where the list was read from */
    bool one_log;     /* see log_parts.h */
    int64_t umask;
    bool append, attach, pty, idle, login_environment, login_profile;
    int64_t linger_s;
    bool use_shell;
    char *shell;
    char *image;               /* a name in a registry; or, for an uploaded one, its file's name */
    char *image_file, *bundle; /* the hashes of uploaded files */
    bool in_top_folder;        /* of the bundle; see bundle_start.h */
    bool build;                /* the image is built from the bundle's Dockerfile */
    struct strv mounts;        /* what the image sees of the node, as mount_parse() reads them */
    char *image_folder;        /* where it starts inside, if not in `folder` */
    char *image_label;
    struct strv image_overrides; /* variables that it keeps, although images usually decide them */
    bool image_hides_home;
    char *app, *app_environment; /* of a session */
    char *app_listens;           /* one of the APP_ON names */
    char *app_folder, *app_path; /* as they were chosen */
    bool app_strips_prefix;
    struct strv variables; /* on top of the payload's environment */
    struct transfer transfer;
    struct rules rules;
    char *event_log;
    bool overwrite;
    bool reads_node;              /* its launch is to carry the node's attributes */
    char *dialect, *dialect_data; /* what only the dialect's own commands and launcher read */
};

extern const struct record_type program_type;

#define PROGRAM_UNSET ((struct program){ .umask = NONE })
void program_cleanup(struct program *program);

/* The bulky part of a program. Many jobs have equal ones, and the controller keeps those once. */
struct payload {
    char *script;
    struct strv environment;
};

extern const struct record_type payload_type;

void payload_cleanup(struct payload *payload);

bool program_has_image(const struct program *program);
/* The only runtime that can run its image, or NULL if any can. */
const char *program_runtime_needed(const struct program *program);
int program_check(const struct program *program, const struct payload *payload, struct error *err);

/* The scheduler's own state, shared only by the files of this folder and their tests. */
#pragma once

#include "base/heap.h"
#include "base/wording.h"
#include "sched/budget.h"
#include "sched/sched.h"

/* When a job with no time limit is expected to end. Sums of a few of these still fit. */
#define FOREVER_MS (INT64_C(1) << 60)

/* ---- Rooms: what is free, as one vector of amounts for each node (room.c) ----
 *
 * A node's vector holds its CPUs, its memory, its scratch space, the consumables that nodes have,
 * the allowances of queues that limit their use of a node, and last the thousandths of each GPU.
 * All nodes' vectors lie end to end, so a possible future of the cluster is one array. After them
 * comes a digest of each, which two nodes share if they are of one kind and have the same left. */

enum { ROOM_CPUS, ROOM_MEMORY, ROOM_DISK, ROOM_CONSUMABLES };
enum { ROOM_MAX = ROOM_CONSUMABLES + MAX_CONSUMABLES + 2 * MAX_QUEUES + MAX_GPUS_PER_NODE };

struct room_layout {
    struct strv consumables;
    size_t *queue_at; /* by queue: where its CPUs and then its slots are; 0 if it limits neither */
    size_t gpus_at;
    size_t *node_at; /* by position, and one more for the end */
    uint64_t *kinds; /* by position: a digest of what the node has */
    int64_t *capacity;
};

/* Of what a job holds. A sleeper uses only the rest. */
enum parts {
    PART_PROCESSORS = 1, /* GPUs and CPUs, and its queue's allowances of the latter */
    PART_REST = 2,
    PART_ALL = PART_PROCESSORS | PART_REST,
};

typedef VEC(struct job *) job_vec;

/* What a job takes of one node. */
struct allotment {
    size_t position;
    int64_t processes, cpus, memory_bytes;
    int64_t idle_cpus;            /* as in a share */
    int64_t gpu_count, gpu_milli; /* it takes as much of each */
    uint64_t gpus[MAX_GPUS_PER_NODE / 64];
};

typedef VEC(struct allotment) placement;

struct amounts {
    int64_t cpus, gpus_milli, jobs, memory_bytes;
};

/* What one job holds, or would. It borrows either `shares` or `allotments`, for the cards. */
struct holding {
    struct amounts totals;
    const allocation *shares;
    placement allotments;
    int64_t started_ms, time_limit_s;
    int64_t woken_ms, uncounted_ms; /* as in a sleep_state */
};

/* ---- Budgets (budget.c, which gives the units) ---- */

struct span {
    int64_t start_ms, end_ms;
};

/* Sums over the running jobs that draw on a budget. */
struct running_cost {
    int64_t jobs;
    double rate, open_ended_rate; /* the latter is the part of jobs without a time limit */
    double used;                  /* in this period */
    double to_come;               /* until their time limits */
};

struct budget {
    char *key;
    struct holder holder;
    bool is_for_gpus;
    enum period period;
    int64_t hours_milli;

    int64_t as_of_ms;
    double ended_use; /* in this period */
    struct running_cost running;
    bool is_known_low;
    UT_hash_handle hh;
};

static inline double budget_total(const struct budget *budget)
{
    return (double)budget->hours_milli * (HOUR_S * 1000);
}

/* ---- The ledger: who holds what (quota.c), and who has used what (ledger.c) ---- */

/* Something with a ceiling: a holder's limits, its limit on one type of GPU, one of its budgets, or
 * a consumable. */
struct quota {
    char *key;
    struct holder holder;  /* a consumable has only its `name` */
    char *gpu_type;        /* if set, it counts only these GPUs */
    struct budget *budget; /* if set, this counts in place of `cap` and `held` */
    enum reason reason;
    struct amounts cap, held; /* a consumable is counted in `jobs` */
    int64_t preemptible;      /* the part of a consumable that preemptible jobs hold */

    /* During a pass. */
    int64_t leaving;             /* the part of that which is being given up */
    const struct choice *keeper; /* an overdue job, for which `kept` is set aside */
    struct amounts kept;
    UT_hash_handle hh;
};

/* Whose holdings count against a quota. */
enum holders {
    HOLDERS_ALL,
    HOLDERS_STAYING,  /* all but the preemptible jobs that are on their way out */
    HOLDERS_ORDINARY, /* all but the preemptible jobs */
    HOLDERS_NONE,
};

/* What a user or an account has used. Use is in CPU seconds, and decays. */
struct usage {
    char *name;
    double use;
    int64_t as_of_ms, rate_milli;
    struct usage *parent; /* an account's */
    double least_use;     /* an account's, during a pass: of those in it who have jobs waiting */
    struct usage *parts;  /* a user's in each account, which is only reported */

    /* A user's run times (estimate.c). */
    int64_t runs, run_ms[2];
    double longest_run_ms;
    UT_hash_handle hh;
};

struct charge {
    struct quota *quota;
    int64_t count;

    /* For a limit on a type of GPU, or a budget. */
    int64_t least_gpus_milli; /* that count, whichever cards the job gets */
    bool depends_on_cards;    /* some cards that the job could get count, and others do not */
    double price;             /* its level's */
};

typedef VEC(struct charge) charge_list;

/* How much more a job may take of the GPUs that a quota counts. */
struct card_limit {
    const struct quota *quota;
    int64_t left_milli;
};

typedef VEC(struct card_limit) cards_left;

/* The tasks of one payer that have not ended (headcount.c). */
struct headcount {
    char *key, *user, *account, *qos;
    int64_t tasks;
    size_t references; /* shapes */
    UT_hash_handle hh;
};

/* ---- Leads: who has had more than her share while others waited (lead.c) ---- */

enum contest_kind { CONTEST_ALL_JOBS, CONTEST_CPU_JOBS, CONTEST_GPU_JOBS, CONTEST_COUNT };

/* Leads are in CPU seconds for each share. */
struct contest {
    double floor;   /* all that has been taken off every lead */
    uint64_t round; /* raised to void every lead */
    double lasting; /* the part of a lead that does not fade */

    /* Of those who wait, as of the latest pass. A steady contender has had work waiting for
     * `patience` or more, and a chronic one for days. */
    double least, least_steady, least_chronic, largest_job;
    bool has_steady_bulk;
    int64_t shares;
};

/* Those who are compared with each other: the users and accounts within one account, or in none. */
struct rivals {
    struct contest contests[CONTEST_COUNT];
    int64_t most_shares;
    uint64_t opened_in; /* as sched->lead_updates */
};

struct lead {
    double per_share;
    int64_t as_of_ms, rate_milli;
    double floor; /* this and `round` are the contest's, as last applied */
    uint64_t round, counted_in;
};

/* An account, a user within an account, or a user without one. */
struct contender {
    char *key;
    int64_t shares;
    struct contender *account; /* that it is within */
    int depth;                 /* how many accounts it is within */
    struct rivals *rivals;
    struct rivals *members; /* an account's */
    struct lead leads[CONTEST_COUNT];
    UT_hash_handle hh;
};

/* ---- Backlogs: each user's waiting jobs, in order (backlog.c) ---- */

/* Orders the shapes of one standing, except that preemptible ones go after those of any standing. A
 * due job goes first only within its own backlog. */
enum class { CLASS_OVERDUE, CLASS_DUE, CLASS_ORDINARY, CLASS_PREEMPTIBLE, CLASS_COUNT };

enum shape_list {
    /* A backlog's, by rank. slice.c says what the second and third are for. */
    LIST_READY,
    LIST_UNTRIED,
    LIST_PROTECTED,
    /* The scheduler's, by the time when they fall due. */
    LIST_NOT_DUE,
    LIST_COUNT,
};

struct listing {
    struct tree_node node;
    struct shape *shape; /* NULL while it is not on the list */
};

enum competes { COMPETES_NOT, COMPETES_IN_ACCOUNT, COMPETES_WITH_ALL };

/* One user's jobs under one account, either with GPUs or without. */
struct backlog {
    char *key, *user_name, *account_name;
    enum contest_kind kind;
    size_t references; /* shapes */
    struct tree lists[LIST_NOT_DUE];
    int64_t ready_tasks;
    struct shape *wanting_pilots;

    /* Derived from the configuration. An account that is only a label has no usage. */
    uint64_t generation;
    struct usage *usage, *account_usage, *member_usage;
    struct contender *contender;

    enum competes competes;
    int competes_below; /* with COMPETES_IN_ACCOUNT, the depth of that account */
    int64_t competing_since_ms, competed_ms;
    double front_work;    /* the size of its foremost job that had to wait */
    int64_t last_turn_ms; /* when its foremost job last started or became overdue */
    int64_t review_ms;    /* when one of its due jobs may next become overdue */
    struct shape *sweep_next;

    /* During a pass. */
    struct shape *front; /* the next that the pass takes from it */
    struct shape *next_untried, *next_protected;
    size_t stops;    /* shapes that were tried and have to wait */
    bool is_blocked; /* one of them waits for room */

    struct backlog *prev, *next; /* among those with jobs ready */
    UT_hash_handle hh;
};

/* ---- Shapes: jobs that the scheduler need not tell apart (shape.c) ---- */

struct candidate {
    uint32_t position;
    uint32_t tier; /* nodes of one rank and weight share a tier */
};

/* One of the queues that a shape may run in, and what its request means there. */
struct choice {
    const struct queue *queue;
    int64_t time_limit_s;
    int64_t max_nodes; /* that the rules allow */
    charge_list charges;
    bool depends_on_cards; /* one of those does */
    bool preempts;         /* by its level or its queue */
    struct job_defaults defaults;

    /* Set by shape_derive(). */
    VEC(struct candidate) candidates; /* the most preferred first; borrowed from `shared` */
    struct shared_candidates *shared;
    struct amounts least; /* the shape's, but for an exclusive job its smallest nodes */
    bool possible;        /* on an idle cluster */
};

/* What a job takes of one of the consumables that nodes have. */
struct consumption {
    int64_t per_node, per_process;
};

struct shape {
    /* A pass reads these of every backlog's first shape, so they lie together in memory. They give
     * its place in its backlog, which is that of its first ready job. */
    struct backlog *backlog;
    struct heap_entry rank;
    enum class class;
    struct tree ready;    /* of jobs, by precedence and then id */
    int64_t since_ms;     /* when the first of those began to wait */
    int64_t time_limit_s; /* in its first queue */
    struct amounts least; /* that one job could be given */
    int64_t nice;
    struct job *cursor;     /* during a pass: the job to try next */
    int64_t cursor_started; /* and how many of its tasks have started */

    struct listing listings[LIST_COUNT];
    int64_t bound_ms;               /* the wait after which a job is due */
    int64_t due_ms;                 /* UNLIMITED unless that is still to come */
    int64_t overdue_id, overdue_ms; /* the latest of its jobs to become overdue, and when */
    int64_t ready_tasks;

    char *key, *user;
    struct request request;
    int64_t min_nodes, max_nodes;
    size_t references; /* jobs in any state */
    struct headcount *headcount;

    /* Derived from the cluster when it is needed, and void once the generation has passed. */
    uint64_t bound_generation, derived_generation;
    const struct party_config *level; /* NULL if it has none, or only a label */
    int64_t standing;                 /* as priority_standing() gives it */
    VEC(struct choice) choices;
    VEC(size_t) required;
    struct consumption *consumes; /* in the layout's order */
    charge_list yielded;          /* the cluster's consumables, if it is preemptible */
    bool can_use_pilots;

    /* Left by the latest pass that tried it. */
    enum reason reason;
    const struct choice *choice; /* the one that gave the reason */
    const struct quota *limit;   /* the one that stopped it */
    struct limit_name limit_name;
    bool lacks_gpu_hours;   /* it was a budget of those */
    bool evicting;          /* a job of it only waits for preempted ones to go */
    bool wants_pilots;      /* it has to wait, and a provider's node could run it */
    uint64_t no_room_since; /* it does not fit while this equals sched->openings */

    struct shape *prev, *next; /* among those that want pilots, or among the unused */
    UT_hash_handle hh;
};

/* ---- Stranding: the requests that GPUs are kept usable for (strand.c) ---- */

struct request_size {
    int64_t cpus, memory_bytes, gpus_milli;
    double weight;
};

struct request_mix {
    VEC(struct request_size) seen;
    VEC(struct request_size) typical; /* here `weight` is a fraction of the whole */
    int64_t total;
};

struct window {
    const struct reservation *reservation;
    bool *has_node;
};

/* A walk through every backlog, which may take many passes (slice.c). */
struct sweep {
    bool is_running;
    uint64_t changes; /* as sched->changes when it began */
    size_t swept;     /* shapes so far */
    int64_t next_ms;  /* before which no other begins */
};

struct sched {
    struct cluster *cluster;
    uint64_t generation; /* of the cluster, when the rest was derived */
    int64_t now_ms;

    struct room_layout layout;
    int64_t *free;
    uint64_t openings; /* raised whenever a job that found no free room might now */
    uint64_t changes;  /* raised whenever a pass might decide differently */
    int64_t review_ms; /* when an estimate that the latest pass went by runs out, or 0 */
    VEC(struct window) windows;
    int64_t capacity[CONTEST_COUNT]; /* in CPUs, with each GPU as `gpu_weight` of them */

    struct shape *shapes, *unused;
    size_t unused_count;
    struct shared_candidates *shared_candidates;
    struct job *running;
    struct tree deferred; /* the jobs that wait for their begin time, earliest first */
    size_t preemptible_running;

    job_vec sleepers;                 /* those of `running` that are asleep, in no order */
    int64_t *lent, *lent_by_sessions; /* rooms; see lending.c */
    int64_t lenders;

    struct backlog *backlogs, *active;
    struct tree not_due;
    char *rank_settings;        /* all of the configuration that ranks depend on */
    struct shape *next_to_rank; /* while a change of those is worked through */
    struct sweep sweep;

    uint64_t configurations; /* the cluster's, when the budgets were worked out */
    struct span periods[PERIOD_COUNT];
    struct tally *tallies, *changed_tallies;
    struct budget *budgets;
    int64_t renewal_ms; /* the first of a budget that has stopped a job, or UNLIMITED */

    struct quota *quotas;
    struct headcount *headcounts;
    struct usage *users, *accounts;
    struct usage everyone;
    struct contender *contenders;
    struct rivals rivals;
    uint64_t lead_updates;
    double usual_run_ms;
    struct request_mix request_mix;

    /* During a pass. */
    double negligible_use; /* for each share */
    bool bulk_waits;
};

static inline const struct cluster_config *sched_config(const struct sched *sched)
{
    return &sched->cluster->config->cluster;
}

static inline bool sched_is_by_arrival(const struct sched *sched)
{
    return str_equal(sched_config(sched)->order, "arrival");
}

static inline bool sched_follows_shares(const struct sched *sched)
{
    return !sched_is_by_arrival(sched) && sched_config(sched)->share_weight_milli;
}

static inline struct payer shape_payer(const struct shape *shape)
{
    return (struct payer){ shape->user, shape->request.account, shape->request.qos };
}

/* Whether its jobs go by arrival alone, so that no later job is put ahead of them. */
static inline bool shape_keeps_its_place(const struct sched *sched, const struct shape *shape)
{
    return shape->nice <= 0 && sched_is_by_arrival(sched);
}

/* Bulk work cannot all start soon, so the age of its jobs says little about how it is served. */
static inline bool backlog_is_bulk(const struct backlog *backlog)
{
    return backlog->ready_tasks > 16;
}

static inline bool shape_is_before(const struct shape *a, const struct shape *b)
{
    return heap_before(&a->rank, &b->rank);
}

static inline bool shape_is_derived(const struct sched *sched, const struct shape *shape)
{
    return shape->derived_generation == sched->generation;
}

/* NULL for a NULL node. */
static inline struct shape *listed_shape(const struct tree_node *node)
{
    return node ? TREE_ITEM(node, struct listing, node)->shape : NULL;
}

static inline struct shape *next_listed(const struct shape *shape, enum shape_list list)
{
    return listed_shape(tree_next(&shape->listings[list].node));
}

/* The first job of sched->deferred or of a shape's `ready`, or NULL. */
static inline struct job *first_job(const struct tree *jobs)
{
    return TREE_ITEM(jobs->first, struct job, in_order);
}

static inline struct job *next_job(const struct job *job)
{
    return TREE_ITEM(tree_next(&job->in_order), struct job, in_order);
}

/* These are for a job that holds resources. */
static inline bool job_is_asleep(const struct job *job)
{
    return job->attempt->sleep.phase == PHASE_ASLEEP;
}

/* Whether its GPUs and CPUs are only lent while it sleeps, and not free for any job. */
static inline bool job_keeps_claim(const struct job *job)
{
    return !job->shape->request.preemptible && !job->attempt->sleep.is_preempted;
}

/* What sched->free counts of it. */
static inline enum parts job_parts(const struct job *job)
{
    return job_is_asleep(job) && !job_keeps_claim(job) ? PART_REST : PART_ALL;
}

/* Whether preemption puts it to sleep. */
static inline bool job_may_pause(const struct job *job)
{
    const struct sleep_state *sleep = &job->attempt->sleep;
    return job->shape->request.pause_on_preempt && !sleep->is_unable &&
           (sleep->phase == PHASE_AWAKE || sleep->phase == PHASE_WAKING);
}

/* What an allotment takes of the layout's Nth consumable. */
static inline int64_t allotment_consumes(const struct allotment *allotment,
                                         const struct shape *shape, size_t n)
{
    return shape->consumes[n].per_node + allotment->processes * shape->consumes[n].per_process;
}

/* Work that could be as long as the queue takes a count of `chores`, which it lowers by one for
 * each job or shape that it moves. It stops at 0, and the next pass goes on. */

/* sched.c */
/* Brings the rooms and the ledger up to date with the cluster. Waiting shapes follow on demand. */
void sched_refresh(struct sched *sched);
/* The quotas that a running job counts against. The list may be `scratch`. */
const charge_list *job_charges(struct sched *sched, const struct job *job, charge_list *scratch);
/* Makes ready the deferred jobs whose time has come. */
void sched_end_deferrals(struct sched *sched, size_t *chores);

/* room.c */
void room_layout_build(struct room_layout *layout, const struct cluster *cluster);
void room_layout_cleanup(struct room_layout *layout);
/* With nothing in them. */
int64_t *rooms_new(const struct sched *sched);
int64_t *rooms_copy(const struct sched *sched, const int64_t *rooms);
const int64_t *rooms_digests(const struct sched *sched, const int64_t *rooms);
/* Takes a GPU out for good. */
void rooms_withdraw_gpu(const struct sched *sched, int64_t *rooms, size_t position, size_t index);
/* The CPUs and GPUs of the nodes that have a CPU left. */
struct amounts rooms_total(const struct sched *sched, const int64_t *rooms);
/* Adds an allotment's amounts to `rooms`, times `sign`. `queue` may be NULL if it has been removed.
 */
void rooms_add_allotment(const struct sched *sched, int64_t *rooms, const struct shape *shape,
                         const struct queue *queue, const struct allotment *allotment, int sign);
/* The same for some parts, and the vector of its node alone. */
void room_add(const struct sched *sched, int64_t *room, const struct shape *shape,
              const struct queue *queue, const struct allotment *allotment, enum parts parts,
              int sign);
void rooms_add_parts(const struct sched *sched, int64_t *rooms, const struct job *job,
                     enum parts parts, int sign);
/* Adds its job_parts(). */
void rooms_add_job(const struct sched *sched, int64_t *rooms, const struct job *job, int sign);
size_t node_find_gpu(const struct node *node, const struct gpu_share *held);
struct allotment allotment_of_share(const struct node *node, const struct share *share);
void placement_to_shares(const struct sched *sched, const placement *allotments,
                         allocation *shares);

/* budget.c */
extern const char *const period_names[PERIOD_COUNT + 1];
void periods_update(struct sched *sched);
/* NULL if the scope has no such budget. */
struct budget *budget_get(struct sched *sched, const struct scope *scope, bool is_for_gpus);
void budgets_reset_holdings(struct sched *sched);
void budgets_free(struct sched *sched);
/* Brings it up to the present, and renews it if a new period has begun. */
void budget_advance(const struct sched *sched, struct budget *budget);
void budget_charge(const struct sched *sched, struct budget *budget, double rate,
                   const struct holding *holding, int sign);
double budget_used(const struct sched *sched, struct budget *budget);
/* What its running jobs may still use. */
double budget_committed(const struct sched *sched, struct budget *budget);
bool budget_is_exhausted(const struct sched *sched, struct budget *budget);
/* It has stopped a job, so a pass is called for when it renews. */
void budget_await_renewal(struct sched *sched, const struct budget *budget);
double level_price(const struct config *config, const char *qos);

/* budget_view.c */
typedef VEC(struct phrase) phrase_list;
void budget_describe(const struct sched *sched, struct budget *budget, phrase_list *sentences);

/* spending.c */
/* Makes the budgets anew for the present configuration, with no running job charged. */
void spending_rebuild_budgets(struct sched *sched);
/* Adds those whose ended attempts have drawn on it in this period. */
void spending_list_users(const struct sched *sched, const struct budget *budget,
                         struct strv *users);
void spending_free(struct sched *sched);

/* headcount.c */
struct headcount *headcount_get(struct sched *sched, struct payer payer);
void headcount_put(struct sched *sched, struct headcount *count);

/* quota.c */
void quotas_free(struct sched *sched);
/* The quotas that a job counts against. `queue` may be NULL. */
void quotas_list_charges(struct sched *sched, const struct shape *shape, const struct queue *queue,
                         charge_list *ret);
/* While it is awake. */
struct holding holding_of_attempt(const struct attempt *attempt);
/* What is left of one while its job sleeps. */
struct holding holding_asleep(struct holding holding);
/* For a job that would start now. */
struct holding holding_of_placement(const struct sched *sched, const placement *allotments,
                                    int64_t time_limit_s);
/* What one GPU counts for, in thousandths, under a limit on a type or a budget for GPUs. */
int64_t quota_weigh_gpu(const struct sched *sched, const struct quota *quota, const char *type);
int64_t quota_count_gpus(const struct sched *sched, const struct quota *quota,
                         const struct holding *holding);
void quotas_charge(const struct sched *sched, const struct shape *shape, const charge_list *charges,
                   const struct holding *holding, int sign);
/* The least that one of the choice's jobs takes of the charge's quota. */
struct amounts charge_least(const struct charge *charge, const struct choice *choice);
/* Which of its caps stops the choice. Empty for a budget or a consumable. */
struct limit_name quota_name_limit(const struct quota *quota, const struct choice *choice);
/* The first quota without room for that, or for a job that is placed; or NULL. */
struct quota *quotas_check_least(const struct sched *sched, const struct choice *choice,
                                 enum holders holders);
struct quota *quotas_check(const struct sched *sched, const struct choice *choice,
                           const placement *allotments, enum holders holders);
/* Adds the quotas that bear on which cards the choice's jobs can take. */
void quotas_list_cards_left(const struct sched *sched, const struct choice *choice,
                            enum holders holders, cards_left *ret);

/* ledger.c */
void ledger_reset_holdings(struct sched *sched);
void ledger_cleanup(struct sched *sched);
void ledger_bind(struct sched *sched, struct backlog *backlog);
struct usage *ledger_user(struct sched *sched, const char *name);
/* Charges a job to its quotas, and to the use of its owner and her accounts. */
void ledger_charge(struct sched *sched, const struct shape *shape, const charge_list *charges,
                   const struct holding *holding, int sign);
/* What `use` has become since a time, decaying while it grew by `rate` each second. */
double ledger_accrue(const struct sched *sched, double use, double rate, int64_t since_ms);
double usage_now(const struct sched *sched, struct usage *usage);

/* lead.c */
void lead_bind(struct sched *sched, struct backlog *backlog);
void lead_charge(struct sched *sched, const struct backlog *backlog, int64_t rate_milli);
void leads_reset_holdings(struct sched *sched);
void leads_cleanup(struct sched *sched);
/* The backlog has jobs ready again, after it had none. */
void lead_note_return(const struct sched *sched, struct backlog *backlog);
/* A pass has found that the shape must wait. `is_first` if no other of its backlog had to. */
void lead_note_stop(const struct sched *sched, const struct shape *shape, bool is_first);
/* Measures all leads from those of the users who have been waiting since the last pass. */
void leads_update(struct sched *sched);
/* `work`, in CPU seconds, plus the owner's lead, scaled so that all users can be compared. */
double lead_add(const struct sched *sched, const struct backlog *backlog, double work);
/* Whether the owner is at most `work` ahead of her share. */
bool lead_is_within(const struct sched *sched, const struct backlog *backlog, double work);
/* Whether the queue is long for good, so that serving the owner's jobs by their age would override
 * the shares: bulk work waits steadily, or she is over `work` ahead of a chronic contender. */
bool lead_is_contested(const struct sched *sched, const struct backlog *backlog, double work);
/* Whether one user has had so much more than another that she should give up room to him. */
bool lead_is_far_ahead(const struct sched *sched, const struct backlog *ahead,
                       const struct backlog *behind);
/* The same, and the one behind has bulk work or is a chronic contender. */
bool lead_is_starved_by(const struct sched *sched, const struct backlog *behind,
                        const struct backlog *ahead);

/* lead_snapshot.c */
/* For a pass that is only a trial. The time and the running jobs must not change in between. */
struct lead_snapshot *leads_save(struct sched *sched);
/* Frees the snapshot. */
void leads_restore(struct sched *sched, struct lead_snapshot *snapshot);

/* estimate.c */
/* How long a job of that user probably runs, given its limit or NONE. */
double estimate_run_s(const struct sched *sched, const struct backlog *backlog, int64_t limit_s);
/* A run time that her next job is unlikely to exceed, or NONE if too little is known. */
int64_t estimate_longest_ms(const struct backlog *backlog);
/* When a running job without a time limit probably ends, or NONE. */
int64_t estimate_end_ms(const struct sched *sched, const struct job *job);

/* backlog.c */
struct backlog *backlog_get(struct sched *sched, const char *user, const char *account,
                            enum contest_kind kind);
void backlog_put(struct sched *sched, struct backlog *backlog);
void backlog_bind(struct sched *sched, struct backlog *backlog);
void backlog_add_job(struct sched *sched, struct job *job, tree_order *before);
void backlog_remove_job(struct sched *sched, struct job *job);
/* Gives a shape the place that its first job now calls for. Not for use while shapes are tried. */
void backlog_move(struct sched *sched, struct shape *shape);
void backlog_set_listed(struct sched *sched, struct shape *shape, enum shape_list list,
                        bool listed);
/* Whether its next job was tried, and has to wait. */
void backlog_set_stopped(struct shape *shape, bool stopped);
void backlogs_note_config(struct sched *sched);
/* Works through a change of the configuration. False while some ranks are out of date. */
bool backlogs_rank_again(struct sched *sched, size_t *chores);
void backlogs_move_due(struct sched *sched, size_t *chores);

/* overdue.c */
/* The wait after which a job of the shape is due. */
int64_t overdue_bound_ms(const struct sched *sched, const struct shape *shape);
/* Makes overdue those of the backlog's due jobs that have earned it. */
void overdue_review(struct sched *sched, struct backlog *backlog, size_t *chores);
/* NONE if the job is not overdue. `is_first_task` if it is the very next of its shape. */
int64_t overdue_since_ms(const struct sched *sched, const struct shape *shape,
                         const struct job *job, bool is_first_task);
/* When a ready job became overdue, or the earliest time when it will; NONE if that is unknown. */
int64_t overdue_earliest_ms(const struct sched *sched, const struct job *job);

/* slice.c */

struct allowance {
    size_t tries;
    int64_t derive_cost; /* as shape_derive() counts it */
};

/* The part of the queue that one pass may try. */
struct slice {
    struct sched *sched;
    bool is_limited, begins_sweep;
    size_t size, chores;
    struct allowance head, rest; /* what is left, for the head of the queue and beyond it */
    size_t swept;
    bool has_skipped;   /* some shape was passed over */
    bool is_unfinished; /* the next pass should follow at once */
};

/* `effort` is as in a plan. */
struct slice slice_begin(struct sched *sched, size_t effort);
/* Returns the backlog's first shape. */
struct shape *slice_open_backlog(struct slice *slice, struct backlog *backlog);
/* The first shape of the backlog that is to be tried, at or after `from`; or NULL. */
struct shape *slice_next(struct slice *slice, struct backlog *backlog, struct shape *from);
/* Derives a shape that slice_next() gave, and counts it. False if the pass must end before it. */
bool slice_visit(struct slice *slice, struct shape *shape);
void slice_note_stop(struct slice *slice, struct backlog *backlog);
/* A number that rises whenever slice_next() may come to pass over many backlogs altogether. */
int slice_phase(const struct slice *slice);
/* Returns when another sweep is called for, or UNLIMITED. */
int64_t slice_end(struct slice *slice);

/* shape.c */
struct shape *shape_get(struct sched *sched, const char *user, const struct request *request,
                        int64_t submission_id);
void shape_put(struct sched *sched, struct shape *shape);
void shape_free(struct sched *sched, struct shape *shape);
/* Brings up to date what is needed to charge for its jobs. */
void shape_bind(struct sched *sched, struct shape *shape);
/* Also what is needed to place them. Returns what that cost, in looks at a node. */
int64_t shape_derive(struct sched *sched, struct shape *shape);

/* The tests that a node must pass before its resources matter, in the order they are made. */
enum filter {
    FILTER_QUEUE,
    FILTER_EXCLUDED,
    FILTER_USER,
    FILTER_ACCOUNTS,
    FILTER_GUEST,
    FILTER_REACH,
    FILTER_PLATFORM,
    FILTER_RUNTIME,
    FILTER_URLS,
    FILTER_ABILITIES,
    FILTER_FEATURES,
    FILTER_REQUIRE,
    FILTER_TIME,
    FILTER_NONE
};
/* By position: the first test that each node fails. */
enum filter *shape_filter_nodes(const struct sched *sched, const struct shape *shape,
                                const struct queue *queue);
/* FILTER_URLS or FILTER_ABILITIES if it lacks such software, and otherwise FILTER_NONE. */
enum filter node_filter_software(const struct node *node, const struct request *request);

/* place.c */

/* A waiting job's hold on one node. */
struct claim {
    const struct shape *shape; /* NULL if the node is unclaimed */
    int64_t from_ms;
    bool is_strict;                        /* a job needs a time limit to pass before it */
    uint64_t gpus[MAX_GPUS_PER_NODE / 64]; /* that it counts on, as in an allotment */
};

/* What jobs further ahead have been promised of each node. */
struct claims {
    bool for_shares;       /* this is the second set that backfill.c describes */
    struct claim *on_node; /* by position; NULL until the first is made */
    int64_t *spare;        /* rooms: what is left from the time of each claim on */
    struct heap endings;   /* of the running jobs and the reservations */
    int64_t review_ms;     /* the earliest claim that rests on an estimate, or 0 */
    struct claims *next;   /* another set that holds too */
};

/* The cluster as a job would find it. */
struct scenario {
    const int64_t *rooms;
    const int64_t *ceiling; /* if set, no more than this is to be had either */
    const struct claims *claims;
    int64_t at_ms;
    bool idle;            /* nothing held, nothing reserved, every node up */
    enum holders holders; /* of the quotas, unless it is idle */
    bool unclaimed_only;
    enum vacancy vacancy; /* as if pilots had come for the vacancies up to this */
    bool may_borrow;      /* from sleepers, if nothing else will do */
};

/* The job's limit on that node, or NONE. A pilot gives one to a job that has none. */
int64_t choice_time_limit_s(const struct choice *choice, const struct node *node);
/* The shortest of those on a placement's nodes. */
int64_t placement_time_limit_s(const struct sched *sched, const struct choice *choice,
                               const placement *allotments);
/* Whether the node takes the choice's jobs, and stays until one that starts then has ended. */
bool choice_is_open(const struct choice *choice, const struct node *node, int64_t start_ms);
/* The reservation that keeps the shape off a node during its run, or NULL. */
const struct reservation *place_reserved(const struct sched *sched, const struct shape *shape,
                                         const struct choice *choice, size_t position,
                                         int64_t at_ms);
/* False if the shape names all of its nodes, and this is not one. */
bool place_may_use(const struct shape *shape, size_t position);
/* What the shape's smallest part would take of a node. */
struct allotment place_least_allotment(const struct sched *sched, const struct shape *shape,
                                       const struct choice *choice, size_t position);
/* Whether that fits in `rooms`. */
bool place_node_fits(const struct sched *sched, const struct shape *shape,
                     const struct choice *choice, const int64_t *rooms, size_t position);
/* Finds the nodes for one job. If only a limit stands in the way, `*limit` is set to it. */
bool place(const struct sched *sched, const struct shape *shape, const struct choice *choice,
           const struct scenario *scenario, placement *ret, struct quota **limit);

/* admit.c */
/* Why the shape could not run even on an idle cluster. */
int admit_explain(const struct sched *sched, const struct shape *shape, struct error *err);
/* "1 GPU", "2 running jobs": the ceiling that `wanted` would pass, with `held` already taken. */
struct overrun {
    struct phrase cap, wanted;
    int64_t held_milli; /* of memory, in bytes */
    bool is_memory;
    bool is_over_cap; /* of CPUs or GPUs: even if nothing were kept for another job */
};
struct overrun quota_overrun(const struct sched *sched, const struct quota *quota,
                             const struct shape *shape, const struct choice *choice,
                             struct amounts held);
/* Refuses a choice whose queue, level, account or user does not allow such a job at all. */
int admit_check_terms(const struct sched *sched, const struct shape *shape,
                      const struct choice *choice, struct error *err);
/* A node's GPUs that suit the shape and have at least `milli` left in `rooms`. */
int64_t admit_count_gpus(const struct sched *sched, const struct shape *shape, const int64_t *rooms,
                         size_t position, int64_t milli);

/* "2 a100 GPUs of 40G or more". */
struct phrase admit_describe_gpus(const struct request *request, int64_t milli);

/* pass.c */
/* Runs a pass as far as the job's shape, however deep in the queue that is. Returns whether the job
 * has to wait in a place where no job that is submitted later can delay it. */
bool pass_probe(struct sched *sched, const struct job *job, struct plan *plan);

/* remedy.c */
struct why;
/* Runs pass_probe(), and returns the nodes on which it would start the job, or NULL. */
char *remedy_probe(struct sched *sched, const struct job *job, bool *is_firm);
void remedies_find(struct why *why, struct sched *sched, struct job *job,
                   const struct strv *queues);

/* strand.c */
/* Until it has seen a request for GPUs, it expects one for a GPU and a CPU. */
void request_mix_init(struct request_mix *mix);
void request_mix_learn(struct request_mix *mix, const struct request *request,
                       int64_t default_memory_per_cpu_bytes);
void request_mix_cleanup(struct request_mix *mix);
/* How much more GPU capacity a node is expected to waste once it has given `allotment`, in steps
 * coarse enough that near ties go to the first node. Never negative for an allotment without GPUs.
 */
int64_t strand_cost(const struct sched *sched, const int64_t *room,
                    const struct allotment *allotment);

/* priority.c */
int64_t job_waits_since_ms(const struct job *job);
/* Jobs of a higher standing go first. It follows from priorities, and from who may preempt whom. */
int64_t priority_standing(const struct sched *sched, const struct request *request);
/* The highest that a job can have unless an admin moves it up. */
int64_t priority_top_standing(const struct sched *sched);
/* Sets the shape's rank, and what goes with it, from its first ready job. */
void priority_rank(struct sched *sched, struct shape *shape);
void priority_prepare(struct sched *sched);
/* The estimated size of one of its jobs, in CPU seconds. */
double priority_work(const struct sched *sched, const struct shape *shape);
/* These two are about the job at the shape's cursor. The first is NONE unless it is overdue. */
int64_t priority_overdue_since_ms(const struct sched *sched, const struct shape *shape);
struct heap_entry priority_of(const struct sched *sched, struct shape *shape);

/* backfill.c */
void claims_cleanup(struct claims *claims);
/* Claims the nodes on which a blocked shape can start soonest, and returns whether it found any.
 * The plan's starts are about to run. */
bool claims_add(struct claims *claims, const struct sched *sched, const struct shape *shape,
                const struct plan *plan);
/* Whether a job that starts on a node at `start_ms` must keep to what a claim there leaves spare.
 */
bool claims_confine(const struct claims *claims, const struct sched *sched,
                    const struct shape *shape, const struct choice *choice, size_t position,
                    int64_t start_ms);
/* Takes a job that starts now out of the spare room of the claims that it outlasts. */
void claims_take(struct claims *claims, const struct sched *sched, const struct shape *shape,
                 const struct choice *choice, const placement *allotments);

/* preempt.c */
/* A running job that some other may preempt. */
struct victim {
    struct job *job;
    enum parts parts; /* that it holds, and is not giving up already */
    bool is_picked;
};

/* A link in the list of the victims on one node. */
struct tenancy {
    struct victim *victim;
    size_t next; /* 0 at the end */
};

/* All that decides which ordinary jobs one may preempt. */
struct preemptor {
    const struct party_config *level;
    const struct queue_config *queue;
    int64_t standing;
};

struct preemption {
    int64_t *soon;   /* rooms, once the jobs that are on their way out have gone */
    int64_t *most;   /* the same if every preemptible job went */
    int64_t *widest; /* and also those that `widest_for` may preempt by its level or its queue */
    struct preemptor widest_for;
    VEC(struct victim) victims;
    VEC(struct tenancy) tenancies;
    size_t *first_tenancy;       /* by position */
    VEC(struct quota *) leaving; /* those whose `leaving` has been set */
};

void preemption_cleanup(struct preemption *preemption);
/* Finds room that will be free soon, adding to the plan's evictions if it must. */
bool preempt_for(struct preemption *preemption, const struct sched *sched,
                 const struct shape *shape, const struct choice *choice,
                 const struct claims *claims, struct plan *plan, placement *ret);
void preemption_take(struct preemption *preemption, const struct sched *sched,
                     const struct shape *shape, const struct choice *choice,
                     const placement *allotments);
/* The same for a sleeper that wakes. */
void preemption_take_processors(struct preemption *preemption, const struct sched *sched,
                                const struct job *job);

/* plan.c */
bool plan_evicts(const struct plan *plan, const struct job *job);
const struct sleep_order *plan_puts_to_sleep(const struct plan *plan, const struct job *job);
void plan_evict(struct plan *plan, struct job *job);
/* A job that is still waking is left for the pass that follows that. */
void plan_put_to_sleep(struct plan *plan, struct job *job, enum sleep_event event);

/* lending.c */
enum borrower {
    BORROWS_NOTHING,
    BORROWS_IN_TURN, /* from sessions */
    BORROWS_BRIEFLY, /* from any sleeper */
};

void lending_reset(struct sched *sched);
/* Adds what the job lends, if anything, times `sign`. */
void lending_charge(struct sched *sched, const struct job *job, int sign);
enum borrower lending_classify(const struct sched *sched, const struct shape *shape,
                               const struct choice *choice);

/* lack.c */
/* Too little of an entry of a node's room, or of a limit's GPUs or CPUs. */
struct lack {
    int64_t amount;
    const struct node *node;
    size_t entry;
    struct quota *quota;
    bool is_of_gpus;
};

typedef VEC(struct lack) lack_list;

/* These are about a job's own GPUs and CPUs. `lent`, which may be NULL, adds to `rooms`. */
void lacks_in_rooms(const struct sched *sched, const struct job *job, const int64_t *rooms,
                    const int64_t *lent, lack_list *ret);
bool lacks_nothing(const struct sched *sched, const struct job *job, const int64_t *rooms,
                   const int64_t *lent);
void lacks_in_limits(struct sched *sched, const struct job *job, lack_list *ret);
/* How much of that a job holds while it is awake. */
int64_t lack_held_by(struct sched *sched, const struct lack *lack, const struct job *job);

/* wake.c */
/* A job that gives way to a sleeper, which then has its CPUs and its room under limits. */
struct handover {
    const struct job *from, *to;
};

/* A pass's dealings with the sleepers that want to wake. */
struct waking {
    struct sched *sched;
    struct plan *plan;
    job_vec charged;
    VEC(struct handover) handovers; /* a job is `from` in one at most */
    VEC(struct quota *) kept;
    job_vec *on_node;  /* the running jobs by position; NULL until that is needed */
    int64_t review_ms; /* when a turn ends, or UNLIMITED */
    job_vec paused;    /* those without a claim, in order */
    size_t paused_tried;
};

/* Decides for each sleeper that has a claim. */
void waking_begin(struct waking *waking, struct sched *sched, struct plan *plan);
/* Counts a sleeper as awake until waking_end(). */
void waking_charge(struct waking *waking, struct job *job);
void waking_end(struct waking *waking);

/* paused.c */
void paused_sort(struct waking *waking);
/* The next that is to be tried before a shape or, with NULL, at the end of the pass. */
struct job *paused_take_next(struct waking *waking, const struct shape *before);
void paused_try(struct waking *waking, struct job *job, struct claims *claims,
                struct preemption *preemption);

static inline bool allotment_has_gpu(const struct allotment *allotment, size_t index)
{
    return allotment->gpus[index / 64] >> index % 64 & 1;
}

static inline void allotment_add_gpu(struct allotment *allotment, size_t index)
{
    allotment->gpus[index / 64] |= UINT64_C(1) << index % 64;
}

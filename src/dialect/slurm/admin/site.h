/* Slurm's accounts, users and QOS, as edits to berth's configuration. sacctmgr and the import of a
 * dump both go through this, so they cannot differ. */
#pragma once

#include "cli/config_edit.h"
#include "dialect/slurm/conf.h"

/* The account that all others are within. It gets a section only once something is said of it. */
#define ROOT_ACCOUNT "root"
#define UNKNOWN_LEVEL "it names a QOS that is not defined (see `sacctmgr -P show qos`)"

struct site {
    struct config_edit *edit;
    bool is_lenient;     /* a setting that berth cannot keep makes a note, and not an error */
    json_t *accounts_of; /* for each user, the accounts that name her */
    json_t *notes;       /* for each kind of note, its first instance and how many there are */
    size_t limit_count;  /* of [limit] sections */
    struct strv *faults; /* if set, a line that cannot be loaded goes here; see faults.h */
};

/* What a setting is about: an account, a user or a level. */
struct holder {
    struct config_place place;
    /* For a user: set if it is about only one of her accounts, or only one partition. */
    const char *account, *partition;
};

static inline struct config_place account_place(const char *name)
{
    return (struct config_place){ SECTION_ACCOUNT, name };
}

static inline struct config_place user_place(const char *name)
{
    return (struct config_place){ SECTION_USER, name };
}

static inline struct config_place level_place(const char *name)
{
    return (struct config_place){ SECTION_QOS, name };
}

#define CLUSTER_PLACE ((struct config_place){ SECTION_CLUSTER, "" })

/* site.c */
struct site site_of(struct config_edit *edit, bool is_lenient);
void site_cleanup(struct site *site);
/* For a setting that berth keeps, but not exactly as Slurm does. */
void site_note(struct site *site, const struct setting *setting, const char *how);
/* For one that it cannot keep. */
int site_lose(struct site *site, const struct setting *setting, const char *why, struct error *err);
void site_list_notes(const struct site *site, struct strv *lines);

/* These refuse a name that has no section. */
int site_check_account(const struct site *site, const char *name, struct error *err);
int site_check_level(const struct site *site, const char *name, struct error *err);
void site_list_accounts_of(const struct site *site, const char *user, struct strv *accounts);
/* Gives the root account a section, if it has none. */
void site_add_root(struct site *site);
/* Each of these returns whether it added anything. */
int site_add_account(struct site *site, const char *name, const char *parent, struct error *err);
int site_add_member(struct site *site, const char *user, const char *account, struct error *err);
int site_add_level(struct site *site, const char *name, struct error *err);
int site_set_parent(struct site *site, const char *name, const char *parent, struct error *err);

/* site_remove.c. Each also removes whatever refers to it. */
void site_remove_member(struct site *site, const char *user, const char *account);
void site_remove_user(struct site *site, const char *user);
/* With the accounts within it. */
void site_remove_account(struct site *site, const char *name);
void site_remove_level(struct site *site, const char *name);
void site_remove_queue(struct site *site, const char *name);

/* site_settings.c */
/* Adds "KEY=VALUE". "KEY+=a,b" is read as "KEY=+a,+b". `place` may be NULL. */
int settings_add(setting_list *settings, const char *text, const char *place, struct error *err);
void setting_list_cleanup(setting_list *settings);
/* Whether the key is one of these names, which have commas between them, or the start of one. */
bool setting_means(const struct setting *setting, const char *names);
int site_set(struct site *site, struct holder holder, const struct setting *setting,
             struct error *err);

/* site_levels.c: who may use which level, from "a,b" or "+a,-b". */
int site_set_levels(struct site *site, struct holder holder, const struct setting *setting,
                    struct error *err);
/* For a list of users, or of other names, that means anyone when it is empty. */
void site_set_member(struct site *site, struct config_place place, const char *user, bool is_in);

/* site_limits.c */
/* Whether the setting is a limit; if so, it has been set. */
int site_set_limit(struct site *site, struct holder holder, const struct setting *setting,
                   struct error *err);
/* Appends a limit as Slurm shows it, or nothing if it is not set. */
void put_slurm_limit(struct buf *out, const struct config_edit *edit, struct holder holder,
                     const char *name);
/* Appends all of them, as a dump has them. */
void put_slurm_limits(struct buf *out, const struct config_edit *edit, struct holder holder);
/* The name of the [limit] section for a user in one account. */
char *limit_name_of(struct holder holder);

/* site_queues.c: the settings of a partition that have to do with levels, accounts and priority. */
int site_set_queue(struct site *site, const char *queue, const struct setting *setting,
                   struct error *err);

#include "controller/auth/account_changes.h"

#include "base/log.h"
#include "controller/auth/credentials.h"
#include "controller/auth/identities.h"
#include "controller/jobs/jobs.h"

static void set_closed(struct controller *ctl, struct person *person, const char *closed)
{
    if (str_equal(person->closed, closed))
        return;
    str_set(&person->closed, closed);
    log_line("the account of %s %s", person->name,
             closed ? person_describe_closure(person) : "can be used again");
    credentials_review(ctl, person->name);
    person_review_jobs(ctl, person);
}

static void start_afresh(struct controller *ctl, struct person *person)
{
    if (person->has_acted)
        log_line("whoever has the name %s from now on is a new person", person->name);
    bool withheld = (person->has_acted || person->node || person->admin_withheld) &&
                    strv_contains(&controller_config(ctl)->admins, person->name);
    record_clear(&person_type, person);
    person->first_job_id = jobs_next_id(ctl);
    person->admin_withheld = withheld;
    credentials_revoke_all(ctl, person->name);
    identity_unlink(ctl, person->name);
    person_review_jobs(ctl, person);
}

void people_start_afresh(struct controller *ctl, const char *name)
{
    if (str_equal(name, ctl->owner))
        return;
    struct person *person = person_find(ctl, name) ?: person_add(ctl, name);
    start_afresh(ctl, person);
    person->checked_ms = 0;
    person_save(ctl, person);
}

/* A name that no machine has ever reported is not closed, because it may belong to a user of
 * another machine. */
static void note_absence(struct controller *ctl, struct person *person, const char *machine)
{
    bool was_removed = person->local && str_equal(person->machine, machine);
    if (was_removed || !person->node)
        str_set(&person->vacant_on, machine);
    if (person->node)
        set_closed(ctl, person, was_removed ? CLOSED_REMOVED : CLOSED_NOT_FOUND);
}

/* Uids are compared only within one machine, because the same person may have a different uid on
 * another. */
static void note_presence(struct controller *ctl, struct person *person, const char *node,
                          const char *machine, const struct unix_account *account)
{
    bool same_machine = str_equal(person->machine, machine);
    bool was_made_again = account->local && str_equal(person->vacant_on, machine);
    if (was_made_again || (same_machine && person->uid != account->uid))
        start_afresh(ctl, person);
    else if (same_machine && person->password_mark && account->password_mark &&
             person->password_mark != account->password_mark)
        credentials_end_logins(ctl, person->name, NULL);
    str_set(&person->node, node);
    str_set(&person->machine, machine);
    str_set(&person->vacant_on, NULL);
    person->uid = account->uid;
    person->local = account->local;
    person->password_mark = account->password_mark;
    set_closed(ctl, person, account->expired ? CLOSED_EXPIRED : NULL);
}

void person_note_account(struct controller *ctl, struct person *person, const char *node,
                         const char *machine, const struct unix_account *account)
{
    AUTO(buf) struct buf before = { 0 }, after = { 0 };
    record_put(&before, NULL, &person_type, person);
    if (account->uid == NONE)
        note_absence(ctl, person, machine);
    else
        note_presence(ctl, person, node, machine, account);
    record_put(&after, NULL, &person_type, person);
    if (!str_equal(before.data, after.data))
        person_save(ctl, person);
}

void people_note_new_password(struct controller *ctl, const char *name)
{
    credentials_end_logins(ctl, name, NULL);
    struct person *person = person_find(ctl, name);
    if (!person)
        return;
    person->password_mark = 0;
    person_save(ctl, person);
}

void person_note_unlisted(struct controller *ctl, struct person *person)
{
    if (person->vacant_on)
        return;
    person->vacant_on = xstrdup(person->machine);
    set_closed(ctl, person, CLOSED_NOT_FOUND);
    person_save(ctl, person);
}

/* What happens to a person's credentials and jobs when her account expires, is removed, gets a new
 * password, or passes to someone else. */
#pragma once

#include "controller/auth/people.h"

/* Records what an access node has reported about her Unix account. */
void person_note_account(struct controller *ctl, struct person *person, const char *node,
                         const char *machine, const struct unix_account *account);
/* Her account is no longer in that machine's /etc/passwd, though a directory may still have it. */
void person_note_unlisted(struct controller *ctl, struct person *person);
/* Makes whoever has the name from now on a new person. Call it when a guest account is created or
 * removed. */
void people_start_afresh(struct controller *ctl, const char *name);
/* She has changed her Unix password in logging in. This ends her other logins now, so that the next
 * report of her account does not end the new one too. */
void people_note_new_password(struct controller *ctl, const char *name);

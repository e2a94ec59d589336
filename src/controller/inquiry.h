/* Finding out how a job stands, in memory or in the store, now or once it has got far enough. */
#pragma once

#include "controller/controller.h"
#include "model/ref.h"

enum until { UNTIL_NOW, UNTIL_STARTED, UNTIL_ENDED };

struct finding {
    const struct ref *ref; /* resolved */
    const struct job *job; /* for several tasks, the one that says most about them */
    struct summary summary;
};

/* `finding` is NULL if `rc` is an error, which is -ECANCELED if the controller is closing. */
typedef void inquiry_done(void *context, int rc, const struct finding *finding,
                          const struct error *err);

/* `done` is never called before this returns. */
struct watch *inquire(struct controller *ctl, const struct ref *ref, enum until until,
                      inquiry_done *done, void *context);
/* Only before `done` is called, which it then never is. */
void inquiry_cancel(struct watch *watch);

/* Call when one of a submission's jobs has changed state. */
void inquiries_review(struct controller *ctl, struct submission *submission);
/* Answers those that need wait no longer. */
void inquiries_answer(struct controller *ctl);
void inquiries_abandon(struct controller *ctl);

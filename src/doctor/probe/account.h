/* What berth-probe tells berth-doctor. Each line of its account is one of these words, a blank and
 * some text. The account is a file of its own, since drivers and runtimes print what they like. */
#pragma once

#define ACCOUNT_STEP "step"     /* what it is about to do, which may be the last that is heard */
#define ACCOUNT_CUDA "cuda"     /* the driver's version of CUDA */
#define ACCOUNT_PASSED "passed" /* it found no fault */

/* The step in which it is ready to be put to sleep. */
#define STEP_HOLDING "holding its GPU memory through a sleep"

/* The faults, each with a sentence. There is one at most. */
#define FAULT_NO_LIBRARY "no-library"
#define FAULT_DRIVER "driver"
#define FAULT_WRONG_CARD "wrong-card"
#define FAULT_WRONG_RESULT "wrong-result"
#define FAULT_LOST_MEMORY "lost-memory"
#define FAULT_OWN_FILE "own-file"
#define FAULT_OTHER_FILE "other-file"
#define FAULT_MEMORY "memory"

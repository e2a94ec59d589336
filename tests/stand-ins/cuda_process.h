/* What the stand-ins for CUDA and NVML know of a process that has started the driver. It lies in a
 * file that the process holds open, so that others reach it through /proc, with the same rights
 * that the real driver's checkpoint calls need. */
#pragma once

#include <stdbool.h>

enum cuda_state { CUDA_RUNNING, CUDA_LOCKED, CUDA_CHECKPOINTED, CUDA_FAILED };

/* A context takes this much of a card by itself. */
enum { CUDA_CONTEXT_BYTES = 16 << 20 };

struct cuda_process {
    int pid; /* as it knows itself; a fork has the file too, and none of the state */
    volatile enum cuda_state state;
    unsigned long long bytes;
    bool has_managed, has_imported, is_restored;
    char uuid[96];   /* of the card that its context is on */
    char root[1024]; /* its BERTH_GPU_ROOT, which tells one test's cards from another's */
};

/* For this process. */
struct cuda_process *cuda_process_begin(void);
/* 0, ENOENT if it has not started the driver, or EACCES. */
int cuda_process_find(int pid, struct cuda_process **ret);
/* Whether its state, as `ps` shows it, is stopped. */
bool cuda_process_is_stopped(int pid);

typedef void cuda_visitor(void *context, int pid, unsigned long long bytes);

/* Calls `visit`, which may be NULL, for each that has memory on the card, and returns their sum. */
unsigned long long cuda_processes_on(const char *uuid, cuda_visitor *visit, void *context);

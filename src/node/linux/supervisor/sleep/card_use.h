/* What is on an NVIDIA card at this moment, from NVML. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/str.h"

enum { MOST_TENANTS = 256 };

struct card_use {
    int64_t used_bytes, free_bytes;
    /* Their pids are the host's, which are not ours if the node itself runs in a container. */
    struct tenant {
        pid_t pid;
        int64_t bytes; /* NONE if the driver does not tell */
        bool draws;    /* with OpenGL or Vulkan */
    } tenants[MOST_TENANTS];
    size_t tenant_count;
};

typedef VEC(struct card_use) card_use_list;

/* Adds one for each UUID. */
int card_use_read(const struct strv *uuids, card_use_list *uses, struct error *err);

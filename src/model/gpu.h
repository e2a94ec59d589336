/* A GPU as the cluster knows it: its type, its size, and which requests it suits. */
#pragma once

#include "model/request.h"

struct gpu {
    char *uuid, *type, *name;
    int64_t memory_bytes;
    /* With either of these, it keeps its place and is given to no job. */
    char *problem; /* it has gone, and its jobs are stopped */
    char *fault;   /* it is unsound, but its jobs may be able to go on */

    int64_t capability_milli; /* CUDA's compute capability; 0 if it has none */
    int64_t cuda_version;     /* the newest that its driver runs, as in 12040 for 12.4; or 0 */

    int64_t rated_bytes; /* what gpu_rate_memory() gives; set only in a node's `gpus` */
};

typedef VEC(struct gpu) gpu_list;

extern const struct record_type gpu_type;

/* NULL if it takes jobs. */
static inline const char *gpu_why_withdrawn(const struct gpu *gpu)
{
    return gpu->problem ?: gpu->fault;
}

/* That of NVIDIA's driver 570, the first that can save a job's GPU state. */
enum { CUDA_THAT_SAVES = 12080 };

/* Whether a job that has something on it could sleep. One that is only declared is taken to allow
 * that. */
bool gpu_can_save(const struct gpu *gpu);

/* Whether it is of the type and size that the request asks for. */
static inline bool gpu_suits(const struct gpu *gpu, const struct request *request)
{
    return gpu->rated_bytes >= request->gpu_memory_bytes &&
           (!request->gpu_type || str_equal_nocase(gpu->type, request->gpu_type));
}

/* The size under which a card that reports this much is sold: 81559M is 80G, and 46068M is 48G. */
int64_t gpu_rate_memory(int64_t reported_bytes);
/* "NVIDIA A100-SXM4-80GB" is "a100", and "NVIDIA GeForce RTX 3090" is "rtx3090". */
char *gpu_type_from_name(const char *name);

/* Counts by type: "a100:4,v100:2". */
void gpus_describe(struct buf *out, const gpu_list *gpus);
/* Counts by type and size, where that is known: "a100:2:40G,a100:2:80G". */
void gpus_describe_with_sizes(struct buf *out, const gpu_list *gpus);

/* Cards of one kind, as a configuration declares them: "4", "a100:4" or "a100:4:80G". */
struct gpu_group {
    struct amount amount; /* its name is empty if there is no type */
    int64_t memory_bytes; /* of each, or 0 */
};

int gpu_group_parse(const char *text, struct gpu_group *ret, struct error *err);
/* The same for an entry of a configuration, which config_parse() has checked. */
struct gpu_group gpu_group_of(const char *text);

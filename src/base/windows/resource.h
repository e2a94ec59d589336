/* What the build puts in place of <sys/resource.h>. Windows has no such limits. */
#pragma once

enum { RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE, RLIMIT_NOFILE, RLIMIT_AS };

struct rlimit {
    unsigned long long rlim_cur, rlim_max;
};

static inline int getrlimit(int resource, struct rlimit *limit)
{
    return -1;
}

static inline int setrlimit(int resource, const struct rlimit *limit)
{
    return -1;
}

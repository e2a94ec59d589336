#include "node/linux/supervisor/meter.h"

#include <sys/resource.h>

void meter_start(struct supervisor *self)
{
}
void meter_sample(struct supervisor *self)
{
}

void meter_check_memory(struct supervisor *self)
{
    struct cage_reading reading = cage_read(self->cage);
    if (!reading.out_of_memory)
        return;
    int64_t limit_bytes = self->launch.attempt.shares.items[0].memory_bytes;
    AUTO(free)
    char *why = xasprintf(
        "it was killed for using too much memory: it peaked at %s, and its limit was %s",
        format_size(reading.peak_memory_bytes == NONE ? limit_bytes : reading.peak_memory_bytes)
            .text,
        format_size(limit_bytes).text);
    /* What is left of a pipeline could go on to produce a wrong result. */
    watch_stop(self, OUTCOME_OUT_OF_MEMORY, why, 0);
}

void meter_finish(struct supervisor *self)
{
    struct result *result = &self->result;
    struct cage_reading reading = cage_read(self->cage);
    struct rusage use;
    getrusage(RUSAGE_CHILDREN, &use);
    result->cpu_ms = reading.cpu_ms != NONE
                         ? reading.cpu_ms
                         : (use.ru_utime.tv_sec + use.ru_stime.tv_sec) * 1000 +
                               (use.ru_utime.tv_usec + use.ru_stime.tv_usec) / 1000;
    result->peak_memory_bytes =
        reading.peak_memory_bytes != NONE ? reading.peak_memory_bytes : use.ru_maxrss * KIB;
}

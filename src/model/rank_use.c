#include "model/rank_use.h"

#define RECORD struct rank_use
static const struct member members[] = {
    { MEMBER("rank", INT, rank), "Its rank; 0 for a job's own program" },
    { MEMBER("pids", TEXTS, pids), "The ids of its processes" },
    { MEMBER("cpu_ms", INT, cpu_ms), "CPU time used" },
    { MEMBER("major_faults", INT, major_faults), "Pages that had to be read from a disk" },
    { MEMBER("read_bytes", SIZE, read_bytes), "Read from files, pipes and terminals" },
    { MEMBER("written_bytes", SIZE, written_bytes), "Written to them" },
    { MEMBER("memory_bytes", SIZE, memory_bytes),
      "Resident memory. What its processes share is counted for each" },
    { MEMBER("peak_memory_bytes", SIZE, peak_memory_bytes),
      "The same, or the peak of one of its present processes if that is more" },
    { MEMBER("virtual_bytes", SIZE, virtual_bytes), "The size of their address spaces" },
    { 0 },
};
const struct record_type rank_use_type = { sizeof(RECORD), members };

void rank_use_cleanup(struct rank_use *use)
{
    record_clear(&rank_use_type, use);
}

#include "dialect/slurm/values.h"

#include <ctype.h>
#include <inttypes.h>

int slurm_parse_time_limit(const char *text, int64_t *ret_s, struct error *err)
{
    *ret_s = 0;
    if (str_equal_nocase(text, "unlimited") || str_equal_nocase(text, "infinite") ||
        str_equal(text, "-1"))
        return 0;
    const char *rest = text;
    int64_t days = 0, parts[3] = { 0 };
    bool has_days = strchr(text, '-'),
         valid = !has_days || (scan_digits(&rest, &days) && *rest++ == '-');
    size_t count = 0;
    while (valid && count < COUNT_OF(parts) && (!count || *rest == ':')) {
        rest += count > 0;
        valid = scan_digits(&rest, &parts[count++]);
    }
    if (!valid || *rest || MAX(MAX(days, parts[0]), MAX(parts[1], parts[2])) > INT32_MAX) {
        error_set(err, "'%.80s' is not a time limit", text);
        return fail_hint(err, -EINVAL, "write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS");
    }
    int64_t seconds = has_days || count == 3
                          ? days * DAY_S + parts[0] * HOUR_S + parts[1] * MINUTE_S + parts[2]
                          : parts[0] * MINUTE_S + parts[1];
    *ret_s = (seconds + MINUTE_S - 1) / MINUTE_S * MINUTE_S;
    return 0;
}

int slurm_parse_moment(const char *text, int64_t now_ms, int64_t *ret_ms, struct error *err)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "seconds", 1 },
                  { "minutes", MINUTE_S },
                  { "hours", HOUR_S },
                  { "days", DAY_S },
                  { "weeks", 7 * DAY_S } };
    static const char *const named[][2] = {
        { "midnight", "00:00" }, { "tomorrow", "00:00" }, { "noon", "12:00" },
        { "fika", "15:00" },     { "teatime", "16:00" },  { "today", "now" },
    };
    const char *rest = str_after(text, "now+");
    int64_t count;
    for (size_t i = 0; rest && i < COUNT_OF(units); i++) {
        const char *unit = rest;
        if (scan_digits(&unit, &count) && count <= INT32_MAX && str_after(units[i].name, unit)) {
            *ret_ms = now_ms + count * units[i].seconds * 1000;
            return 0;
        }
    }
    for (size_t i = 0; i < COUNT_OF(named); i++)
        text = str_equal_nocase(text, named[i][0]) ? named[i][1] : text;
    int rc = parse_time(text, now_ms, +1, ret_ms, err);
    return rc < 0 ? fail_hint(err, rc, "write now+1hour, 16:00 or 2030-01-31T16:00") : 0;
}

int slurm_parse_size(const char *text, int64_t *ret_bytes, struct error *err)
{
    static const char letters[] = "KMGT";
    const char *rest = text;
    int64_t count = 0;
    bool valid = scan_digits(&rest, &count) && count <= INT64_C(1) << 40;
    const char *letter = strchr(letters, *rest ? toupper((unsigned char)*rest++) : 'M');
    int shift = letter ? 10 * (int)(letter - letters + 1) : 0;
    if (!valid || !letter || (*rest && !str_equal_nocase(rest, "B")) ||
        count > INT64_MAX >> (shift + 1)) {
        error_set(err, "'%.80s' is not an amount of memory", text);
        return fail_hint(err, -EINVAL, "write a whole number with K, M, G or T, as in 1500M");
    }
    *ret_bytes = ((count << shift) + MIB - 1) / MIB * MIB;
    return 0;
}

struct label slurm_format_duration(int64_t seconds)
{
    int hours = (int)(seconds / HOUR_S % 24), minutes = (int)(seconds / MINUTE_S % 60),
        rest = (int)(seconds % 60);
    if (seconds == NONE)
        return format_label("UNLIMITED");
    if (seconds >= DAY_S)
        return format_label("%" PRId64 "-%02d:%02d:%02d", seconds / DAY_S, hours, minutes, rest);
    return hours ? format_label("%d:%02d:%02d", hours, minutes, rest)
                 : format_label("%d:%02d", minutes, rest);
}

struct label slurm_format_moment(int64_t time_ms)
{
    return time_ms == NONE ? format_label("N/A") : format_time(time_ms, "%FT%T");
}

struct label slurm_format_size(int64_t bytes)
{
    int64_t count = MAX(bytes, 0) / MIB;
    const char *unit = "MGT";
    for (; count && count % 1024 == 0 && unit[1]; unit++)
        count /= 1024;
    return format_label("%" PRId64 "%.*s", count, count != 0, unit);
}

static const struct {
    const char *name, *brief;
} states[JOB_STATE_COUNT] = {
    [JOB_INVALID] = { "UNKNOWN", "?" },      [JOB_PENDING] = { "PENDING", "PD" },
    [JOB_RUNNING] = { "RUNNING", "R" },      [JOB_STOPPING] = { "COMPLETING", "CG" },
    [JOB_YIELDING] = { "COMPLETING", "CG" }, [JOB_LOST] = { "RUNNING", "R" },
    [JOB_COMPLETED] = { "COMPLETED", "CD" }, [JOB_FAILED] = { "FAILED", "F" },
    [JOB_CANCELLED] = { "CANCELLED", "CA" }, [JOB_TIMEOUT] = { "TIMEOUT", "TO" },
};

const char *slurm_state_name(const struct job_view *job, bool brief)
{
    enum job_state state = job_state_named(job->state);
    return brief ? states[state].brief : states[state].name;
}

const char *slurm_reason(const struct job_view *job)
{
    static const char *const reasons[REASON_COUNT] = {
        [REASON_NONE] = "None",
        [REASON_HELD] = "JobHeldUser",
        [REASON_DEPENDENCY] = "Dependency",
        [REASON_DEPENDENCY_FAILED] = "DependencyNeverSatisfied",
        [REASON_BEGIN_TIME] = "BeginTime",
        [REASON_ARRAY_LIMIT] = "JobArrayTaskLimit",
        [REASON_USER_LIMIT] = "QOSResourceLimit",
        [REASON_ACCOUNT_LIMIT] = "AssociationResourceLimit",
        [REASON_QUEUE_LIMIT] = "QOSResourceLimit",
        [REASON_CONSUMABLE] = "Licenses",
        [REASON_RESOURCES] = "Resources",
        [REASON_PRIORITY] = "Priority",
        [REASON_RESERVATION] = "Reservation",
        [REASON_NODES_DOWN] = "ReqNodeNotAvail",
        [REASON_IMPOSSIBLE] = "BadConstraints",
    };
    enum job_state state = job_state_named(job->state);
    return state == JOB_FAILED    ? "NonZeroExitCode"
           : state == JOB_TIMEOUT ? "TimeLimit"
                                  : reasons[reason_named(job->reason)];
}

int slurm_translate_states(const char *list, struct buf *out, struct error *err)
{
    /* No job of berth's is ever in these, but tools ask. */
    static const char *const never[] = { "CF",  "CONFIGURING",   "S",  "SUSPENDED",
                                         "NF",  "NODE_FAIL",     "PR", "PREEMPTED",
                                         "OOM", "OUT_OF_MEMORY", "BF", "BOOT_FAIL",
                                         "DL",  "DEADLINE" };
    AUTO(strv) struct strv words = { 0 };
    strv_split(&words, list, ",");
    VEC_EACH(word, &words) {
        size_t length = out->length;
        for (enum job_state state = JOB_PENDING; state < JOB_STATE_COUNT; state++) {
            if (str_equal_nocase(*word, "all") || str_equal_nocase(*word, states[state].name) ||
                str_equal_nocase(*word, states[state].brief)) {
                buf_separate(out, ",");
                buf_puts(out, job_state_name(state));
            }
        }
        if (out->length == length &&
            !strv_contains_nocase(&(struct strv){ (char **)never, COUNT_OF(never) }, *word))
            return fail(err, -EINVAL, "Invalid job state specified: %.80s", *word);
    }
    return 0;
}

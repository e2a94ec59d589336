#include "doctor/plan.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/system.h"
#include "doctor/busy.h"
#include "doctor/image.h"
#include "doctor/job.h"
#include "doctor/sleep.h"
#include "doctor/worker.h"

/* Room for a runtime and a CUDA context; and for a runtime alone. */
static const int64_t usual_memory_bytes = GIB, tight_memory_bytes = 256 * MIB;
/* What the job that sleeps puts on its card; and room for the copy of that and of its context. */
static const int64_t held_bytes = 256 * MIB, sleeper_memory_bytes = 3 * GIB;

struct test_plan {
    struct trial_cluster *trial;
    struct doctor_report *report;
    VEC(const char *) runtimes; /* NULL, for none, and then the node's */
    VEC(struct probe_job) jobs;
};

static void test_plan_cleanup(struct test_plan *plan)
{
    VEC_EACH(job, &plan->jobs)
        strv_cleanup(&job->tests);
    free(plan->jobs.items);
    free(plan->runtimes.items);
}

static bool enforces(const struct test_plan *plan, const char *limit)
{
    return strv_contains(&plan->trial->node.confines, limit);
}

/* The result is valid only until the next job is added. */
static struct probe_job *add_job(struct test_plan *plan, struct doctor_check *check,
                                 const struct card *card)
{
    int64_t memory_bytes = MIN(usual_memory_bytes, plan->trial->node.memory_bytes);
    VEC_PUSH(&plan->jobs, (struct probe_job){ check, card, memory_bytes, .grade = GRADE_PASSED });
    return &plan->jobs.items[plan->jobs.count - 1];
}

static struct doctor_check *add_card_check(struct test_plan *plan, const struct card *card,
                                           const char *runtime)
{
    struct label name = format_label("gpu %td", card - plan->trial->cards.list.items);
    struct doctor_check *check = report_add(plan->report, name.text, runtime);
    check->gpu = xstrdup(card->gpu.uuid);
    return check;
}

/* Returns whether there are any. A slice has its card's file in common with the other slices. */
static bool expect_others_refused(const struct test_plan *plan, struct probe_job *job)
{
    size_t before = job->tests.count;
    if (!enforces(plan, "devices"))
        return false;
    VEC_EACH(other, &plan->trial->cards.list)
        VEC_EACH(file, &other->files)
            if (!job->card || !strv_contains(&job->card->files, *file))
                ADD_WORDS(&job->tests, "refused", *file);
    return job->tests.count > before;
}

static void plan_nvidia_job(const struct test_plan *plan, struct probe_job *job)
{
    ADD_WORDS(&job->tests, "cuda", job->card->gpu.uuid);
    job->finding = expect_others_refused(plan, job)
                       ? "CUDA shows only this card, and computes on it; the others are refused"
                       : "CUDA shows only this card, and computes on it";
}

static void plan_other_job(const struct test_plan *plan, struct probe_job *job)
{
    const struct card *card = job->card;
    /* A display's file, which only whoever sits there may open, is not for computing. */
    VEC_EACH(file, &card->files)
        if (!str_after(path_name(*file), "card"))
            ADD_WORDS(&job->tests, "allowed", *file);
    VEC_EACH(file, &card->control_files)
        ADD_WORDS(&job->tests, "allowed", *file);
    expect_others_refused(plan, job);
    job->grade = GRADE_PARTIAL;
    job->finding = card->files.count ? "the job is told of this card, and may open its files; what "
                                       "its driver shows and computes was not checked"
                                     : "the job is told of this card; it has no known file, and "
                                       "what its driver shows and computes was not checked";
    job->remedy = card->kind == GPU_AMD ? "try `berth run --gpus 1 -- rocminfo`"
                                        : "try `berth run --gpus 1 -- clinfo --list`";
}

static void plan_card(struct test_plan *plan, const struct card *card, const struct strv *held)
{
    AUTO(free) char *in_use = busy_explain(card, held);
    if (card->gpu.problem)
        return check_grade(add_card_check(plan, card, NULL), GRADE_FAILED,
                           "see what `berth doctor` and `dmesg` say", "it is withdrawn: %s",
                           card->gpu.problem);
    if (in_use)
        return check_grade(add_card_check(plan, card, NULL), GRADE_SKIPPED,
                           "test again when it is free", "someone is using it: %s", in_use);
    VEC_EACH(runtime, &plan->runtimes) {
        struct probe_job *job = add_job(plan, add_card_check(plan, card, *runtime), card);
        ADD_WORDS(&job->tests, "told", card->gpu.uuid);
        if (card->kind == GPU_NVIDIA)
            plan_nvidia_job(plan, job);
        else
            plan_other_job(plan, job);
    }
}

static void plan_no_card(struct test_plan *plan)
{
    VEC_EACH(runtime, &plan->runtimes) {
        struct probe_job *job = add_job(plan, report_add(plan->report, "no gpu", *runtime), NULL);
        ADD_WORDS(&job->tests, "told", "", "cuda", "");
        job->finding = expect_others_refused(plan, job)
                           ? "a job runs; CUDA shows it no card, and all are refused"
                           : "a job runs; CUDA shows it no card";
    }
}

static void plan_memory(struct test_plan *plan)
{
    if (!enforces(plan, "memory"))
        return check_grade(report_add(plan->report, "memory", NULL), GRADE_LACKING,
                           "test with sudo, or see what `berth doctor` says of cgroups",
                           "a node that is started from here cannot hold a job to its memory");
    VEC_EACH(runtime, &plan->runtimes) {
        struct probe_job *job = add_job(plan, report_add(plan->report, "memory", *runtime), NULL);
        job->memory_bytes = tight_memory_bytes;
        job->overruns = true;
        ADD_WORDS(&job->tests, "fill", format_label("%" PRId64, 2 * tight_memory_bytes / MIB).text);
        job->finding = "a job that overran its limit was killed as out of memory";
    }
}

static void choose_runtimes(struct test_plan *plan)
{
    const struct strv *offered = &plan->trial->node.runtimes;
    VEC_PUSH(&plan->runtimes, NULL);
    if (!offered->count)
        return;
    AUTO(free) char *probe = system_installed_path("lib/berth-probe");
    AUTO(free) char *image = probe_job_image_path(plan->trial);
    struct error err;
    if (image_write(probe, image, &err) < 0)
        return check_fail(report_add(plan->report, "image", NULL), &err, REMEDY_REPORT);
    VEC_EACH(runtime, offered)
        VEC_PUSH(&plan->runtimes, *runtime);
}

/* The first whole NVIDIA card that has passed stands for them all, in each runtime where it has. */
static void check_sleep(struct test_plan *plan, int64_t deadline_ms)
{
    const struct card *chosen = NULL;
    VEC_EACH(passed, &plan->jobs) {
        const struct card *card = passed->card;
        if (!card || card->kind != GPU_NVIDIA || card->slice ||
            passed->check->grade != GRADE_PASSED || (chosen && card != chosen))
            continue;
        chosen = card;
        struct probe_job job = { report_add(plan->report, "sleep", passed->check->runtime), card,
                                 MIN(sleeper_memory_bytes, plan->trial->node.memory_bytes),
                                 .grade = GRADE_PASSED };
        ADD_WORDS(&job.tests, "cuda", card->gpu.uuid, "hold",
                  format_label("%" PRId64, held_bytes / MIB).text);
        struct error err;
        if (sleep_check_run(&job, plan->trial, plan->report, deadline_ms, &err) < 0)
            check_fail(job.check, &err, REMEDY_REPORT);
        strv_cleanup(&job.tests);
    }
}

void plan_run(struct trial_cluster *trial, struct doctor_report *report, int64_t deadline_ms)
{
    AUTO(test_plan) struct test_plan plan = { trial, report };
    AUTO(strv) struct strv held = { 0 };
    choose_runtimes(&plan);
    busy_list_held(&held);
    plan_no_card(&plan);
    plan_memory(&plan);
    VEC_EACH(card, &trial->cards.list)
        plan_card(&plan, card, &held);

    struct error err;
    VEC_EACH(job, &plan.jobs)
        if (worker_check(&err) < 0 || probe_job_submit(job, trial, &err) < 0)
            check_fail(job->check, &err, REMEDY_REPORT);
    VEC_EACH(job, &plan.jobs)
        if (job->id && probe_job_judge(job, trial, report, deadline_ms, &err) < 0)
            check_fail(job->check, &err, REMEDY_REPORT);
    check_sleep(&plan, deadline_ms);
}

#include "controller/admission/admission.h"

#include "base/file.h"
#include "base/text.h"
#include "base/wording/files.h"
#include "base/wording/requests.h"
#include "controller/auth/guests.h"
#include "controller/jobs/files.h"
#include "controller/jobs/memory_growth.h"
#include "controller/jobs/rules.h"
#include "model/hardware/abilities.h"
#include "model/program_name.h"
#include "model/transfer/names.h"
#include "model/transfer/urls.h"

static int choose_runtime(struct request *request, const struct program *program, struct error *err)
{
    static char *known[] = { "any", "podman", "docker", "apptainer" };
    if (str_equal(request->runtime, "singularity"))
        str_set(&request->runtime, "apptainer");
    request->portable = program->bundle || program->transfer.when || program_has_image(program);
    strv_cleanup(&request->url_programs);
    program_list_url_programs(program, &request->url_programs);
    if (!request->runtime && image_url_is_for_apptainer(program->image))
        request->runtime = xstrdup("apptainer");
    if (!request->runtime && program_has_image(program))
        request->runtime = xstrdup(program_runtime_needed(program) ?: "any");
    if (request->runtime && !program_has_image(program))
        return fail_as(err, runtime_without_image);
    if (request->runtime &&
        !strv_contains(&(struct strv){ known, COUNT_OF(known) }, request->runtime))
        return fail_as(err, unknown_runtime, .value = request->runtime);
    if (program->build && !str_equal(request->runtime, "podman"))
        return fail_as(err, build_needs_podman);
    return 0;
}

static char *default_name(const struct program *program, const struct payload *payload)
{
    if (!payload->script && program->command.count)
        return program_name(program->command.items[0], program->use_shell);
    const char *path = program->image ?: "build";
    if (payload->script)
        path = program->script_path ?: "script";
    return xstrndup(path_name(path), strnlen(path_name(path), 255));
}

int admission_read_job(const json_t *body, const struct payload *payload, struct request *request,
                       struct program *program, struct error *err)
{
    TRY(record_read(&request_type, request, body, err));
    TRY(record_read(&program_type, program, body, err));
    TRY(program_check(program, payload, err));
    TRY(transfer_check_names(program, err));
    TRY(rules_check(program, err));
    TRY(choose_runtime(request, program, err));
    abilities_add_for_program(&request->abilities, program);
    if (!request->name)
        request->name = default_name(program, payload);
    return 0;
}

static int apply_reservation(struct controller *ctl, const char *user, struct request *request,
                             struct error *err)
{
    VEC_EACH(reservation, &ctl->cluster->reservations) {
        if (!str_equal(reservation->name, request->reservation) ||
            reservation->end_ms <= controller_now_ms(ctl))
            continue;
        if (!strv_contains(&reservation->users, user))
            return fail_as(err, reservation_not_for_user, .reservation = reservation->name,
                           .user = user);
        request->begin_ms = MAX(request->begin_ms, reservation->start_ms);
        return 0;
    }
    return fail_as(err, unknown_reservation, .reservation = request->reservation);
}

int request_admit(struct controller *ctl, const char *user, struct request *request,
                  struct error *err)
{
    const struct config *config = ctl->cluster->config;
    TRY(request_check(request, err));
    request->guest = guest_find(ctl, user);
    if (request->guest && !request->portable)
        return fail_as(err, guest_needs_bundle_or_image, .user = user);
    const struct applicant who = cluster_applicant(ctl->cluster, user);
    TRY(entitlement_admit(config, who, request, err));
    if (request->reservation)
        TRY(apply_reservation(ctl, user, request, err));
    if (!request->queues.count)
        strv_add(&request->queues, config->default_queue->section.name);
    VEC_EACH(name, &request->queues) {
        const struct queue_config *queue = config_find(config, SECTION_QUEUE, *name);
        if (!queue || may_use_queue(queue, who))
            continue;
        if (queue->users.count)
            return fail_as(err, queue_not_for_user, .user = user, .queue = *name);
        AUTO(buf) struct buf groups = { 0 };
        strv_join(&groups, &queue->groups, " or ");
        return fail_as(err, queue_for_groups, .queue = *name, .groups = groups.data, .user = user);
    }
    TRY(sched_admit(ctl->sched, user, request, err));
    return memory_growth_admit(ctl, user, request, err);
}

int admission_count_tasks(struct controller *ctl, const struct submission *submission,
                          struct error *err)
{
    const struct request request = submission_request(submission);
    return sched_admit_tasks(ctl->sched, submission->user, &request, NULL,
                             MAX(submission_last_id(submission) - submission->id, 1), err);
}

int admission_count_revival(struct controller *ctl, arrival_list *arrivals, const struct job *job,
                            const struct request *request, struct error *err)
{
    /* A workflow waits for room instead. */
    if (job->workflow)
        return 0;
    const char *user = job->submission->user;
    AUTO(request) struct request renewed = { .account = xstrdup(request->account),
                                             .qos = xstrdup(request->qos),
                                             .preemptible = request->preemptible };
    TRY(entitlement_admit(ctl->cluster->config, cluster_applicant(ctl->cluster, user), &renewed,
                          err));
    return sched_admit_arrival(ctl->sched, arrivals, user, &renewed, job_task_count(job), err);
}

void admission_renew(struct controller *ctl, struct job *job)
{
    const struct config *config = ctl->cluster->config;
    const struct request before = job_request(job);
    if (!before.priority && !config->sections[SECTION_ACCOUNT] && !config->sections[SECTION_QOS])
        return;
    AUTO(request) struct request request = { 0 };
    job_copy_request(job, &request);
    request.priority = 0;
    struct error ignored; /* request_admit() has passed it */
    entitlement_admit(config, cluster_applicant(ctl->cluster, job->submission->user), &request,
                      &ignored);
    if (before.priority || !str_equal(before.account, request.account) ||
        !str_equal(before.qos, request.qos))
        job_set_request(job, &request);
}

int uploads_check(struct controller *ctl, const struct submission *submission, struct error *err)
{
    const struct program program = submission_program(submission);
    const char *hashes[] = { program.bundle, program.image_file };
    for (size_t i = 0; i < COUNT_OF(hashes); i++) {
        if (!hashes[i])
            continue;
        TRY(files_check_hash(hashes[i], err));
        AUTO(free) char *path = files_path(submission->user, hashes[i]);
        if (files_touch(path) == NONE)
            return fail_as(err, upload_missing, .hash = hashes[i]);
    }
    return hashes[0] ? files_make_room(ctl, submission->user, 0, false, err) : 0;
}

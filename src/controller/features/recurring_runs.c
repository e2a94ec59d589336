#include "controller/features/recurring_runs.h"

#include "base/wording/recurring.h"
#include "base/wording/requests.h"
#include "controller/admission/admission.h"
#include "controller/admission/platform.h"
#include "controller/jobs/dependency_check.h"
#include "controller/jobs/jobs.h"
#include "controller/jobs/queue_memory.h"

static const struct member own_members[] = { { "hold", MEMBER_FLAG }, { 0 } };
static const struct record_type own_type = { 0, own_members };

/* Nobody is there to attach to a run, and a list is not kept from one run to the next. */
static int check_members(const json_t *body, struct error *err)
{
    static const char *const refused[] = { "app", "attach", "idle", "items_are", "tasks" };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (json_has(body, refused[i]) && !json_is_false(json_object_get(body, refused[i])))
            return fail_as(err, member_not_for_recurring, .member = refused[i]);
    if (json_array_size(json_object_get(body, "after")) > DEPENDENCIES_PER_STEP)
        return fail_as(err, member_not_for_recurring, .member = "after");
    return record_check_keys((const struct record_type *[]){ &request_type, &program_type,
                                                             &payload_type, &submission_type,
                                                             &own_type, NULL },
                             body, err);
}

int recurring_run_body(const struct recurring *recurring, json_t **ret, struct error *err)
{
    AUTO(json) json_t *body = NULL;
    TRY(json_parse_object(recurring->job, strlen(recurring->job), &body, err));
    TRY(check_members(body, err));
    AUTO(request) struct request request = { 0 };
    AUTO(program) struct program program = PROGRAM_UNSET;
    TRY(record_read(&request_type, &request, body, err));
    TRY(record_read(&program_type, &program, body, err));
    AUTO(buf) struct buf variables = { 0 };
    env_set(&program.variables, RECURRING_VARIABLE, "%s", recurring->name);
    json_put_list(&variables, NULL, &program.variables);
    json_object_set_new(body, "variables", json_loads(variables.data, 0, NULL));
    *ret = TAKE(body);
    return 0;
}

static int check_dependencies(struct controller *ctl, struct submission *submission,
                              struct error *err)
{
    const struct strv after = submission_request(submission).after;
    struct dependency_check check = { 0 };
    int has_more;
    do
        has_more = dependency_check_step(&check, jobs_table(ctl), jobs_next_id(ctl), submission,
                                         &after, err);
    while (has_more > 0);
    submission->jobs->dependencies = check.is_open ? DEPENDENCIES_OPEN : DEPENDENCIES_MET;
    return has_more;
}

int recurring_run_admit(struct controller *ctl, const char *user, const json_t *body,
                        int64_t due_ms, struct stage_job *run, struct error *err)
{
    AUTO(request) struct request request = { 0 };
    AUTO(program) struct program program = PROGRAM_UNSET;
    struct submission *submission = run->submission = submission_new();
    submission->id = jobs_next_id(ctl);
    submission->user = xstrdup(user);
    submission->submitted_ms = controller_now_ms(ctl);
    TRY(record_read(&payload_type, &run->payload, body, err));
    TRY(record_read(&submission_type, submission, body, err));
    TRY(admission_read_job(body, &run->payload, &request, &program, err));

    request.workflow = 0;
    request.begin_ms = MAX(request.begin_ms, due_ms);
    /* A recurring job never comes through an ordinary node. */
    str_set(&request.through, NULL);
    str_set(&request.reach, NULL);
    cluster_refresh(ctl->cluster);
    platform_settle(ctl, user, &program, &request);
    TRY(request_admit(ctl, user, &request, err));
    if (request.guest && (program.event_log || program.transfer.when))
        return fail_as(err, guest_cannot_transfer, .user = user);
    submission_set_request(submission, &request);
    submission_set_program(submission, &program);
    struct job *job = job_new(submission);
    job_set_hold(job, json_get_bool(body, "hold") ? HELD_AT_SUBMISSION : NULL, NULL, 0);
    TRY(check_dependencies(ctl, submission, err));
    TRY(admission_count_tasks(ctl, submission, err));
    TRY(queue_memory_admit(ctl, submission, queue_memory_of_job(job), err));
    return uploads_check(ctl, submission, err);
}

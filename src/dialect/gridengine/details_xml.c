/* qstat -j -xml. */
#include "cli/xml.h"
#include "dialect/gridengine/details.h"
#include "dialect/gridengine/task_use.h"

static void put_text(struct xml *xml, const char *name, const char *text)
{
    if (text)
        xml_put(xml, name, NULL, text);
}

/* Grid Engine wraps a list, and each item of it, in an element. */
struct list_form {
    const char *list, *item;
    const char *name, *value; /* with the second, an entry is NAME=VALUE */
};

static void put_list(struct xml *xml, struct list_form form, char *const *entries, size_t count)
{
    if (!count || !entries[0])
        return;
    xml_open(xml, form.list, NULL);
    for (size_t i = 0; i < count; i++) {
        const char *value;
        AUTO(free) char *name = ge_entry_name(entries[i], &value);
        xml_open(xml, form.item, NULL);
        put_text(xml, form.name, form.value ? name : entries[i]);
        put_text(xml, form.value, form.value ? value : NULL);
        xml_close(xml);
    }
    xml_close(xml);
}

static void put_range(struct xml *xml, const char *list, const char *item, struct run run)
{
    xml_open(xml, list, NULL);
    xml_open(xml, item, NULL);
    xml_put_int(xml, "RN_min", run.first);
    xml_put_int(xml, "RN_max", run.last);
    xml_put_int(xml, "RN_step", run.step);
    xml_close(xml);
    xml_close(xml);
}

static void put_lists(struct xml *xml, const struct details *job)
{
    const struct terms *terms = &job->match->first.terms;
    const struct strv *command = &job->match->first.view.command;
    size_t skipped = MIN(terms->binary, command->count);
    const struct {
        struct list_form form;
        struct strv entries;
    } lists[] = {
        { { "JB_stdout_path_list", "path_list", "PN_path" }, { (char **)&terms->output, 1 } },
        { { "JB_stderr_path_list", "path_list", "PN_path" }, { (char **)&terms->error, 1 } },
        { { "JB_stdin_path_list", "path_list", "PN_path" }, { (char **)&terms->input, 1 } },
        { { "JB_shell_list", "path_list", "PN_path" }, { (char **)&terms->shell, 1 } },
        { { "JB_hard_resource_list", "qstat_l_requests", "CE_name", "CE_stringval" }, terms->hard },
        { { "JB_soft_resource_list", "qstat_l_requests", "CE_name", "CE_stringval" }, terms->soft },
        { { "JB_hard_queue_list", "destin_ident_list", "QR_name" }, terms->hard_queues },
        { { "JB_soft_queue_list", "destin_ident_list", "QR_name" }, terms->soft_queues },
        { { "JB_env_list", "job_sublist", "VA_variable", "VA_value" }, job->environment },
        { { "JB_context", "context_list", "VA_variable", "VA_value" }, terms->context },
        { { "JB_jid_request_list", "element", "JRE_job_name" }, terms->after },
        { { "JB_job_args", "element", "ST_name" },
          { skipped ? command->items + 1 : command->items, command->count - skipped } },
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        put_list(xml, lists[i].form, lists[i].entries.items, lists[i].entries.count);
}

static void put_use(struct xml *xml, const struct task_use *use)
{
    const struct {
        const char *name;
        double value;
    } figures[] = { { "cpu", use->cpu_s },
                    { "mem", use->gigabyte_seconds },
                    { "vmem", (double)use->memory_bytes },
                    { "maxvmem", (double)use->peak_memory_bytes } };
    xml_open(xml, "JAT_scaled_usage_list", NULL);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        if (figures[i].value < 0)
            continue;
        xml_open(xml, "scaled", NULL);
        put_text(xml, "UA_name", figures[i].name);
        put_text(xml, "UA_value", format_label("%.6f", figures[i].value).text);
        xml_close(xml);
    }
    xml_close(xml);
}

/* Readers take a job that has this element for one that is running. */
static void put_running_tasks(struct xml *xml, const struct details *job)
{
    const int64_t status_running = 128;
    size_t depth = xml->open.count, asked = 0;
    VEC_EACH(part, &job->match->parts) {
        if (part->pending)
            continue;
        if (xml->open.count == depth)
            xml_open(xml, "JB_ja_tasks", NULL);
        xml_open(xml, "ulong_sublist", NULL);
        xml_put_int(xml, "JAT_status", status_running);
        xml_put_int(xml, "JAT_task_number", part->index == NONE ? 1 : part->index);
        struct task_use use;
        if (++asked <= MOST_TASKS_WITH_USE && task_use_fetch(job->cell, part, &use))
            put_use(xml, &use);
        xml_put_int(xml, "JAT_start_time", part->started_ms / 1000);
        xml_close(xml);
    }
    if (xml->open.count > depth)
        xml_close(xml);
}

void details_put_xml(struct xml *xml, const struct details *job)
{
    const struct terms *terms = &job->match->first.terms;
    const struct job_view *view = &job->match->first.view;
    struct run slots, tasks = { 1, 1, 1 };
    struct error ignored; /* the terms were checked when the job was submitted */
    xml_open(xml, "element", NULL);
    xml_put_int(xml, "JB_job_number", job->match->first.number);
    xml_put_int(xml, "JB_submission_time", view->submitted_ms / 1000);
    xml_put_int(xml, "JB_execution_time", terms->begin_ms / 1000);
    xml_put_int(xml, "JB_priority", 1024 - job->match->first.request.nice);
    xml_put_int(xml, "JB_ja_task_concurrency", job->match->first.request.array_limit);
    put_text(xml, "JB_owner", view->user);
    put_text(xml, "JB_account", terms->account ?: "sge");
    put_text(xml, "JB_project", terms->project);
    put_text(xml, "JB_job_name", view->name);
    put_text(xml, "JB_merge_stderr", terms->merge ? "true" : "false");
    put_text(xml, "JB_notify", terms->notify ? "true" : "false");
    put_text(xml, "JB_reserve", terms->reserve ? "true" : "false");
    put_text(xml, "JB_script_file", terms->script ?: view->script_path);
    put_text(xml, "JB_cwd", terms->cwd ?: view->folder);
    put_text(xml, "JB_pe", terms->pe);
    if (terms->slots && ge_parse_slots(terms->slots, &slots, &ignored) == 0)
        put_range(xml, "JB_pe_range", "ranges", slots);
    if (terms->tasks)
        ge_parse_tasks(terms->tasks, &tasks, &ignored);
    put_range(xml, "JB_ja_structure", "task_id_range", tasks);
    put_lists(xml, job);
    put_running_tasks(xml, job);
    xml_close(xml);
}

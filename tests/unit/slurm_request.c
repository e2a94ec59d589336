/* Slurm's translator, for a submitter who is not this process; and the GRES parser. */
#include "test.h"

#include <inttypes.h>

#include "base/text.h"
#include "dialect/slurm/commands.h"
#include "dialect/slurm/request.h"
#include "model/gres.h"

static const int64_t now_ms = 1900000000000;

/* The submitter has only the variables in `environment`, which must outlive the request. */
static struct slurm_request request_from(const struct strv *environment)
{
    struct slurm_request request =
        SLURM_REQUEST_FROM(.environment = *environment, .folder = xstrdup("/home/ana"),
                           .now_ms = now_ms);
    strv_add_all(&request.draft.payload.environment, environment->items, environment->count);
    return request;
}

/* In the order of sbatch: the script's lines, the variables, and the command line. */
static int translate(struct slurm_request *request, const char *directives, const char *line,
                     struct error *err)
{
    AUTO(strv) struct strv words = { 0 };
    AUTO(cli_args) struct cli_args args = { .command = &sbatch_command };
    request->draft.payload.script = xasprintf("#!/bin/sh\n%s\ntrue\n", directives);
    TRY(text_split_words(line, &words, err));
    strv_add(&words, "job.sh");
    TRY(cli_parse(&args, words.items, err));
    TRY(slurm_request_read_script(request, err));
    TRY(slurm_read_arguments(request, &args, err));
    return slurm_request_finish_batch(request, err);
}

/* The members of the request as JSON, or the refusal; and then each warning after " ! ". */
static void check_translation(const char *line, const char *expected)
{
    AUTO(slurm_request) struct slurm_request request = request_from(&(struct strv){ 0 });
    AUTO(buf) struct buf json = { 0 }, told = { 0 };
    struct error err;
    if (translate(&request, "", line, &err) < 0) {
        buf_puts(&told, err.message);
    } else {
        record_put(&json, NULL, &request_type, &request.draft.request);
        AUTO(json) json_t *members = json_loads(json.data, 0, NULL);
        AUTO(free) char *sorted = json_dumps(members, JSON_COMPACT | JSON_SORT_KEYS);
        for (const char *at = sorted; *at; at++)
            if (!strchr("\"{}", *at))
                buf_putc(&told, *at);
    }
    VEC_EACH(warning, &request.warnings)
        buf_printf(&told, " ! %s", *warning);
    CHECK_STR(buf_text(&told), expected);
}

TEST(every_spelling_of_gpus_goes_through_one_grammar)
{
    check_translation("--gres=gpu", "gpus:1");
    check_translation("--gres=gres/gpu:a100:2", "gpu_type:a100,gpus:2");
    check_translation("--gres=gpu:2,ssd:1K,matlab", "consumables:[ssd:1024,matlab],gpus:2");
    check_translation("--gres=gpu:a100:2 --gres=none", "");
    check_translation("--gpus=a100:4", "gpu_type:a100,total_gpus:4");
    check_translation("--tres-per-task=cpu=2,gres/gpu:t4=1",
                      "cpus_per_process:2,gpu_type:t4,gpus_per_process:1");
    check_translation("--gres=gpu=2", "--gres: the count follows a colon, as in gpu:2");
    check_translation("--gres=gpu:1,gpu:t4:1", "--gres: berth gives a job GPUs of one type only");
    check_translation(
        "--gres=ssd:fast:1",
        "consumables:[ssd:1] ! the type of ssd:fast is ignored: in berth only GPUs have types");
    check_translation("--gpus=-1", "--gpus: '-1' is not a number of GPUs, as in 2 or a100:2");
}

TEST(amounts_for_each_gpu_become_amounts_for_each_node)
{
    check_translation("-N2 --gpus=3 --cpus-per-gpu=4 --mem-per-gpu=1G",
                      "cpus:8,memory_bytes:2147483648,nodes:2,total_gpus:3");
    check_translation("-n5 --ntasks-per-gpu=2", "processes:5,total_gpus:3");
    check_translation("--mem-per-gpu=1G", "--mem-per-gpu needs GPUs to count");
}

TEST(a_repeated_list_replaces_only_its_own_entries)
{
    check_translation("-L a:2 --gres=ssd:1 -L 'b*3;c' --gres=tmp:2G",
                      "consumables:[b:3,c,tmp:2147483648]");
    check_translation("--gpus-per-node=2 --gres=ssd", "consumables:[ssd],gpus:2");
    check_translation("--tres-per-task=license/cad=2", "consumables_per_process:[cad:2]");
}

TEST(counts_that_are_left_out_follow_from_the_others)
{
    check_translation("--gpus=4 --gpus-per-task=2", "gpus_per_process:2,processes:2,total_gpus:4");
    check_translation("--gpus=4 --gres=gpu:2", "gpus:2,nodes:2,total_gpus:4");
    check_translation("-N2 --threads-per-core=2", "nodes:2,processes:4,threads_per_core:2");
    check_translation("-N2 --hint=nomultithread", "nodes:2,threads_per_core:1");
    check_translation("--sockets-per-node=2 --gpus-per-socket=3",
                      "gpus:6,require:TARGET.Sockets >= 2");
    check_translation("-N 2,3,8", "max_nodes:3,nodes:2");
    check_translation("-N 1k", "nodes:1024");
}

TEST(of_alternatives_a_job_takes_one_that_slurm_could_have_given_it)
{
    check_translation("-q a,b", "qos:a ! --qos is taken as a: berth does not choose among several");
    check_translation("-C [a|b]", "require:(member(\\a\\, TARGET.Features) || "
                                  "member(\\b\\, TARGET.Features))");
    check_translation("-N2 -C [a|b]",
                      "nodes:2,require:(member(\\a\\, TARGET.Features)) ! --constraint is taken as "
                      "(a): berth holds all of a job's nodes to one");
    check_translation("-C [a*1&b*2]",
                      "--constraint: berth cannot give a job nodes of several kinds");
}

TEST(mail_goes_only_to_what_is_an_address)
{
    check_translation("--mail-user='Ana <ana@lab>;bo'", "notify_to:ana@lab,bo");
    check_translation("--mail-user=\"o'neil@lab\"", "notify_to:o'neil@lab");
    check_translation("--mail-user='<name>x@lab'", "");
    check_translation("--mail-user='|tee'", "");
    check_translation("--mail-type=END --mail-type=begin", "notify:[end,start]");
    check_translation("--mail-type=NONE,END", "");
}

TEST(warnings_are_returned_in_order_even_with_a_refusal)
{
    check_translation("--reboot -N4 -n2",
                      "nodes:2,processes:2 ! --reboot is ignored: berth does not reboot nodes"
                      " ! 2 tasks cannot fill 4 nodes, so the job gets 2");
    check_translation("--cpus-per-gpu=2", " ! --cpus-per-gpu is ignored: the job has no GPUs");
    check_translation("--reboot --time=soon",
                      "--time: 'soon' is not a time limit"
                      " ! --reboot is ignored: berth does not reboot nodes");
}

TEST(variables_override_the_script_and_the_command_line_overrides_both)
{
    AUTO(strv) struct strv environment = { 0 };
    ADD_WORDS(&environment, "SBATCH_ACCOUNT=variable", "SBATCH_JOB_NAME=variable",
              "SBATCH_MEM_PER_CPU=1G");
    AUTO(slurm_request) struct slurm_request request = request_from(&environment);
    struct error err;
    CHECK_OK(translate(&request, "#SBATCH -A script -J script --comment=script --mem=9G",
                       "-J typed", &err));
    const struct request *asked = &request.draft.request;
    CHECK_STR(asked->comment, "script");
    CHECK_STR(asked->account, "variable");
    CHECK_STR(asked->name, "typed");
    CHECK_INT(asked->memory_bytes, 0);
    CHECK_INT(asked->memory_per_cpu_bytes, GIB);
}

TEST(the_folder_the_time_and_the_stack_come_from_the_submitter)
{
    setenv("SBATCH_ACCOUNT", "ours", true);
    AUTO(slurm_request) struct slurm_request request = request_from(&(struct strv){ 0 });
    request.submitter.stack_bytes = 64 * MIB;
    struct error err;
    CHECK_OK(translate(&request, "", "--chdir=work --begin=now+1hour", &err));
    unsetenv("SBATCH_ACCOUNT");
    const struct draft *draft = &request.draft;
    CHECK(!draft->request.account);
    CHECK_STR(draft->program.folder, "/home/ana/work");
    CHECK_STR(draft->program.dialect_data,
              "{\"submit_dir\":\"/home/ana\","
              "\"submit-line\":\"sbatch --chdir=work --begin=now+1hour job.sh\"}");
    CHECK_INT(draft->request.begin_ms, now_ms + HOUR_S * 1000);
    CHECK_INT(draft->request.ulimits.count, 1);
    CHECK_INT(draft->request.ulimits.items[0].soft, 64 * MIB);
}

static int read_pretend_file(const char *path, int fd, struct buf *out, struct error *err)
{
    if (path)
        buf_puts(out, "n2 # the fast one\r\nn1\r\n");
    else
        buf_printf(out, "FD=%d", fd);
    return 0;
}

TEST(files_are_read_only_through_the_submitter)
{
    check_translation("--nodefile=/etc/hostname",
                      "--nodefile: the submitter's files cannot be read from here");
    AUTO(strv) struct strv environment = { 0 };
    ADD_WORDS(&environment, "DROPPED=1", "SLURM_CONF=kept");
    AUTO(slurm_request) struct slurm_request request = request_from(&environment);
    request.submitter.read_file = read_pretend_file;
    struct error err;
    CHECK_OK(translate(&request, "", "--nodefile=hosts --export-file=5", &err));
    AUTO(buf) struct buf exported = { 0 };
    strv_join(&exported, &request.draft.payload.environment, " ");
    CHECK_STR(exported.data, "SLURM_CONF=kept FD=5");
    CHECK_STR(request.draft.request.required_nodes, "n[1-2]");
}

TEST(a_gres_has_a_name_a_type_and_a_count)
{
    static const char *const cases[][2] = {
        { "gpu", "gpu//1" },
        { "gpu:0", "gpu//0" },
        { "gres:gpu:2080ti", "gpu/2080ti/1" },
        { "gres/gpu:1g.5gb=3", "gpu/1g.5gb/3" },
        { "gpu:80G", "gpu/80G/1" },
        { "bandwidth:lustre:4G", "bandwidth/lustre/4294967296" },
        { "", "refused" },
        { ":2", "refused" },
        { "gpu:a100:", "refused" },
        { "gpu:a:b", "refused" },
        { "gpu:-1", "refused" },
        { "gpu:99999999999", "refused" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gres gres;
        struct error err;
        struct label read = { "refused" };
        if (gres_parse(cases[i][0], &gres, &err) == 0)
            read = format_label("%s/%s/%" PRId64, gres.name, gres.type, gres.count);
        assert_string_equal(read.text, cases[i][1]);
    }
}

#include "test.h"

#include "base/units.h"
#include "hook/hook.h"

#define SUBMIT(body) "function submit(job, context) " body " end"
#define SLURM(body) "function slurm_job_submit(job_desc, part_list, uid) " body " return 0 end "
#define MODIFY(body)                                                                               \
    "function slurm_job_modify(job_desc, job_ptr, parts, uid) " body " return 0 end"

/* JSON is written with apostrophes here, in both directions. */
static json_t *parse(const char *text)
{
    AUTO(free) char *json = xstrdup(text);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    json_t *value = json_loads(json, 0, NULL);
    CHECK(value);
    return value;
}

static const char *verdict_of(int rc)
{
    if (rc == -EPERM)
        return "refused";
    return rc == -EFAULT ? "failed" : "invalid";
}

static void describe(struct buf *out, const struct hook_call *call, int rc, const struct error *err)
{
    AUTO(free) char *json = json_dumps(call->job, JSON_COMPACT | JSON_SORT_KEYS);
    for (char *at = json; (at = strchr(at, '"'));)
        *at = '\'';
    if (rc < 0)
        buf_printf(out, "%s: %s", verdict_of(rc), err->message);
    else
        buf_puts(out, json);
    VEC_EACH(line, &call->messages)
        buf_printf(out, "; tell %s", *line);
    VEC_EACH(line, &call->log)
        buf_printf(out, "; log %s", *line);
}

/* What came of one call, as text that is good until the next. */
static const char *call_hook(struct hook *hook, const char *current, const char *body)
{
    static struct buf out;
    AUTO(json) json_t *queues = parse("[{'name':'short','default':true,'max_time_s':3600},"
                                      "{'name':'long','nodes':'n[1-4]','max_time_s':null}]");
    AUTO(json) json_t *was = current ? parse(current) : NULL;
    AUTO(json) json_t *job = parse(body);
    AUTO(json) json_t *given = parse(body);
    struct hook_call call = { "ana", "root", 1000, NONE, 0, queues, was, job };
    struct error err;
    int rc = hook_run(hook, &call, &err);
    CHECK(rc == 0 || json_equal(job, given));
    buf_truncate(&out, 0);
    describe(&out, &call, rc, &err);
    strv_cleanup(&call.messages);
    strv_cleanup(&call.log);
    return buf_text(&out);
}

static int load_with(const char *text, const char *name, const char *files, struct hook **ret,
                     struct error *err)
{
    static struct config *config;
    if (!config)
        TRY(config_parse("[cluster]\nname = lab\n[qos high]\npriority = 5\n", "c", &config, err));
    return hook_new(&(struct hook_source){ text, name, files, config }, ret, err);
}

static int load(const char *text, const char *name, struct hook **ret, struct error *err)
{
    return load_with(text, name, NULL, ret, err);
}

static const char *update(const char *text, const char *current, const char *body)
{
    AUTO(hook) struct hook *hook = NULL;
    struct error err;
    CHECK_OK(load(text, "h.lua", &hook, &err));
    return call_hook(hook, current, body);
}

static const char *submit(const char *text, const char *body)
{
    return update(text, NULL, body);
}

#define CHECK_HAS(actual, words)                                                                   \
    ({                                                                                             \
        const char *actual_ = (actual);                                                            \
        CHECK_STR(strstr(actual_, words) ? (words) : actual_, words);                              \
    })

TEST(a_broken_hook_is_refused_with_its_file_and_line)
{
    static const char *const cases[][2] = {
        { "\nfunction submit(", "h.lua:2: " },
        { "\n\nerror('no', 0)", "h.lua:3: no" },
        { "\nerror({})", "h.lua:2: an error that is not text" },
        { "\nwhile true do end", "h.lua:2: the hook ran more than" },
        { "require 'socket'", "h.lua:1: module 'socket' not found" },
        { "io.popen('true')", "h.lua:1: a hook cannot run programs" },
        { "refuse('all')", "h.lua:1: refuse() was called with no job" },
        { "submit = 1", "h.lua: the file defines no function submit" },
        { "\x1bLuaT", "h.lua: attempt to load a binary chunk" },
        { "\xff\xfe-", "h.lua: the file is saved as UTF-16" },
        { "\xef\xbb\xbf#!/usr/bin/lua\r\n\r\nx = = 1\r\n", "h.lua:3: " },
    };
    struct hook *hook;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_FAILS(load(cases[i][0], "h.lua", &hook, &err), cases[i][1]);
    AUTO(free) char *path = xasprintf("/%0100d/h.lua", 0);
    CHECK_FAILS(load("(", path, &hook, &err), path);
    AUTO(free) char *large = xasprintf("%*s", MAX_HOOK_BYTES + 1, "");
    CHECK_FAILS(load(large, "h.lua", &hook, &err), "at most");
}

TEST(a_file_from_windows_reads_as_a_clean_one)
{
    CHECK_STR(submit("\xef\xbb\xbf" SUBMIT("\r\njob.name = [[a\r\nb]]\r\n"), "{}"),
              "{'name':'a\\nb'}");
}

TEST(a_hook_rewrites_tells_logs_and_refuses)
{
    CHECK_STR(
        submit(SUBMIT("job.queues = {'long'} job.time_limit_s = job.time_limit_s / 2 "
                      "job.name = nil job.array = '1-3' job.dialect_data = {} "
                      "tell('100%') log('%s %d', context.user, 7) print(1, nil)"),
               "{'name':'x','time_limit_s':120}"),
        "{'array':'1-3','queues':['long'],'time_limit_s':60}; tell 100%; log ana 7; log 1 nil");
    CHECK_STR(submit(SUBMIT("job.cpus = 2 tell('see') pcall(refuse, 'no %s', 'way')"), "{}"),
              "refused: no way; tell see");
    CHECK_STR(submit(SUBMIT("refuse()"), "{}"), "refused: the submit hook refused the job");
    CHECK_STR(submit(SUBMIT("return job"), "{}"), "{}");
    CHECK_HAS(submit(SUBMIT("return false"), "{}"), "failed: h.lua: submit() returned a value");
    CHECK_HAS(submit(SUBMIT("return nil, 'why'"), "{}"), "submit() returned a value");
    CHECK_HAS(submit(SUBMIT(""), "{'cpus':'many'}"), "invalid: cpus: expected a whole number");
}

TEST(the_context_has_totals_however_they_were_spelled)
{
    const char *totals = SUBMIT("refuse('%s %s %s', context.gpus, context.cpus, context.nodes)");
    CHECK_STR(submit(totals, "{'gpus':2,'nodes':3,'cpus':4}"), "refused: 6 12 3");
    CHECK_STR(submit(totals, "{'total_gpus':4}"), "refused: 4 1 1");
    CHECK_STR(submit(totals, "{'processes':4,'gpus_per_process':2}"), "refused: 8 4 1");
    CHECK_STR(submit(totals, "{'gpus':0.5}"), "refused: 0.5 1 1");
    CHECK_STR(submit(SUBMIT("local c = context print(c.uid, c.gid, c.caller, c.caller_uid, "
                            "c.queues[c.default_queue].max_time_s, c.previous)"),
                     "{}"),
              "{}; log 1000 nil root 0 3600 nil");
}

TEST(what_a_hook_leaves_alone_survives_exactly)
{
    const char *odd = "{'command':[{'base64':'/w=='},{'base64':'YQ=='}],'comment':null,"
                      "'dialect_data':{'a':[],'b':{},'c':null,'d':[null,2.0],"
                      "'e':[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]},"
                      "'environment':['B=1','odd',{'base64':'QT3/'},'B=2'],'features':[],"
                      "'gpus':0.5,'held':true,'memory_bytes':1048577,'time_limit_s':90}";
    CHECK_STR(submit(SUBMIT("assert(job.command[1] == '\\xff')"), odd), odd);
    CHECK_STR(submit(SLURM("for f in ('gres time_limit pn_min_memory environment features "
                           "min_cpus nice qos max_nodes'):gmatch('%S+') do "
                           "job_desc[f] = job_desc[f] end"),
                     odd),
              odd);
    CHECK_STR(submit(SUBMIT("job.name = job.command[1] table.insert(job.command, 'b') "
                            "job.dialect_data.x = 1"),
                     "{'command':[{'base64':'/w=='}],'dialect_data':{'a':[],'c':null}}"),
              "{'command':[{'base64':'/w=='},'b'],'dialect_data':{'a':[],'c':null,'x':1},"
              "'name':{'base64':'/w=='}}");
}

TEST(a_bad_rewrite_is_the_hooks_failure_and_names_the_member)
{
    static const char *const cases[][2] = {
        { SUBMIT("job.cpus = '4'"), "failed: h.lua: bad rewrite of the job: cpus: expected a w" },
        { SUBMIT("job.cpus = 1.5"), "cpus: expected a whole number" },
        { SUBMIT("job.cpus = 0"), "cpus: 0 is too small" },
        { SUBMIT("job.gpus = 0/0"), "gpus: the number is not finite" },
        { SUBMIT("job.queue = 'a'"), "unknown member 'queue'" },
        { SUBMIT("job.queues = 'a'"), "queues: expected a list" },
        { SUBMIT("job.queues = {'a', x = 1}"), "queues: a list cannot have gaps" },
        { SUBMIT("job.array = 'x'"), "array: " },
        { SUBMIT("job.name = 'a\\0b'"), "name: text cannot hold a NUL" },
        { SUBMIT("job.name = print"), "name: a job cannot hold a function" },
        { SUBMIT("job[1] = 1"), "failed: h.lua: bad rewrite" },
        { SUBMIT("job[true] = 1"), "a key that is not a name" },
        { SUBMIT("job.dialect_data = job"), "nested too deeply" },
        { SUBMIT(
              "local s = ('x'):rep(1e6) job.command = {} for i = 1, 1e5 do job.command[i] = s end"),
          "command: the value is too large" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_HAS(submit(cases[i][0], "{}"), cases[i][1]);
}

TEST(an_update_cannot_get_round_a_rule)
{
    const char *rule = SUBMIT("if context.gpus > 1 then refuse('job %d', context.previous.id) end "
                              "if job.gpus then job.queues = {'long'} job.comment = nil end");
    CHECK_STR(update(rule, "{'id':7,'gpus':1}", "{'nodes':2}"), "refused: job 7");
    CHECK_STR(update(rule, "{'id':7,'comment':'c'}", "{'gpus':1}"),
              "{'comment':null,'gpus':1,'queues':['long']}");
    CHECK_STR(update(rule, "{'id':7,'gpus':1,'queues':['long']}", "{'queues':null,'name':null}"),
              "{'name':null}");
    CHECK_STR(update(SUBMIT("job.folder = job.folder .. 'b'"), "{'id':7,'folder':'/a'}", "{}"),
              "{}; log ignored a write to folder: an update cannot change it");
}

TEST(a_hook_reaches_nothing_outside)
{
    CHECK_STR(submit(SUBMIT("assert(not (string.dump or ('').dump or package.loadlib)) "
                            "for _, library in ipairs({'os', 'io', 'debug'}) do local names = {} "
                            "for n in pairs(require(library)) do names[#names + 1] = n end "
                            "table.sort(names) log(table.concat(names, ' ')) end "
                            "print(load('\\27LuaT', 'x', 'b')) "
                            "print(os.getenv('PATH'), getmetatable(io.stdout), io.open('x', 'w')) "
                            "print(load('return a', 'x', 't', {a = 1})())"),
                     "{}"),
              "{}; log clock date difftime execute getenv time; "
              "log close lines open popen stderr stdout type write; log getinfo traceback; "
              "log nil attempt to load a binary chunk (mode is 't'); "
              "log nil false nil x: Read-only file system 30; log 1");
    CHECK_STR(
        submit(SUBMIT("assert(not io.open('/etc/passwd') and not io.open('/etc/passwd'))"), "{}"),
        "{}; log /etc/passwd is not stored with it; if it should be, add it to "
        "submit_hook_files");
}

static const char *submit_with_files(const char *text)
{
    const char *files = "{\"folder\":\"/site\",\"files\":{"
                        "\"/site/rules.lua\":\"loads = (loads or 0) + 1 return {half = 4 / 2}\","
                        "\"/site/lib/old.lua\":\"module(..., package.seeall) n = tostring(6 / 2)\","
                        "\"/site/bad.lua\":\"\\nerror('no')\","
                        "\"/site/settings\":\"most = 9 / 3\","
                        "\"/data/users\":\"ana 3\\nbo 4\\n\",\"/data/empty\":\"\"}}";
    AUTO(hook) struct hook *hook = NULL;
    struct error err;
    CHECK_OK(load_with(text, "h.lua", files, &hook, &err));
    return call_hook(hook, NULL, "{}");
}

TEST(a_hook_reads_the_files_that_are_stored_with_it)
{
    static const char *const cases[][2] = {
        { SLURM("print(require('rules').half .. '', require('rules').half, loads)"), "2 2 1" },
        { SLURM("package.path = '/site/lib/?.lua' require 'old' print(old.n, n)"), "3 nil" },
        { SLURM("dofile('/site/x/..//settings') print(most)"), "3" },
        { SLURM("local t = {} setfenv(loadfile('settings'), t)() print(t.most, most)"), "3 nil" },
        { SLURM("for line in io.lines('/data/users') do print(line) end"), "ana 3; log bo 4" },
        { SLURM("local f = io.open('../data/users') print(f:read(3, '*n')) f:close()"), "ana 3" },
        { SLURM("print(#io.open('/data/empty'):read('*a'))"), "0" },
        { SLURM("for i = 1, 999 do io.open('/data/users') end print('all')"), "all" },
        { SLURM("io.open('/var/log/x', 'a'):write('a', 1, '\\n') io.write('b\\n')"), "a1; log b" },
        { SLURM("print(require('posix').getpasswd(0).name, posix.getgrgid(0).gr_gid)"), "root 0" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_STR(submit_with_files(cases[i][0]), format_label("{}; log %s", cases[i][1]).text);
    CHECK_STR(submit_with_files(SLURM("require 'bad'")), "failed: h.lua:1: ./bad.lua:2: no");
    CHECK_HAS(submit_with_files(SLURM("t = {} for i = 1, 999 do t[i] = io.open('settings') end")),
              "256 files open");
}

#define SPIN "function() while true do end end"

TEST(nothing_outlasts_the_count_of_instructions)
{
    static const char *const cases[] = {
        SUBMIT("while true do pcall(" SPIN ") end"),
        SUBMIT("xpcall(error, " SPIN ")"),
        SUBMIT("xpcall(" SPIN ", " SPIN ")"),
        SUBMIT("coroutine.resume(coroutine.create(" SPIN "))"),
        SUBMIT(
            "local function f(n) for i = 1, n > 0 and 9 or 0 do coroutine.wrap(f)(n - 1) end end "
            "f(20)"),
        SUBMIT("local x <close> = setmetatable({}, {__close = " SPIN "})"),
        SUBMIT("load(" SPIN ")"),
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_HAS(submit(cases[i], "{}"), "the hook ran more than");
    CHECK_HAS(submit(SUBMIT("setmetatable({}, {__gc = " SPIN "})"), "{}"), "cannot use __gc");
    CHECK_STR(
        submit(SUBMIT("local m = {} setmetatable({}, m) m.__gc = " SPIN " collectgarbage()"), "{}"),
        "{}");
}

TEST(memory_and_depth_are_bounded)
{
    CHECK_HAS(submit(SUBMIT("pcall(string.rep, 'x', 1e9)"), "{}"), "h.lua: the hook used more");
    CHECK_HAS(submit(SUBMIT("local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(9999) end"), "{}"),
              "h.lua: the hook used more");
    CHECK_STR(submit(SUBMIT("for i = 1, 200 do local s = ('x'):rep(1e3):rep(1e3) end"), "{}"),
              "{}");
    CHECK_HAS(
        submit(SUBMIT("local function f() tostring(setmetatable({}, {__tostring = f})) end f()"),
               "{}"),
        "stack overflow");
    CHECK_HAS(submit(SUBMIT("local function f() return 1 + f() end f()"), "{}"), "failed: h.lua");
}

TEST(messages_are_bounded_and_harmless)
{
    const char *flood = submit(SUBMIT("for i = 1, 1e4 do tell(('€'):rep(999)) end"), "{}");
    CHECK(strlen(flood) < 70 * KIB);
    CHECK_HAS(flood, "€; tell (the hook's further messages are left out)");
    CHECK_STR(submit("log('top') " SUBMIT("log('a\\tb\\n\\27[2J\\xff\\n')"), "{}"),
              "{}; log a b; log \\x1b[2J\\xff");
}

TEST(variables_last_until_a_call_reaches_a_limit)
{
    AUTO(hook) struct hook *hook = NULL;
    struct error err;
    CHECK_OK(load("local calls = 0 " SUBMIT("calls = calls + 1 collectgarbage() tell('%d', calls) "
                                            "if job.comment then coroutine.wrap(refuse)() end "
                                            "if job.cpus then error('no') end "
                                            "if job.nodes then kept = ('x'):rep(2e7) "
                                            "collectgarbage() more = kept:sub(2) end "
                                            "if job.name then string.rep('x', 1e9) end"),
                  "h.lua", &hook, &err));
    CHECK_STR(call_hook(hook, NULL, "{}"), "{}; tell 1");
    CHECK_HAS(call_hook(hook, NULL, "{'comment':'c'}"), "refused");
    CHECK_HAS(call_hook(hook, NULL, "{'cpus':1}"), "failed");
    CHECK_STR(call_hook(hook, NULL, "{}"), "{}; tell 4");
    CHECK_HAS(call_hook(hook, NULL, "{'name':'greedy'}"), "failed");
    CHECK_STR(call_hook(hook, NULL, "{'nodes':1}"), "{'nodes':1}; tell 1");
    CHECK_STR(call_hook(hook, NULL, "{}"), "{}; tell 1");

    AUTO(hook) struct hook *keeper = NULL;
    CHECK_OK(load(SLURM("kept = kept or job_desc print(kept.comment)"), "h.lua", &keeper, &err));
    CHECK_STR(call_hook(keeper, NULL, "{}"), "{}; log nil");
    CHECK_HAS(call_hook(keeper, NULL, "{}"), "kept from an earlier call");

    AUTO(free) char *first = xstrdup(submit(SUBMIT("log(math.random(0))"), "{}"));
    CHECK(!str_equal(first, submit(SUBMIT("log(math.random(0))"), "{}")));
}

TEST(a_colleges_job_submit_lua_allows_one_gpu)
{
    const char *college = "function slurm_job_submit(job_desc, part_list, submit_uid)\n"
                          "  local count = tonumber((job_desc.gres or ''):match('gpu.*:(%d+)$'))\n"
                          "  if count and count > 1 then\n"
                          "    slurm.log_info('uid %u wants %d GPUs', job_desc.user_id, count)\n"
                          "    return slurm.ESLURM_INVALID_GRES\n"
                          "  end\n"
                          "  return slurm.SUCCESS\n"
                          "end\n" MODIFY("");
    CHECK_STR(submit(college, "{}"), "{}");
    CHECK_STR(submit(college, "{'gpus':1}"), "{'gpus':1}");
    CHECK_STR(submit(college, "{'gpus':2,'gpu_type':'a100'}"),
              "refused: the submit hook refused the job's GPUs or other generic resources "
              "(ESLURM_INVALID_GRES); log uid 1000 wants 2 GPUs");
}

TEST(slurms_fields_read_as_in_slurm)
{
    static const char *const cases[][3] = {
        { "{}", "j.account, j.partition, j.gres, j.features, j.qos, j.min_mem_per_cpu, j.nonesuch",
          "nil nil nil nil nil nil nil" },
        { "{}", "j.time_limit, j.cpus_per_task, j.pn_min_memory == slurm.NO_VAL64, j.min_cpus",
          "4294967294 65534 true 1" },
        { "{}", "j.user_name, j.user_id, j.group_id == slurm.NO_VAL, uid", "ana 1000 true 0" },
        { "{}", "j.priority, j.requeue, j.time_min, j.threads_per_core, j.contiguous",
          "4294967294 65534 4294967294 65534 0" },
        { "{'hold':true,'rerun_if_lost':true,'dialect_data':{'dependency':'singleton'}}",
          "j.priority, j.requeue, j.dependency", "0 1 singleton" },
        { "{'gpus':0.25}", "j.gres, j.tres_per_job", "gres/gpu:1 nil" },
        { "{'total_gpus':4,'gpus_per_process':1,'gpu_type':'t4'}",
          "j.tres_per_node, j.tres_per_job, j.tres_per_task", "nil gres/gpu:t4:4 gres/gpu:t4:1" },
        { "{'processes':4,'cpus_per_process':2,'nodes':2,'time_limit_s':61,'nice':5}",
          "j.num_tasks, j.min_cpus, j.max_nodes, j.time_limit, j.nice", "4 8 2 2 2147483653" },
        { "{'memory_bytes':2147483648}", "j.min_mem_per_node, j.pn_min_memory", "2048 2048" },
        { "{'memory_per_cpu_bytes':1048576}", "j.min_mem_per_cpu, j.min_mem_per_node", "1 nil" },
        { "{'all_memory':true,'exclusive':true}", "j.min_mem_per_node, j.shared", "0 0" },
        { "{'queues':['a','b'],'features':['x','y']}", "j.partition, j.features", "a,b x&y" },
        { "{'require':'x||y','qos':'hi','dialect_data':{'constraint':'x|y'}}", "j.features, j.qos",
          "x|y hi" },
        { "{'script':'s','script_path':'/s','command':['a'],'environment':['A=b=c']}",
          "j.argc, j.argv[0], j.argv[1], j.argv[2], j.environment.A", "2 /s a nil b=c" },
        { "{'script':'s','script_path':'/a/s.sh','output':'slurm-%j.out','error':'e','folder':'/"
          "w'}",
          "j.name, j.std_out, j.std_err, j.std_in", "s.sh nil /w/e /dev/null" },
        { "{'array':'1-9','array_limit':2,'notify':['end'],'dialect_data':{'mem-per-gpu':9}}",
          "j.array_inx, j.mail_type, j.mem_per_tres, j.cron_job, j.assoc_qos, j.max_cpus",
          "1-9%2 2 gres/gpu:9 false high 4294967294" },
        { "{}",
          "slurm.CLUSTER_NAME, slurm.get_qos_priority('high'), slurm.time_str2mins('1-0'), "
          "slurm.to_json(slurm.from_json('[1,2]')), type(j), next(slurm.reservations)",
          "lab 5 1440 [1,2] table nil" },
        { "{}", "p.short.max_time, p.short.flag_default, p.long.max_time, p.long.nodes",
          "60 1 4294967295 n[1-4]" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *text =
            xasprintf("function slurm_job_submit(j, p, uid) print(%s) return 0 end", cases[i][1]);
        CHECK_STR(strstr(submit(text, cases[i][0]), "; log ") + strlen("; log "), cases[i][2]);
    }
}

static void check_writes(const char *const (*cases)[3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(free) char *text =
            xasprintf("function slurm_job_submit(j, p)\n%s return 0 end", cases[i][1]);
        CHECK_STR(submit(text, cases[i][0]), cases[i][2]);
    }
}

TEST(slurms_fields_write_berths_members)
{
    static const char *const cases[][3] = {
        { "{'name':'x','account':'a'}",
          "j.name = nil j.account = '' j.comment = 5 j.work_dir = '/w'",
          "{'comment':'5','folder':'/w'}" },
        { "{'nodes':2}", "j.partition = 'a,b' j.time_limit = '90' j.min_cpus = 5 j.num_tasks = 4.5",
          "{'cpus':3,'nodes':2,'processes':4,'queues':['a','b'],'time_limit_s':5400}" },
        { "{'time_limit_s':5,'cpus_per_process':2}",
          "j.time_limit = slurm.NO_VAL j.cpus_per_task = slurm.NO_VAL16", "{}" },
        { "{}", "j.time_limit = p.long.max_time j.max_nodes = p.long.max_nodes",
          "{'time_limit_s':315360000}" },
        { "{}", "j.nice = slurm.NICE_OFFSET + 9 j.shared = 0 j.begin_time = 2",
          "{'begin_ms':2000,'exclusive':true,'nice':9}" },
        { "{'all_memory':true}", "j.min_mem_per_cpu = 2", "{'memory_per_cpu_bytes':2097152}" },
        { "{'memory_per_cpu_bytes':1048576}", "j.pn_min_memory = 1", "{'memory_bytes':1048576}" },
        { "{}", "j.pn_min_memory = slurm.MEM_PER_CPU + 2048",
          "{'memory_per_cpu_bytes':2147483648}" },
        { "{'memory_bytes':1048576}", "j.min_mem_per_node = 0", "{'all_memory':true}" },
        { "{}", "j.gres = 'gpu:a100:2' tell(j.tres_per_node)",
          "{'gpu_type':'a100','gpus':2}; tell gres/gpu:a100:2" },
        { "{'gpus':2,'gpu_type':'t4'}", "j.gres = nil j.tres_per_job = 'gres/gpu=3'",
          "{'total_gpus':3}" },
        { "{}", "j.tres_per_task = 'gres:gpu'", "{'gpus_per_process':1}" },
        { "{'dialect_data':{'x':1},'reservation':'r'}", "j.wckey = 'hi' j.reservation = nil",
          "{'dialect_data':{'wckey':'hi','x':1}}" },
        { "{'environment':['B=1','C=2','D=3']}",
          "j.environment.A = 4 j.environment.C = nil j.environment.B = 'x'",
          "{'environment':['D=3','A=4','B=x']}" },
        { "{'array':'1-9'}", "j.array_inx = j.array_inx .. '%3' j.mail_type = 1295 j.priority = 0",
          "{'array':'1-9','array_limit':3,'hold':true,'notify':['start','end','fail']}" },
        { "{'gpus':2}", "j.cpus_per_tres = 'gres/gpu:4' j.shared = 2 j.site_factor = 7",
          "{'cpus':8,'dialect_data':{'cpus-per-gpu':4},'exclusive':true,'gpus':2,'priority':7}" },
        { "{}", "j.dependency = 'afterok:3' j.admin_comment = 'a'",
          "{'after':['3:succeeded'],'after_any':false,'dialect_data':{'admin_comment':'a',"
          "'dependency':'afterok:3'}}" },
        { "{'environment':['B=1']}", "j.environment = {A = 'a'} j.environment.C = 'c'",
          "{'environment':['A=a','C=c']}" },
    };
    check_writes(cases, COUNT_OF(cases));
}

TEST(a_constraint_becomes_features_or_an_expression)
{
    static const char *const cases[][3] = {
        { "{'features':['a']}", "j.features = j.features .. '&b'", "{'features':['a','b']}" },
        { "{'require':'x||y','dialect_data':{'constraint':'x|y'}}", "j.features = 'a'",
          "{'dialect_data':{},'features':['a']}" },
        { "{'require':'x||y','dialect_data':{'constraint':'x|y'}}", "j.features = j.features..'&z'",
          "{'dialect_data':{'constraint':'x|y&z'},'require':'(member(\\'x\\', TARGET.Features) || "
          "member(\\'y\\', TARGET.Features)) && member(\\'z\\', TARGET.Features)'}" },
        { "{'require':'Cpus > 4'}", "j.features = '!(a)' j.features = '!(b)'",
          "{'dialect_data':{'constraint':'!(b)'},"
          "'require':'(Cpus > 4) && (!(member(\\'b\\', TARGET.Features)))'}" },
        { "{'require':'Cpus > 4'}", "j.features = 'a'", "{'features':['a'],'require':'Cpus > 4'}" },
    };
    check_writes(cases, COUNT_OF(cases));
}

TEST(a_write_that_berth_cannot_honour_is_logged_and_a_wrong_one_fails)
{
    static const char *const cases[][3] = {
        { "{}", "j.network = 'k'",
          "{}; log ignored a write to job_desc.network: berth has no such field" },
        { "{}", "j.user_id = 0",
          "{}; log ignored a write to job_desc.user_id: it can only be read" },
        { "{}", "j.gres = 'mps:5,gpu:1'",
          "{'gpus':1}; log ignored a write to job_desc.gres: 'mps:5' is left out, since only GPUs "
          "are counted here" },
        { "{}", "j.features = '[a|b]'",
          "{}; log ignored a write to job_desc.features: berth has no brackets or counts in "
          "constraints" },
        { "{}", "j.time_limit = 'long'",
          "failed: h.lua:2: job_desc.time_limit: expected a number, 0 or more" },
        { "{}", "j.name = {}", "failed: h.lua:2: job_desc.name: expected text" },
        { "{}", "j.gres = 'gpu:a:b'",
          "failed: h.lua:2: job_desc.gres: 'gpu:a:b' is not a number of GPUs, as in gpu:a100:2" },
        { "{}", "j.features = '(a|'",
          "failed: h.lua:2: job_desc.features: '(a|' is not a constraint, as in (a|b)&c" },
        { "{}", "j.environment.A = true", "failed: h.lua: job_desc.environment: A: expected text" },
    };
    check_writes(cases, COUNT_OF(cases));
}

TEST(any_code_but_success_refuses)
{
    CHECK_STR(submit(SLURM("slurm.log_user('%d%%', 5) do return slurm.ERROR end"), "{}"),
              "refused: the submit hook refused the job; tell 5%");
    CHECK_HAS(submit(SLURM("do return slurm.ESLURM_QOS_THRES end"), "{}"), "refused");
    CHECK_HAS(submit(SLURM("do return 2051 end"), "{}"), "time limit (ESLURM_INVALID_TIME_LIMIT)");
    CHECK_HAS(submit(SLURM("do return end") SUBMIT("refuse()"), "{}"),
              "{}; log the hook returned no");
}

TEST(slurm_job_modify_sees_the_changes_beside_the_job)
{
    const char *job = "{'id':7,'time_limit_s':600,'account':'a','memory_bytes':1048576}";
    CHECK_STR(update(SLURM("") MODIFY("print(job_desc.time_limit, job_desc.name, job_desc.account, "
                                      "job_desc.min_cpus == slurm.NO_VAL, job_ptr.job_id, "
                                      "job_ptr.time_limit, job_ptr.partition, uid)"),
                     job, "{'account':null,'time_limit_s':120}"),
              "{'account':null,'time_limit_s':120}; log 2 nil  true 7 10 short 0");
    CHECK_STR(update(SLURM("") MODIFY("job_desc.time_limit = slurm.NO_VAL "
                                      "job_desc.min_mem_per_cpu = 1 job_desc.features = 'a'"),
                     job, "{'time_limit_s':120}"),
              "{'features':['a'],'memory_bytes':null,'memory_per_cpu_bytes':1048576}");
    CHECK_STR(update(SLURM("") MODIFY("job_ptr.name = 'x' job_desc.wckey = 'hi'"), job, "{}"),
              "{}; log ignored a write to job_ptr.name: it can only be read; "
              "log ignored a write to job_desc.wckey: an update cannot change it");
    CHECK_STR(update(SLURM("job_desc.time_limit = math.min(job_desc.time_limit, 20)"), job,
                     "{'time_limit_s':6000}"),
              "{'time_limit_s':1200}");
}

TEST(a_rule_on_gpus_applies_whichever_release_of_slurm_it_was_written_for)
{
    static const char *const rules[] = {
        "g:match('gres:gpu:(%d+)') == '2'",
        "g:match('gres/gpu:(%d+)') == '2'",
        "g:match('^gres%:(%a+)') == 'gpu'",
        "g:match('gres[:/]gpu:(%d+)') == '2'",
        "g:match('^gpu:(%d+)') == '2'",
        "g == [[gres:gpu:2]] --[[ not 'gres/gpu' ]]",
        "g == 'gres:gpu:2' and g:find('gres/gpu', 1, true)",
        "g:match('[^:]+') == 'gres'",
        "g:match('[^/]+') == 'gres'",
        "g:sub(5, 5) == '/' and 'bad gres: ' ~= g",
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        AUTO(free) char *text = xasprintf(
            SLURM("local g = job_desc.tres_per_node or '' if %s then return -1 end"), rules[i]);
        CHECK_HAS(submit(text, "{'gpus':2}"), "refused");
        CHECK_STR(submit(text, "{}"), "{}");
    }
}

TEST(a_hook_in_slurms_form_writes_numbers_as_lua_5_1_does)
{
    static const char *const cases[][2] = {
        { "'c' .. 4 / 2 .. '/' .. 3 / 2 ..'..'.. 2 ^ 10", "c2/1.5..1024" },
        { "4 / 2", "2" },
        { "2.0 .. ' ' .. 1e3 .. ' ' .. tonumber('3.0') .. ' ' .. .5 .. 0x10", "2 1000 3 0.516" },
        { "tostring(slurm.NO_VAL * slurm.NO_VAL > 0)", "true" },
        { "'a\\.b\\-\\065' .. ('xyz'):sub(1, 5 / 2)", "a.b-Axy" },
        { "(function(a, ...) return arg.n .. arg[2] end)(1, 2, 3)", "23" },
        { "1 + '12' / 2 * 1.5 - -2 ^ 2 ^ -1 ^ 0 * 0 .. ' ' .. 7 // 2 * 2", "10 6" },
        { "tostring(6 / 2)", "3" },
        { "string.format('%u %d%% %s %.1f', 7, 90 / 60, 8 / 2, 2)", "7 1% 4 2.0" },
        { "table.getn({ unpack({ 1, 2 }) }) .. math.pow(2, 3)", "28" },
        { "(function(...) return select('#', ...) .. [==[ ]] .. ]==] end)(1, 2)", "2 ]] .. " },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(free) char *text = xasprintf(SLURM("job_desc.comment = %s"), cases[i][0]);
        CHECK_STR(submit(text, "{}"), format_label("{'comment':'%s'}", cases[i][1]).text);
    }
    CHECK_HAS(submit(SLURM("\nlocal x = job_desc.account / 2"), "{}"),
              "h.lua:2: attempt to perform arithmetic on a nil value");
    CHECK_STR(submit(SUBMIT("job.name = 'c' .. 4 / 2"), "{}"), "{'name':'c2.0'}");
}

#include "controller/features/apps.h"

#include "base/file.h"
#include "base/ini.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording/app_fields.h"
#include "base/wording/configuration.h"
#include "base/wording/values.h"

static const int64_t max_file_bytes = 64 * KIB;
static const size_t most_in_folder = 100;

struct apps {
    app_list own;
    struct buf prelude;
};

#define RECORD struct app
static const struct member members[] = {
    { MEMBER("name", NAME, name), "Its folder's name", .always = true },
    { MEMBER("problem", TEXT, problem), "What is wrong with that folder" },
    { MEMBER("fields", RECORDS, fields), "What it adds to the launch form", .of = &app_field_type },
    /* The keys of its [app] section. */
    { MEMBER("title", TEXT, title), "What people know it as", .max = 80 },
    { MEMBER("summary", TEXT, summary), "What it is for", .max = 200 },
    { MEMBER("listens", NAME, listens), "Where it is reached: socket, port or terminal" },
    { MEMBER("strips_prefix", FLAG, strips_prefix),
      "Whether its pages are asked for without the session's prefix" },
    { MEMBER("order", INT, order), "Its place in the list", .min = 1, .max = 1000 },
    { 0 },
};
const struct record_type app_type = { sizeof(RECORD), members };
static const struct record_type keys_type = { sizeof(RECORD), members + 3 };

void app_cleanup(struct app *app)
{
    record_clear(&app_type, app);
    free(app->script);
}

void app_list_cleanup(app_list *apps)
{
    VEC_EACH(app, apps)
        app_cleanup(app);
    free(apps->items);
}

struct reading {
    struct app *app;
    bool in_field; /* the last of the app's */
};

static int on_section(void *context, const char *kind, const char *name, int line,
                      struct error *err)
{
    struct reading *reading = context;
    reading->in_field = str_equal(kind, "field");
    if (reading->in_field)
        return app_fields_add(&reading->app->fields, name, err);
    return str_equal(kind, "app") ? 0 : fail_as(err, app_section_unknown);
}

static int on_entry(void *context, const char *key, const char *value, int line, struct error *err)
{
    const struct reading *reading = context;
    struct app *app = reading->app;
    if (reading->in_field)
        return app_field_set(&app->fields.items[app->fields.count - 1], key, value, err);
    const struct member *member = record_member(&keys_type, key);
    if (!member) {
        error_set_as(err, unknown_key, .name = key);
        return record_suggest((const struct record_type *[]){ &keys_type, NULL }, key, err);
    }
    int rc = record_set(member, app, value, err);
    return rc < 0 ? fail_wrap(err, rc, "%s", key) : 0;
}

/* In a field's prose, a '#' is as likely to be text as a comment. */
static int on_doubtful_comment(void *context, const char *key, int line, struct error *err)
{
    bool is_prose = str_equal(key, "label") || str_equal(key, "note");
    return is_prose ? fail_as(err, text_cut_by_comment, .key = key) : 0;
}

int app_parse(struct app *app, const char *text, const char *source, struct error *err)
{
    static const struct ini_handler handler = { on_section, on_entry,
                                                .doubtful_comment = on_doubtful_comment };
    app->listens = xstrdup(APP_ON_SOCKET);
    TRY(ini_parse(text, source, &handler, &(struct reading){ app }, err));
    int rc = app_listens_check(str_lower(app->listens), err);
    if (rc < 0)
        return fail_wrap(err, rc, "%s", source);
    VEC_EACH(field, &app->fields) {
        rc = app_field_finish(field, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%s: [field %s]", source, field->name);
    }
    return 0;
}

static int read_app(struct app *app, const char *folder, struct error *err)
{
    AUTO(free) char *settings = path_join(folder, "app.conf"),
                    *start = path_join(folder, "start.sh");
    AUTO(buf) struct buf text = { 0 }, script = { 0 };
    TRY(file_read_text(settings, max_file_bytes, &text, err));
    TRY(app_parse(app, buf_text(&text), settings, err));
    TRY(file_read_text(start, max_file_bytes, &script, err));
    app->script = buf_take(&script);
    return 0;
}

static void add_folder(app_list *apps, const char *folder)
{
    AUTO(strv) struct strv names = { 0 };
    folder_list(folder, &names);
    static size_t reported;
    if (names.count > most_in_folder && names.count != reported) {
        reported = names.count;
        log_line("only the first %zu of the %zu apps in %s are offered", most_in_folder,
                 names.count, folder);
    }
    for (size_t i = 0; i < MIN(names.count, most_in_folder); i++) {
        AUTO(free) char *own = path_join(folder, names.items[i]), *inside = xasprintf("%s/.", own);
        if (!str_is_name(names.items[i]) || *names.items[i] == '.' ||
            (!file_exists(inside) && errno == ENOTDIR))
            continue;
        struct app app = { xstrdup(names.items[i]), .order = 100 };
        struct error err;
        if (read_app(&app, own, &err) < 0) {
            app_cleanup(&app);
            app = (struct app){ xstrdup(names.items[i]), .listens = xstrdup(APP_ON_SOCKET),
                                .order = 100, .problem = xstrdup(err.message) };
        }
        if (!app.title || !*app.title)
            str_set(&app.title, app.name);
        VEC_PUSH(apps, app);
    }
}

void apps_load(struct controller *ctl)
{
    AUTO(free) char *folder = system_installed_path("share/berth/apps");
    AUTO(free) char *prelude = path_join(folder, "prelude.sh");
    ctl->apps = NEW(struct apps);
    add_folder(&ctl->apps->own, folder);
    /* It is missing only from an installation that has no apps either. */
    file_read_text(prelude, max_file_bytes, &ctl->apps->prelude, &(struct error){ 0 });
}

void apps_close(struct controller *ctl)
{
    AUTO(free) struct apps *apps = TAKE(ctl->apps);
    if (!apps)
        return;
    app_list_cleanup(&apps->own);
    buf_cleanup(&apps->prelude);
}

static int in_order(const void *a, const void *b)
{
    const struct app *x = a, *y = b;
    return COMPARE(x->order, y->order) ?: strcmp(x->name, y->name);
}

void apps_list(const struct controller *ctl, app_list *apps)
{
    add_folder(apps, controller_config(ctl)->apps);
    VEC_EACH(own, &ctl->apps->own) {
        bool replaced = false;
        VEC_EACH(other, apps)
            replaced = replaced || str_equal(other->name, own->name);
        if (replaced)
            continue;
        struct app copy = { .script = xstrdup(own->script) };
        record_copy(&app_type, &copy, own);
        VEC_PUSH(apps, copy);
    }
    VEC_SORT(apps, in_order);
}

char *app_compose_script(const struct controller *ctl, const struct app *app, const char *setup)
{
    AUTO(buf) struct buf script = { 0 };
    buf_printf(&script, "%s\n", buf_text(&ctl->apps->prelude));
    app_fields_put_script(&script, &app->fields);
    buf_printf(&script, "%s\nbegin_app\n%s", setup ?: "", app->script);
    return buf_take(&script);
}

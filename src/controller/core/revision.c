#include "controller/core/revision.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "store/read.h"

#define RECORD struct revision
static const struct member members[] = {
    REVISION_MEMBERS(),
    { 0 },
};
const struct record_type revision_type = { sizeof(RECORD), members };

void revision_cleanup(struct revision *revision)
{
    record_clear(&revision_type, revision);
}

static int take_stored(struct controller *ctl, const char *json, struct error *err)
{
    struct config *config;
    revision_cleanup(ctl->revision);
    TRY(record_parse(&revision_type, ctl->revision, json, err));
    if (!ctl->revision->text)
        return fail(err, -EBADMSG, "it has no text");
    TRY(config_parse(ctl->revision->text, "the stored configuration", &config, err));
    ctl->cluster = cluster_new(config);
    return 0;
}

/* If the newest revision is damaged, the one before it is used, under the newest number. */
int revision_load(struct controller *ctl, struct error *err)
{
    int64_t newest;
    ctl->revision = NEW(struct revision);
    TRY(read_newest_revision(store_reader(ctl->store), &newest, err));
    for (int64_t number = newest; !ctl->cluster; number--) {
        AUTO(strv) struct strv found = { 0 };
        TRY(read_revisions(store_reader(ctl->store), number, 1, &found, err));
        if (take_stored(ctl, found.count ? found.items[0] : "{\"text\":\"\"}", err) < 0)
            log_line("revision %" PRId64
                     " of the configuration is damaged, so the one before it is in force: %s",
                     number, err->message);
    }
    ctl->revision->number = newest;
    return 0;
}

void revision_close(struct controller *ctl)
{
    if (ctl->revision)
        revision_cleanup(ctl->revision);
    free(ctl->revision);
}

void revision_add(struct controller *ctl, const char *text, const char *hook,
                  const char *hook_files, const char *user)
{
    struct revision *revision = ctl->revision;
    revision->number++;
    revision->applied_ms = controller_now_ms(ctl);
    str_set(&revision->text, text);
    str_set(&revision->hook, hook);
    str_set(&revision->hook_files, hook_files);
    str_set(&revision->user, user);
    AUTO(buf) struct buf json = { 0 };
    record_put(&json, NULL, &revision_type, revision);
    store_put_revision(ctl->store, revision->number, json.data);
    log_line("%s applied revision %" PRId64 " of the configuration", user, revision->number);
}

void revision_redact(struct revision *revision)
{
    AUTO(buf) struct buf text = { 0 };
    char *rest = revision->text;
    for (char *line; rest && (line = text_next_line(&rest));) {
        /* A webhook's URL is its password, even in a line that has been commented out. */
        bool secret = strcasestr(line, "webhook") && strstr(line, "://");
        buf_printf(&text, "%s\n", secret ? "# (a webhook, which only admins may see)" : line);
    }
    str_set(&revision->text, buf_text(&text));
    str_set(&revision->hook, NULL);
    str_set(&revision->hook_files, NULL);
}

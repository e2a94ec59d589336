#include "node/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "model/step.h"
#include "node/held_files.h"

/* The largest message that a link carries, and the notes. */
static const int64_t max_record_size = 49 * MIB;

void progress_cleanup(struct progress *progress)
{
    free(progress->result);
    json_decref(progress->notes);
}

bool spool_is_name(const char *name)
{
    int64_t number;
    return attempt_name_parse(name, &number, &number) ||
           step_name_parse(name, &number, &number, &number);
}

struct label spool_file(const char *name, const char *suffix)
{
    return format_label("%s%s", name, suffix);
}

int spool_create(const char *name, const char *launch, size_t length, struct error *err)
{
    AUTO(fd) int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || fd_write_all(fd, launch, length) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return 0;
}

int spool_read_message(const char *name, json_t **ret, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read(name, max_record_size, &text, err));
    return json_parse_object(buf_text(&text), strcspn(buf_text(&text), "\n"), ret, err);
}

int spool_read_launch(const char *name, struct launch *launch, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    TRY(file_read(name, max_record_size, &text, err));
    return launch_read(launch, (struct json_span){ text.data, strcspn(buf_text(&text), "\n") },
                       err);
}

struct progress spool_progress(const char *name)
{
    struct progress progress = { .notes = json_object() };
    AUTO(buf) struct buf text = { 0 };
    /* An attempt that has left the spool reads as one of which nothing is noted. */
    file_read(name, max_record_size, &text, &(struct error){ 0 });
    for (const char *line = strchr(buf_text(&text), '\n'); line; line = strchr(line, '\n')) {
        line++;
        AUTO(json) json_t *note = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        progress.started = true;
        json_object_update(progress.notes, note);
        progress.pid = json_get_int(note, "pid") ?: progress.pid;
        if (json_has(note, "result") && !progress.result)
            progress.result = json_dumps(json_object_get(note, "result"), JSON_COMPACT);
    }
    return progress;
}

static struct label held;

void spool_hold(const char *name)
{
    held_files_close(&held);
    held = format_label("%s", name ?: "");
}

int spool_note(const char *name, const char *key, const char *json, struct error *err)
{
    /* The line break comes first, so that a note that was torn does not spoil the next. */
    AUTO(free) char *line = xasprintf("\n{\"%s\":%s}", key, json);
    bool is_held = str_equal(name, held.text);
    AUTO(fd) int opened = is_held ? -1 : open(name, O_WRONLY | O_APPEND | O_CLOEXEC);
    int fd = is_held ? held_file(&held, ".", held.text, O_WRONLY | O_APPEND) : opened;
    if (fd < 0 || fd_write_all(fd, line, strlen(line)) < 0)
        return fail_errno(err, "the node cannot write its spool");
    return 0;
}

bool spool_replace(const char *name, const char *suffix, const char *text)
{
    struct label draft = format_label("%s%s.new", name, suffix);
    AUTO(fd) int fd = open(draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd_write_all(fd, text, strlen(text)) == 0 &&
        rename(draft.text, spool_file(name, suffix).text) == 0)
        return true;
    unlink(draft.text);
    return false;
}

bool spool_is_asleep(const char *name)
{
    return file_exists(spool_file(name, SPOOL_ASLEEP).text);
}

void spool_sync(const char *name)
{
    AUTO(fd) int file = open(name, O_RDONLY | O_CLOEXEC), folder = open(".", O_RDONLY | O_CLOEXEC);
    fsync(file);
    fsync(folder);
}

void spool_remove(const char *name)
{
    static const char *const suffixes[] = { SPOOL_ATTACH, SPOOL_SCRIPT, SPOOL_USE,     SPOOL_SLEEP,
                                            SPOOL_SAVED,  SPOOL_ASLEEP, SPOOL_CONTROL, "" };
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        unlink(spool_file(name, suffixes[i]).text);
}

void spool_set_heard_ms(int64_t heard_ms)
{
    AUTO(fd) int fd = open("heard", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    fd_write_all(fd, &heard_ms, sizeof heard_ms);
}

int64_t spool_heard_ms(void)
{
    AUTO(fd) int fd = open("heard", O_RDONLY | O_CLOEXEC);
    int64_t heard_ms;
    return read(fd, &heard_ms, sizeof heard_ms) == sizeof heard_ms ? heard_ms : 0;
}

int spool_incarnation(char **ret, struct error *err)
{
    AUTO(buf) struct buf own = { 0 }, boot = { 0 };
    if (!file_exists("id"))
        TRY(file_replace("id", system_random_id().text, 0600, err));
    TRY(file_read("id", KIB, &own, err));
    TRY(system_boot_id(&boot, err));
    *ret = xasprintf("%.8s-%.8s", buf_text(&own), buf_text(&boot));
    return 0;
}

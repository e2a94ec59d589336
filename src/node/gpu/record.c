#include "node/gpu/record.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"

static const char record_file[] = "gpus", draft_file[] = "gpus.new";
/* Longer than the node waits for any driver, so this ends only the wait for a node that hangs. */
static const int fresh_patience_ms = 180000;

#define RECORD struct card
static const struct member card_members[] = {
    { MEMBER("uuid", TEXT, gpu.uuid), .max = 128 },
    { MEMBER("type", NAME, gpu.type) },
    { MEMBER("name", TEXT, gpu.name), .max = 256 },
    { MEMBER("memory_bytes", SIZE, gpu.memory_bytes) },
    { MEMBER("problem", TEXT, gpu.problem), .max = 256 },
    { MEMBER("fault", TEXT, gpu.fault), .max = 256 },
    { MEMBER("capability", MILLI, gpu.capability_milli) },
    { MEMBER("cuda_version", INT, gpu.cuda_version) },
    { MEMBER("incident", TEXT, incident), .max = 256 },
    { MEMBER("needs_reset", FLAG, needs_reset) },
    { MEMBER("built_in", FLAG, built_in) },
    { MEMBER("kind", INT, kind), .max = GPU_KIND_COUNT - 1 },
    { MEMBER("slice", FLAG, slice) },
    { MEMBER("number", TEXT, number) },
    { MEMBER("numa_node", INT, numa_node), .nullable = true },
    { MEMBER("files", TEXTS, files) },
    { MEMBER("control_files", TEXTS, control_files) },
    { MEMBER("busy_percent", INT, busy_percent), .nullable = true },
    { MEMBER("used_bytes", SIZE, used_bytes), .nullable = true },
    { MEMBER("stale_ms", INT, stale_ms) },
    { 0 },
};
const struct record_type card_type = { sizeof(RECORD), card_members };
#undef RECORD

#define RECORD struct cards
static const struct member cards_members[] = {
    { MEMBER("cards", RECORDS, list), .of = &card_type },
    { MEMBER("passed_over", RECORDS, passed_over), .of = &card_type },
    { MEMBER("outdated", FLAG, outdated) },
    { MEMBER("incarnation", TEXT, incarnation) },
    { MEMBER("trouble", TEXT, trouble), .max = 256 },
    { 0 },
};
const struct record_type cards_type = { sizeof(RECORD), cards_members };
#undef RECORD

void cards_cleanup(struct cards *cards)
{
    record_clear(&cards_type, cards);
}

struct card *cards_add(struct cards *cards, enum gpu_kind kind, const char *uuid)
{
    struct card card = { 0 };
    record_clear(&card_type, &card);
    card.kind = kind;
    card.gpu.uuid = xstrdup(uuid);
    VEC_PUSH(&cards->list, card);
    return &cards->list.items[cards->list.count - 1];
}

struct card *cards_find(const struct cards *cards, const char *uuid)
{
    VEC_EACH(card, &cards->list)
        if (str_equal(card->gpu.uuid, uuid))
            return card;
    return NULL;
}

int cards_load(struct cards *cards, struct error *err)
{
    AUTO(buf) struct buf text = { 0 };
    int rc = file_read(record_file, 4 * MIB, &text, err);
    if (rc == -ENOENT)
        return 0;
    if (rc == 0)
        rc = record_parse(&cards_type, cards, buf_text(&text), err);
    return rc < 0 ? fail_wrap(err, rc, "the node's record of its GPUs") : 0;
}

int cards_load_fresh(struct cards *cards, struct error *err)
{
    /* If berth-node is not running, the record is as fresh as it can be. */
    AUTO(fd) int recheck = unix_connect(GPU_RECHECK_SOCKET, &(struct error){ 0 });
    if (recheck >= 0)
        poll(&(struct pollfd){ recheck, POLLIN }, 1, fresh_patience_ms);
    return cards_load(cards, err);
}

int cards_save(const struct cards *cards, struct error *err)
{
    if (!cards->list.count && !cards->passed_over.count) {
        unlink(record_file);
        return 0;
    }
    AUTO(buf) struct buf text = { 0 };
    record_put(&text, NULL, &cards_type, cards);
    AUTO(fd) int fd = open(draft_file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || fd_write_all(fd, text.data, text.length) < 0 ||
        rename(draft_file, record_file) < 0)
        return fail_errno(err, "the node cannot record its GPUs in its spool");
    return 0;
}

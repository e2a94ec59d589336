#include "controller/features/logo.h"

#include "base/encoding.h"
#include "base/wording/configuration.h"
#include "controller/core/events.h"
#include "net/tls.h"
#include "store/read.h"

struct stored_logo {
    char *base64;
};

#define RECORD struct stored_logo
static const struct member members[] = {
    { MEMBER("image", TEXT, base64), "The file, in base64" },
    { 0 },
};
static const struct record_type stored_type = { sizeof(RECORD), members };

static bool has_at(const struct buf *image, size_t offset, const char *mark)
{
    return image->length >= offset + strlen(mark) &&
           memcmp(image->data + offset, mark, strlen(mark)) == 0;
}

static const char *media_type_of(const struct buf *image)
{
    if (has_at(image, 0, "\x89PNG\r\n"))
        return "image/png";
    if (has_at(image, 0, "\xff\xd8\xff"))
        return "image/jpeg";
    if (has_at(image, 0, "RIFF") && has_at(image, 8, "WEBP"))
        return "image/webp";
    /* A browser draws no SVG that lacks its namespace. */
    const char *text = buf_text(image);
    if (strstr(text, "<svg") && strstr(text, "http://www.w3.org/2000/svg") &&
        !strcasestr(text, "<html"))
        return "image/svg+xml";
    return NULL;
}

static int show(struct controller *ctl, const struct buf *image, struct error *err)
{
    const char *media_type = media_type_of(image);
    if (!media_type)
        return fail_as(err, logo_not_an_image);
    logo_close(ctl);
    ctl->logo = NEW(struct logo);
    *ctl->logo = (struct logo){ media_type, .hash = tls_hash(image->data, image->length) };
    buf_put(&ctl->logo->image, image->data, image->length);
    return 0;
}

static int load(void *ctl, const char *name, const char *json, struct error *err)
{
    struct stored_logo stored = { 0 };
    AUTO(buf) struct buf image = { 0 };
    TRY(record_parse(&stored_type, &stored, json, err));
    AUTO(free) char *base64 = stored.base64;
    if (!base64_decode(&image, base64 ?: ""))
        return fail_as(err, logo_not_an_image);
    return show(ctl, &image, err);
}

int logo_load(struct controller *ctl, struct error *err)
{
    return read_objects(store_reader(ctl->store), "logo", load, ctl, err);
}

void logo_close(struct controller *ctl)
{
    AUTO(free) struct logo *logo = TAKE(ctl->logo);
    if (logo)
        buf_cleanup(&logo->image);
}

int logo_replace(struct controller *ctl, const struct buf *image, struct error *err)
{
    AUTO(buf) struct buf base64 = { 0 };
    if (image) {
        TRY(show(ctl, image, err));
        base64_encode(&base64, image->data, image->length);
    } else {
        logo_close(ctl);
    }
    controller_save(ctl, "logo", "site", &stored_type,
                    image ? &(struct stored_logo){ base64.data } : NULL);
    events_note(ctl, TOPIC_CONFIG, NULL);
    return 0;
}

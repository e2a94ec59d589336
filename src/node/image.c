#include "node/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

int image_check_name(const char *name, struct error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:/@";
    if (name && !name[strspn(name, allowed)] && *name != '/' && *name != '.' &&
        !strstr(name, "//") && !strstr(name, "/."))
        return 0;
    return fail(err, -EINVAL, "'%.80s' is not the name of a Docker image", name ?: "");
}

/* Docker also finds an image by any prefix of its id, so the name that she gave proves nothing. */
int image_check_public(const json_t *image, const char *name, struct error *err)
{
    static const char *const lists[] = { "RepoTags", "RepoDigests" };
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        JSON_EACH(each, json_object_get(image, lists[i]))
            if (!str_after(json_string_value(each) ?: IMAGE_UPLOADS, IMAGE_UPLOADS))
                return 0;
    return fail(err, -EPERM, "the image '%.80s' has no public name: it may be another job's", name);
}

enum { BLOCK_SIZE = 512 };

struct repacking {
    const char *tag;
    int out;
    int64_t room_bytes;
};

struct tar_header {
    char name[100], mode[8], uid[8], gid[8];
    unsigned char size[12];
    char time[12], checksum[8], type, link[100], magic[8], unused[247];
};

_Static_assert(sizeof(struct tar_header) == BLOCK_SIZE, "a header is one block");

static int put_header(int out, const char *name, int64_t size)
{
    /* The size is in binary, as its first bit says, since octal ends at 8 GiB. */
    struct tar_header header = {
        .mode = "0000644", .size = { 0x80 }, .type = '0', .magic = "ustar  "
    };
    snprintf(header.name, sizeof header.name, "%s", name);
    for (size_t at = sizeof header.size - 1; size; size >>= 8)
        header.size[at--] = size & 0xff;
    memset(header.checksum, ' ', sizeof header.checksum);
    unsigned sum = 0;
    for (size_t at = 0; at < sizeof header; at++)
        sum += ((const unsigned char *)&header)[at];
    snprintf(header.checksum, sizeof header.checksum, "%06o", sum);
    return fd_write_all(out, &header, sizeof header);
}

static int put_padding(int out, int64_t size)
{
    return fd_write_all(out, (char[BLOCK_SIZE]){ 0 }, -size & (BLOCK_SIZE - 1));
}

static int put_file(struct repacking *repacking, const char *name, const char *path,
                    struct error *err)
{
    AUTO(fd) int in = open(path ?: "", O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat info;
    if (in < 0 || fstat(in, &info) < 0 || !S_ISREG(info.st_mode))
        return fail(err, -EINVAL, "its manifest names '%.80s', which is no file in it", path ?: "");
    if ((repacking->room_bytes -= info.st_size) < 0)
        return fail(err, -EFBIG, "it is larger than the node lets an upload unpack to");
    if (put_header(repacking->out, name, info.st_size) < 0)
        return fail_errno(err, "cannot copy it");
    /* Exactly as much as the header says, or the rest would be read as more headers. */
    static char data[256 * KIB];
    for (int64_t got = 0, left = info.st_size; left; left -= got)
        if ((got = read(in, data, MIN(left, (int64_t)sizeof data))) <= 0 ||
            fd_write_all(repacking->out, data, got) < 0)
            return fail_errno(err, "cannot copy it");
    return put_padding(repacking->out, info.st_size) < 0 ? fail_errno(err, "cannot copy it") : 0;
}

static int put_manifest(const struct repacking *repacking, const struct strv *layers,
                        struct error *err)
{
    AUTO(buf) struct buf json = { 0 };
    json_open(&json, NULL, '[');
    json_open(&json, NULL, '{');
    json_put_text(&json, "Config", "config.json");
    json_put_list(&json, "RepoTags", &(struct strv){ (char **)&repacking->tag, 1 });
    json_put_list(&json, "Layers", layers);
    json_close(&json, '}');
    json_close(&json, ']');
    int out = repacking->out;
    if (put_header(out, "manifest.json", (int64_t)json.length) < 0 ||
        fd_write_all(out, json.data, json.length) < 0 ||
        put_padding(out, (int64_t)json.length) < 0 ||
        fd_write_all(out, (char[2 * BLOCK_SIZE]){ 0 }, 2 * BLOCK_SIZE) < 0)
        return fail_errno(err, "cannot copy it");
    return 0;
}

int image_repack(const char *tag, int64_t limit_bytes, int out, struct error *err)
{
    struct repacking *repacking = &(struct repacking){ tag, out, limit_bytes };
    AUTO(json) json_t *manifest = json_load_file("manifest.json", 0, NULL);
    if (json_array_size(manifest) != 1)
        return fail(err, -EINVAL, "it is not what `docker save` makes of one image");
    const json_t *image = json_array_get(manifest, 0);
    TRY(put_file(repacking, "config.json", json_get_string(image, "Config"), err));
    AUTO(strv) struct strv layers = { 0 };
    JSON_EACH(layer, json_object_get(image, "Layers")) {
        strv_adopt(&layers, xasprintf("%zu.tar", layers.count));
        TRY(put_file(repacking, layers.items[layers.count - 1], json_string_value(layer), err));
    }
    return put_manifest(repacking, &layers, err);
}

#include "backup/tape.h"

#include <arpa/inet.h>
#include <openssl/sha.h>

#include "base/str.h"
#include "base/units.h"

static const char first_line[] = "berth backup 1\n";
static const size_t flush_at_bytes = 256 * KIB;

void tape_cleanup(struct tape *tape)
{
    EVP_MD_CTX_free(tape->hash);
    buf_cleanup(&tape->pending);
    for (size_t i = 0; i < TAPE_MOST_FIELDS; i++)
        buf_cleanup(&tape->fields[i]);
}

static void begin_hash(struct tape *tape)
{
    tape->hash = EVP_MD_CTX_new();
    EVP_DigestInit(tape->hash, EVP_sha256());
}

void tape_begin_writing(struct tape *tape)
{
    begin_hash(tape);
    buf_puts(&tape->pending, first_line);
}

static int flush(struct tape *tape, struct error *err)
{
    EVP_DigestUpdate(tape->hash, tape->pending.data, tape->pending.length);
    TRY(tape->sink(tape->context, tape->pending.data, tape->pending.length, err));
    buf_truncate(&tape->pending, 0);
    return 0;
}

int tape_put_record(struct tape *tape, enum tape_kind kind, size_t count, struct error *err)
{
    buf_putc(&tape->pending, (char)kind);
    buf_putc(&tape->pending, (char)count);
    return tape->pending.length >= flush_at_bytes || kind == TAPE_END ? flush(tape, err) : 0;
}

void tape_put_bytes(struct tape *tape, const char *data, size_t length)
{
    uint32_t header = data ? htonl((uint32_t)length) : UINT32_MAX;
    buf_put(&tape->pending, &header, sizeof header);
    buf_put(&tape->pending, data, length);
}

void tape_put_text(struct tape *tape, const char *text)
{
    tape_put_bytes(tape, text, strlen(text ?: ""));
}

int tape_end_writing(struct tape *tape, struct error *err)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    TRY(tape_put_record(tape, TAPE_END, 0, err));
    EVP_DigestFinal(tape->hash, digest, NULL);
    return tape->sink(tape->context, (const char *)digest, sizeof digest, err);
}

int tape_fail_damaged(struct error *err)
{
    return fail(err, -EBADMSG, "the backup is damaged or has been cut short");
}

static int take(struct tape *tape, void *data, size_t length, struct error *err)
{
    if (fread(data, 1, length, tape->input) != length)
        return ferror(tape->input) ? fail_errno(err, "cannot read the backup")
                                   : tape_fail_damaged(err);
    EVP_DigestUpdate(tape->hash, data, length);
    return 0;
}

int tape_begin_reading(struct tape *tape, struct error *err)
{
    char line[sizeof first_line] = "";
    begin_hash(tape);
    int rc = take(tape, line, sizeof line - 1, err);
    if (str_equal(line, first_line) || ferror(tape->input))
        return rc;
    if (str_after(line, "berth backup "))
        return fail(err, -ENOTSUP, "the backup was made by a newer berth");
    error_set(err, "that is not a backup of berth");
    return fail_hint(err, -EINVAL, "if it is compressed, unpack it into `berth restore -`");
}

/* A length that is damaged claims no more memory than the file has bytes. */
static int take_field(struct tape *tape, size_t index, struct error *err)
{
    struct buf *field = &tape->fields[index];
    uint32_t header;
    TRY(take(tape, &header, sizeof header, err));
    tape->is_null[index] = header == UINT32_MAX;
    size_t length = tape->is_null[index] ? 0 : ntohl(header);
    if (length > GIB)
        return tape_fail_damaged(err);
    for (buf_truncate(field, 0); field->length < length;) {
        size_t more = MIN(length - field->length, flush_at_bytes);
        TRY(take(tape, buf_reserve(field, more), more, err));
        buf_truncate(field, field->length + more);
    }
    return 0;
}

static int check_hash(struct tape *tape, struct error *err)
{
    unsigned char digest[SHA256_DIGEST_LENGTH], stated[sizeof digest + 1];
    EVP_DigestFinal(tape->hash, digest, NULL);
    bool whole = fread(stated, 1, sizeof stated, tape->input) == sizeof digest &&
                 memcmp(stated, digest, sizeof digest) == 0;
    return whole ? 0 : tape_fail_damaged(err);
}

int tape_next(struct tape *tape, struct error *err)
{
    unsigned char head[2];
    TRY(take(tape, head, sizeof head, err));
    if (head[1] > TAPE_MOST_FIELDS)
        return tape_fail_damaged(err);
    tape->kind = head[0];
    tape->count = head[1];
    for (size_t i = 0; i < tape->count; i++)
        TRY(take_field(tape, i, err));
    return tape->kind == TAPE_END ? check_hash(tape, err) : 0;
}

const char *tape_text(const struct tape *tape, size_t field)
{
    return field >= tape->count || tape->is_null[field] ? NULL : buf_text(&tape->fields[field]);
}

/* A backup as bytes, written and read in one pass so that it can go through a pipe.
 *
 * A line that says what it is comes first, and the SHA-256 of all before it last. Between them are
 * records: a byte for the kind, a byte for the number of fields, and each field after its 32-bit
 * length. A length of all ones stands for NULL. */
#pragma once

#include <openssl/evp.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/error.h"

enum tape_kind {
    TAPE_HEAD = 'H',  /* the store's format, the epoch, the time, and 1 if nothing led */
    TAPE_TABLE = 'T', /* its name; its rows follow */
    TAPE_ROW = 'R',
    TAPE_FILE = 'F', /* its folder and its name; its pieces follow */
    TAPE_PIECE = 'P',
    TAPE_END = 'E',
};

enum { TAPE_MOST_FIELDS = 32 };

struct tape {
    EVP_MD_CTX *hash;
    /* For writing. */
    int (*sink)(void *context, const char *data, size_t length, struct error *err);
    void *context;
    struct buf pending;
    /* For reading, and the record that was read last. */
    FILE *input;
    enum tape_kind kind;
    size_t count;
    struct buf fields[TAPE_MOST_FIELDS];
    bool is_null[TAPE_MOST_FIELDS];
};

void tape_cleanup(struct tape *tape);

void tape_begin_writing(struct tape *tape);
/* Its `count` fields must follow. */
int tape_put_record(struct tape *tape, enum tape_kind kind, size_t count, struct error *err);
void tape_put_bytes(struct tape *tape, const char *data, size_t length);
void tape_put_text(struct tape *tape, const char *text);
int tape_end_writing(struct tape *tape, struct error *err);

int tape_begin_reading(struct tape *tape, struct error *err);
/* Reads the next record. Only once that is TAPE_END is all before it known to be whole. */
int tape_next(struct tape *tape, struct error *err);
const char *tape_text(const struct tape *tape, size_t field);
int tape_fail_damaged(struct error *err);

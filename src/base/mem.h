/* Allocation and scope-bound clean-up. Running out of memory aborts, so inputs are bounded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef PRINTF
#define PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* AUTO(kind) runs kind_cleanup() on a variable as its scope ends; TAKE moves a pointer out. */
#define AUTO(kind) __attribute__((cleanup(kind##_cleanup), unused))
#define DEFINE_CLEANUP(kind, type, release)                                                        \
    static inline void kind##_cleanup(__typeof__(type) *variable)                                  \
    {                                                                                              \
        if (*variable)                                                                             \
            release(*variable);                                                                    \
    }
#define TAKE(pointer)                                                                              \
    ({                                                                                             \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline void free_cleanup(void *variable)
{
    free(*(void **)variable);
}

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *memory, size_t size) __attribute__((returns_nonnull));
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

/* A growable array, empty when zeroed. Its items move as it grows. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }
#define VEC_PUSH(vec, ...)                                                                         \
    ((vec)->items = vec_reserve((vec)->items, &(vec)->capacity, (vec)->count + 1,                  \
                                sizeof(__typeof__(*(vec)->items))),                                \
     (vec)->items[(vec)->count++] = (__VA_ARGS__))
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)
#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count > 1                                                                              \
         ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)           \
         : (void)0)
#define vec_cleanup free_cleanup /* `items` comes first */

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));

/* Walk a uthash table or a utlist list. The body may remove and free the current item. */
#define HASH_EACH(item, table)                                                                     \
    for (__typeof__(*(table)) *item = (table), *item##_next = NULL;                                \
         (item) && (item##_next = (item)->hh.next, true); (item) = item##_next)
#define LIST_EACH(item, list, link)                                                                \
    for (__typeof__(*(list)) *item = (list), *item##_next = NULL;                                  \
         (item) && (item##_next = (item)->link, true); (item) = item##_next)

#include "base/mem.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("berth: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *memory, size_t size)
{
    return checked(realloc(memory, MAX(size, 1)));
}

void *xmemdup(const void *memory, size_t size)
{
    void *copy = xrealloc(NULL, size);
    return size ? memcpy(copy, memory, size) : copy;
}

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(wanted, *capacity * 2);
    return xrealloc(items, *capacity * item_size);
}

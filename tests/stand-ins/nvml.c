/* A stand-in for NVIDIA's libnvidia-ml.so.1. STAND_IN_GPUS lists the cards as NAME:MEGABYTES, with
 * commas between; a card called "broken" fails, and with no list there is no driver. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    MOST_CARDS = 16
};

static struct card {
    char name[64];
    unsigned long long megabytes;
} cards[MOST_CARDS];
static unsigned card_count;

int nvmlInit_v2(void)
{
    const char *rest = getenv("STAND_IN_GPUS");
    if (!rest)
        return DRIVER_NOT_LOADED;
    for (card_count = 0; card_count < MOST_CARDS && strchr(rest, ':'); card_count++) {
        char *end;
        snprintf(cards[card_count].name, sizeof cards->name, "%.*s", (int)strcspn(rest, ":"), rest);
        cards[card_count].megabytes = strtoull(strchr(rest, ':') + 1, &end, 10);
        rest = end + (*end == ',');
    }
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = card_count;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct card **card)
{
    if (index >= card_count)
        return INVALID_ARGUMENT;
    *card = &cards[index];
    return strcmp(cards[index].name, "broken") == 0 ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetUUID(const struct card *card, char *text, unsigned size)
{
    snprintf(text, size, "GPU-00000000-0000-0000-0000-%012d", (int)(card - cards));
    return SUCCESS;
}

int nvmlDeviceGetName(const struct card *card, char *text, unsigned size)
{
    snprintf(text, size, "%s", card->name);
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const struct card *card, unsigned long long total_free_used[3])
{
    total_free_used[0] = total_free_used[1] = card->megabytes << 20;
    total_free_used[2] = 0;
    return SUCCESS;
}

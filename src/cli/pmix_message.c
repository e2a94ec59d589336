#include "cli/pmix_message.h"

#include <arpa/inet.h>
#include <string.h>

enum { TYPE, ID, RANK, NODE, LENGTH, FIELD_COUNT };

void pmix_message_put(struct buf *out, const struct pmix_message *message)
{
    uint32_t head[FIELD_COUNT] = { htonl(message->type), htonl(message->id), htonl(message->rank),
                                   htonl(message->node), htonl(message->length) };
    buf_put(out, head, sizeof head);
    if (message->data)
        buf_put(out, message->data, message->length);
}

int64_t pmix_message_read(const char *data, size_t available, struct pmix_message *ret)
{
    uint32_t head[FIELD_COUNT];
    if (available < sizeof head)
        return 0;
    memcpy(head, data, sizeof head);
    *ret = (struct pmix_message){ ntohl(head[TYPE]), ntohl(head[ID]),    ntohl(head[RANK]),
                                  ntohl(head[NODE]), data + sizeof head, ntohl(head[LENGTH]) };
    if (ret->length > MAX_PMIX_MESSAGE_BYTES)
        return -1;
    return available - sizeof head < ret->length ? 0 : (int64_t)(sizeof head + ret->length);
}

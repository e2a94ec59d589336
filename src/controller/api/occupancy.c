/* The whole cluster in a few figures: what is free, and who holds the rest. */
#include "controller/api/api.h"
#include "controller/features/free_room.h"

struct stock {
    const char *resource;
    char *gpu_type;
    int64_t total, held_milli, free, free_fractions_milli, unavailable_milli;
    int64_t lendable_milli, lent_milli;
};

#define RECORD struct stock
static const struct member stock_members[] = {
    { MEMBER("resource", TEXT, resource), "What is counted", .always = true,
      .values = ONE_OF("cpus", "gpus") },
    { MEMBER("gpu_type", TEXT, gpu_type), "The type, for GPUs" },
    { MEMBER("total", INT, total), "How many the nodes have" },
    { MEMBER("held", MILLI, held_milli), "How many of them jobs hold" },
    { MEMBER("free", INT, free), "How many whole ones a job could take now" },
    { MEMBER("free_fractions", MILLI, free_fractions_milli),
      "What a job could take of the GPUs that are partly held" },
    { MEMBER("lendable", MILLI, lendable_milli),
      "What sleeping jobs have left, which only a job that can give it back may take" },
    { MEMBER("lent", MILLI, lent_milli), "The part of `held` that sleeping jobs will want back" },
    { MEMBER("unavailable", MILLI, unavailable_milli), "The rest, which no job holds or can have" },
    { 0 },
};
static const struct record_type stock_type = { sizeof(RECORD), stock_members };
#undef RECORD

#define RECORD struct gpus_held
static const struct member gpus_held_members[] = {
    { MEMBER("type", TEXT, type), "The type", .always = true },
    { MEMBER("gpus", MILLI, milli), "How many of that type" },
    { 0 },
};
static const struct record_type gpus_held_type = { sizeof(RECORD), gpus_held_members };
#undef RECORD

#define RECORD struct user_use
static const struct member holder_members[] = {
    { MEMBER("user", TEXT, user), "Who it is", .always = true },
    { MEMBER("jobs", INT, jobs), "Her running jobs" },
    { MEMBER("cpus", INT, cpus), "The CPUs that they hold" },
    { MEMBER("gpus", MILLI, gpus_milli), "And the GPUs" },
    { MEMBER("gpu_types", RECORDS, gpu_types), "The same by type", .of = &gpus_held_type },
    { 0 },
};
static const struct record_type holder_type = { sizeof(RECORD), holder_members };
#undef RECORD

struct occupancy {
    int64_t nodes, nodes_open;
    VEC(struct stock) stocks;
    VEC(struct user_use) holders;
};

#define RECORD struct occupancy
static const struct member occupancy_members[] = {
    { MEMBER("nodes", INT, nodes), "How many nodes there are" },
    { MEMBER("nodes_open", INT, nodes_open), "How many of them take jobs" },
    { MEMBER("resources", RECORDS, stocks), "The CPUs, and then each type of GPU",
      .of = &stock_type },
    { MEMBER("users", RECORDS, holders), "Who holds them, the most first", .of = &holder_type },
    { 0 },
};
static const struct record_type occupancy_type = { sizeof(RECORD), occupancy_members };
#undef RECORD

/* It borrows its texts from a cluster_use. */
static void occupancy_cleanup(struct occupancy *occupancy)
{
    free(occupancy->stocks.items);
    free(occupancy->holders.items);
}

/* A `type` of NULL gives the CPUs. */
static struct stock *stock_of(struct occupancy *occupancy, char *type)
{
    VEC_EACH(stock, &occupancy->stocks)
        if (str_equal(stock->gpu_type, type))
            return stock;
    VEC_PUSH(&occupancy->stocks, (struct stock){ type ? "gpus" : "cpus", type });
    return &occupancy->stocks.items[occupancy->stocks.count - 1];
}

static void add_node(struct occupancy *occupancy, const struct node_view *node)
{
    occupancy->nodes++;
    occupancy->nodes_open += !node->unavailable;
    struct stock *cpus = stock_of(occupancy, NULL);
    cpus->total += node->cpus;
    cpus->held_milli += node->cpus_used * 1000;
    cpus->free += node->cpus_free;
    int64_t unheld = node_view_room(node).cpus, unlent = MIN(node->cpus_claimed, unheld);
    int64_t lendable = node->unavailable ? 0 : unlent;
    cpus->lendable_milli += lendable * 1000;
    cpus->lent_milli += (node->cpus_claimed - unlent) * 1000;
    cpus->unavailable_milli += (unheld - node->cpus_free - lendable) * 1000;
    VEC_EACH(device, &node->devices) {
        struct stock *gpus = stock_of(occupancy, device->type);
        gpus->total++;
        gpus->held_milli += device->used_milli;
        gpus->free += device->free_milli / WHOLE_GPU;
        gpus->free_fractions_milli += device->free_milli % WHOLE_GPU;
        int64_t lendable_milli =
            node->unavailable || device->problem ? 0 : device->claimed_milli - device->lent_milli;
        gpus->lendable_milli += lendable_milli;
        gpus->lent_milli += device->lent_milli;
        gpus->unavailable_milli +=
            MAX(WHOLE_GPU - device->used_milli - device->free_milli - lendable_milli, 0);
    }
}

static int by_gpu_type(const void *a, const void *b)
{
    const struct stock *x = a, *y = b;
    return str_compare_natural(x->gpu_type ?: "", y->gpu_type ?: "");
}

static int most_held_first(const void *a, const void *b)
{
    const struct user_use *x = a, *y = b;
    return COMPARE(y->gpus_milli, x->gpus_milli)
               ?: COMPARE(y->cpus, x->cpus)
                   ?: strcmp(x->user, y->user);
}

static int reply_with_occupancy(struct call *call, struct cluster_use *use, struct error *err)
{
    AUTO(occupancy) struct occupancy occupancy = { 0 };
    free_room_settle(call->ctl, use, call->caller.user);
    VEC_EACH(node, &use->nodes)
        add_node(&occupancy, node);
    HASH_EACH(user, use->users)
        VEC_PUSH(&occupancy.holders, *user);
    VEC_SORT(&occupancy.stocks, by_gpu_type);
    VEC_SORT(&occupancy.holders, most_held_first);
    record_put_chosen(&call->reply, NULL, &occupancy_type, &occupancy, RECORD_ALL);
    return call_reply(call);
}

static int get_occupancy(struct call *call, struct error *err)
{
    return call_with_cluster_use(call, USE_OF_NODES | USE_OF_USERS, reply_with_occupancy);
}

const struct route occupancy_routes[] = {
    { "GET", "/api/v1/occupancy", FOR_USERS, get_occupancy,
      "What is free in the cluster, and who holds the rest", .reply = &occupancy_type },
    { 0 },
};

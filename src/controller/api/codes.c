/* The table of wording, for programs that act on errors and for those who translate them. */
#include "base/wording_list.h"
#include "controller/api/api.h"

static const struct member argument_members[] = {
    { "name", MEMBER_NAME, .help = "What the wording calls it, in braces", .always = true },
    { "type", MEMBER_NAME, .help = "How to show it", .always = true,
      .values = ONE_OF("text", "count", "id", "number", "bytes", "duration", "time", "all_of",
                       "any_of", "phrase") },
    { 0 },
};

static const struct member code_members[] = {
    { "code", MEMBER_TEXT, .help = "It never changes", .always = true },
    { "status", MEMBER_INT, .help = "The HTTP status, if it is an error", .nullable = true },
    { "wording", MEMBER_TEXT, .always = true,
      .help = "In English. {name} is an argument, and {name|node|nodes} depends on its number" },
    { "arguments", MEMBER_RECORDS, .help = "What it has arguments for",
      .of = &(struct record_type){ 0, argument_members } },
    { 0 },
};
static const struct record_type code_type = { 0, code_members };

struct code_query {
    char *prefix;
};

#define RECORD struct code_query
static const struct member query_members[] = {
    { MEMBER("prefix", NAME, prefix), "Only the codes that start with this" },
    { 0 },
};
static const struct record_type query_type = { sizeof(RECORD), query_members };

static int get_codes(struct call *call, struct error *err)
{
    const struct code_query *query = call->query;
    call_open_list(call);
    wording_put_rows(&call->reply, query->prefix ?: "");
    call_close_list(call);
    return call_reply(call);
}

const struct route code_routes[] = {
    { "GET", "/api/v1/codes", FOR_USERS, get_codes,
      "The code of every error, hint and reason for waiting, with its wording and arguments",
      .query = &query_type, .reply = &code_type, .list = "codes" },
    { 0 },
};

/* berth config certificate. */
#include "base/file.h"
#include "client/commands.h"

static int run(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "remove") == (args->words.count > 0))
        return fail(err, -EINVAL, "give the files of a certificate and its key, or --remove");
    AUTO(buf) struct buf pem = { 0 }, body = { 0 };
    VEC_EACH(path, &args->words) {
        AUTO(buf) struct buf text = { 0 };
        TRY(file_read_text(*path, 64 * KIB, &text, err));
        buf_printf(&pem, "%s\n", buf_text(&text));
    }
    json_open(&body, NULL, '{');
    json_put_text(&body, "pem", pem.data);
    json_close(&body, '}');
    return call_once(pem.length ? &(struct api_call){ "PUT", "/certificate", body.data }
                                : &(struct api_call){ "DELETE", "/certificate" },
                     NULL, err);
}

static const struct cli_option options[] = {
    { "remove", .help = "Go back to the certificate that berth made" },
    { 0 },
};

const struct command certificate_command = {
    .name = "certificate",
    .summary = "Show browsers the site's own certificate",
    .usage = "FILE...",
    .details = "The files hold, as PEM, the certificate, any that vouch for it, and its key. They "
               "are copied, so run this again after each renewal. Nodes are not affected.",
    .examples = "berth config certificate fullchain.pem privkey.pem",
    .options = { options },
    .max_words = 3,
    .run = run,
};

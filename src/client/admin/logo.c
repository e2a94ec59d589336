/* berth config logo. */
#include "base/file.h"
#include "client/commands.h"

/* The controller has the same limit. */
static const int64_t most_bytes = 256 * KIB;

static int run(const struct cli_args *args, struct error *err)
{
    if (cli_flag(args, "remove") == (args->words.count > 0))
        return fail(err, -EINVAL, "give the file of an image, or --remove");
    if (cli_flag(args, "remove"))
        return call_api(&(struct api_call){ "DELETE", "/site/logo" }, NULL, err);
    AUTO(buf) struct buf image = { 0 };
    TRY(file_read(args->words.items[0], most_bytes, &image, err));
    return call_api(&(struct api_call){ "PUT", "/site/logo", buf_text(&image), .raw = true,
                                        .length = image.length },
                    NULL, err);
}

static const struct cli_option options[] = {
    { "remove", .help = "Go back to berth's own" },
    { 0 },
};

const struct command logo_command = {
    .name = "logo",
    .summary = "Show the site's logo in the portal",
    .usage = "FILE",
    .details = "The file is a PNG, JPEG, WebP or SVG image of up to 256 KiB. It is copied, and "
               "anyone who can reach the login page can see it.",
    .examples = "berth config logo institute.svg",
    .options = { options },
    .max_words = 1,
    .makes_changes = true,
    .run = run,
};

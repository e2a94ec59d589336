/* The supervisor connects, as the node. A process of the job's account then moves the files. */
#include "node/transfer.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "node/windows/supervisor.h"

static const int64_t retry_ms = 1000;

static void put_letter(struct buf *out, const struct supervisor *self,
                       const struct carrier *carrier)
{
    const struct transfer *transfer = &self->launch.program.transfer;
    AUTO(buf) struct buf early = { 0 };
    base64_encode(&early, carrier->input.data, carrier->input.length);
    json_open(out, NULL, '{');
    json_put_text(out, "early", buf_text(&early));
    json_put_int(out, "room_bytes", carrier->room_bytes);
    json_put_list(out, "outputs", &transfer->outputs);
    json_put_bool(out, "only_listed", transfer->only_listed);
    json_put_bool(out, "keep_paths", transfer->keep_paths);
    json_put_bool(out, "exited", str_equal(self->result.outcome, OUTCOME_EXITED));
    json_put_list(out, "versions", &self->input_versions);
    json_close(out, '}');
}

static int carry(const char *kind, struct error *err)
{
    AUTO(json) json_t *letter = NULL;
    AUTO(fd) int fd = role_receive(&letter, err);
    TRY(fd);
    fcntl(fd, F_SETFL, 0);
    struct carrier carrier = { fd, .room_bytes = json_get_int(letter, "room_bytes") };
    base64_decode(&carrier.input, json_get_string(letter, "early"));
    if (str_equal(kind, FAULT_INPUTS)) {
        carry_receive(&carrier, &(struct strv){ 0 });
        return carrier_result(&carrier, err);
    }
    struct transfer transfer = { .only_listed = json_get_bool(letter, "only_listed"),
                                 .keep_paths = json_get_bool(letter, "keep_paths") };
    AUTO(strv) struct strv versions = { 0 };
    json_read_list(json_object_get(letter, "outputs"), &transfer.outputs);
    json_read_list(json_object_get(letter, "versions"), &versions);
    return transfer_send_outputs(&carrier, &transfer, json_get_bool(letter, "exited"), &versions,
                                 err);
}

int be_carrier(char **words)
{
    struct error err;
    return role_end(carry(words[0], &err), &err);
}

static int try_once(struct supervisor *self, char *kind, struct error *err)
{
    struct carrier carrier;
    TRY(transfer_connect(&carrier, self->name, kind, &self->launch, err));
    AUTO(fd) int fd = carrier.fd;
    AUTO(buf) struct buf letter = { 0 };
    put_letter(&letter, self, &carrier);
    buf_cleanup(&carrier.input);
    struct label what = format_label("the transfer of its %s", kind);
    struct tool tool = {
        what.text,       ROLE_WORDS(ROLE_CARRIER, kind), fd, -1, self->folder, .letter = &letter,
        .untiring = true
    };
    int rc = watch_run_tool(self, &tool, err);
    return rc == -ECHILD ? error_negative((int)tool.exit_code) : rc;
}

/* It starts over for as long as the access node is out of reach, unless the job is stopped. */
int transfer_run(struct supervisor *self, char *kind, struct error *err)
{
    int rc;
    while ((rc = try_once(self, kind, err)) == -ECONNRESET && !self->stopped)
        for (int64_t until_ms = clock_steady_ms() + retry_ms; clock_steady_ms() < until_ms;)
            watch_step(self);
    if (rc < 0 && !self->result.fault) {
        self->result.fault = xstrdup(kind);
        self->result.fault_errno = -rc;
    }
    return rc;
}

/* scontrol create and delete for a reservation. */
#include <inttypes.h>

#include "base/clock.h"
#include "dialect/slurm/admin/site.h"
#include "dialect/slurm/cluster.h"
#include "dialect/slurm/scontrol.h"
#include "dialect/slurm/values.h"
#include "model/cluster.h"

/* What Slurm makes of Duration=UNLIMITED. */
static const int64_t longest_s = 365 * DAY_S;

static void reservation_cleanup(struct reservation *reservation)
{
    record_clear(&reservation_type, reservation);
}

/* berth leaves running jobs alone and lets reservations overlap, whatever the flags. */
static int check_flags(const char *list, struct error *err)
{
    AUTO(strv) struct strv flags = { 0 };
    strv_split(&flags, list, ",");
    VEC_EACH(flag, &flags)
        if (!slurm_list_has("maint,maintenance,ignore_jobs,overlap,spec_nodes,part_nodes", *flag))
            return fail(err, -ENOTSUP, "berth's reservations have no flag '%.80s'", *flag);
    return 0;
}

static int set(struct reservation *reservation, int64_t *length_s, const struct setting *setting,
               struct error *err)
{
    const char *value = setting->value;
    if (setting_means(setting, "StartTime"))
        return slurm_parse_moment(value, clock_wall_ms(), +1, &reservation->start_ms, err);
    if (setting_means(setting, "EndTime"))
        return slurm_parse_moment(value, clock_wall_ms(), +1, &reservation->end_ms, err);
    if (setting_means(setting, "Flags"))
        return check_flags(value, err);
    if (setting_means(setting, "Duration")) {
        TRY(slurm_parse_time_limit(value, length_s, err));
        *length_s = slurm_list_has("UNLIMITED,INFINITE", value) ? longest_s : *length_s;
    } else if (setting_means(setting, "Users") && *value != '-' && !strstr(value, ",-")) {
        strv_split(&reservation->users, value, ", ");
    } else if (setting_means(setting, "Nodes")) {
        str_set(&reservation->nodes, value);
    } else if (setting_means(setting, "Comment")) {
        str_set(&reservation->reason, value);
    } else if (!setting_is(setting, "PartitionName") && !setting_is(setting, "Partition")) {
        error_set(err, "berth reserves whole nodes, by name, for users by name");
        return fail_hint(err, -ENOTSUP, "give Nodes= or PartitionName=, and Users=");
    }
    return 0;
}

static int settle_nodes(struct scontrol *self, struct reservation *reservation,
                        const setting_list *settings, struct error *err)
{
    const char *queue =
        settings_get(settings, "PartitionName") ?: settings_get(settings, "Partition");
    if (reservation->nodes && *reservation->nodes && !str_equal_nocase(reservation->nodes, "ALL"))
        return 0;
    if (!queue && !str_equal_nocase(reservation->nodes, "ALL"))
        return fail(err, -EINVAL, "it needs Nodes= or PartitionName=");
    AUTO(buf) struct buf list = { 0 };
    if (queue)
        TRY(scontrol_list_nodes(self, queue, &list, err));
    if (queue && !list.length)
        return fail(err, -EINVAL, "the partition '%s' has no nodes", queue);
    str_set(&reservation->nodes, list.data);
    return 0;
}

/* As Slurm does: the first user's name, and a number. */
static int choose_name(struct scontrol *self, struct reservation *reservation, struct error *err)
{
    AUTO(json) json_t *reply = NULL;
    AUTO(strv) struct strv taken = { 0 };
    TRY(api_get(&self->api, "/reservations", &reply, err));
    JSON_EACH(each, json_object_get(reply, "reservations"))
        strv_add(&taken, json_get_string(each, "name") ?: "");
    const char *first = reservation->users.count ? reservation->users.items[0] : "";
    for (int number = 1; !reservation->name || strv_contains(&taken, reservation->name); number++)
        str_set(
            &reservation->name,
            format_label("%.32s_%d", str_is_site_name(first) ? first : "reservation", number).text);
    return 0;
}

static int create(struct scontrol *self, const setting_list *settings, struct error *err)
{
    AUTO(reservation) struct reservation reservation = { 0 };
    int64_t length_s = 0;
    VEC_EACH(setting, settings) {
        int rc = 0;
        if (setting_means(setting, "ReservationName,Name"))
            str_set(&reservation.name, *setting->value ? setting->value : reservation.name);
        else
            rc = set(&reservation, &length_s, setting, err);
        if (rc < 0)
            return fail_wrap(err, rc, "%.80s=%.80s", setting->key, setting->value);
    }
    if (!reservation.start_ms || !length_s == !reservation.end_ms)
        return fail(err, -EINVAL, "it needs StartTime=, and either EndTime= or Duration=");
    if (length_s)
        reservation.end_ms = reservation.start_ms + MIN(length_s, MAX_TIME_LIMIT_S) * 1000;
    TRY(settle_nodes(self, &reservation, settings, err));
    if (!reservation.name)
        TRY(choose_name(self, &reservation, err));
    AUTO(buf) struct buf body = { 0 };
    AUTO(json) json_t *reply = NULL;
    record_put(&body, NULL, &reservation_type, &reservation);
    TRY(api_call(&self->api, &(struct api_call){ "POST", "/reservations", body.data, .once = true },
                 &reply, err));
    cli_say("Reservation created: %s", reservation.name);
    int64_t overlapping = json_get_int(reply, "overlapping_jobs");
    if (overlapping)
        cli_warn("%" PRId64 " job%s may run into it; see `berth reserve list`", overlapping,
                 plural(overlapping));
    return 0;
}

int scontrol_change_reservation(struct scontrol *self, enum scontrol_deed deed,
                                const setting_list *settings, struct error *err)
{
    if (deed == DEED_CREATE)
        return create(self, settings, err);
    if (deed == DEED_UPDATE) {
        error_set(err, "a reservation cannot be changed");
        return fail_hint(err, -ENOTSUP, "create another, and then delete this one");
    }
    AUTO(free) char *path = api_path("reservations", settings->items[0].value, NULL);
    return api_call(&self->api, &(struct api_call){ "DELETE", path, .once = true }, NULL, err);
}

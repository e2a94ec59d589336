#include "node/doctor.h"

#include "cli/table.h"

struct doctor {
    struct table table;
    struct buf json;
    bool any_bad;
};

void doctor_report(struct doctor *doctor, const char *topic, enum verdict verdict,
                   const char *remedy, const char *format, ...)
{
    static const struct cell words[] = { { "good", GREEN }, { "lacking", YELLOW }, { "bad", RED } };
    AUTO(buf) struct buf finding = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&finding, format, args);
    va_end(args);
    doctor->any_bad = doctor->any_bad || verdict == VERDICT_BAD;
    json_open(&doctor->json, NULL, '{');
    json_put_text(&doctor->json, "topic", topic);
    json_put_text(&doctor->json, "verdict", words[verdict].text);
    json_put_text(&doctor->json, "finding", buf_text(&finding));
    json_put_text(&doctor->json, "remedy", remedy);
    json_close(&doctor->json, '}');
    table_add_text(&doctor->table, topic, PLAIN);
    table_add_text(&doctor->table, words[verdict].text, words[verdict].colour);
    table_add_text(&doctor->table, finding.data, PLAIN);
    if (!remedy)
        return;
    table_add_text(&doctor->table, NULL, PLAIN);
    table_add_text(&doctor->table, NULL, PLAIN);
    table_add(&doctor->table, "To mend: %s", remedy);
}

int doctor_run(bool json, struct error *err)
{
    struct doctor doctor = { { "CHECK|RESULT|FINDING" } };
    json_open(&doctor.json, NULL, '[');
    doctor_examine(&doctor);
    json_close(&doctor.json, ']');
    AUTO(json) json_t *findings = json_loads(doctor.json.data, 0, NULL);
    json ? print_json(findings) : table_print(&doctor.table);
    table_cleanup(&doctor.table);
    buf_cleanup(&doctor.json);
    return doctor.any_bad;
}

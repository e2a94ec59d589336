#include "model/machine.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "model/attributes.h"
#include "model/transfer/urls.h"

/* Each is an attribute, after "has_". */
static char *extensions[] = { "ssse3", "sse4_1",  "sse4_2",   "avx",
                              "avx2",  "avx512f", "avx512dq", "avx512_vnni" };

/* What each level of x86-64 adds to the one before, from the second on, in the kernel's names. */
static const char *const levels[][10] = {
    { "cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3" },
    { "abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave" },
    { "avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl" },
};

/* By the ID in os-release. Any other is named by that ID, with a capital. */
static const char *const distributions[][2] = {
    { "rhel", "RedHat" },         { "centos", "CentOS" },    { "almalinux", "AlmaLinux" },
    { "scientific", "SL" },       { "amzn", "AmazonLinux" }, { "opensuse-leap", "openSUSE" },
    { "linuxmint", "LinuxMint" }, { "sles", "SLES" },
};

void machine_list_attribute_names(struct strv *names)
{
    ADD_WORDS(names, "OpSysName", "OpSysShortName", "OpSysLongName", "OpSysMajorVer", "OpSysVer",
              "OpSysAndVer", "KernelVersion", "Microarch", "CpuModel", "CpuFamily",
              "CpuModelNumber", "CUDACapability", "CUDADriverVersion", "CUDAMaxSupportedVersion",
              "UrlSchemes", "HasJava");
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        strv_adopt(names, xasprintf("has_%s", extensions[i]));
}

bool machine_is_known_cpu_flag(const char *flag)
{
    for (size_t level = 0; level < COUNT_OF(levels); level++)
        for (const char *const *needed = levels[level]; *needed; needed++)
            if (str_equal(*needed, flag))
                return true;
    return strv_contains(&(struct strv){ extensions, COUNT_OF(extensions) }, flag);
}

char *machine_copy_text(const char *text)
{
    size_t length = utf8_valid_prefix(text, strnlen(text, MACHINE_TEXT_BYTES));
    return length ? xstrndup(text, length) : NULL;
}

void machine_read_release(struct machine_facts *machine)
{
    AUTO(buf) struct buf text = { 0 };
    AUTO(strv) struct strv settings = { 0 };
    struct error ignored; /* what cannot be read stays unknown */
    if (file_read("/etc/os-release", 64 * KIB, &text, &ignored) < 0)
        return;
    for (char *rest = text.data, *line; (line = text_next_line(&rest));)
        text_split_words(line, &settings, &ignored);
    const char *id = env_get(&settings, "ID");
    machine->distribution = id && str_is_name(id) ? xstrdup(id) : NULL;
    machine->distribution_version = machine_copy_text(env_get(&settings, "VERSION_ID") ?: "");
    machine->distribution_title = machine_copy_text(env_get(&settings, "PRETTY_NAME") ?: "");
}

static void add_text(struct strv *list, const char *name, const char *text)
{
    if (!text)
        return;
    struct buf entry = { 0 };
    buf_printf(&entry, "%s = ", name);
    expr_quote(&entry, text);
    strv_adopt(list, buf_take(&entry));
}

static void add_number(struct strv *list, const char *name, int64_t number)
{
    if (number)
        strv_adopt(list, xasprintf("%s = %" PRId64, name, number));
}

static struct label distribution_name(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(distributions); i++)
        if (str_equal(distributions[i][0], id))
            return format_label("%s", distributions[i][1]);
    return format_label("%c%s", toupper((unsigned char)*id), id + 1);
}

void machine_list_system(const struct machine_facts *machine, struct strv *list)
{
    add_text(list, "KernelVersion", machine->kernel);
    add_text(list, "OpSysLongName", machine->distribution_title);
    if (!machine->distribution)
        return;
    struct label name = distribution_name(machine->distribution);
    add_text(list, "OpSysName", name.text);
    add_text(list, "OpSysShortName", name.text);
    const char *version = machine->distribution_version ?: "";
    int64_t major = 0, minor = 0;
    if (!scan_digits(&version, &major) || major > INT32_MAX)
        return;
    if (*version++ == '.')
        scan_digits(&version, &minor);
    add_number(list, "OpSysMajorVer", major);
    add_number(list, "OpSysVer", 100 * major + MIN(minor, 99));
    add_text(list, "OpSysAndVer", format_label("%s%" PRId64, name.text, major).text);
}

static size_t x86_level(const struct strv *flags)
{
    for (size_t level = 0; level < COUNT_OF(levels); level++)
        for (const char *const *needed = levels[level]; *needed; needed++)
            if (!strv_contains(flags, *needed))
                return level + 1;
    return COUNT_OF(levels) + 1;
}

static void add_processor(struct strv *list, const struct hardware *hardware)
{
    const struct machine_facts *machine = &hardware->machine;
    add_text(list, "CpuModel", machine->cpu_model);
    add_number(list, "CpuFamily", machine->cpu_family);
    add_number(list, "CpuModelNumber", machine->cpu_model_number);
    if (str_equal(hardware->arch, "x86_64") && machine->cpu_flags.count)
        add_text(list, "Microarch",
                 format_label("x86_64-v%zu", x86_level(&machine->cpu_flags)).text);
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strv_contains(&machine->cpu_flags, extensions[i]))
            strv_adopt(list, xasprintf("has_%s = true", extensions[i]));
}

/* A job may get any of the cards, so it is the least that counts. */
static void add_gpus(struct strv *list, const gpu_list *gpus)
{
    int64_t capability = gpus->count ? UNLIMITED : 0, version = capability;
    VEC_EACH(gpu, gpus) {
        capability = MIN(capability, gpu->capability_milli);
        version = MIN(version, gpu->cuda_version);
    }
    if (capability)
        strv_adopt(list, xasprintf("CUDACapability = %.1f", (double)capability / 1000));
    if (version)
        strv_adopt(list, xasprintf("CUDADriverVersion = %" PRId64 ".%" PRId64, version / 1000,
                                   version % 1000 / 10));
    add_number(list, "CUDAMaxSupportedVersion", version);
}

void machine_list_attributes(const struct node *node, struct strv *list)
{
    AUTO(strv) struct strv schemes = { 0 };
    AUTO(buf) struct buf joined = { 0 };
    machine_list_system(&node->hardware.machine, list);
    if (node->hardware.machine.has_java)
        strv_add(list, "HasJava = true");
    add_processor(list, &node->hardware);
    add_gpus(list, &node->gpus);
    VEC_EACH(program, &node->hardware.url_programs)
        url_list_schemes(*program, &schemes);
    strv_join(&joined, &schemes, ",");
    add_text(list, "UrlSchemes", joined.data);
}

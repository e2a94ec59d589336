/* runtimes_examine() of doctor.h. */
#include <pwd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "node/linux/doctor.h"
#include "node/linux/runtimes.h"
#include "node/system.h"

static const char topic[] = "runtimes";

static bool has_nvidia_driver(void)
{
    return file_exists("/dev/nvidiactl");
}

/* Of the users whose jobs this node would run. */
static void list_users_without_ids(struct strv *names)
{
    for (const struct passwd *account; (account = getpwent());) {
        bool person = account->pw_uid >= 1000 && account->pw_uid < 60000;
        if ((geteuid() == 0 ? person : account->pw_uid == geteuid()) &&
            !runtimes_has_subordinate_ids(account->pw_name, account->pw_uid))
            strv_add(names, account->pw_name);
    }
    endpwent();
}

static void examine_subordinate_ids(struct doctor *doctor)
{
    AUTO(strv) struct strv names = { 0 };
    list_users_without_ids(&names);
    if (!names.count)
        return doctor_report(doctor, topic, VERDICT_GOOD, NULL, "no account lacks subordinate ids");
    AUTO(buf) struct buf some = { 0 };
    strv_join(&some, &(struct strv){ names.items, MIN(names.count, 5) }, ", ");
    doctor_report(doctor, topic, VERDICT_LACKING,
                  "give each an unused range, as in `usermod --add-subuids 300000-365535 "
                  "--add-subgids 300000-365535 USER`",
                  "no subordinate ids, which rootless Podman needs, for %zu account%s: %s%s",
                  names.count, plural((int64_t)names.count), some.data,
                  names.count > 5 ? ", ..." : "");
}

static void examine_user_namespaces(struct doctor *doctor)
{
    static const struct {
        const char *path, *remedy;
    } switches[] = {
        { "/proc/sys/user/max_user_namespaces", "run `sysctl user.max_user_namespaces=15000`" },
        { "/proc/sys/kernel/unprivileged_userns_clone",
          "run `sysctl kernel.unprivileged_userns_clone=1`" },
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        AUTO(buf) struct buf value = { 0 };
        file_read(switches[i].path, KIB, &value, &(struct error){ 0 });
        if (str_equal(buf_text(&value), "0\n"))
            doctor_report(doctor, topic, VERDICT_LACKING, switches[i].remedy,
                          "user namespaces, which rootless containers need, are switched off");
    }
}

static void examine_podman(struct doctor *doctor)
{
    AUTO(free) char *mapper = runtimes_find_program("newuidmap");
    if (!mapper)
        doctor_report(doctor, topic, VERDICT_LACKING, "install the package uidmap",
                      "rootless Podman needs newuidmap, which is missing");
    examine_subordinate_ids(doctor);
    if (has_nvidia_driver() && !runtimes_has_nvidia_cdi())
        doctor_report(doctor, topic, VERDICT_LACKING,
                      "install NVIDIA's Container Toolkit, and run `nvidia-ctk cdi generate "
                      "--output=/etc/cdi/nvidia.yaml`",
                      "Podman's containers get their GPUs, but not the driver's libraries");
}

static void examine_docker(struct doctor *doctor, bool usable)
{
    AUTO(free) char *client = runtimes_find_program("docker");
    const char *socket = runtimes_docker_socket();
    if (client && !socket)
        doctor_report(doctor, topic, VERDICT_LACKING, "unset DOCKER_HOST for the node",
                      "DOCKER_HOST does not name a Unix socket, so Docker is not used");
    else if (client && access(socket, W_OK) < 0)
        doctor_report(doctor, topic, VERDICT_LACKING,
                      "start Docker, and then the node as a user who may use it",
                      "Docker is installed, but %s cannot be used: %s", socket, strerror(errno));
    else if (usable && has_nvidia_driver() && !runtimes_has_nvidia_hook())
        doctor_report(doctor, topic, VERDICT_LACKING, "install NVIDIA's Container Toolkit",
                      "Docker's containers get their GPUs, but not the driver's libraries");
}

void runtimes_examine(struct doctor *doctor)
{
    AUTO(strv) struct strv runtimes = { 0 };
    AUTO(buf) struct buf names = { 0 };
    runtimes_probe(&runtimes);
    strv_join(&names, &runtimes, ", ");
    if (runtimes.count)
        doctor_report(doctor, topic, VERDICT_GOOD, NULL, "images run with %s", names.data);
    else
        doctor_report(doctor, topic, VERDICT_LACKING,
                      getenv("BERTH_RUNTIMES")
                          ? "name one that is installed in BERTH_RUNTIMES, or unset that"
                          : "install the packages podman, uidmap and catatonit",
                      "no Podman, Docker or Apptainer, so jobs with --image will not run here");
    bool podman = strv_contains(&runtimes, "podman");
    bool apptainer = strv_contains(&runtimes, "apptainer");
    if (podman || apptainer)
        examine_user_namespaces(doctor);
    if (podman)
        examine_podman(doctor);
    examine_docker(doctor, strv_contains(&runtimes, "docker"));
    if (apptainer && !runtimes_has_fuse())
        doctor_report(doctor, topic, VERDICT_LACKING, "install fuse3, or `chmod 666 /dev/fuse`",
                      "users cannot open /dev/fuse, so Apptainer unpacks the image for each job");
}

/* berth-init: the one program that berth has a container runtime run.
 *
 * A job in an image has one container on each of its nodes. Its first process is `berth-init
 * serve`, and the job's script, its steps and its shells are all started by that. So they share
 * /dev/shm, start in a millisecond, and behave alike under every runtime.
 *
 *   berth-init serve
 *       Inside. It connects to the kit's socket, and the supervisor hands it the listening end.
 *       That connection stays, as the lifeline: each byte on it is a signal for every process in
 *       the container, and when it closes, the container ends.
 *
 *   berth-init run LINE FOLDER COMMAND...
 *       Outside, where the command itself would be started if the job had no image. It is the
 *       command's proxy: the command gets its descriptors, variables, limits, CPUs and umask, and
 * any signal that it is sent, and it ends as the command does. LINE is a descriptor. Each byte on
 * it is a signal for the command and all that it has started; the reports below come back on it;
 * and it closes once all those processes have ended.
 *
 *   Under any other name, it runs that command of berth's client, on the node's own C library.
 *
 * It is linked statically, so it needs nothing of the image. Each job has its own copy, in a kit,
 * which the container sees at the same path. A job keeps its kit through an upgrade, so later
 * releases rely on this file, and on nothing else of the program. */
#pragma once

/* In the kit. */
#define KIT_INIT "berth-init"
#define KIT_SOCKET "door"
#define KIT_COMMANDS "bin"     /* links to berth-init, for PATH */
#define KIT_CLIENTS "clients"  /* links of the same names to the client */
#define KIT_LIBRARIES "lib"    /* those that the client needs */
#define KIT_LOADER "lib/ld.so" /* which loads them */

/* Where the container has NVIDIA's driver, if berth has put it there. */
#define DRIVER_LIBRARIES "/.berth/driver/lib"
#define DRIVER_COMMANDS "/.berth/driver/bin"

/* Each report is one message. */
#define REPORT_FAILED "failed " /* and why the command could not be run */
#define REPORT_USED "used "     /* and milliseconds of CPU time, then the largest process's bytes */

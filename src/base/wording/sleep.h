/* Errors about sleep, and what is said of a job that sleeps or could not.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_CODE(sleep_needs_running_job, 409, EBUSY, "it is not running");
ERROR_CODE(sleep_needs_one_node, 409, EBUSY, "a job on several nodes cannot sleep");
ERROR_CODE(node_cannot_sleep, 409, EBUSY,
           "its node, {node}, cannot put jobs to sleep: it runs Windows or an older berth",
           text(node));
ERROR_WITH_HINT(job_asleep, 409, EBUSY, "it is asleep", "wake it first, or cancel it");
ERROR_CODE(session_asleep, 503, EAGAIN, "session {session} is asleep", id(session));
ERROR_CODE(extension_delays_wake, 422, ERANGE,
           "job {job} is waiting to wake, and needs what this one holds", id(job));
PHRASE(hint_extend_asleep, "put it to sleep first, and extend it then");
ERROR_WITH_HINT(extension_without_sleep, 422, ERANGE,
                "it cannot sleep, and holds what the sleeping job {job} needs in order to wake",
                "free its GPU memory, put it to sleep, and extend it then", id(job));

PHRASE(sleep_awaited, "Someone is waiting for its GPUs or CPUs, and it cannot sleep. Free its GPU "
                      "memory, for example by restarting its kernels, or end it.");
PHRASE(wake_after_own_limit, "Its time limit may come before it wakes. Unless it is extended, it "
                             "would then end asleep.");
PHRASE(wakes_for_warning, "It asks to wake just before the signal that warns of its time limit. If "
                          "a borrower is then in its way, it may end without that warning.");

PHRASE(stays_awake, "It could not sleep.");
PHRASE(stays_awake_because, "It could not sleep: {detail}.", long_text(detail));
PHRASE(sleeps_until_woken, "It is asleep, and nobody has asked to wake it.");
PHRASE(sleeps_until_resumed, "An admin has suspended it.");
PHRASE(wake_under_way, "It is waking.");
PHRASE(wake_held_up, "Its node cannot wake it yet.");
PHRASE(wake_held_up_by, "Its node cannot wake it yet: {detail}.", long_text(detail));
PHRASE(wake_node_silent, "Its node, {node}, is out of reach.", text(node));
PHRASE(wake_after_leaver, "Job {job} is making room for it.", id(job));
PHRASE(wake_after_borrower, "Job {job} has borrowed what it needs, and has yet to end.", id(job));
PHRASE(wake_after_turn, "Session {job} is having its turn, which ends early if it is idle.",
       id(job));
PHRASE(wake_after_sleeper, "Job {job} asked to wake first.", id(job));
PHRASE(wake_barred_by_job, "Job {job} has what it needs, and cannot be made to give that back.",
       id(job));
PHRASE(wake_barred_by_limit, "A limit on GPUs or CPUs has no room for it.");
PHRASE(wake_barred_by_gpu, "One of its GPUs has been withdrawn.");
PHRASE(wake_when_room, "It gives way to other jobs, and wakes when they leave room.");
PHRASE(why_wake_by, "It wakes by about {until_ms} at the latest.", exact_time(until_ms));

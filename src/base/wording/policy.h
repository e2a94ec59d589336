/* Accounts, service levels, limits and budgets.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

/* In a configuration. */
ERROR_WITH_HINT(not_a_gpu_type_and_amount, 400, EINVAL, "'{value}' is not a GPU type and a number",
                "write it as in a100:2 or t4:0.5", text(value));
ERROR_CODE(gpu_type_repeated, 400, EINVAL, "the type {type} is named twice", text(type));
ERROR_WITH_HINT(gpu_total_repeated, 400, EINVAL, "'{value}' has two numbers without a type",
                "write a fraction as in 0.5, and a type as in `8, a100:2`", text(value));
ERROR_CODE(too_many_gpu_types, 413, E2BIG, "it names more than {most} types of GPU", count(most));
PHRASE(hint_add_section, "add a section [{section} {name}]", text(section), text(name));
ERROR_WITH_HINT(parent_loop, 400, EINVAL, "account '{account}' is within itself: {chain}",
                "remove one of those `parent` lines", text(account), text(chain));
ERROR_CODE(accounts_too_deep, 400, EINVAL, "account '{account}' is more than {most} accounts deep",
           text(account), count(most));
ERROR_WITH_HINT(preemption_loop, 400, EINVAL,
                "'{name}' may preempt '{other}', which closes a loop or a chain of over {most}",
                "remove it from `preempt`", text(name), text(other), count(most));
ERROR_WITH_HINT(preempts_higher_priority, 400, EINVAL,
                "'{name}' cannot preempt '{other}', which has a higher priority",
                "give it a `priority` of at least {least}", text(name), text(other), id(least));
ERROR_WITH_HINT(limit_names_group, 400, EINVAL, "a [limit] takes user names, and not '{group}'",
                "make an account with `users = {group}`, and list it under `accounts`",
                text(group));
ERROR_WITH_HINT(no_such_unix_group, 400, EINVAL, "there is no Unix group '{group}'",
                "check it with `getent group {group}` on the controller's machine", text(group));

/* At submission. */
ERROR_CODE(no_such_level, 422, ERANGE, "there is no service level '{qos}'", text(qos));
ERROR_CODE(level_not_for_user, 403, EPERM, "{user} may not use the service level '{qos}'",
           text(user), text(qos));
ERROR_CODE(level_not_for_account, 403, EPERM,
           "{user} may not use the service level '{qos}' in account '{account}'", text(user),
           text(qos), text(account));
PHRASE(hint_levels, "--qos can be {levels}", any_of(levels));
PHRASE(hint_accounts, "--account can be {accounts}", any_of(accounts));
ERROR_WITH_HINT(account_needed, 403, EPERM,
                "{user} has no default account, and this cluster limits jobs by their account",
                "an admin can add {user} to an account's `users`, or set `default_account`; a "
                "--preemptible job needs no account",
                text(user));
ERROR_CODE(raising_priority, 403, EPERM, "only an admin may raise a job's priority");
ERROR_CODE(queue_not_for_account, 422, ERANGE,
           "queue '{queue}' takes only jobs of account {accounts}", text(queue), any_of(accounts));
ERROR_CODE(queue_not_for_level, 422, ERANGE,
           "queue '{queue}' takes only jobs of the service level {levels}", text(queue),
           any_of(levels));
ERROR_CODE(holder_time_limit, 422, ERANGE,
           "{holder} allows {most_s}, but this job asks for {asked_s}", phrase(holder),
           duration(most_s), duration(asked_s));
ERROR_CODE(holder_node_limit, 422, ERANGE,
           "{holder} allows {most} {most|node|nodes} per job, but this job needs more",
           phrase(holder), count(most));
ERROR_WITH_HINT(too_many_submitted, 422, ERANGE,
                "{holder} may have {most} {most|job|jobs} waiting or running, and this would make "
                "{total}",
                "submit fewer, or wait until some have ended", phrase(holder), count(most),
                count(total));
ERROR_CODE(extension_beyond_budget, 422, ERANGE,
           "the budget of {holder} has no hours left for that", phrase(holder));
ERROR_CODE(extension_beyond_loan, 422, ERANGE,
           "it shares GPUs or CPUs with a sleeping job, so its time limit can be at most {most_s}",
           duration(most_s));

/* Whose limit or budget it is. placement.h has more. */
PHRASE(holder_level, "service level '{qos}'", text(qos));
PHRASE(holder_limit, "the jobs of [limit {limit}]", text(limit));
PHRASE(holder_user_in, "user '{user}' in {whole}", text(user), phrase(whole));
PHRASE(holder_account_in, "account '{account}' in {whole}", text(account), phrase(whole));
PHRASE(holder_job_of, "one job of {whole}", phrase(whole));

/* How a budget stands. */
PHRASE(some_gpu_hours, "{hours} GPU {hours|hour|hours}", milli(hours));
PHRASE(some_cpu_hours, "{hours} CPU {hours|hour|hours}", milli(hours));
PHRASE(budget_left, "The budget of {holder} has {left} of its {total} left.", phrase(holder),
       milli(left), phrase(total));
PHRASE(budget_spent, "The budget of {holder}, {total}, is spent.", phrase(holder), phrase(total));
PHRASE(budget_is_empty, "The budget of {holder} is {total}.", phrase(holder), phrase(total));
PHRASE(budget_partly_committed, "Running jobs may still use {committed}.", milli(committed));
PHRASE(budget_committed, "Running jobs may use all of that before they end.");
PHRASE(budget_goes_to_others, "Jobs that are about to start will take the rest.");
PHRASE(budget_counts_a_day, "One without a time limit counts as running for another day.");
PHRASE(why_budget_renews, "It renews at {renews_ms}.", time(renews_ms));
PHRASE(budget_does_not_renew, "It does not renew.");

/* Mistakes in a configuration or a certificate.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_WITH_HINT(configuration_changed, 409, EBUSY,
                "{user} has changed the configuration since revision {revision}",
                "make your change again, on top of theirs", text(user), id(revision));
ERROR_CODE(hook_broken, 400, EINVAL, "the submit hook is broken: {detail}", long_text(detail));
ERROR_CODE(hook_too_slow, 400, EINVAL, "the submit hook is broken: it takes too long to load");
ERROR_WITH_HINT(app_listen_unusable, 422, ERANGE, "{cause}",
                "choose another app_listen, with a port above 1023", phrase(cause));
ERROR_WITH_HINT(configuration_harmful, 409, EBUSY,
                "this configuration would do harm, so nothing is changed: {harms}",
                "`berth config check` lists all of it; to go ahead anyway, use `berth config apply "
                "--force`, or `force` in the API",
                long_text(harms));
PHRASE(in_webhook_url, "the webhook's URL cannot be used");
ERROR_CODE(configuration_missing, 400, EINVAL, "no text is given");
ERROR_CODE(hook_text_missing, 400, EINVAL,
           "the configuration names a submit_hook, but its text was not sent as `hook`");
PHRASE(in_removed_queue, "queue '{queue}' is removed, and no other will do", text(queue));
ERROR_CODE(too_many_sections, 413, E2BIG, "there are more than {most} {section}s", count(most),
           text(section));
ERROR_CODE(no_such_node_group, 400, EINVAL,
           "'{section}' names the node group '{group}', and there is none", text(section),
           text(group));
ERROR_CODE(default_time_above_max, 400, EINVAL,
           "queue '{queue}' has a default_time above its max_time", text(queue));
ERROR_CODE(cpus_do_not_divide, 400, EINVAL,
           "the cpus of node '{node}' are not a multiple of its sockets times its threads_per_core",
           text(node));
ERROR_CODE(all_memory_reserved, 400, EINVAL, "node '{node}' reserves all of its memory",
           text(node));
ERROR_CODE(environment_queue_missing, 400, EINVAL, "there is no queue '{queue}'", text(queue));
ERROR_CODE(app_url_same_as_url, 400, EINVAL,
           "app_url must differ from url, or apps could act as their users");
PHRASE(in_provider, "provider '{provider}'", text(provider));
ERROR_WITH_HINT(provider_key_missing, 400, EINVAL, "it needs `{key}`",
                "add a line such as `{example}`", text(key), text(example));
ERROR_CODE(section_heading_unclosed, 400, EINVAL,
           "the section heading '{line}' does not end in ']'", text(line));
ERROR_CODE(not_a_setting, 400, EINVAL, "'{line}' is neither 'key = value' nor a [section]",
           text(line));
ERROR_CODE(unknown_section, 400, EINVAL, "unknown section [{name}]", text(name));
PHRASE(hint_sections, "the sections are cluster, node, queue, user, account, qos, limit, "
                      "environment, node_group, resource, parallel and provider");
ERROR_CODE(cluster_section_named, 400, EINVAL, "[cluster] takes no name; write 'name = ...' in it");
ERROR_CODE(section_unnamed, 400, EINVAL, "[{section}] needs a name, as in [{section} NAME]",
           text(section));
ERROR_CODE(too_many_gpus_on_node, 422, ERANGE, "a node can have at most {most} GPUs", count(most));
ERROR_CODE(too_many_consumables, 413, E2BIG, "there are more than {most} consumables", count(most));
ERROR_CODE(not_a_program_path, 400, EINVAL,
           "'{value}' does not start with the full path of a program", text(value));
ERROR_WITH_HINT(not_an_origin, 400, EINVAL, "'{value}' is not https:// and a host, with no path",
                "write it as https://berth.example.org or https://10.0.0.5:7420", text(value));
ERROR_CODE(not_one_of, 400, EINVAL, "'{value}' is not one of: {choices}", text(value),
           text(choices));
ERROR_CODE(not_name_and_value, 400, EINVAL, "'{value}' is not a name and a value, as in disk=ssd",
           text(value));
ERROR_CODE(not_a_full_path, 400, EINVAL, "'{path}' is not a full path", text(path));
ERROR_CODE(system_ids, 422, ERANGE, "ids below 1000 belong to the system");
ERROR_CODE(not_a_url, 400, EINVAL, "the value is not an http:// or https:// URL");
ERROR_CODE(unknown_policy, 400, EINVAL, "'{value}' is neither fair nor arrival", text(value));
ERROR_CODE(not_auto_yes_or_no, 400, EINVAL, "'{value}' is not auto, yes or no", text(value));
ERROR_CODE(key_outside_section, 400, EINVAL, "'{key}' stands before any section, such as [cluster]",
           text(key));
PHRASE(hint_other_section, "it belongs in a [{section}] section", text(section));
ERROR_CODE(key_without_value, 400, EINVAL, "{key} has no value", text(key));
ERROR_CODE(too_many_settings, 413, E2BIG, "the file makes more than {most} settings", count(most));
ERROR_CODE(not_a_gpu_count, 400, EINVAL,
           "'{value}' is not a count of GPUs, such as 4, a100:4 or a100:4:80G", text(value));
ERROR_CODE(provider_name_too_long, 400, EINVAL, "its name is longer than {most} characters",
           count(most));
ERROR_CODE(provider_gpu_types, 400, EINVAL,
           "a pilot has one type of GPU; make a provider for each");
ERROR_CODE(provider_default_time, 400, EINVAL,
           "its default_time is above the {most_s} that a pilot has for a job", duration(most_s));
ERROR_CODE(certificate_missing, 400, EINVAL, "there is no certificate in PEM form");
ERROR_CODE(certificate_key_missing, 400, EINVAL,
           "there is no key in PEM form, or it has a passphrase");
ERROR_CODE(certificate_key_mismatch, 400, EINVAL, "the key is not that of the first certificate");
ERROR_CODE(certificate_unusable, 400, EINVAL, "the certificate cannot be used: {detail}",
           text(detail));
ERROR_CODE(url_bare_percent, 400, EINVAL, "its user or password has a bare '%'; write that as %25");
ERROR_CODE(url_not_http, 400, EINVAL, "it is not an http:// or https:// URL");
ERROR_CODE(url_has_blank, 400, EINVAL,
           "it has a blank or a control character; write a blank as %20");
ERROR_CODE(
    url_host_malformed, 400, EINVAL,
    "its host or port is malformed; in a password, write '/' as %2F, '?' as %3F and '#' as %23");
PHRASE(in_unusable_setting, "{name} cannot be used", text(name));
ERROR_CODE(logo_not_an_image, 400, EINVAL, "the logo is not a PNG, JPEG, WebP or SVG image");
ERROR_CODE(no_logo, 404, ENOENT, "the site has no logo");
ERROR_WITH_HINT(text_cut_by_comment, 400, EINVAL,
                "a # would start a comment in the middle of `{key}`",
                "put the text in double quotes, or put two spaces before a real comment",
                text(key));
PHRASE(warning_text_cut_by_comment,
       "`{key}` on line {line} ends at the #, which starts a comment; to keep the rest, put the "
       "text in double quotes",
       text(key), id(line));

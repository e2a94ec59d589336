/* Text that is not the number, name, list or JSON that was expected.
 * base/wording.h says how to write a row. */
#pragma once

#include "base/wording.h"

ERROR_CODE(expected_object, 400, EINVAL, "expected an object");
ERROR_CODE(expected_json_array, 400, EBADMSG, "expected a JSON array");
ERROR_CODE(too_small, 422, ERANGE, "{value} is too small; the least is {least}", phrase(value),
           phrase(least));
ERROR_CODE(too_large, 422, ERANGE, "{value} is too large; the most is {most}", phrase(value),
           phrase(most));
ERROR_CODE(expected_flag, 400, EINVAL, "expected true or false");
ERROR_CODE(expected_whole_number, 400, EINVAL, "expected a whole number");
ERROR_CODE(expected_bytes, 400, EINVAL, "expected a number of bytes");
ERROR_CODE(expected_seconds, 400, EINVAL, "expected whole seconds");
ERROR_CODE(expected_number, 400, EINVAL, "expected a number");
ERROR_CODE(expected_text, 400, EINVAL, "expected text");
ERROR_CODE(expected_text_list, 400, EINVAL, "expected a list of text");
ERROR_CODE(expected_object_list, 400, EINVAL, "expected a list of objects");
ERROR_CODE(unknown_key, 400, EINVAL, "unknown key '{name}'", text(name));
ERROR_CODE(unknown_field, 400, EINVAL, "unknown field '{name}'", text(name));
ERROR_CODE(unknown_parameter, 400, EINVAL, "unknown parameter '{name}'", text(name));
ERROR_CODE(quote_unclosed, 400, EINVAL, "a {quote} quote is never closed", text(quote));
ERROR_WITH_HINT(not_an_address, 400, EINVAL, "'{value}' is not an address",
                "write HOST:PORT, as in 0.0.0.0:{default_port}", text(value), id(default_port));
ERROR_CODE(address_not_https, 400, EINVAL,
           "berth speaks only TLS over the network: write https://");
ERROR_CODE(address_missing, 400, EINVAL, "no address is given");
ERROR_WITH_HINT(not_a_network, 400, EINVAL, "'{value}' is not a numeric address or network",
                "write it as 192.168.1.0/24, 10.0.0.5 or fd00::/8", text(value));
ERROR_WITH_HINT(not_a_host_list, 400, EINVAL, "'{value}' is not a list of node names",
                "write names of letters, digits, '.', '_' and '-', or gpu[01-04]", text(value));
ERROR_CODE(host_list_too_long, 422, ERANGE, "'{value}' names more than {most} nodes", text(value),
           count(most));
ERROR_CODE(malformed_json_at, 400, EBADMSG, "malformed JSON at byte {position}: {detail}",
           id(position), text(detail));
ERROR_CODE(expected_json_object, 400, EBADMSG, "expected a JSON object");
ERROR_CODE(text_after_json, 400, EBADMSG, "malformed JSON: text follows it");
ERROR_CODE(malformed_json_before_end, 400, EBADMSG, "malformed JSON, {distance} bytes from its end",
           count(distance));
ERROR_WITH_HINT(not_a_time, 400, EINVAL, "'{value}' is not a time",
                "write 18:00, 2030-01-31, '2030-01-31 18:00', or a span such as 2h", text(value));
ERROR_WITH_HINT(not_indices, 400, EINVAL, "'{value}' is not a list of indices",
                "write 1-100, 1,5,9 or, with a step, 0-100:10", text(value));
ERROR_CODE(range_backwards, 400, EINVAL, "a range in '{value}' runs backwards", text(value));
ERROR_CODE(index_too_large, 422, ERANGE, "'{value}' goes past the largest index, {most}",
           text(value), id(most));
ERROR_CODE(too_many_indices, 422, ERANGE, "'{value}' has more than the {most} indices allowed",
           text(value), count(most));
ERROR_WITH_HINT(invalid_name, 400, EINVAL, "'{value}' is not a valid name",
                "use up to 64 letters, digits, '.', '_' and '-'", text(value));
ERROR_WITH_HINT(invalid_site_name, 400, EINVAL, "'{value}' is not a valid name",
                "use up to 64 bytes, with no blank, comma, backslash or double quote", text(value));
ERROR_CODE(name_has_brackets, 400, EINVAL,
           "'{value}' cannot name a section, where brackets stand for a range", text(value));
ERROR_CODE(text_too_long, 413, E2BIG, "{length} bytes is too long; the most is {most_bytes}",
           count(length), bytes(most_bytes));
ERROR_CODE(malformed_json, 400, EBADMSG, "malformed JSON");
ERROR_WITH_HINT(text_is_utf16, 400, EINVAL, "the file is saved as UTF-16", "save it as UTF-8");
ERROR_CODE(text_has_nul, 400, EILSEQ, "this is not a text file: it holds a NUL byte");
PHRASE(did_you_mean, "did you mean '{prefix}{name}'?", text(prefix), text(name));
ERROR_CODE(not_a_whole_number, 400, EINVAL, "'{value}' is not a whole number", text(value));
ERROR_CODE(number_out_of_range, 422, ERANGE, "{value} is not between {least} and {most}",
           text(value), count(least), count(most));
ERROR_CODE(not_yes_or_no, 400, EINVAL, "'{value}' is neither yes nor no", text(value));
ERROR_CODE(not_a_number, 400, EINVAL, "'{value}' is not a number such as 2 or 0.25", text(value));
ERROR_WITH_HINT(not_a_size, 400, EINVAL, "'{value}' is not a size",
                "write a number and a unit (K, M, G or T), as in 512M or 8G", text(value));
ERROR_WITH_HINT(not_a_duration, 400, EINVAL, "'{value}' is not a duration",
                "write units (s, m, h or d), as in 90s, 1h30m or 7d", text(value));
ERROR_CODE(not_a_gpu_resource, 400, EINVAL, "'{value}' is not a number of GPUs, as in gpu:a100:2",
           text(value));
ERROR_CODE(not_a_resource, 400, EINVAL, "'{value}' is not NAME[:TYPE]:COUNT", text(value));
ERROR_CODE(not_a_number_of_gpus, 400, EINVAL,
           "'{value}' is not a number of GPUs, as in 2 or a100:2", text(value));
ERROR_WITH_HINT(not_a_job_id, 400, EINVAL, "'{value}' is not a job id",
                "write 12, or 12_3 or 12_[1-5] for tasks of an array", text(value));
ERROR_WITH_HINT(not_days_or_times, 400, EINVAL, "'{value}' is not days, times, or days and times",
                "write them as in `mon-fri 18:00-08:00, sat-sun`", text(value));

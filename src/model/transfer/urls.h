/* The URLs that a job's node fetches or uploads to, and the programs that do it. */
#pragma once

#include "model/request.h"

/* Whether it starts with a scheme and "://". */
bool is_url(const char *text);
/* The program that handles it. NULL if there is none, or if it is no URL. */
const char *url_program(const char *text);
/* The last part of its path, which may be empty. */
char *url_file_name(const char *url);
/* Adds every such program. */
void url_list_programs(struct strv *programs);
/* Adds the schemes that a program handles. */
void url_list_schemes(const char *program, struct strv *schemes);

/* Whether it is a SIF file or a folder, which only Apptainer runs. */
bool image_url_is_for_apptainer(const char *image);
/* Whether the node fetches it before a runtime sees it. */
bool image_url_is_fetched(const char *image);

bool transfer_has_urls(const struct transfer *transfer);
/* Refuses the URLs that no node could handle. */
int program_check_urls(const struct program *program, struct error *err);
/* Adds the programs that its node must have for its URLs. */
void program_list_url_programs(const struct program *program, struct strv *programs);

/* The names under which a transfer's files land. */
#pragma once

#include "model/request.h"

/* A part of `path`, or "" for a folder whose contents land in its place. */
const char *transfer_landing_name(const char *path, bool keep_paths);
/* The PATH of the NAME=PATH that applies to an output, or NULL. `*rest` gets the part of `name`
 * that lies below it. */
const char *transfer_find_rename(const struct strv *renames, const char *name, const char **rest);
/* Whether a job that ran in its owner's folder would miss inputs, or leave outputs elsewhere than
 * it asked, even where files are shared. */
bool transfer_needs_own_folder(const struct transfer *transfer);
/* Refuses two paths that would land under one name, and URLs that no node could handle. */
int transfer_check_names(const struct program *program, struct error *err);
/* Where a standard stream's file is written, once any renaming is done. */
const char *transfer_stream_path(const struct transfer *transfer, const char *path);

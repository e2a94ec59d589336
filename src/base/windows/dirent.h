/* Stands in for <dirent.h>. */
#pragma once

#define opendir posix_opendir
#define readdir posix_readdir
#define closedir posix_closedir

typedef struct listing DIR;

struct dirent {
    char d_name[3 * 255 + 1];
};

DIR *opendir(const char *path);
struct dirent *readdir(DIR *listing);
int closedir(DIR *listing);

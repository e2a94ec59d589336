/* Stands in for <dirent.h>. */
#pragma once

#define opendir windows_opendir
#define readdir windows_readdir
#define closedir windows_closedir

typedef struct listing DIR;

struct dirent {
    char d_name[3 * 255 + 1];
};

DIR *opendir(const char *path);
struct dirent *readdir(DIR *listing);
int closedir(DIR *listing);

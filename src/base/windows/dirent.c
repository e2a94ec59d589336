/* The C library's own stops at paths of 260 characters, and at names of 260 bytes. */
#include <dirent.h>

#include "base/windows/native.h"

struct listing {
    HANDLE handle;
    WIN32_FIND_DATAW found;
    bool has_found;
    struct dirent entry;
};

DIR *opendir(const char *path)
{
    AUTO(free) char *pattern = xasprintf("%s/*", path);
    AUTO(free) wchar_t *wide = path_long(pattern);
    struct listing listing = { .has_found = true };
    listing.handle = FindFirstFileW(wide, &listing.found);
    if (listing.handle != INVALID_HANDLE_VALUE)
        return xmemdup(&listing, sizeof listing);
    errno_from_windows();
    return NULL;
}

struct dirent *readdir(DIR *listing)
{
    if (!listing->has_found && !FindNextFileW(listing->handle, &listing->found)) {
        if (GetLastError() != ERROR_NO_MORE_FILES)
            errno_from_windows();
        return NULL;
    }
    listing->has_found = false;
    WideCharToMultiByte(CP_UTF8, 0, listing->found.cFileName, -1, listing->entry.d_name,
                        sizeof listing->entry.d_name, NULL, NULL);
    return &listing->entry;
}

int closedir(DIR *listing)
{
    FindClose(listing->handle);
    free(listing);
    return 0;
}

/* folder_remove() of file.h. What it removes may have been made by anyone, and under names that
 * only the long form of a path can reach. */
#include "base/file.h"
#include "base/system.h"
#include "base/windows/native.h"

/* The longest path, in UTF-16 units. */
enum { MOST_UNITS = 32767 };
/* A process that has just ended, or a virus scanner, holds on to a file for a moment. */
static const int most_tries = 50, pause_ms = 100;

/* Adds the name of some entry of a folder to its path. False if it has none. */
static bool descend(wchar_t *path)
{
    size_t length = wcslen(path);
    WIN32_FIND_DATAW entry;
    wcscpy(path + length, L"\\*");
    HANDLE listing = FindFirstFileW(path, &entry);
    bool found = listing != INVALID_HANDLE_VALUE;
    while (found && (!wcscmp(entry.cFileName, L".") || !wcscmp(entry.cFileName, L"..")))
        found = FindNextFileW(listing, &entry);
    if (listing != INVALID_HANDLE_VALUE)
        FindClose(listing);
    wcscpy(path + length + found, found ? entry.cFileName : L"");
    return found;
}

/* A file that someone has open, such as a log that is being followed, may keep its name until it is
 * closed. So that it does not keep its folder too, it is moved to beside the `top` one. */
static bool remove_file(const wchar_t *path, const char *top)
{
    AUTO(handle) HANDLE alone =
        CreateFileW(path, DELETE, 0, NULL, OPEN_EXISTING,
                    FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (alone != INVALID_HANDLE_VALUE || GetLastError() != ERROR_SHARING_VIOLATION)
        return alone != INVALID_HANDLE_VALUE;
    AUTO(free) char *name = xasprintf("%s.%.8s.old", top, system_random_id().text);
    AUTO(free) wchar_t *aside = text_widen(name);
    return MoveFileW(path, aside) && DeleteFileW(aside);
}

/* Of a link, it removes the link. */
static bool remove_entry(const wchar_t *path, DWORD attributes, const char *top)
{
    if (attributes & FILE_ATTRIBUTE_READONLY && !(attributes & FILE_ATTRIBUTE_REPARSE_POINT))
        SetFileAttributesW(path, FILE_ATTRIBUTE_NORMAL);
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? RemoveDirectoryW(path) : remove_file(path, top);
}

int folder_remove(const char *path, struct error *err)
{
    AUTO(free) wchar_t *given = text_widen(path);
    AUTO(free) wchar_t *at = xcalloc(MOST_UNITS + 2 * MAX_PATH, sizeof *at);
    wcscpy(at, L"\\\\?\\");
    GetFullPathNameW(given, MOST_UNITS, at + wcslen(at), NULL);
    if (!file_exists(path))
        return 0;
    for (size_t top = wcslen(at), tries = 0; wcslen(at) >= top;) {
        DWORD attributes = GetFileAttributesW(at);
        bool is_plain_folder =
            (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) ==
            FILE_ATTRIBUTE_DIRECTORY;
        if (is_plain_folder && wcslen(at) < MOST_UNITS && descend(at))
            continue;
        bool removed = remove_entry(at, attributes, path);
        if (!removed && ++tries == (size_t)most_tries)
            return fail_windows(err, "cannot remove %s", path);
        if (!removed)
            Sleep(pause_ms);
        if (removed || wcslen(at) > top)
            *wcsrchr(at, L'\\') = L'\0';
    }
    return 0;
}

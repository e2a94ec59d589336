#include "base/windows/native.h"

#include <shlobj.h>

#include "base/file.h"

void handle_cleanup(HANDLE *handle)
{
    DWORD saved = GetLastError();
    if (*handle && *handle != INVALID_HANDLE_VALUE)
        CloseHandle(*handle);
    *handle = NULL;
    SetLastError(saved);
}

HANDLE handle_of(int fd)
{
    static const DWORD standard[] = { STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE };
    return (size_t)fd < COUNT_OF(standard) ? GetStdHandle(standard[fd]) : LongToHandle(fd);
}

int descriptor_of(HANDLE handle)
{
    return handle == INVALID_HANDLE_VALUE ? errno_from_windows() : HandleToLong(handle);
}

wchar_t *text_widen(const char *text)
{
    int count = text ? MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0) : 0;
    wchar_t *wide = text ? xcalloc(count, sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *text_narrow(const wchar_t *text)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = xcalloc(size, 1);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, size, NULL, NULL);
    return narrow;
}

static char *replace_all(char *text, char from, char to)
{
    for (char *at = text; at && (at = strchr(at, from));)
        *at = to;
    return text;
}

char *path_native(const char *path)
{
    return replace_all(xstrdup(path), '/', '\\');
}

wchar_t *path_long(const char *path)
{
    static const wchar_t prefix[] = L"\\\\?\\";
    AUTO(free) wchar_t *given = text_widen(path);
    size_t start = wcslen(prefix), count = GetFullPathNameW(given, 0, NULL, NULL);
    wchar_t *whole = wcscpy(xcalloc(start + count + 1, sizeof *whole), prefix);
    GetFullPathNameW(given, count, whole + start, NULL);
    /* A device or a share has a prefix of its own. */
    if (whole[start] == L'\\')
        wmemmove(whole, whole + start, count);
    return whole;
}

HANDLE handle_open(const char *path, DWORD access, DWORD disposition, bool follow)
{
    DWORD flags = FILE_FLAG_BACKUP_SEMANTICS | (follow ? 0 : FILE_FLAG_OPEN_REPARSE_POINT);
    wchar_t *wide = path_long(path);
    HANDLE handle = CreateFileW(wide, access, FILE_SHARE_ALL, NULL, disposition, flags, NULL);
    DWORD problem = GetLastError();
    free(wide);
    SetLastError(problem);
    return handle;
}

char *path_in_known_folder(int folder, const char *relative)
{
    char path[MAX_PATH];
    if (SHGetFolderPathA(NULL, folder, NULL, SHGFP_TYPE_CURRENT, path) != S_OK)
        abort();
    return path_join(replace_all(path, '\\', '/'), relative);
}

int errno_from_windows(void)
{
    static const struct {
        DWORD code;
        int number;
    } meanings[] = {
        { ERROR_FILE_NOT_FOUND, ENOENT },  { ERROR_PATH_NOT_FOUND, ENOENT },
        { ERROR_ACCESS_DENIED, EACCES },   { ERROR_SHARING_VIOLATION, EBUSY },
        { ERROR_FILE_EXISTS, EEXIST },     { ERROR_ALREADY_EXISTS, EEXIST },
        { ERROR_DISK_FULL, ENOSPC },       { ERROR_HANDLE_DISK_FULL, ENOSPC },
        { ERROR_INVALID_HANDLE, EBADF },   { ERROR_INVALID_NAME, EINVAL },
        { ERROR_BAD_EXE_FORMAT, ENOEXEC }, { ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG },
        { ERROR_BROKEN_PIPE, EPIPE },      { WSAEWOULDBLOCK, EAGAIN },
        { WSAECONNREFUSED, ECONNREFUSED }, { WSAECONNRESET, ECONNRESET },
        { WSAECONNABORTED, ECONNRESET },   { WSAETIMEDOUT, ETIMEDOUT },
        { WSAEHOSTUNREACH, EHOSTUNREACH }, { WSAENETUNREACH, EHOSTUNREACH },
    };
    DWORD code = GetLastError();
    errno = EIO;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        errno = meanings[i].code == code ? meanings[i].number : errno;
    return -1;
}

int error_set_windows(struct error *err, const char *format, ...)
{
    DWORD code = GetLastError();
    errno_from_windows();
    int number = errno;
    char cause[256] = "";
    FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                       FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   NULL, code, 0, cause, sizeof cause, NULL);
    AUTO(buf) struct buf what = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&what, format, args);
    va_end(args);
    error_set(err, "%s: %s (Windows error %lu)", what.data, str_trim(cause), code);
    return number;
}

/* A job for a Windows node, which by its first word says what it finds or does what tests need. */
#include <fcntl.h>
#include <stdio.h>
#include <windows.h>

#include <shellapi.h>

static void say(const wchar_t *text)
{
    char narrow[4096] = "";
    WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, sizeof narrow, NULL, NULL);
    printf("[%s]\n", narrow);
    fflush(stdout);
}

static int say_rights(void)
{
    BYTE admins[SECURITY_MAX_SID_SIZE];
    BOOL is_admin;
    if (!CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, admins, &(DWORD){ sizeof admins }) ||
        !CheckTokenMembership(NULL, admins, &is_admin))
        return 1;
    puts(is_admin ? "administrator" : "user");
    return 0;
}

/* Each generation outlives its parent, and has no console in common with it. */
static int grow_tree(const wchar_t *mark, long depth)
{
    wchar_t self[MAX_PATH], line[2 * MAX_PATH];
    GetModuleFileNameW(NULL, self, MAX_PATH);
    swprintf(line, ARRAYSIZE(line), L"\"%ls\" tree %ls %ld", self, mark, depth - 1);
    if (depth > 1 &&
        !CreateProcessW(self, line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL,
                        &(STARTUPINFOW){ sizeof(STARTUPINFOW) }, &(PROCESS_INFORMATION){ 0 }))
        return 1;
    Sleep(depth == 3 ? 0 : INFINITE);
    return 0;
}

static BOOL WINAPI on_interrupt(DWORD event)
{
    say(L"interrupted");
    ExitProcess(7);
}

static int await_file(const wchar_t *path)
{
    SetConsoleCtrlHandler(on_interrupt, TRUE);
    say(L"waiting");
    while (GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES)
        Sleep(20);
    say(L"done");
    return 0;
}

static int copy(FILE *from, FILE *to)
{
    for (int byte; from && to && (byte = getc(from)) != EOF;)
        putc(byte, to);
    return !from || !to || fflush(to) != 0;
}

int main(void)
{
    int count;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    const wchar_t *verb = count > 1 ? words[1] : L"";
    _setmode(0, O_BINARY);
    _setmode(1, O_BINARY);
    if (!wcscmp(verb, L"rights"))
        return say_rights();
    if (!wcscmp(verb, L"tree"))
        return grow_tree(words[2], wcstol(words[3], NULL, 10));
    if (!wcscmp(verb, L"await"))
        return await_file(words[2]);
    if (!wcscmp(verb, L"copy"))
        return count > 3 ? copy(_wfopen(words[2], L"rb"), _wfopen(words[3], L"wb"))
                         : copy(stdin, stdout);
    if (!wcscmp(verb, L"exit"))
        return (int)wcstoul(words[2], NULL, 0);
    if (!wcscmp(verb, L"press"))
        return !SendInput(1, &(INPUT){ INPUT_KEYBOARD, { .ki = { VK_SPACE } } }, sizeof(INPUT));
    for (int i = 1; i < count; i++)
        say(words[i][0] == L'$' ? _wgetenv(words[i] + 1) ?: L"unset" : words[i]);
    return 0;
}

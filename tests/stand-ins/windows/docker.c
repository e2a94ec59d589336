/* A stand-in for docker.exe under wine. It has the Linux program that C:\docker-relay names do the
 * work, with the same words after the name of a file for its errors. Wine passes no stderr on. */
#include <stdio.h>
#include <windows.h>

#include <shellapi.h>

enum { MOST_WORDS = 256, WORD_SIZE = 1024 };

/* Nor does it pass stdin and stdout to a process with a new console, but it does to that one's
 * child. */
static int start_again(void)
{
    PROCESS_INFORMATION child;
    DWORD status = 125;
    SetEnvironmentVariableA("STARTED_AGAIN", "yes");
    if (CreateProcessW(NULL, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL,
                       &(STARTUPINFOW){ sizeof(STARTUPINFOW) }, &child) &&
        WaitForSingleObject(child.hProcess, INFINITE) == WAIT_OBJECT_0)
        GetExitCodeProcess(child.hProcess, &status);
    return (int)status;
}

int main(void)
{
    if (!getenv("STARTED_AGAIN"))
        return start_again();
    static char texts[MOST_WORDS][WORD_SIZE], *words[MOST_WORDS + 1];
    int count;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    FILE *setting = fopen("C:\\docker-relay", "r");
    if (!setting || !fgets(texts[0], WORD_SIZE, setting) || count >= MOST_WORDS)
        return 125;
    snprintf(texts[1], WORD_SIZE, "%.900s.%lu", texts[0], GetCurrentProcessId());
    for (int i = 1; i < count; i++)
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, texts[i + 1], WORD_SIZE, NULL, NULL);
    for (int i = 0; i <= count; i++)
        words[i] = texts[i];
    LONG(*spawn)
    (char **words, int wait) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll.dll"), "__wine_unix_spawnvp");
    int status = spawn(words, TRUE);
    FILE *errors = fopen(texts[1], "r");
    for (int byte; errors && (byte = getc(errors)) != EOF;)
        putc(byte, stderr);
    return status;
}

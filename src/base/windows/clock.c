#include "base/clock.h"

#include <windows.h>

int64_t clock_wall_ms(void)
{
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    int64_t ticks = (int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
    return ticks / 10000 - INT64_C(11644473600000); /* from 1601 */
}

int64_t clock_steady_ms(void)
{
    return (int64_t)GetTickCount64();
}

void clock_sleep_ms(int64_t duration_ms)
{
    Sleep((DWORD)duration_ms);
}

/* The two clocks. */
#pragma once

#include <stdint.h>

/* Since 1970: for records. It may jump. */
int64_t clock_wall_ms(void);
/* From the machine's boot, sleep included: for deadlines. */
int64_t clock_steady_ms(void);
void clock_sleep_ms(int64_t duration_ms);

/* There is no stand-in for CUDA on Windows, so no process holds memory on a card. */
#include "../cuda_process.h"

unsigned long long cuda_processes_on(const char *uuid, cuda_visitor *visit, void *context)
{
    return 0;
}

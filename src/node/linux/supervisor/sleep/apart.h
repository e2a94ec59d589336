/* Work in a child process, where a driver can hang or crash without taking the supervisor along. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Zeroed memory that later children share with this process. */
void *apart_share(size_t size) __attribute__((returns_nonnull));
/* Takes NULL. */
void apart_unshare(void *memory, size_t size);
/* As fork(), but the child has only the standard streams open, and dies with its parent. */
pid_t apart_fork(void);
/* In such a child, after it has changed its user, which makes the kernel forget that. */
void apart_die_with(pid_t parent);
/* Waits for it. 0 if it exited, -ETIME if an alarm() ended it, and -EINTR otherwise. */
int apart_await(pid_t pid);

// Gives a lock or a semaphore in shared memory one key, at whatever address each process has it.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct RkSharedKeys RkSharedKeys;

RkSharedKeys *rk_shared_keys_new(void);
void rk_shared_keys_free(RkSharedKeys *keys);

// `process` is the number of the process image, which runs as `pid`. Returns 0 if the memory is private.
uint64_t rk_shared_key(RkSharedKeys *keys, uint32_t process, pid_t pid, uint64_t address);
void rk_shared_keys_forget(RkSharedKeys *keys, uint32_t process);

// A program with an allocator of its own.
#include <stddef.h>

void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)

void *malloc(size_t size)
{
    return __libc_malloc(size);
}

int main(void)
{
    return 0;
}

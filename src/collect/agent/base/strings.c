// The agent's own, hidden, copies of what the compiler calls. A sanitizer replaces libc's with functions that are
// unsafe in a signal handler, and before the sanitizer has started.
#include <stddef.h>

void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int byte, size_t size);
size_t strlen(const char *text);
__asm__(".hidden memcpy, memset, strlen"); // the compiler keeps its built-in functions visible

// The barrier keeps the compiler from turning a loop back into the function that it implements.
#define KEEP_LOOP() __asm__ volatile("" ::: "memory")

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    typedef struct __attribute__((may_alias)) {
        char bytes[8];
    } Word;
    size_t done = 0;
    for (; size - done >= sizeof(Word); done += sizeof(Word)) {
        *(Word *)((char *)to + done) = *(const Word *)((const char *)from + done);
        KEEP_LOOP();
    }
    for (; done < size; done++) {
        ((char *)to)[done] = ((const char *)from)[done];
        KEEP_LOOP();
    }
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((char *)to)[i] = (char)byte;
        KEEP_LOOP();
    }
    return to;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length]) {
        length++;
        KEEP_LOOP();
    }
    return length;
}

// Frames of several shapes, for a small file of unwind data and lines. It is never run.
#include <alloca.h>

void use(volatile void *memory);

void leaf(volatile int *counter)
{
    ++*counter;
}

void growing(int size)
{
    use(alloca(size));
}

// gcc describes this one with expressions.
void aligned(int size)
{
    _Alignas(64) char block[64];
    use(block);
    use(alloca(size));
}

int branching(int count)
{
    for (int i = 0; i < count; i++)
        use(&i);
    return count > 7 ? branching(count / 2) * 3 : 0;
}

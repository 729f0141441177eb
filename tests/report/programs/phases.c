// Twenty functions of equal cost that take turns. With an argument, one of them costs ten times as much.

#include "support/measure.h"

#define EACH(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l) X(m) X(n) X(o) X(p) X(q) X(r) X(s) X(t)

#define DEFINE(name)                         \
    static FRAME void phase_##name(int load) \
    {                                        \
        spin(0.0011 * load);                 \
    }
EACH(DEFINE)

int main(int argc, __attribute__((unused)) char **argv)
{
    for (int round = 0; round < 20; round++) {
#define CALL(name) phase_##name(argc > 1 && #name[0] == 'k' ? 10 : 1);
        EACH(CALL)
    }
}

// Computes, then sleeps, for the given seconds each; then sends itself the given signal, if any.
#include "support/measure.h"

#include <signal.h>

FRAME static void computing(double seconds)
{
    expect("computing", "i.totalcpu", spin(seconds));
}

FRAME static void sleeping(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

int main(int count, char **arguments)
{
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 0.2;
    computing(seconds);
    expect_timed("sleeping", "i.total", ACCOUNT_OF(sleeping(seconds)).total);
    if (count > 2)
        raise((int)strtol(arguments[2], NULL, 10));
    return 0;
}

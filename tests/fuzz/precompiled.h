// Without this, a third of the fuzzers' build would go to reading the same headers.
#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

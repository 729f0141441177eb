#include "collect/perf/multiplexing.h"

#include "collect/shared/syscall.h"

// The kernel rotates counters every few milliseconds, so the scale is taken over about this much running time.
#define MEMORY (250.0 * RK_MILLISECOND)

// The two times are read one after the other, so they differ a little in any case.
#define FULL_COVERAGE 0.99

static double coverage(const RkMultiplexing *scaling, double counting, double wanted)
{
    return scaling->is_shared && counting < FULL_COVERAGE * wanted ? counting / wanted : 1;
}

static double scale(const RkMultiplexing *scaling)
{
    double share = coverage(scaling, scaling->recent_counting, scaling->recent_wanted);
    return share > 0 ? 1 / share : 1;
}

void rk_multiplexing_read(RkMultiplexing *scaling, RkEventTotals reading)
{
    double wanted = (double)(reading.wanted - scaling->last.wanted), decay = MEMORY / (MEMORY + MAX(wanted, 0));
    scaling->recent_wanted = scaling->recent_wanted * decay + wanted;
    scaling->recent_counting = scaling->recent_counting * decay + (double)(reading.counting - scaling->last.counting);
    scaling->counted += (double)(reading.count - scaling->last.count) * scale(scaling);
    scaling->last = reading;
}

int64_t rk_multiplexing_sample(RkMultiplexing *scaling, bool is_kept)
{
    double exact = (double)scaling->period * scale(scaling) + scaling->fraction;
    int64_t weight = (int64_t)exact;
    scaling->fraction = exact - (double)weight;
    scaling->sampled += weight;
    scaling->kept += is_kept ? weight : 0;
    scaling->total_kept += is_kept ? weight : 0;
    return weight;
}

void rk_multiplexing_discount(RkMultiplexing *scaling, int64_t count)
{
    scaling->counted -= (double)count * scale(scaling);
}

void rk_multiplexing_settle(RkMultiplexing *scaling, bool is_recording)
{
    double share = scaling->sampled ? (double)scaling->kept / (double)scaling->sampled : is_recording;
    scaling->unsampled += (scaling->counted - scaling->settled - (double)scaling->sampled) * share;
    scaling->settled = scaling->counted;
    scaling->sampled = scaling->kept = 0;
}

double rk_multiplexing_coverage(const RkMultiplexing *scaling)
{
    return coverage(scaling, (double)scaling->last.counting, (double)scaling->last.wanted);
}

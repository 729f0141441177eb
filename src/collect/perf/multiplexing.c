#include "collect/perf/multiplexing.h"

#include "collect/syscall.h"

// The kernel rotates counters every few milliseconds, so the scale is taken over about this much running time.
#define MEMORY (250.0 * RK_MILLISECOND)

// The two times are read one after the other, so they differ a little in any case.
#define FULL_COVERAGE 0.99

static double coverage(const RkMeter *meter, double counting, double wanted)
{
    return meter->is_shared && counting < FULL_COVERAGE * wanted ? counting / wanted : 1;
}

static double scale(const RkMeter *meter)
{
    double share = coverage(meter, meter->recent_counting, meter->recent_wanted);
    return share > 0 ? 1 / share : 1;
}

void rk_meter_read(RkMeter *meter, RkEventTotals reading)
{
    double wanted = (double)(reading.wanted - meter->last.wanted), decay = MEMORY / (MEMORY + MAX(wanted, 0));
    meter->recent_wanted = meter->recent_wanted * decay + wanted;
    meter->recent_counting = meter->recent_counting * decay + (double)(reading.counting - meter->last.counting);
    meter->counted += (double)(reading.count - meter->last.count) * scale(meter);
    meter->last = reading;
}

int64_t rk_meter_sample(RkMeter *meter, bool is_kept)
{
    double exact = (double)meter->period * scale(meter) + meter->fraction;
    int64_t weight = (int64_t)exact;
    meter->fraction = exact - (double)weight;
    meter->sampled += weight;
    meter->kept += is_kept ? weight : 0;
    meter->total_kept += is_kept ? weight : 0;
    return weight;
}

void rk_meter_settle(RkMeter *meter, bool is_recording)
{
    double share = meter->sampled ? (double)meter->kept / (double)meter->sampled : is_recording;
    meter->unsampled += (meter->counted - meter->settled - (double)meter->sampled) * share;
    meter->settled = meter->counted;
    meter->sampled = meter->kept = 0;
}

double rk_meter_coverage(const RkMeter *meter)
{
    return coverage(meter, (double)meter->last.counting, (double)meter->last.wanted);
}

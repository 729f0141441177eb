#include "collect/ledger/merging.h"

#include "collect/shared/syscall.h"

// At the default period that is 5,000 packets a second, of 3 to 5 bytes each.
enum { PACKETS_A_PERIOD = 50, HEAD_START = 50000 };

enum { WINDOW_GRAINS = 16 }; // how far a wait may move

#define FINEST_GRAIN (4 * RK_MILLISECOND)
#define COARSEST_GRAIN (256 * RK_MILLISECOND)

void rk_packet_budget_update(RkPacketBudget *budget, int64_t period, int64_t now)
{
    int64_t allowed = budget->time ? (now - budget->time) * PACKETS_A_PERIOD / period : 0;
    budget->excess = CLAMP(budget->excess + budget->packets - allowed, 0, 2 * HEAD_START);
    if (budget->excess > HEAD_START && budget->packets > allowed)
        budget->grain =
            MIN(MAX(budget->grain, FINEST_GRAIN / 2) * (1 + budget->packets / MAX(allowed, 1)), COARSEST_GRAIN);
    else if (budget->excess <= HEAD_START && budget->packets < allowed)
        budget->grain = budget->grain >= 2 * FINEST_GRAIN ? budget->grain / 2 : 0;
    budget->coarsest_grain = MAX(budget->coarsest_grain, budget->grain);
    budget->packets = 0;
    budget->time = now;
}

static bool are_alike(const RkObservation *a, const RkObservation *b)
{
    return a->stack == b->stack && a->state == b->state && a->contended == b->contended && a->syscall == b->syscall &&
           rk_same_activity(&a->activity, &b->activity);
}

// They are laid from `start` on, unless none are alike.
static size_t merge_window(RkClockSpan *waits, size_t count, int64_t start)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t like = kept;
        while (like > 0 && !are_alike(&waits[like - 1].observed, &waits[i].observed))
            like--;
        if (like == 0) {
            waits[kept++] = waits[i];
            continue;
        }
        RkClockSpan *sum = &waits[like - 1];
        sum->end += waits[i].end - waits[i].start;
        sum->observed.cpu = sum->observed.cpu == waits[i].observed.cpu ? sum->observed.cpu : -1;
    }
    for (size_t i = 0; kept < count && i < kept; start = waits[i++].end)
        waits[i] = (RkClockSpan){waits[i].observed, start, start + waits[i].end - waits[i].start, .is_merged = true};
    return kept;
}

// A window lies between two waits that keep their places. Returns the index of the second.
static size_t find_window(const RkClockSpan *waits, size_t count, size_t first, int64_t grain)
{
    size_t last = first;
    while (last + 1 < count && waits[last + 1].start - waits[last].end < grain &&
           waits[last + 1].start - waits[first].end <= WINDOW_GRAINS * grain &&
           (last == first || waits[last].end - waits[last].start < grain))
        last++;
    return last;
}

size_t rk_merge_waits(RkClockSpan *waits, size_t count, int64_t grain)
{
    size_t kept = 0;
    for (size_t first = 0, next; first < count; first = next) {
        next = MAX(find_window(waits, count, first, grain), first + 1);
        size_t left = 1 + merge_window(waits + first + 1, next - first - 1, waits[first].end);
        memmove(waits + kept, waits + first, left * sizeof *waits);
        kept += left;
    }
    return kept;
}

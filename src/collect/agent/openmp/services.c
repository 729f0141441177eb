// The agent's part: it keeps each thread's state and team, and gives numbers to the stacks that open regions.
#include "collect/agent/openmp/services.h"

#include "collect/agent/base/connection.h"
#include "collect/agent/threads/traced_call.h"

enum { KNOWN_REGION_SITES = 1024 };

// So that a region which is opened a million times costs `collect` one record.
struct RkKnownRegionSite {
    uint64_t stack_key;
    uint32_t outer;
    uint32_t number;
};

static RK_THREAD_LOCAL uint32_t open_teams;
static RK_THREAD_LOCAL uint32_t enclosing[RK_TEAM_DEPTHS]; // what RkActivity.innermost goes back to

static void start_in_serial_code(__attribute__((unused)) bool is_forked)
{
    if (rk_shared->openmp.mode != RK_OPENMP_OFF)
        rk_set_runtime_state(RK_RUNTIME_OPENMP, RK_OMP_SERIAL);
}
RK_AT_START(start_in_serial_code);

RkOpenmpMode rk_agent_openmp_mode(void)
{
    return rk_shared ? rk_shared->openmp.mode : RK_OPENMP_OFF;
}

void rk_agent_openmp_note(RkOpenmpFinding finding)
{
    if (rk_current_thread() && (rk_shared->openmp.findings & finding) != finding)
        rk_shared->openmp.findings |= finding;
}

RkOpenmpState rk_agent_openmp_state(RkOpenmpState state)
{
    return rk_set_runtime_state(RK_RUNTIME_OPENMP, state);
}

static void send(uint32_t region_site, uint32_t outer, RkTraceStack stack)
{
    RkOpenmpRecord record = {.header.kind = RK_RECORD_OPENMP, .region_site = region_site, .outer = outer};
    if (!rk_process->has_marks)
        rk_process->has_marks = true;
    rk_trace(&record.header, sizeof record, NULL, 0, stack);
}

static RkKnownRegionSite *place_of(RkAgentThread *thread, uint64_t stack_key, uint32_t outer)
{
    if (!thread->region_sites)
        thread->region_sites = rk_map_private(KNOWN_REGION_SITES * sizeof *thread->region_sites);
    return thread->region_sites && stack_key
               ? &thread->region_sites[(stack_key + outer * UINT64_C(61)) % KNOWN_REGION_SITES]
               : NULL;
}

static uint32_t number_region_site(RkAgentThread *thread)
{
    uint32_t outer = thread->slot->activity.team.region_site;
    uint64_t stack_key = rk_stack_key();
    RkKnownRegionSite *known = place_of(thread, stack_key, outer);
    if (known && known->stack_key == stack_key && known->outer == outer &&
        rk_shared->openmp.last_region_site - known->number < RK_REGION_SITES / 2)
        return known->number;
    uint32_t number = ++rk_shared->openmp.last_region_site ?: ++rk_shared->openmp.last_region_site;
    send(number, outer, RK_WITH_STACK);
    if (known)
        *known = (RkKnownRegionSite){stack_key, outer, number};
    return number;
}

RkOpenmpTeam rk_agent_open_team(void)
{
    RkAgentThread *thread = rk_current_thread();
    uint32_t depth = open_teams++;
    if (!thread || !rk_recorder_lives())
        return (RkOpenmpTeam){.word = 0};
    RkOpenmpTeam team = {
        .region_site = number_region_site(thread), .leader = thread->slot - rk_shared->slots, .depth = RK_TEAM_DEPTHS};
    if (depth < RK_TEAM_DEPTHS) {
        team.depth = depth;
        team.round = thread->slot->rounds[depth];
        enclosing[depth] = thread->slot->activity.innermost;
        thread->slot->activity.innermost = team.region_site;
    }
    return team;
}

void rk_agent_close_team(void)
{
    RkAgentThread *thread = rk_current_thread();
    uint32_t depth = --open_teams;
    if (!thread || depth >= RK_TEAM_DEPTHS)
        return;
    thread->slot->rounds[depth] = (thread->slot->rounds[depth] + 1) % RK_TEAM_ROUNDS;
    thread->slot->activity.innermost = enclosing[depth];
}

void rk_agent_join_team(RkOpenmpTeam team)
{
    RkAgentThread *thread = rk_current_thread();
    if (!thread)
        return;
    if (rk_shared->openmp.announces_joins && team.region_site != thread->slot->activity.team.region_site &&
        rk_recorder_lives())
        send(team.region_site, 0, RK_WITHOUT_STACK);
    thread->slot->activity.team.word = team.word;
    thread->slot->activity.innermost = team.region_site;
}

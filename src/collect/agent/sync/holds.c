#include "collect/agent/sync/holds.h"

#include "collect/agent/stacks/own_stack.h"
#include "unwind/rules.h"

// What reading an unwind entry may take of the thread's stack.
enum { STACK_ROOM = 16 << 10 };

RK_THREAD_LOCAL RkHolds rk_holds;

// By address in memory, so that a free lock costs no search for the load object. A rule that outlives its library leads
// to a word of the stack that is no return address, and that matches nothing.
static RkRuleCache rules;

__attribute__((noinline)) static RkRule learn_rule(uint64_t address)
{
    struct dl_find_object found;
    uintptr_t frame = (uintptr_t)&found;
    bool has_room = rk_own.stack_top - frame + STACK_ROOM < rk_own.stack_size &&
                    frame - rk_own.signal_stack >= rk_own.signal_stack_size;
    if (!has_room || _dl_find_object((void *)address, &found) != 0)
        return (RkRule){.kind = RK_RULE_MISSING};
    RkImage image;
    rk_describe_image(&image, &found);
    uint64_t bias = found.dlfo_link_map->l_addr;
    return rk_rule_find(&rules, &(RkLoadedObject){.image = &image, .identity = bias}, address - bias);
}

void rk_push_hold(const void *lock, uint64_t pc, uint64_t sp, uint64_t fp)
{
    RkHold *hold = &rk_holds.holds[rk_holds.count++ % RK_REMEMBERED_HOLDS];
    *hold = (RkHold){lock, {pc = rk_code_address(pc)}};
    uint64_t top = rk_own.stack_top;
    if (top - sp >= rk_own.stack_size) // a coroutine's stack, whose end is not known
        return;
#pragma GCC unroll 2
    for (size_t i = 1; i < RK_HOLD_CALLS; i++) {
        RkRule rule;
        if (__builtin_expect(!rk_rule_is_cached(&rules, pc - 1, &rule), 0))
            rule = learn_rule(pc - 1);
        uint64_t cfa = (rule.kind == RK_RULE_FROM_SP ? sp : fp) + rule.cfa_offset;
        uint64_t word_address = cfa + rk_rule_return_offset(rule);
        if ((rule.kind != RK_RULE_FROM_SP && rule.kind != RK_RULE_FROM_FP) || cfa > top ||
            word_address - sp >= top - sp || cfa + rule.fp_offset < sp)
            return;
        hold->returns[i] = pc = rk_code_address(*(const uint64_t *)word_address);
        fp = rule.fp_offset ? *(const uint64_t *)(cfa + rule.fp_offset) : fp;
        sp = cfa;
    }
}

const RkHold *rk_find_hold(const void *lock)
{
    for (unsigned age = 1; age <= RK_REMEMBERED_HOLDS; age++) {
        const RkHold *hold = &rk_holds.holds[(rk_holds.count - age) % RK_REMEMBERED_HOLDS];
        if (hold->lock == lock)
            return hold;
    }
    return NULL;
}

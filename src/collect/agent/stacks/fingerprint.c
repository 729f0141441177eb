#include "collect/agent/stacks/fingerprint.h"

#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/stacks/vm_stacks.h"
#include "unwind/rules.h"

#include <sys/param.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// A step is a word's distance from the stack pointer. Another library may take the place of one that dlopen loaded, so
// a return address that leads into such a one is marked, and the library's identity is hashed too. So is marked
// that of a frame without an unwind entry.
#define ENTERS_PLUG_IN (UINT32_C(1) << 31)
#define IS_CHAINED (UINT32_C(1) << 30)
#define FARTHEST_STEP (IS_CHAINED - 1)
enum { MOST_STEPS = RK_WALK_MAX_FRAMES - 2, FIRST_STEP_KEY = 3 };

// After its steps a plan lists those that enter a plug-in, and then the frame pointers of its chain, innermost first.
enum { PLUG_IN_STEP, IDENTITY_LOW, IDENTITY_HIGH, PLUG_IN_FIELDS, PLAN_ROOM = (2 + PLUG_IN_FIELDS) * MOST_STEPS };

// RkUnwindPlans.steps is a ring. `rk_fingerprint` may skip PLAN_ROOM steps at its end and overwrite as many again, even
// if it fails, so only a plan that is younger than this is intact.
enum { INTACT_STEPS = RK_PLAN_STEPS - 2 * PLAN_ROOM };

static inline uint64_t word_at(uintptr_t address)
{
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

// A term of the hash NH. No term waits for another.
static inline RkFingerprint term(RkHashKey key, uint64_t first, uint64_t second)
{
    return (RkFingerprint)(first + key.first) * (second + key.second);
}

static uint64_t object_at(RkAgentThread *thread, uint64_t return_address)
{
    const RkLoadedObject *object = thread->space.find_object(&thread->space, rk_code_address(return_address) - 1);
    return object ? object->identity - object->bias : 0;
}

static inline uint32_t hash_caller(const RkRegisters *registers)
{
    return (registers->value[RK_REGISTER_PC] + (registers->value[RK_REGISTER_SP] << 20)) *
               UINT64_C(0x9e3779b97f4a7c15) >>
           32;
}

static inline RkFingerprint hash_by_plan(RkAgentThread *thread, const RkUnwindPlans *plans, const RkUnwindPlan *plan,
                                         const RkRegisters *registers)
{
    uint64_t sp = registers->value[RK_REGISTER_SP], pc = registers->value[RK_REGISTER_PC];
    RkFingerprint hash =
        term(plans->keys[0], pc, sp) +
        term(plans->keys[1], plan->hash, plan->uses_frame_pointer ? registers->value[RK_REGISTER_FP] : 0);
    const uint32_t *step = plans->steps + plan->first_step % RK_PLAN_STEPS;
    const RkHashKey *key = plans->keys + FIRST_STEP_KEY;
    for (const uint32_t *end = step + plan->step_count; step < end; step += 2)
        hash += term(*key++, word_at(sp + step[0]), word_at(sp + step[1]));
    if (UNLIKELY(plan->starts_in_plug_in))
        hash += term(plans->keys[2], object_at(thread, pc), 0);
    return hash;
}

static inline bool is_in_window(const RkAgentThread *thread, uint32_t distance)
{
    return distance + sizeof(uint64_t) <= MIN(thread->space.window_size, FARTHEST_STEP);
}

bool rk_guess_fingerprint(RkAgentThread *thread, const RkUnwindPlans *plans, const RkRegisters *registers,
                          RkFingerprint *fingerprint)
{
    uint32_t caller = hash_caller(registers);
    const RkUnwindPlan *plan = &plans->plans[caller % RK_PLANS];
    if (plan->caller != caller || plans->next_step - plan->first_step > INTACT_STEPS ||
        !is_in_window(thread, plan->farthest))
        return false;
    *fingerprint = hash_by_plan(thread, plans, plan, registers);
    return true;
}

// Goes outwards and stops at the first plug-in that was replaced. Beyond that the plan's steps need not hold return
// addresses, and `object_at` on such a word could read a library that dlclose is unmapping.
bool rk_confirm_guess(RkAgentThread *thread, const RkUnwindPlans *plans, const RkRegisters *registers)
{
    const RkUnwindPlan *plan = &plans->plans[hash_caller(registers) % RK_PLANS];
    const uint32_t *plug_in = plans->steps + plan->first_step % RK_PLAN_STEPS + plan->step_count;
    for (size_t i = 0; i < plan->plug_in_count; i++, plug_in += PLUG_IN_FIELDS)
        if (object_at(thread, word_at(registers->value[RK_REGISTER_SP] + plug_in[PLUG_IN_STEP])) !=
            ((uint64_t)plug_in[IDENTITY_HIGH] << 32 | plug_in[IDENTITY_LOW]))
            return false;
    return true;
}

static inline size_t chain_offset(const RkUnwindPlan *plan)
{
    return plan->step_count + (size_t)PLUG_IN_FIELDS * plan->plug_in_count;
}

RkFrameChain rk_planned_chain(const RkUnwindPlans *plans, const RkRegisters *registers)
{
    const RkUnwindPlan *plan = &plans->plans[hash_caller(registers) % RK_PLANS];
    return (RkFrameChain){registers->value[RK_REGISTER_SP],
                          plans->steps + plan->first_step % RK_PLAN_STEPS + chain_offset(plan), plan->chain_count};
}

// Writes at most MOST_STEPS steps.
static bool make_plan(RkAddressSpace *space, bool may_chain, const RkRegisters *registers, RkUnwindPlan *plan,
                      uint32_t *steps)
{
    uint64_t bottom = registers->value[RK_REGISTER_SP], sp = bottom, pc = registers->value[RK_REGISTER_PC];
    uint64_t top = bottom + MIN(space->window_size, FARTHEST_STEP), saved_fp = 0; // where it is
    size_t count = 0;
    space->vms_met = 0;
    for (;;) {
        static const RkKnownObject generated = {.is_permanent = true};
        const RkLoadedObject *object = space->find_object(space, pc - 1) ?: &generated.loaded;
        uint64_t start = object->start + 1, size = object->end - object->start;
        uint64_t to_key = object->identity - object->bias - 1;
        bool is_plug_in = !((const RkKnownObject *)object)->is_permanent;
        space->vms_met |= object->vms;
        if (count == 0)
            plan->starts_in_plug_in = is_plug_in;
        else if (is_plug_in)
            steps[count - 1] |= ENTERS_PLUG_IN;
        do {
            RkRule rule = {.kind = RK_RULE_MISSING};
            if (size && UNLIKELY(!rk_rule_is_cached(space->rules, pc + to_key, &rule)))
                rule = rk_rule_find(space->rules, object, pc - 1 - object->bias);
            uint32_t mark = 0;
            if (UNLIKELY(count + 2 > MOST_STEPS))
                return false;
            // The return address and the saved frame pointer must lie within this frame.
            uint64_t cfa = sp + (uint32_t)rule.cfa_offset;
            if (UNLIKELY(rule.kind != RK_RULE_FROM_SP)) {
                if (rule.kind == RK_RULE_MISSING && may_chain) {
                    rule = (RkRule){.cfa_offset = 16, .fp_offset = -16, .return_words = -1, .kind = RK_RULE_FROM_FP};
                    mark = IS_CHAINED;
                }
                cfa = (saved_fp ? word_at(saved_fp) : registers->value[RK_REGISTER_FP]) + rule.cfa_offset;
                if (rule.kind != RK_RULE_FROM_FP || cfa < sp - rk_rule_return_offset(rule)) {
                    plan->step_count = count;
                    return rule.kind == RK_RULE_OUTERMOST;
                }
                if (saved_fp)
                    steps[count++] = saved_fp - bottom;
                else
                    plan->uses_frame_pointer = true;
            }
            if (UNLIKELY(cfa > top || cfa + rule.fp_offset < sp))
                return false;
            saved_fp = rule.fp_offset ? cfa + rule.fp_offset : saved_fp;
            sp = cfa;
            steps[count++] = (sp + rk_rule_return_offset(rule) - bottom) | mark;
            pc = rk_code_address(word_at(sp + rk_rule_return_offset(rule)));
        } while (pc - start < size);
    }
}

// Steps are hashed in pairs.
static void arrange_steps(RkAgentThread *thread, uint64_t sp, RkUnwindPlan *plan, uint32_t *steps)
{
    if (plan->step_count % 2 != 0)
        steps[plan->step_count++] = steps[0] & FARTHEST_STEP;
    for (size_t i = 0; i < plan->step_count; i++) {
        plan->hash = rk_split_mix(plan->hash + steps[i] + 1);
        if (steps[i] & ENTERS_PLUG_IN) {
            uint32_t *plug_in = steps + chain_offset(plan);
            plan->plug_in_count++;
            plug_in[PLUG_IN_STEP] = steps[i] & FARTHEST_STEP;
            uint64_t identity = object_at(thread, word_at(sp + plug_in[PLUG_IN_STEP]));
            plug_in[IDENTITY_LOW] = identity;
            plug_in[IDENTITY_HIGH] = identity >> 32;
            plan->hash ^= identity;
        }
    }
    for (size_t i = 0; i < plan->step_count; i++) {
        if (steps[i] & IS_CHAINED)
            steps[chain_offset(plan) + plan->chain_count++] = (steps[i] & FARTHEST_STEP) - sizeof(uint64_t);
        steps[i] &= FARTHEST_STEP;
        plan->farthest = MAX(plan->farthest, steps[i]);
    }
}

static void make_keys(RkUnwindPlans *plans, size_t count)
{
    for (size_t i = plans->key_count; i < count; i++) {
        plans->keys[i] = (RkHashKey){rk_split_mix(2 * i + 1), rk_split_mix(2 * i + 2)};
        atomic_signal_fence(memory_order_seq_cst);
        plans->key_count = i + 1;
    }
}

// A signal handler may leave by longjmp, and half of a plan would lead outside the stack.
static void remember(RkUnwindPlan *entry, RkUnwindPlan plan)
{
    uint32_t farthest = plan.farthest;
    entry->farthest = plan.farthest = UINT32_MAX;
    atomic_signal_fence(memory_order_seq_cst);
    *entry = plan;
    atomic_signal_fence(memory_order_seq_cst);
    entry->farthest = farthest;
}

bool rk_fingerprint(RkAgentThread *thread, RkUnwindPlans *plans, const RkRegisters *registers,
                    RkFingerprint *fingerprint)
{
    uint32_t room = RK_PLAN_STEPS - plans->next_step % RK_PLAN_STEPS;
    RkUnwindPlan plan = {hash_caller(registers), .first_step = plans->next_step + (room < PLAN_ROOM ? room : 0)};
    uint32_t *steps = plans->steps + plan.first_step % RK_PLAN_STEPS;
    if (!is_in_window(thread, 0) || !make_plan(&thread->space, rk_has_chaining_vm(thread), registers, &plan, steps))
        return false;
    arrange_steps(thread, registers->value[RK_REGISTER_SP], &plan, steps);
    make_keys(plans, FIRST_STEP_KEY + plan.step_count / 2);
    plans->next_step = plan.first_step + chain_offset(&plan) + plan.chain_count;
    remember(&plans->plans[plan.caller % RK_PLANS], plan);
    *fingerprint = hash_by_plan(thread, plans, &plan, registers);
    return true;
}

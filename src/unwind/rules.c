#include "unwind/rules.h"

#include "unwind/cfi.h"

#define SECOND_PLACE UINT64_C(0x9e3779b97f4a7c15)

static RkRule condense(const RkCfiFrame *frame)
{
    const RkCfiRow *row = &frame->row;
    RkSavedRegister fp = row->saved[RK_REGISTER_FP], pc = row->saved[frame->return_column];
    if (pc.how == RK_SAVED_UNDEFINED)
        return (RkRule){.kind = RK_RULE_OUTERMOST};
    RkRule rule = {.cfa_offset = row->cfa_offset,
                   .fp_offset = fp.operand,
                   .return_words = pc.operand / (int64_t)sizeof(uint64_t),
                   .kind = row->cfa_register == RK_REGISTER_SP ? RK_RULE_FROM_SP : RK_RULE_FROM_FP};
    bool fits =
        rule.cfa_offset == row->cfa_offset && rule.fp_offset == fp.operand && rk_rule_return_offset(rule) == pc.operand;
    bool is_in_frame = pc.how == RK_SAVED_AT_OFFSET && pc.operand < 0 && rule.cfa_offset >= -pc.operand &&
                       fp.how == (fp.operand ? RK_SAVED_AT_OFFSET : RK_SAVED_UNCHANGED) &&
                       (!fp.operand || fp.operand < pc.operand);
    bool simple = fits && is_in_frame && !frame->signal_frame && !row->cfa_expression &&
                  (row->cfa_register == RK_REGISTER_SP || row->cfa_register == RK_REGISTER_FP) &&
                  row->saved[RK_REGISTER_SP].how == RK_SAVED_UNCHANGED;
    return simple ? rule : (RkRule){.kind = RK_RULE_COMPLEX};
}

static void store(RkRuleCache *rules, uint64_t key, uint64_t rule)
{
    RkCachedRule *entry = rk_rule_entry(rules, key);
    atomic_store_explicit(&entry->rule, rule, memory_order_relaxed);
    atomic_store_explicit(&entry->key_xor_rule, key ^ rule, memory_order_relaxed);
}

RkRule rk_rule_find(RkRuleCache *rules, const RkLoadedObject *object, uint64_t address)
{
    uint64_t key = object->identity + address;
    RkRule rule;
    if (rk_rule_is_cached(rules, key, &rule) || rk_rule_is_cached(rules, key ^ SECOND_PLACE, &rule))
        return rule;
    if (!rules->grown_mask && ++rules->misses >= RK_FIRST_CACHED_RULES / 4)
        rules->grown_mask = RK_CACHED_RULES - 1;
    RkCfiFrame frame;
    rule = rk_cfi_find(object->image, address, &frame) ? condense(&frame) : (RkRule){.kind = RK_RULE_MISSING};
    // The rule that gives way moves to a second place, so that two which collide in one stack are not parsed in turn.
    RkCachedRule *entry = rk_rule_entry(rules, key);
    uint64_t old_rule = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    uint64_t old_key = atomic_load_explicit(&entry->key_xor_rule, memory_order_relaxed) ^ old_rule;
    if (old_rule)
        store(rules, old_key ^ SECOND_PLACE, old_rule);
    store(rules, key, rule.bits);
    return rule;
}

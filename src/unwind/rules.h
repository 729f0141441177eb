// Most frames need only the stack pointer, the frame pointer and the return address. For those, an unwind entry
// condenses to one word, which is cached by address.
#pragma once

#include "unwind/space.h"

#include <stdatomic.h>

typedef enum { RK_RULE_MISSING = 1, RK_RULE_OUTERMOST, RK_RULE_FROM_SP, RK_RULE_FROM_FP, RK_RULE_COMPLEX } RkRuleKind;

typedef union {
    struct {
        int32_t cfa_offset;
        int16_t fp_offset;         // from the CFA; 0 if the frame pointer is unchanged
        int16_t return_words : 12; // from the CFA to the return address
        uint16_t kind : 4;
    };
    uint64_t bits;
} RkRule;

static inline int64_t rk_rule_return_offset(RkRule rule)
{
    return rule.return_words * (int64_t)sizeof(uint64_t);
}

static inline RkCachedRule *rk_rule_entry(RkRuleCache *rules, uint64_t key)
{
    uint32_t mask = atomic_load_explicit(&rules->grown_mask, memory_order_relaxed) | (RK_FIRST_CACHED_RULES - 1);
    return &rules->entries[key & mask];
}

static inline bool rk_rule_is_cached(RkRuleCache *rules, uint64_t key, RkRule *rule)
{
    RkCachedRule *entry = rk_rule_entry(rules, key);
    rule->bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    return (atomic_load_explicit(&entry->key_xor_rule, memory_order_relaxed) ^ rule->bits) == key;
}

// Its key is the object's identity plus the address.
RkRule rk_rule_find(RkRuleCache *rules, const RkLoadedObject *object, uint64_t address);

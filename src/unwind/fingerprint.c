#include "unwind/fingerprint.h"

#include "unwind/rules.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline uint64_t word_at(uintptr_t address)
{
    uint64_t word;
    __builtin_memcpy(&word, (const void *)address, sizeof word);
    return word;
}

static inline void mix(RkFingerprint *hash, uint64_t key)
{
    uint64_t low = (hash->low ^ key) * UINT64_C(0x9e3779b97f4a7c15);
    hash->low = low << 29 | low >> 35;
    hash->high = (hash->high + hash->low) * UINT64_C(0xbf58476d1ce4e5b9);
}

// A frame mostly has the rule of the last one that stood at its place on the stack. Going by that guess, with the true
// rule only checked, lets the processor start on the next frame before it has looked this one up.
static inline RkRule guess(RkRuleGuesses *guesses, uint64_t sp, RkRule rule)
{
    uint64_t *guessed = &guesses->rules[sp / 16 % RK_RULE_GUESSES], bits = *guessed, checked = bits;
    __asm__("" : "+r"(bits)); // or the compiler would use the true rule, knowing them equal
    if (UNLIKELY(checked != rule.bits)) {
        __asm__ volatile(""); // or it would choose without a branch
        *guessed = bits = rule.bits;
    }
    return (RkRule){.bits = bits};
}

bool rk_fingerprint(RkAddressSpace *space, const RkRegisters *registers, RkRuleGuesses *guesses,
                    RkFingerprint *fingerprint)
{
    uint64_t sp = registers->value[RK_REGISTER_SP], fp = registers->value[RK_REGISTER_FP];
    uint64_t pc = registers->value[RK_REGISTER_PC], top = sp + space->window_size;
    RkRuleCache *rules = space->rules;
    RkFingerprint hash = {0};
    if (space->window_size == 0 || (uintptr_t)space->window != sp)
        return false;
    for (const RkLoadedObject *object; (object = space->find_object(space, pc - 1));) {
        uint64_t start = object->start + 1, size = object->end - object->start;
        uint64_t to_key = object->identity - object->bias - 1;
        do {
            RkRule rule;
            if (UNLIKELY(!rk_rule_is_cached(rules, pc + to_key, &rule)))
                rule = rk_rule_find(rules, object, pc - 1 - object->bias);
            rule = guess(guesses, sp, rule);
            mix(&hash, pc + to_key);
            // The return address and the saved frame pointer must lie within this frame.
            uint64_t cfa = sp + (uint32_t)rule.cfa_offset;
            if (UNLIKELY(rule.kind != RK_RULE_FROM_SP)) {
                cfa = fp + rule.cfa_offset;
                if (rule.kind != RK_RULE_FROM_FP || cfa < sp - RK_RETURN_ADDRESS_OFFSET) {
                    *fingerprint = hash;
                    return rule.kind == RK_RULE_OUTERMOST;
                }
            }
            if (UNLIKELY(cfa > top))
                return false;
            if (rule.fp_offset) {
                if (UNLIKELY(cfa + rule.fp_offset < sp))
                    return false;
                fp = word_at(cfa + rule.fp_offset);
            }
            sp = cfa;
            pc = word_at(sp + RK_RETURN_ADDRESS_OFFSET);
        } while (pc - start < size);
    }
    return false;
}

#include "collect/agent/fingerprint.h"

#include "unwind/rules.h"

#include <sys/param.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// A step is a word's distance from the stack pointer. Another library may take the place of one that dlopen loaded, so
// a return address that leads into such a one is marked, and the library's identity is hashed too.
#define ENTERS_PLUG_IN (UINT32_C(1) << 31)
enum { FIRST_STEP_KEY = 2, MOST_STEPS = RK_WALK_MAX_FRAMES - FIRST_STEP_KEY };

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

static inline bool hash_shape(RkAgentThread *thread, const RkShapes *shapes, RkShape shape,
                              const RkRegisters *registers, RkFingerprint *fingerprint)
{
    uint64_t sp = registers->value[RK_REGISTER_SP], pc = registers->value[RK_REGISTER_PC];
    uint64_t last_word = MIN(thread->space.window_size, ENTERS_PLUG_IN) - sizeof(uint64_t);
    RkFingerprint hash = term(shapes->keys[0], pc, sp);
    if (shape.uses_frame_pointer || shape.starts_in_plug_in)
        hash += term(shapes->keys[1], shape.uses_frame_pointer ? registers->value[RK_REGISTER_FP] : 0,
                     shape.starts_in_plug_in ? object_at(thread, pc) : 0);
    const uint32_t *steps = shapes->steps + shape.first_step % RK_SHAPE_STEPS;
    for (size_t i = 0; i < shape.step_count; i++) {
        uint64_t distance = steps[i], place = distance;
        if (UNLIKELY(distance > last_word)) {
            distance &= ~ENTERS_PLUG_IN;
            if (distance > last_word)
                return false;
            place ^= object_at(thread, word_at(sp + distance));
        }
        hash += term(shapes->keys[FIRST_STEP_KEY + i], word_at(sp + distance), place);
    }
    *fingerprint = hash;
    return true;
}

static inline bool is_in_window(const RkAgentThread *thread)
{
    return thread->space.window_size >= sizeof(uint64_t);
}

bool rk_guess_fingerprint(RkAgentThread *thread, const RkShapes *shapes, const RkRegisters *registers,
                          RkFingerprint *fingerprint)
{
    uint32_t caller = hash_caller(registers);
    RkShape shape = shapes->shapes[caller % RK_SHAPES];
    return shape.caller == caller && shapes->next_step - shape.first_step <= RK_SHAPE_STEPS &&
           shape.first_step % RK_SHAPE_STEPS + shape.step_count <= RK_SHAPE_STEPS && is_in_window(thread) &&
           hash_shape(thread, shapes, shape, registers, fingerprint);
}

// Writes at most MOST_STEPS steps.
static bool find_shape(RkAddressSpace *space, const RkRegisters *registers, RkShape *shape, uint32_t *steps)
{
    uint64_t bottom = registers->value[RK_REGISTER_SP], sp = bottom, pc = registers->value[RK_REGISTER_PC];
    uint64_t top = bottom + MIN(space->window_size, ENTERS_PLUG_IN), saved_fp = 0; // where it is
    size_t count = 0;
    for (const RkLoadedObject *object; (object = space->find_object(space, pc - 1));) {
        uint64_t start = object->start + 1, size = object->end - object->start;
        uint64_t to_key = object->identity - object->bias - 1;
        bool is_plug_in = !((const RkKnownObject *)object)->is_permanent;
        if (count == 0)
            shape->starts_in_plug_in = is_plug_in;
        else if (is_plug_in)
            steps[count - 1] |= ENTERS_PLUG_IN;
        do {
            RkRule rule;
            if (UNLIKELY(!rk_rule_is_cached(space->rules, pc + to_key, &rule)))
                rule = rk_rule_find(space->rules, object, pc - 1 - object->bias);
            if (UNLIKELY(count + 2 > MOST_STEPS))
                return false;
            // The return address and the saved frame pointer must lie within this frame.
            uint64_t cfa = sp + (uint32_t)rule.cfa_offset;
            if (UNLIKELY(rule.kind != RK_RULE_FROM_SP)) {
                cfa = (saved_fp ? word_at(saved_fp) : registers->value[RK_REGISTER_FP]) + rule.cfa_offset;
                if (rule.kind != RK_RULE_FROM_FP || cfa < sp - rk_rule_return_offset(rule)) {
                    shape->step_count = count;
                    return rule.kind == RK_RULE_OUTERMOST;
                }
                if (saved_fp)
                    steps[count++] = saved_fp - bottom;
                else
                    shape->uses_frame_pointer = true;
            }
            if (UNLIKELY(cfa > top || cfa + rule.fp_offset < sp))
                return false;
            saved_fp = rule.fp_offset ? cfa + rule.fp_offset : saved_fp;
            sp = cfa;
            steps[count++] = sp + rk_rule_return_offset(rule) - bottom;
            pc = rk_code_address(word_at(sp + rk_rule_return_offset(rule)));
        } while (pc - start < size);
    }
    return false;
}

static void make_keys(RkShapes *shapes, size_t count)
{
    for (size_t i = shapes->key_count; i < count; i++) {
        shapes->keys[i] = (RkHashKey){rk_split_mix(2 * i + 1), rk_split_mix(2 * i + 2)};
        atomic_signal_fence(memory_order_seq_cst);
        shapes->key_count = i + 1;
    }
}

bool rk_fingerprint(RkAgentThread *thread, RkShapes *shapes, const RkRegisters *registers, RkFingerprint *fingerprint)
{
    uint32_t room = RK_SHAPE_STEPS - shapes->next_step % RK_SHAPE_STEPS;
    RkShape shape = {hash_caller(registers), .first_step = shapes->next_step + (room < MOST_STEPS ? room : 0)};
    if (!is_in_window(thread) ||
        !find_shape(&thread->space, registers, &shape, shapes->steps + shape.first_step % RK_SHAPE_STEPS))
        return false;
    make_keys(shapes, FIRST_STEP_KEY + shape.step_count);
    shapes->next_step = shape.first_step + shape.step_count;
    shapes->shapes[shape.caller % RK_SHAPES] = shape;
    return hash_shape(thread, shapes, shape, registers, fingerprint);
}

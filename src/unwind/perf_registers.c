#include "unwind/machine.h"

uint64_t rk_machine_perf_mask(void)
{
    uint64_t mask = 0;
    for (unsigned number = 0; number < RK_REGISTERS; number++)
        mask |= UINT64_C(1) << rk_machine_perf_numbers[number];
    return mask;
}

bool rk_machine_from_perf(RkRegisters *registers, uint64_t mask, const uint8_t *words)
{
    *registers = (RkRegisters){0};
    for (unsigned number = 0; number < RK_REGISTERS; number++) {
        uint64_t bit = UINT64_C(1) << rk_machine_perf_numbers[number], value;
        if (!(mask & bit))
            continue;
        __builtin_memcpy(&value, words + (size_t)__builtin_popcountll(mask & (bit - 1)) * sizeof value, sizeof value);
        rk_register_set(registers, number, value);
    }
    return rk_register_known(registers, RK_REGISTER_SP) && rk_register_known(registers, RK_REGISTER_PC);
}

// Call frame information: what .eh_frame says about one address.
#pragma once

#include "unwind/space.h"

// Where the caller's value of a register is. CFA is the stack pointer before the call.
typedef enum {
    RK_SAVED_UNCHANGED,
    RK_SAVED_UNDEFINED,
    RK_SAVED_AT_OFFSET, // from the CFA
    RK_SAVED_IS_OFFSET,
    RK_SAVED_IN_REGISTER,
    RK_SAVED_AT_EXPRESSION, // the operand is the expression's address
    RK_SAVED_IS_EXPRESSION,
} RkSavedHow;

typedef struct {
    RkSavedHow how;
    int64_t operand;
} RkSavedRegister;

typedef struct {
    uint64_t cfa_register;
    int64_t cfa_offset;
    uint64_t cfa_expression; // its address; 0 if the CFA is a register plus an offset
    RkSavedRegister saved[RK_REGISTERS];
} RkCfiRow;

typedef struct {
    RkCfiRow row;
    uint64_t start; // of the function
    uint64_t end;
    uint64_t frame_pointer_set; // the address from which the frame pointer locates the CFA, or 0
    uint8_t return_column;      // the register whose value in the caller is the return address
    bool signal_frame;
} RkCfiFrame;

// False if no entry covers `address`, or the entry is damaged.
bool rk_cfi_find(const RkImage *image, uint64_t address, RkCfiFrame *frame);

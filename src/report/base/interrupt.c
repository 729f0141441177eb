#include "report/base/interrupt.h"

static atomic_bool is_interrupted;

void rk_set_interrupted(bool interrupted)
{
    is_interrupted = interrupted;
}

bool rk_is_interrupted(void)
{
    return is_interrupted;
}

const atomic_bool *rk_interrupt_flag(void)
{
    return &is_interrupted;
}

bool rk_check_interrupt(GError **error)
{
    if (!is_interrupted)
        return true;
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INTR, "interrupted");
    return false;
}

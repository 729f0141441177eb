// -locks under a comparison. Addresses and lines differ from run to run, so a lock is known by its symbol, and a waiter
// or holder by its function.
#pragma once

#include "report/session/session.h"

typedef enum { RK_LOCKS_BY_TIME, RK_LOCKS_BY_COUNT, RK_LOCKS_BY_NAME } RkLockSort;

// Adds the columns and the rows.
bool rk_lock_changes_add(RkSession *session, RkReport *report, RkLockSort order, bool reversed, GError **error);

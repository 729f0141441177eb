// The agent's part in `-r race`. Both do nothing without it.
#pragma once

#include "collect/shared/preload.h"

// Call before ThreadSanitizer starts.
void rk_race_redirect_reports(char **arguments, char **environment, const RkInvitation *invitation);

void rk_race_announce_thread(void);

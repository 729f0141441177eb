#pragma once

#include <linux/filter.h>
#include <stdbool.h>

// Whether the agent can go on working under this seccomp filter.
bool rk_filter_spares_agent(const struct sock_fprog *filter);

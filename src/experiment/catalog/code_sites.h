// Addresses that await their names, grouped so that each binary is opened once.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint32_t object;
    uint32_t site;
    uint64_t address;
} RkCodeSite;

// Sorts an array of RkCodeSite by object and address.
void rk_code_sites_sort(GArray *sites);

// How many sites, from `first` on, share its object.
size_t rk_code_sites_run(const GArray *sites, size_t first);

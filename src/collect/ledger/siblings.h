// The latest samples of short threads with the same start routine. They stand in for a thread that ends unsampled.
#pragma once

#include "collect/ledger/sample.h"

typedef struct RkSiblings RkSiblings;

RkSiblings *rk_siblings_new(void); // for g_free

void rk_siblings_remember(RkSiblings *siblings, const RkThreadSample *sample);

// Gives each in turn; NULL if there is none, or no `siblings`.
const RkThreadSample *rk_siblings_recall(RkSiblings *siblings, RkPool pool);

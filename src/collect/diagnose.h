// collect --diagnose: what this machine allows this user, what each refusal costs, and the remedy.
#pragma once

#include <stdio.h>

void rk_diagnose(FILE *out);

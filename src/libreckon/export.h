// The public header, with its functions exported. All else in the library is hidden.
#pragma once

#pragma GCC visibility push(default)
#include <reckon.h>
#pragma GCC visibility pop

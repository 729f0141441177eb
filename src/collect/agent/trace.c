#include "collect/agent/trace.h"

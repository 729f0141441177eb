// The stack of a traced call goes on past its caller: main, save, <Traced-call>, write. The packet is exclusive to the
// frame before this made-up one, and inclusive also to those after it.
#pragma once

#define RK_TRACED_CALL_NAME "<Traced-call>"

// gcc's runtime runs tasks while a thread waits, and does not say so. So it is given a stand-in for each task's body.
#pragma once

typedef void RkBody(void *data);

// A function that runs `body` as work; or `body` itself, if the process has too many different ones.
RkBody *rk_task_stand_in(RkBody *body);

// A task that ends with an event, which LLVM's runtime cannot do for gcc's code.
#include <omp.h>

int main(void)
{
    omp_event_handle_t event = 0;
    int has_run = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task detach(event)
        has_run = 1;
        omp_fulfill_event(event);
    }
    return !has_run;
}

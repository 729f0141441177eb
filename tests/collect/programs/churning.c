// Allocates faster than the recorder reads, and never sleeps.
#include "support/measure.h"

static void *volatile block;

FRAME static void churn(void)
{
    for (int i = 0; i < 3000000; i++)
        free(block = malloc(32));
}

int main(void)
{
    churn();
    expect_within("churn", "i.sleep", 0, 0.001);
    return 0;
}

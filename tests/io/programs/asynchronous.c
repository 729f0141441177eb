// Reads in a way that cannot be traced.
#include "support/measure.h"

#include <aio.h>

int main(void)
{
    char byte;
    struct aiocb request = {.aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = &byte, .aio_nbytes = 1};
    require(aio_read(&request) == 0);
    return aio_suspend(&(const struct aiocb *){&request}, 1, NULL);
}

// Every form of new is one allocation, exclusive to its caller.
#include "blocks.h"

#include <iostream>
#include <new>
#include <stdexcept>
#include <string>

struct alignas(128) Wide {
    char bytes[256];
};

extern "C" {

FRAME void forms(bool frees)
{
    auto *one = new long;
    auto *many = new char[100];
    auto *quiet = new (std::nothrow) char[1000];
    auto *wide = new Wide;
    auto *wides = new (std::nothrow) Wide[4];
    for (void *block : std::initializer_list<void *>{one, many, quiet, wide, wides})
        last = block;
    if (!frees)
        return;
    delete one;
    delete[] many;
    delete[] quiet;
    delete wide;
    delete[] wides;
}

FRAME void text()
{
    last = new std::string(99, 'x');
}

FRAME void throws()
{
    try {
        throw std::runtime_error("caught");
    } catch (const std::exception &) {
    }
}

FRAME void streams()
{
    std::ios::sync_with_stdio(false);
    std::cout << "" << std::flush;
}
}

int main(int count, char **)
{
    forms(true);
    forms(false);
    text();
    throws();
    streams();
    expect_heap("forms", 10, 2 * 2388, 2388);
    expect_within("forms", "e.heapalloccnt", 10, 0);
    expect_heap("text", 2, sizeof(std::string) + 100, sizeof(std::string) + 100);
    expect_within("throws", "i.heapleakbytes", 0, 0);
    if (count > 1) // with the usual libraries
        expect_within("<Total>", "i.heapleakbytes", 2388 + sizeof(std::string) + 100, 0);
}

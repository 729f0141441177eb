// Every cost lies behind a library: a contended std::mutex, a leaked std::vector, a file, a sleep, and qsort.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <thread>
#include <vector>

#define KEPT extern "C" __attribute__((noinline))

std::mutex ledger_lock;
std::atomic<bool> is_queueing;
std::vector<char> *volatile lost;

KEPT void queue_up()
{
    is_queueing = true;
    std::lock_guard<std::mutex> guard(ledger_lock);
}

KEPT void nap()
{
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

KEPT void forget()
{
    lost = new std::vector<char>(100000);
}

KEPT void save()
{
    FILE *file = fopen("saved.txt", "w");
    for (int i = 0; i < 2000; i++) {
        fputs("12345", file);
        fflush(file);
    }
    fclose(file);
}

KEPT int compare(const void *, const void *)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i = i + 1)
            continue;
    return 0;
}

KEPT void arrange()
{
    int pair[2] = {1, 2};
    qsort(pair, 2, sizeof *pair, compare);
}

int main()
{
    ledger_lock.lock();
    std::thread other(queue_up);
    while (!is_queueing)
        std::this_thread::yield();
    nap();
    ledger_lock.unlock();
    other.join();
    forget();
    save();
    arrange();
}

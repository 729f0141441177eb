// The C++ library's ways to wait, some for a lock's holder and some to be woken.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <future>
#include <latch>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

static std::mutex plain, guard;
static std::timed_mutex timed;
static std::shared_mutex shared;
static std::condition_variable condition;
static std::promise<void> promise;
static std::latch latch(1);
static bool ready;

#define WAITER(name, column, wait)                                                     \
    extern "C" __attribute__((noipa)) void name()                                      \
    {                                                                                  \
        auto start = std::chrono::steady_clock::now();                                 \
        wait;                                                                          \
        std::chrono::duration<double> time = std::chrono::steady_clock::now() - start; \
        std::printf(#name " i." #column " %f timed\n", time.count());                  \
    }
WAITER(on_mutex, mutexwait, std::lock_guard hold(plain))
WAITER(on_timed_mutex, mutexwait, std::unique_lock hold(timed, std::chrono::seconds(60)))
WAITER(on_reading, mutexwait, std::shared_lock hold(shared))
WAITER(on_writing, mutexwait, std::unique_lock hold(shared))
WAITER(on_condition, condwait, std::unique_lock hold(guard); condition.wait(hold, [] { return ready; }))
WAITER(on_future, condwait, promise.get_future().wait())
WAITER(on_latch, condwait, latch.wait())

int main()
{
    std::vector<std::jthread> threads;
    std::scoped_lock hold(plain, timed, shared);
    for (auto waiter : {on_mutex, on_timed_mutex, on_reading, on_writing, on_condition, on_future, on_latch})
        threads.emplace_back(waiter);
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    std::lock_guard hold_guard(guard);
    ready = true;
    condition.notify_all();
    promise.set_value();
    latch.count_down();
}

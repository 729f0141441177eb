// Runs a random graph of tasks, a thread for each, and prints the graph's own critical path and predictions.
// Usage: task_graph SEED. A line has a task, its time on the path, and the change if it took 0.25 and 3 times as long.
#include "support/measure.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

enum { TASKS = 8 };

typedef enum { NONE, SEMAPHORE, PIPE, EVENTFD, KINDS } Kind;

// Times are as measured.
typedef struct {
    Kind kind;
    sem_t semaphore;
    int ends[2];
    double signalled, asked, answered;
} Edge;

typedef struct {
    Edge inputs[TASKS]; // from earlier tasks
    int microseconds;
    double born, started, ended;
} Task;

static Task tasks[TASKS];

#define TASK(number)                        \
    FRAME static void task_##number(void)   \
    {                                       \
        usleep(tasks[number].microseconds); \
    }
// clang-format off
TASK(0) TASK(1) TASK(2) TASK(3) TASK(4) TASK(5) TASK(6) TASK(7)
static void (*const bodies[TASKS])(void) = {task_0, task_1, task_2, task_3, task_4, task_5, task_6, task_7};
// clang-format on

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void *run_task(void *data)
{
    Task *task = data;
    eventfd_t token = 1;
    task->born = now();
    for (Edge *edge = task->inputs; edge < task->inputs + TASKS; edge++) {
        edge->asked = now();
        if (edge->kind)
            require(edge->kind == SEMAPHORE ? sem_wait(&edge->semaphore) == 0 : read(edge->ends[0], &token, 8) == 8);
        edge->answered = now();
    }
    task->started = now();
    bodies[task - tasks]();
    task->ended = now();
    for (Task *later = task + 1; later < tasks + TASKS; later++) {
        Edge *edge = &later->inputs[task - tasks];
        edge->signalled = now();
        if (edge->kind)
            require(edge->kind == SEMAPHORE ? sem_post(&edge->semaphore) == 0 : write(edge->ends[1], &token, 8) == 8);
    }
    return NULL;
}

// The last task takes an input from all that have no other successor.
static void make_graph(unsigned seed)
{
    for (int from = 0; from < TASKS; from++) {
        tasks[from].microseconds = 20000 + rand_r(&seed) % 80000;
        bool has_successor = false;
        for (int to = from + 1; to < TASKS; to++) {
            Edge *edge = &tasks[to].inputs[from];
            if (rand_r(&seed) % 4 != 0 && (has_successor || to < TASKS - 1))
                continue;
            has_successor = true;
            edge->kind = SEMAPHORE + rand_r(&seed) % (KINDS - SEMAPHORE);
            sem_init(&edge->semaphore, 0, 0);
            if (edge->kind == PIPE)
                require(pipe(edge->ends) == 0);
            if (edge->kind == EVENTFD)
                edge->ends[0] = edge->ends[1] = eventfd(0, 0);
        }
    }
}

// When the last task would end if one had taken `factor` times as long. Each wake-up keeps its measured delay.
static double predict(int scaled, double factor)
{
    double ends[TASKS];
    for (int i = 0; i < TASKS; i++) {
        double time = tasks[i].born;
        for (int from = 0; from < i; from++) {
            const Edge *edge = &tasks[i].inputs[from];
            double signal = ends[from] + edge->signalled - tasks[from].ended;
            if (edge->kind && edge->signalled > edge->asked)
                time = fmax(time, signal + edge->answered - edge->signalled);
            else if (edge->kind)
                time = fmax(time + edge->answered - edge->asked, signal);
        }
        ends[i] = time + (tasks[i].ended - tasks[i].started) * (i == scaled ? factor : 1);
    }
    return ends[TASKS - 1];
}

// The input that a task last had to wait for, or -1.
static int holdup(int task)
{
    int from = task - 1;
    while (from >= 0 &&
           !(tasks[task].inputs[from].kind && tasks[task].inputs[from].signalled > tasks[task].inputs[from].asked))
        from--;
    return from;
}

int main(int argc, char **argv)
{
    require(argc == 2);
    make_graph(atoi(argv[1]));
    pthread_t threads[TASKS];
    for (int i = 0; i < TASKS; i++)
        pthread_create(&threads[i], NULL, run_task, &tasks[i]);
    // The others have done their work by then.
    pthread_join(threads[TASKS - 1], NULL);

    bool is_on_path[TASKS] = {false};
    for (int task = TASKS - 1; task >= 0; task = holdup(task))
        is_on_path[task] = true;
    for (int i = 0; i < TASKS; i++)
        printf("task_%d %.6f %.6f %.6f\n", i, is_on_path[i] ? tasks[i].ended - tasks[i].started : 0,
               predict(i, 0.25) - predict(i, 1), predict(i, 3) - predict(i, 1));
    return 0;
}

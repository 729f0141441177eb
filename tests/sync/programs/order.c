// Takes locks in orders that could deadlock, and in orders that only seem to. Its threads run one after another.
#include "blocking.h"

#include <string.h>

enum { MANY = 20000 };

// A script has a character for each call. Lower case takes a lock, and upper case releases it: a to h are mutexes, r is
// a recursive one, and x a read-write lock. A prefix changes the call: ? tries, @ has a deadline, < reads, % waits on a
// condition, ! destroys and initializes, = only overwrites.
static pthread_mutex_t mutexes['z' - 'a'];
static pthread_rwlock_t rwlock;

static void perform(char prefix, char letter)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_t *mutex = &mutexes[(letter | ('a' - 'A')) - 'a'];
    if (letter == 'x')
        require((prefix == '<' ? pthread_rwlock_rdlock(&rwlock) : pthread_rwlock_wrlock(&rwlock)) == 0);
    else if (letter < 'a')
        require((letter == 'X' ? pthread_rwlock_unlock(&rwlock) : pthread_mutex_unlock(mutex)) == 0);
    else if (prefix == '?')
        require(pthread_mutex_trylock(mutex) == 0);
    else if (prefix == '@')
        require(pthread_mutex_timedlock(mutex, after(CLOCK_REALTIME, 600)) == 0);
    else if (prefix == '%')
        pthread_cond_timedwait(&never, mutex, after(CLOCK_REALTIME, 0));
    else if (prefix == '!')
        require(pthread_mutex_destroy(mutex) == 0 && pthread_mutex_init(mutex, NULL) == 0);
    else if (prefix == '=')
        *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    else
        pthread_mutex_lock(mutex);
}

static void *play(void *script)
{
    for (const char *at = script; *at; at++) {
        char prefix = (char)(strchr("?@<%!=", *at) ? *at++ : 0);
        perform(prefix, *at);
    }
    return NULL;
}

// Each argument is one thread's script; the main thread plays one that starts with * many times.
int main(int count, char **arguments)
{
    make_mutex(&mutexes['r' - 'a'], PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    for (int i = 1; i < count; i++) {
        for (int round = 0; arguments[i][0] == '*' && round < MANY; round++)
            play(arguments[i] + 1);
        if (arguments[i][0] != '*')
            pthread_join(start(play, arguments[i]), NULL);
    }
}

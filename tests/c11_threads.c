/* The C11 thread calls that librdkafka makes, on POSIX threads. ThreadSanitizer does not see glibc's own,
 * and crashes in a thread that they have started. In glibc each C11 type has the POSIX one's layout. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <threads.h>

static int status_of(int code)
{
    return code == 0 ? thrd_success : code == ETIMEDOUT ? thrd_timedout : thrd_error;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
    return status_of(pthread_create(thread, NULL, (void *(*)(void *))(void (*)(void))start, argument));
}

int thrd_join(thrd_t thread, int *result)
{
    void *returned = NULL;
    int code = pthread_join(thread, &returned);
    if (result)
        *result = (int)(intptr_t)returned;
    return status_of(code);
}

void call_once(once_flag *flag, void (*call)(void))
{
    pthread_once((pthread_once_t *)flag, call);
}

int mtx_lock(mtx_t *mutex)
{
    return status_of(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return status_of(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return status_of(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    return status_of(pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, deadline));
}

void mtx_destroy(mtx_t *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

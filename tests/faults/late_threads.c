/* Preloaded into a job, it makes other threads hear of events late, and keeps the process alive for them
 * after the libraries' destructors have run. A busy machine does the same now and then. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    LATE_SECONDS = 1
};

static int report_late(int count)
{
    int saved = errno;
    if (gettid() != getpid())
        sleep(LATE_SECONDS);
    errno = saved;
    return count;
}

/* Which of these two libuv calls depends on its version. */
int epoll_pwait(int epoll, struct epoll_event *events, int capacity, int timeout_ms, const sigset_t *mask)
{
    __typeof__(epoll_pwait) *real;
    *(void **)&real = dlsym(RTLD_NEXT, "epoll_pwait");
    return report_late(real(epoll, events, capacity, timeout_ms, mask));
}

int epoll_wait(int epoll, struct epoll_event *events, int capacity, int timeout_ms)
{
    return epoll_pwait(epoll, events, capacity, timeout_ms, NULL);
}

static void linger(int status, void *context)
{
    (void)status, (void)context;
    sleep(2 * LATE_SECONDS);
}

/* Registered before the handler that runs the destructors, so it runs after them. */
__attribute__((constructor)) static void begin(void)
{
    on_exit(linger, NULL);
}

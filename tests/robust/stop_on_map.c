/* Preloaded, it stops the program as soon as that has mapped a file, so that a test can change the file. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset) {
    const long mapped = syscall(SYS_mmap, address, size, protection, flags, file, offset);
    if (file >= 0) raise(SIGSTOP);
    return (void *)mapped; /* NOLINT(performance-no-int-to-ptr) */
}

/* Reads the small files in which Linux tells about a process. No state. Not for signal handlers. */
#ifndef PF2C_ENGINE_OS_LINUX_FILES_H
#define PF2C_ENGINE_OS_LINUX_FILES_H

#include <fcntl.h>
#include <unistd.h>

/* Reads as much of a file as fits, and ends it with a NUL. One that cannot be read is empty. */
static inline size_t pf2c_os_read_start(const char *path, char *text, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0) close(file);
    if (length < 0) length = 0;
    text[length] = '\0';
    return (size_t)length;
}

#endif

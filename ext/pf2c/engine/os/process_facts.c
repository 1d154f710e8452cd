#include "engine/os/process_facts.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DECIMAL = 10 };

/* Ends what it read with a NUL. */
static size_t read_start(const char *path, char *text, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    if (file >= 0) close(file);
    if (length < 0) length = 0;
    text[length] = '\0';
    return (size_t)length;
}

int64_t pf2c_process_facts_resident_bytes(void) {
    char pages[128];
    read_start("/proc/self/statm", pages, sizeof pages);
    const char *second = strchr(pages, ' ');
    return second ? strtoll(second, NULL, DECIMAL) * sysconf(_SC_PAGESIZE) : 0;
}

bool pf2c_process_facts_is_runnable(pid_t tid) {
    char path[64];
    char start[64]; /* the id, the name in brackets, and the state */
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/stat", (int)tid);
    read_start(path, start, sizeof start);
    const char *name_end = strrchr(start, ')');
    return name_end && strncmp(name_end, ") R", 3) == 0;
}

void pf2c_process_facts_title(char *title, size_t size) {
    char arguments[PATH_MAX];
    const char *end = arguments + read_start("/proc/self/cmdline", arguments, sizeof arguments);
    const char *slash = arguments[0] == '/' ? memrchr(arguments, '/', strcspn(arguments, " ")) : NULL;
    size_t length = 0;
    for (const char *at = slash ? slash + 1 : arguments; at < end && length < size - 1; at++) {
        title[length++] = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    }
    while (length && title[length - 1] == ' ') length--;
    title[length] = '\0';
}

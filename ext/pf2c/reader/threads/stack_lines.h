/* Prints a stack, innermost frame first, with the application's frames marked. No state. */
#ifndef PF2C_READER_THREADS_STACK_LINES_H
#define PF2C_READER_THREADS_STACK_LINES_H

#include "core/profile/application.h"
#include "reader/report/page.h"

/* Unless it `is_whole`, it has the top and the application's frames, and one line for each run of the others. */
void pf2c_stack_lines_write(pf2c_page *page, const pf2c_application *application, uint32_t node, bool is_whole);
/* Appends "app/models/user.rb:12", or a native frame's library; nothing for a frame that has neither. */
void pf2c_stack_lines_append_place(pf2c_buffer *out, const pf2c_page *page, uint32_t node);

#endif

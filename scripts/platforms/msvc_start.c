/* What a Rust program needs of Microsoft's start-up code, which cannot be installed on Linux. */

typedef void (*Function)(void);
#define IN(name) __attribute__((section(name), used))

/* The linker sorts sections by their names, so each pair encloses all the others of its kind. */
IN(".CRT$XCA") const Function first_initializer = 0;
IN(".CRT$XCZ") const Function last_initializer = 0;
IN(".CRT$XLA") const Function first_callback = 0;
IN(".CRT$XLZ") const Function last_callback = 0;
IN(".tls") char first_local = 0;
IN(".tls$ZZZ") char last_local = 0;

unsigned _tls_index;
const struct {
    const void *start, *end, *index, *callbacks;
    unsigned zeros, flags;
} _tls_used = {&first_local, &last_local, &_tls_index, &first_callback + 1, 0, 0};

int _fltused;
const void *type_info_vtable __asm__("\"??_7type_info@@6B@\"");
__asm__(".globl __chkstk; __chkstk: jmp ___chkstk_ms");

int main(int count, char **arguments);
void exit(int status);

void mainCRTStartup(void) {
    for (const Function *volatile it = &first_initializer; it < &last_initializer; it++) {
        if (*it) (*it)();
    }
    /* std asks Windows for the arguments. */
    exit(main(0, 0));
}

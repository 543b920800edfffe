/* The entry point of an Android executable that is built without the NDK's start files. */
#include "core/libc.h"

int main(int argc, char **argv);

__attribute__((used, visibility("hidden"))) void enter_libc(void *stack) {
    /* The tables of constructors and destructors, all absent. Newer versions of libc read more of them. */
    static const void *tables[8];
    __libc_init(stack, NULL, main, tables);
}

__asm__(".text\n"
        ".globl _start\n"
        ".type _start, %function\n"
        "_start:\n"
#ifdef __aarch64__
        "mov x29, #0\n"
        "mov x30, #0\n"
        "mov x0, sp\n"
        "b enter_libc\n"
#else
        "xorl %ebp, %ebp\n"
        "movq %rsp, %rdi\n"
        "andq $-16, %rsp\n"
        "call enter_libc\n"
#endif
);

/* This note tells the loader that the file is for Android, and for which API level. */
__asm__(".section .note.android.ident, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, 1\n"
        ".asciz \"Android\"\n"
        ".long 24\n"
        ".text\n");
